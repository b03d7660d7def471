#include "camfgp/cuda/scatter.cuh"
#include "camfgp/tensor/kernels/indexing.h"

namespace camfgp::kernel {
namespace {

using namespace cuda;

/// x is [outer, input_row_count, inner_size] and y is [outer, output_row_count, inner_size].
struct GatherShape {
  Index input_row_count, output_row_count, inner_size, element_count;

  GatherShape(const Tensor& x, const Tensor& y)
      : input_row_count(x.size(1)), output_row_count(y.size(1)), inner_size(y.size(2)), element_count(y.numel()) {}

  /// Returns the offset in x of the element of y at `output_offset`.
  __device__ Index get_source_offset(Index output_offset, Index index) const {
    return (output_offset / inner_size / output_row_count * input_row_count + clamp_index(index, input_row_count)) *
               inner_size +
           output_offset % inner_size;
  }
};

template <class T, int N>
__global__ void gather_row_vectors(GatherShape gather_shape, const T* x, const std::int32_t* indices, T* y) {
  wait_for_dependencies();
  const Index offset = get_global_thread_index() * N;
  if (offset < gather_shape.element_count)
    store(y + offset, load<N>(x + gather_shape.get_source_offset(offset, indices[offset / gather_shape.inner_size])));
}

template <class T>
struct GatherGradientTerms {
  GatherShape gather_shape;
  const std::int32_t* indices;
  const T* dy;

  __device__ Term operator()(Index cloud_index, Index i) const {
    return {gather_shape.get_source_offset(
                i, indices[cloud_index * gather_shape.output_row_count + i / gather_shape.inner_size]),
            dy[cloud_index * gather_shape.output_row_count * gather_shape.inner_size + i]};
  }
};

template <class T>
__global__ void gather_elements(GatherShape gather_shape, const T* x, const std::int32_t* indices, T* y) {
  wait_for_dependencies();
  const Index offset = get_global_thread_index();
  if (offset < gather_shape.element_count) y[offset] = x[gather_shape.get_source_offset(offset, indices[offset])];
}

template <class T, class Out>
__global__ void compute_gather_gradient(GatherShape gather_shape, const std::int32_t* indices, const T* dy, Out* dx) {
  wait_for_dependencies();
  const Index offset = get_global_thread_index();
  if (offset < gather_shape.element_count)
    store_or_accumulate(dx + gather_shape.get_source_offset(offset, indices[offset]), load<1>(dy + offset), true);
}

template <class T>
struct ScatterTerms {
  GatherShape gather_shape;
  const std::int32_t* indices;
  const T* source;

  __device__ Term operator()(Index outer_index, Index i) const {
    const Index offset = outer_index * gather_shape.output_row_count * gather_shape.inner_size + i;
    return {gather_shape.get_source_offset(i, indices[offset]), source[offset]};
  }
};

/// Keys have ArgSort's order and are unique within a row, so an element's rank is the number of smaller keys.
__device__ std::uint64_t compute_sort_key(const float* row, Index position) {
  const float value = row[position];
  const std::uint32_t bits = value == 0 ? 0 : __float_as_uint(value);
  const std::uint32_t ordered_bits = std::isnan(value) ? 0xFFFFFFFFU : value < 0 ? ~bits : bits | 0x80000000U;
  return std::uint64_t{ordered_bits} << 32 | static_cast<std::uint64_t>(position);
}

/// Sorts each segment of kBlockSize elements by counting the smaller keys.
__global__ void sort_segments(const float* x, Index row_length, std::int32_t* order) {
  wait_for_dependencies();
  auto& keys = get_static_shared<std::array<std::uint64_t, kBlockSize>>();
  const Index segments_per_row = ceil_div(row_length, kBlockSize), row = get_block_index() / segments_per_row,
              segment_start = get_block_index() % segments_per_row * kBlockSize;
  const int segment_length = static_cast<int>(min_index(kBlockSize, row_length - segment_start)),
            thread_index = get_thread_index();
  if (thread_index < segment_length)
    keys[thread_index] = compute_sort_key(x + row * row_length, segment_start + thread_index);
  __syncthreads();
  if (thread_index >= segment_length) return;
  int rank = 0;
  for (int other_index = 0; other_index < segment_length; ++other_index)
    rank += keys[other_index] < keys[thread_index] ? 1 : 0;
  order[row * row_length + segment_start + rank] = static_cast<std::int32_t>(segment_start + thread_index);
}

/// Merges pairs of sorted segments. Each element finds its rank in the other segment by binary search.
__global__ void merge_segments(const float* x, Index row_length, Index element_count, Index segment_length,
                               const std::int32_t* order, std::int32_t* merged) {
  wait_for_dependencies();
  const Index offset = get_global_thread_index(), position = offset % row_length, row_offset = offset - position;
  if (offset >= element_count) return;
  const std::uint64_t key = compute_sort_key(x + row_offset, order[offset]);
  const Index other_segment_start = min_index((position / segment_length ^ 1) * segment_length, row_length);
  Index low = other_segment_start, high = min_index(other_segment_start + segment_length, row_length);
  while (low < high) {
    const Index middle = (low + high) / 2;
    if (compute_sort_key(x + row_offset, order[row_offset + middle]) < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  merged[row_offset + position / (2 * segment_length) * (2 * segment_length) + position % segment_length +
         (low - other_segment_start)] = order[offset];
}

}  // namespace

void GatherRows::on_cuda() const {
  dispatch_vectorized(y.size(2), {y, x}, [&]<class T, int N>() {
    launch_kernel(y, gather_row_vectors<T, N>, make_grid(y.numel() / N), GatherShape(x, y), x.data<T>(),
                  indices.data<std::int32_t>(), y.data<T>());
  });
}

void GatherRowsGradient::on_cuda() const {
  dispatch_floating_dtype(dy, [&]<class T>() {
    scatter_add(GatherGradientTerms<T>{GatherShape(dx, dy), indices.data<std::int32_t>(), dy.data<T>()},
                dy.size(1) * dy.size(2), {dx, true});
  });
}

void Gather::on_cuda() const {
  dispatch_floating_dtype(y, [&]<class T>() {
    launch_kernel(y, gather_elements<T>, make_grid(y.numel()), GatherShape(x, y), x.data<T>(),
                  indices.data<std::int32_t>(), y.data<T>());
  });
}

void GatherGradient::on_cuda() const {
  dispatch_floating_dtype(dy, [&]<class T>() {
    dispatch_output_dtype<T>(dx, [&]<class Out>() {
      launch_kernel(dx, compute_gather_gradient<T, Out>, make_grid(dy.numel()), GatherShape(dx, dy),
                    indices.data<std::int32_t>(), dy.data<T>(), dx.data<Out>());
    });
  });
}

void ScatterAdd::on_cuda() const {
  dispatch_floating_dtype(source, [&]<class T>() {
    scatter_add(ScatterTerms<T>{GatherShape(y, source), indices.data<std::int32_t>(), source.data<T>()},
                source.size(1) * source.size(2), {y, true});
  });
}

void ArgSort::on_cuda() const {
  const Index row_length = x.size(1);
  const Grid grid{x.size(0) * ceil_div(row_length, kBlockSize),
                  static_cast<int>(std::min<Index>(kBlockSize, round_up(row_length, kWarpSize)))};
  Tensor order = row_length <= kBlockSize ? indices : indices.new_empty();
  launch_kernel(x, sort_segments, grid, x.data<float>(), row_length, order.data<std::int32_t>());
  for (Index segment_length = kBlockSize; segment_length < row_length; segment_length *= 2) {
    const Tensor merged = row_length <= 2 * segment_length ? indices : indices.new_empty();
    launch_kernel(x, merge_segments, make_grid(x.numel()), x.data<float>(), row_length, x.numel(), segment_length,
                  order.data<std::int32_t>(), merged.data<std::int32_t>());
    order = merged;
  }
}

}  // namespace camfgp::kernel
