#include "camfgp/tensor/kernels/points/neighbors.h"
#include "camfgp/ops/cpu/simd.h"
#include "camfgp/tensor/kernels/points/search.h"

namespace camfgp::kernel {

using namespace simd;

namespace {

/// One query's neighbors: the offset of each neighbor's feature row, and its scaled coordinate offset.
template <class T>
class Edges {
 public:
  Index neighbor_count;
  std::array<Index, kMaxNeighborCount> row_offsets;
  std::array<std::array<T, 3>, kMaxNeighborCount> offsets;

  template <class Kernel>
  Edges(const Kernel& kernel, Index channel_count)
      : neighbor_count(kernel.neighbor_indices.size(2)),
        points_(kernel.points.template data<T>()),
        queries_(kernel.queries.template data<T>()),
        neighbor_indices_(kernel.neighbor_indices.template data<std::int32_t>()),
        points_per_cloud_(kernel.points.size(1)),
        queries_per_cloud_(kernel.queries.size(1)),
        channel_count_(channel_count),
        scale_(T(kernel.scale)) {}

  /// `query_index` spans the whole batch.
  void load_query(Index query_index) {
    const Index first_point = query_index / queries_per_cloud_ * points_per_cloud_;
    for (Index k = 0; k < neighbor_count; ++k) {
      const Index point_index =
          first_point + clamp_index(neighbor_indices_[query_index * neighbor_count + k], points_per_cloud_);
      row_offsets[k] = point_index * channel_count_;
      for (int axis = 0; axis < 3; ++axis) {
        offsets[k][axis] = scale_ * (points_[3 * point_index + axis] - queries_[3 * query_index + axis]);
      }
    }
  }

 private:
  const T *points_, *queries_;
  const std::int32_t* neighbor_indices_;
  Index points_per_cloud_, queries_per_cloud_, channel_count_;
  T scale_;
};

template <class T>
CAMFGP_HOST_DEVICE Vectorized<T> load_argmax_indices(LaneRange<T> lanes, const std::uint8_t* row) {
  auto argmax_data = Vectorized<T>(0).to_array();
  for (Index i = 0; i < lanes.lane_count; ++i) argmax_data[i] = row[lanes.first + i];
  return Vectorized<T>::load(argmax_data.data());
}

template <class T, bool kReuseArgmax>
void compute_maxima(const NeighborMax& args, Index first, Index last) {
  const Index channel_count = args.y.size(2);
  const T *features = args.features.data<T>(), *offset_weight = args.offset_weight.data<T>();
  Edges<T> edges(args, channel_count);
  std::vector<T> argmax_buffer(channel_count);
  for (Index query_index = first; query_index < last; ++query_index) {
    edges.load_query(query_index);
    std::uint8_t* __restrict argmax_indices = args.argmax_indices.data<std::uint8_t>() + query_index * channel_count;
    for_each_lane_range<T>(channel_count, [&, out = args.y.data<T>() + query_index * channel_count,
                                           argmax_data = argmax_buffer.data()](LaneRange<T> lanes) {
      const Vectorized<T> x = lanes.load(offset_weight), y = lanes.load(offset_weight + channel_count),
                          z = lanes.load(offset_weight + 2 * channel_count);
      const auto evaluate_edge = [&](Index k) {
        const std::array<T, 3>& offset = edges.offsets[k];
        return compute_edge_value<Vectorized<T>>(lanes.load(features + edges.row_offsets[k]), offset[0], offset[1],
                                                 offset[2], x, y, z);
      };
      Vectorized<T> maximum = evaluate_edge(0), edge_index = 0,
                    argmax = kReuseArgmax ? load_argmax_indices(lanes, argmax_indices) : 0;
      for (Index k = 1; k < edges.neighbor_count; ++k) {
        const Vectorized<T> value = evaluate_edge(k);
        edge_index += 1;
        if constexpr (!kReuseArgmax) argmax = select(maximum < value, edge_index, argmax);
        maximum = kReuseArgmax ? select(edge_index == argmax, value, maximum) : max(maximum, value);
      }
      lanes.store(out, maximum);
      lanes.store(argmax_data, argmax);
    });
    for (Index c = 0; c < channel_count; ++c) argmax_indices[c] = static_cast<std::uint8_t>(argmax_buffer[c]);
  }
}

}  // namespace

void NeighborMax::on_cpu() const {
  dispatch_cpu_dtype(y, [&]<class T>(T) {
    parallel_for_blocks(y.size(0) * y.size(1), compute_rows_per_task(y.size(2)), [&](Index first, Index last) {
      reuse_argmax ? compute_maxima<T, true>(*this, first, last) : compute_maxima<T, false>(*this, first, last);
    });
  });
}

// A task owns a block of channels of one cloud, so no other task accumulates into its elements.
void NeighborMaxGradient::on_cpu() const {
  constexpr Index kChannelsPerTask = 64;
  const Index channel_count = dy.size(2), block_count = ceil_div(channel_count, kChannelsPerTask),
              query_count = dy.size(1);
  dfeatures.device().fill(dfeatures, 0);
  dispatch_cpu_dtype(dy, [&]<class T>(T) {
    parallel_for(dy.size(0) * block_count, [&](Index task) {
      const Index batch_index = task / block_count, first = task % block_count * kChannelsPerTask,
                  block_width = std::min(kChannelsPerTask, channel_count - first);
      T* out = dfeatures.data<T>() + first;
      Edges<T> edges(*this, channel_count);
      std::array<std::array<T, 3>, kChannelsPerTask> weight_gradients{};
      for (Index query_index = batch_index * query_count; query_index < (batch_index + 1) * query_count;
           ++query_index) {
        edges.load_query(query_index);
        const T* grad_output = dy.data<T>() + query_index * channel_count + first;
        const std::uint8_t* argmax_data = argmax_indices.data<std::uint8_t>() + query_index * channel_count + first;
        for (Index c = 0; c < block_width; ++c) {
          const Index k = clamp_index(argmax_data[c], edges.neighbor_count);
          out[edges.row_offsets[k] + c] += grad_output[c];
          for (int axis = 0; axis < 3; ++axis) weight_gradients[c][axis] += grad_output[c] * edges.offsets[k][axis];
        }
      }
      T* partial_sum = doffset_weight.data<T>() + batch_index * 3 * channel_count + first;
      for (Index c = 0; c < block_width; ++c) {
        for (int axis = 0; axis < 3; ++axis) partial_sum[axis * channel_count + c] = weight_gradients[c][axis];
      }
    });
  });
}

}  // namespace camfgp::kernel
