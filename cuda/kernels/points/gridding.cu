#include "camfgp/cuda/element_function.cuh"
#include "camfgp/cuda/scatter.cuh"
#include "camfgp/tensor/kernels/points/gridding.h"

namespace camfgp::kernel {
namespace {

using namespace cuda;

struct GriddingTerms {
  const float* points;
  Index point_count;
  int resolution;

  __device__ Term operator()(Index cloud_index, Index i) const {
    const GridCell<float> cell(points + (cloud_index * point_count + i / kCellCornerCount) * 3, resolution);
    const int corner = static_cast<int>(i % kCellCornerCount), vertex = cell.get_vertex_index(corner);
    return vertex < 0 ? Term{0, 0} : Term{vertex, cell.compute_weight(corner)};
  }
};

}  // namespace

void Gridding::on_cuda() const {
  scatter_add(GriddingTerms{points.data<float>(), points.size(1), static_cast<int>(grid.size(1))},
              points.size(1) * kCellCornerCount, {grid, false});
}

void GriddingGradient::on_cuda() const { launch_element_function(*this); }
void CellVertices::on_cuda() const { launch_element_function(*this); }
void GriddingReverse::on_cuda() const { launch_element_function(*this); }
void GriddingReverseGradient::on_cuda() const { launch_element_function(*this); }
void CountNonzeroPoints::on_cuda() const { launch_element_function(*this, kWarpSize); }
void SampleNonzeroPoints::on_cuda() const { launch_element_function(*this); }

}  // namespace camfgp::kernel
