// Access to tensors with arbitrary strides.
#pragma once

#include "camfgp/cuda/vectors.cuh"
#include "camfgp/tensor/tensor_iterator.h"

namespace camfgp::cuda {

/// A read-only view of a three-dimensional tensor.
template <class T>
struct StridedAccessor {
  const T* data;
  std::array<Index, 3> strides;

  explicit StridedAccessor(const Tensor& tensor)
      : data(tensor.data<T>()), strides{tensor.stride(0), tensor.stride(1), tensor.stride(2)} {}
  __device__ float operator()(Index batch, Index row, Index column) const {
    return data[batch * strides[0] + row * strides[1] + column * strides[2]];
  }
};

/// Whether the innermost dimension of `iterator` can be accessed in vectors of the first tensor's dtype. The other
/// tensors are read-only, and may also be broadcast along it.
template <std::size_t kTensorCount>
bool can_vectorize(const TensorIterator<kTensorCount>& iterator, const std::array<Tensor, kTensorCount>& tensors) {
  const Index vector_size = kVectorBytes / get_element_size(tensors[0].dtype());
  bool is_vectorizable = iterator.sizes[0] % vector_size == 0;
  for (std::size_t t = 0; t < kTensorCount; ++t) {
    if (t > 0 && iterator.strides[0][t] == 0) continue;
    is_vectorizable = is_vectorizable && iterator.strides[0][t] == 1 &&
                      reinterpret_cast<std::uintptr_t>(tensors[t].data_ptr()) % kVectorBytes == 0;
    for (int dim = 1; dim < iterator.dim_count; ++dim)
      is_vectorizable = is_vectorizable && iterator.strides[dim][t] % vector_size == 0;
  }
  return is_vectorizable;
}

/// Loads N elements along a dimension whose `stride` is 1 or 0.
template <int N, class T>
__device__ __forceinline__ FloatVector<N> load_or_broadcast(const T* source, Index stride) {
  if (N == 1 || stride != 0) return load<N>(source);
  FloatVector<N> values;
  for_each_unrolled<N>([&, value = float(*source)](int i) { values[i] = value; });
  return values;
}

}  // namespace camfgp::cuda
