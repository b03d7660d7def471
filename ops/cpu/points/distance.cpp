#include "camfgp/tensor/kernels/points/distance.h"
#include "camfgp/ops/cpu/simd.h"
#include "camfgp/ops/gemm/gemm.h"

namespace camfgp::kernel {

using namespace simd;

namespace {

/// Calls `visitor(point_index, match_index, difference)` for the points in [first, last). Indices span the whole batch.
template <class T, class Visitor>
void for_each_pair(const MatchedDistances& args, Index first, Index last, const Visitor& visitor) {
  const T *source_data = args.source.data<T>(), *target_data = args.target.data<T>();
  const auto* match_index_data = args.match_indices.data<std::int32_t>();
  const Index n = args.source.size(1), m = args.target.size(1);
  for (Index point_index = first; point_index < last; ++point_index) {
    const Index match_index = point_index / n * m + match_index_data[point_index];
    const T *p = source_data + 3 * point_index, *q = target_data + 3 * match_index;
    visitor(point_index, match_index, std::array{p[0] - q[0], p[1] - q[1], p[2] - q[2]});
  }
}

}  // namespace

void MatchedDistances::on_cpu() const {
  dispatch_cpu_dtype(y, [&]<class T>(T) {
    parallel_for_blocks(y.numel(), compute_rows_per_task(3), [&, out = y.data<T>()](Index first, Index last) {
      for_each_pair<T>(*this, first, last, [&](Index point_index, Index, const std::array<T, 3>& difference) {
        out[point_index] = math::compute_squared_norm(difference[0], difference[1], difference[2]);
      });
      if (is_squared) return;
      for (Index point_index = first; point_index < last; ++point_index) out[point_index] = std::sqrt(out[point_index]);
    });
  });
}

// One task per cloud, so points with the same match are always accumulated in the same order.
void MatchedDistancesGradient::on_cpu() const {
  dispatch_cpu_dtype(dy, [&]<class T>(T) {
    const T *distances = forward.y.data<T>(), *grad_output = dy.data<T>();
    T *dsource_data = dsource.data<T>(), *dtarget_data = dtarget.data<T>();
    parallel_for_blocks(dy.numel(), dy.size(1), [&](Index first, Index last) {
      for_each_pair<T>(
          forward, first, last, [&](Index point_index, Index match_index, const std::array<T, 3>& difference) {
            const T factor =
                grad_output[point_index] * compute_distance_gradient_scale(distances[point_index], forward.is_squared);
            for (int axis = 0; axis < 3; ++axis) {
              if (dsource_data) dsource_data[3 * point_index + axis] += factor * difference[axis];
              if (dtarget_data) dtarget_data[3 * match_index + axis] -= factor * difference[axis];
            }
          });
    });
  });
}

void PairDistances::on_cpu() const {
  const Index row_count = a.size(1), column_count = b.size(1), channel_count = a.size(2);
  dispatch_cpu_dtype(y, [&]<class T>(T) {
    parallel_for_blocks(a.size(0) * row_count, compute_rows_per_task(column_count * channel_count),
                        [&](Index first, Index last) {
                          for (Index row = first; row < last; ++row) {
                            const T *a_row = a.data<T>() + row * channel_count,
                                    *b_row = b.data<T>() + row / row_count * column_count * channel_count;
                            T* out = y.data<T>() + row * column_count;
                            for (Index column = 0; column < column_count; ++column, b_row += channel_count) {
                              out[column] = std::sqrt(sum_lane_ranges<T>(channel_count, [&](LaneRange<T> lanes) {
                                return math::apply_function<Function::square>(lanes.load(a_row) - lanes.load(b_row));
                              }));
                            }
                          }
                        });
  });
}

void PairDistancesGradient::on_cpu() const {
  const Index row_count = a.size(1), column_count = b.size(1), channel_count = a.size(2);
  dispatch_cpu_dtype(y, [&]<class T>(T) {
    parallel_for_blocks(
        a.size(0) * row_count, compute_rows_per_task(column_count * channel_count), [&](Index first, Index last) {
          for (Index row = first; row < last; ++row) {
            const auto distances = Matrix<T>::from_tensor(y, row / row_count),
                       grad_output = Matrix<T>::from_tensor(dy, row / row_count);
            const T *a_row = a.data<T>() + row * channel_count,
                    *b_row = b.data<T>() + row / row_count * column_count * channel_count;
            T* out = da.data<T>() + row * channel_count;
            std::fill_n(out, channel_count, 0);
            for (Index column = 0; column < column_count; ++column, b_row += channel_count) {
              const T factor = *grad_output.get_pointer(row % row_count, column) *
                               math::compute_inverse_norm(*distances.get_pointer(row % row_count, column));
              for_each_lane_range<T>(channel_count, [&](LaneRange<T> lanes) {
                lanes.accumulate(out, (lanes.load(a_row) - lanes.load(b_row)) * factor);
              });
            }
          }
        });
  });
}

}  // namespace camfgp::kernel
