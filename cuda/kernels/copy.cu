// The kernels of the Device interface: fill, copy and add, for any strides and dtypes.
#include "camfgp/cuda/strided.cuh"

namespace camfgp::cuda {
namespace {

template <class T, int N>
__global__ void fill_elements(const __grid_constant__ TensorIterator<1> iterator, T* destination, T value) {
  wait_for_dependencies();
  const Index element_index = get_global_thread_index() * N;
  if (element_index >= iterator.element_count) return;
  std::array<T, N> values;
  for_each_unrolled<N>([&](int i) { values[i] = value; });
  store_packed(destination + iterator.compute_offsets(element_index)[0], values);
}

template <class Destination, class Source, int N>
__global__ void update_vectors(const __grid_constant__ TensorIterator<2> iterator, Destination* destination,
                               const Source* source, bool accumulate) {
  wait_for_dependencies();
  const Index element_index = get_global_thread_index() * N;
  if (element_index >= iterator.element_count) return;
  const auto offsets = iterator.compute_offsets(element_index);
  store_or_accumulate(destination + offsets[0], load_or_broadcast<N>(source + offsets[1], iterator.strides[0][1]),
                      accumulate);
}

template <class Destination, class Source>
__global__ void update_elements(const __grid_constant__ TensorIterator<2> iterator, Destination* destination,
                                const Source* source, bool accumulate) {
  wait_for_dependencies();
  if (get_global_thread_index() >= iterator.element_count) return;
  const auto offsets = iterator.compute_offsets(get_global_thread_index());
  destination[offsets[0]] =
      accumulate ? Destination(destination[offsets[0]] + source[offsets[1]]) : Destination(source[offsets[1]]);
}

template <class T>
constexpr bool kIsComputeType = std::is_same_v<T, float> || std::is_same_v<T, BFloat16>;

template <class Destination, class Source>
void launch_update(const Tensor& destination, const Tensor& source, bool accumulate) {
  const TensorIterator<2> iterator({destination, source});
  if constexpr (kIsComputeType<Destination> && kIsComputeType<Source>) {
    if (can_vectorize(iterator, {destination, source})) {
      return launch_kernel(destination, update_vectors<Destination, Source, kVectorSize<Destination>>,
                           make_grid(iterator.element_count / kVectorSize<Destination>), iterator,
                           destination.data<Destination>(), source.data<Source>(), accumulate);
    }
  }
  launch_kernel(destination, update_elements<Destination, Source>, make_grid(iterator.element_count), iterator,
                destination.data<Destination>(), source.data<Source>(), accumulate);
}

void copy_or_add(const Tensor& destination, const Tensor& source, bool accumulate) {
  dispatch_dtype(destination.dtype(), [&]<class Destination>(Destination) {
    dispatch_dtype(source.dtype(),
                   [&]<class Source>(Source) { launch_update<Destination, Source>(destination, source, accumulate); });
  });
}

}  // namespace

void Gpu::fill(const Tensor& destination, double value) {
  const TensorIterator<1> iterator({destination});
  dispatch_dtype(destination.dtype(), [&]<class Stored>(Stored) {
    dispatch_vector_size<Stored>(can_vectorize(iterator, {destination}), [&]<class T, int N>() {
      launch_kernel(destination, fill_elements<T, N>, make_grid(iterator.element_count / N), iterator,
                    destination.data<T>(), T(value));
    });
  });
}

void Gpu::copy(const Tensor& destination, const Tensor& source) { copy_or_add(destination, source, false); }
void Gpu::add(const Tensor& destination, const Tensor& source) { copy_or_add(destination, source, true); }

}  // namespace camfgp::cuda
