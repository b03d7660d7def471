#include "camfgp/tensor/kernels/points/gridding.h"

#include <algorithm>

#include "camfgp/ops/cpu/element_function.h"

namespace camfgp::kernel {

// One task per cloud, so a vertex's weights are always added in the same order.
void Gridding::on_cpu() const {
  const Index point_count = points.size(1), vertex_count = grid.numel() / grid.size(0);
  simd::dispatch_cpu_dtype(points, [&]<class T>(T) {
    parallel_for(points.size(0), [&](Index batch) {
      T* values = grid.data<T>() + batch * vertex_count;
      std::fill_n(values, vertex_count, T{0});
      for (Index point = batch * point_count; point < (batch + 1) * point_count; ++point) {
        const GridCell<T> cell(points.data<T>() + 3 * point, static_cast<int>(grid.size(1)));
        for (int corner = 0; corner < kCellCornerCount; ++corner) {
          if (const int vertex = cell.get_vertex_index(corner); vertex >= 0)
            values[vertex] += cell.compute_weight(corner);
        }
      }
    });
  });
}

void GriddingGradient::on_cpu() const { run_element_function(*this, points); }
void CellVertices::on_cpu() const { run_element_function(*this, points); }
void GriddingReverse::on_cpu() const { run_element_function(*this, grid); }
void GriddingReverseGradient::on_cpu() const { run_element_function(*this, grid); }
void CountNonzeroPoints::on_cpu() const { run_element_function(*this, points); }
void SampleNonzeroPoints::on_cpu() const { run_element_function(*this, points); }

}  // namespace camfgp::kernel
