// 16-byte loads and stores, which a kernel needs to reach peak memory bandwidth. A kernel is a template on the vector
// size N, which is 1 if sizes or alignment prevent vectorization.
#pragma once

#include "camfgp/cuda/intrinsics.cuh"
#include "camfgp/cuda/launch.cuh"

namespace camfgp::cuda {

constexpr int kVectorBytes = 16;

template <class T>
constexpr int kVectorSize = kVectorBytes / sizeof(T);

template <int N>
using FloatVector = std::array<float, N>;

/// N values that are loaded and stored together.
template <class T, int N>
struct alignas(std::min<int>(N * sizeof(T), kVectorBytes)) AlignedVector {
  std::array<T, N> values;
};

template <int N, class T>
__device__ __forceinline__ std::array<T, N> load_packed(const T* source) {
  const AlignedVector<T, N> packed = *reinterpret_cast<const AlignedVector<T, N>*>(source);
  return packed.values;
}

template <class T, std::size_t N>
__device__ __forceinline__ void store_packed(T* destination, const std::array<T, N>& values) {
  *reinterpret_cast<AlignedVector<T, N>*>(destination) = AlignedVector<T, N>{values};
}

template <int N, class T>
__device__ __forceinline__ FloatVector<N> load(const T* source) {
  if constexpr (std::is_same_v<T, float>) {
    return load_packed<N>(source);
  } else if constexpr (N == 1) {
    return {float(*source)};
  } else {
    const auto pairs = load_packed<N / 2>(reinterpret_cast<const std::uint32_t*>(source));
    FloatVector<N> values;
#pragma unroll
    for (int i = 0; i < N; ++i)
      values[i] = __uint_as_float(i % 2 == 0 ? pairs[i / 2] << 16 : pairs[i / 2] & 0xFFFF0000U);
    return values;
  }
}

template <class T, std::size_t N>
__device__ __forceinline__ void store(T* destination, const std::array<float, N>& values) {
  if constexpr (std::is_same_v<T, float>) {
    store_packed(destination, values);
  } else if constexpr (N == 1) {
    *destination = T(values[0]);
  } else {
    std::array<std::uint32_t, N / 2> pairs;
#pragma unroll
    for (std::size_t i = 0; i < N / 2; ++i) pairs[i] = pack_bf16(values[2 * i], values[2 * i + 1]);
    store_packed(reinterpret_cast<std::uint32_t*>(destination), pairs);
  }
}

/// Calls `body(0)` to `body(N - 1)`, unrolled, so that the arrays that it indexes stay in registers.
template <int N, class Body>
__device__ __forceinline__ void for_each_unrolled(const Body& body) {
#pragma unroll
  for (int i = 0; i < N; ++i) body(i);
}

/// Overwrites `destination` with `values`, or adds them to it if `accumulate` is set.
template <class T, std::size_t N>
__device__ __forceinline__ void store_or_accumulate(T* destination, std::array<float, N> values, bool accumulate) {
  if (accumulate) {
    const FloatVector<N> previous = load<N>(destination);
    for_each_unrolled<N>([&](int i) { values[i] += previous[i]; });
  }
  store(destination, values);
}

/// A view of a [B, L, C] tensor whose last stride is 1.
template <class T>
struct RowAccessor {
  T* data;
  Index batch_stride, row_stride;

  explicit RowAccessor(const Tensor& tensor)
      : data(tensor.data<T>()), batch_stride(tensor.stride(0)), row_stride(tensor.stride(1)) {}
  __device__ T* get_row(Index batch, Index row) const { return data + batch * batch_stride + row * row_stride; }
};

/// Whether rows of `length` elements can be accessed in vectors of the first tensor's dtype. Null tensors always can.
inline bool can_vectorize(Index length, std::initializer_list<Tensor> tensors) {
  const Index vector_size = kVectorBytes / get_element_size(tensors.begin()->dtype());
  return length % vector_size == 0 && std::all_of(tensors.begin(), tensors.end(), [&](const Tensor& tensor) {
           bool is_vectorizable = reinterpret_cast<std::uintptr_t>(tensor.data_ptr()) % kVectorBytes == 0;
           if (tensor.is_contiguous()) return is_vectorizable;
           for (int dim = 0; dim + 1 < tensor.dim(); ++dim)
             is_vectorizable = is_vectorizable && tensor.stride(dim) % vector_size == 0;
           return is_vectorizable;
         });
}

/// Calls `callback.operator()<T>()` with the element type of a floating point tensor.
template <class Callback>
void dispatch_floating_dtype(const Tensor& tensor, const Callback& callback) {
  if (tensor.dtype() == DType::bf16) return callback.template operator()<BFloat16>();
  if (tensor.dtype() != DType::f32) throw Error("GPU kernels support only f32 and bf16, got " + to_string(tensor));
  callback.template operator()<float>();
}

/// Dispatches on the output dtype of a kernel on T: either T or f32, which the gradient of a parameter always is.
template <class T, class Callback>
void dispatch_output_dtype(const Tensor& tensor, const Callback& callback) {
  if (tensor.dtype() == DType::f32) return callback.template operator()<float>();
  callback.template operator()<T>();
}

/// Calls `callback.operator()<T, N>()`, with N = kVectorSize<T> if `is_vectorizable` and N = 1 otherwise.
template <class T, class Callback>
void dispatch_vector_size(bool is_vectorizable, const Callback& callback) {
  if (is_vectorizable) return callback.template operator()<T, kVectorSize<T>>();
  callback.template operator()<T, 1>();
}

/// Calls `callback.operator()<T, N>()` with the first tensor's element type and the largest N that all tensors allow.
template <class Callback>
void dispatch_vectorized(Index length, std::initializer_list<Tensor> tensors, const Callback& callback) {
  dispatch_floating_dtype(*tensors.begin(),
                          [&]<class T>() { dispatch_vector_size<T>(can_vectorize(length, tensors), callback); });
}

}  // namespace camfgp::cuda
