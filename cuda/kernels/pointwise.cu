#include "camfgp/cuda/strided.cuh"
#include "camfgp/tensor/kernels/pointwise.h"

namespace camfgp::kernel {
namespace {

using namespace cuda;

template <Formula f, class T, int N>
__global__ void evaluate_formula(const __grid_constant__ TensorIterator<4> iterator, T* y, const T* a, const T* b,
                                 const T* c, float s, float t) {
  wait_for_dependencies();
  const Index element_index = get_global_thread_index() * N;
  if (element_index >= iterator.element_count) return;
  const auto offsets = iterator.compute_offsets(element_index);
  FloatVector<N> first = load_or_broadcast<N>(a + offsets[1], iterator.strides[0][1]);
  const FloatVector<N> second = load_or_broadcast<N>(b + offsets[2], iterator.strides[0][2]),
                       third = load_or_broadcast<N>(c + offsets[3], iterator.strides[0][3]);
  for_each_unrolled<N>([&](int i) { first[i] = apply_formula<f>(first[i], second[i], third[i], s, t); });
  store(y + offsets[0], first);
}

/// Loads N elements of any type along a dimension whose `stride` is 1 or 0. A null `source` gives `scalar`.
template <int N, class T>
__device__ __forceinline__ std::array<T, N> load_elements(const T* source, Index offset, Index stride, T scalar = {}) {
  if (source != nullptr && stride != 0) return load_packed<N>(source + offset);
  std::array<T, N> values;
  for_each_unrolled<N>([&, value = source != nullptr ? source[offset] : scalar](int i) { values[i] = value; });
  return values;
}

template <class T, int N>
__global__ void compare_elements(const __grid_constant__ TensorIterator<3> iterator, Comparison comparison, const T* a,
                                 const T* b, T scalar, std::uint8_t* mask) {
  wait_for_dependencies();
  const Index element_index = get_global_thread_index() * N;
  if (element_index >= iterator.element_count) return;
  const auto offsets = iterator.compute_offsets(element_index);
  const auto left = load_elements<N>(a, offsets[0], iterator.strides[0][0]),
             right = load_elements<N>(b, offsets[1], iterator.strides[0][1], scalar);
  // The kernel is limited by memory bandwidth, so one instance serves all six comparisons.
  const bool if_less = comparison == Comparison::ne || comparison == Comparison::lt || comparison == Comparison::le,
             if_equal = comparison == Comparison::eq || comparison == Comparison::le || comparison == Comparison::ge,
             if_greater = comparison == Comparison::ne || comparison == Comparison::gt || comparison == Comparison::ge;
  std::array<std::uint8_t, N> results;
  for_each_unrolled<N>([&](int i) {
    results[i] = left[i] < right[i]    ? if_less
                 : left[i] == right[i] ? if_equal
                 : left[i] > right[i]  ? if_greater
                                       : comparison == Comparison::ne;
  });
  store_packed(mask + offsets[2], results);
}

template <class T, int N>
__global__ void select_elements(const __grid_constant__ TensorIterator<4> iterator, T* y, const std::uint8_t* mask,
                                bool is_inverted, const T* a, const T* b, T scalar) {
  wait_for_dependencies();
  const Index element_index = get_global_thread_index() * N;
  if (element_index >= iterator.element_count) return;
  const auto offsets = iterator.compute_offsets(element_index);
  const auto flags = load_elements<N>(mask, offsets[1], iterator.strides[0][1]);
  auto values = load_elements<N>(a, offsets[2], iterator.strides[0][2]);
  const auto others = load_elements<N>(b, offsets[3], iterator.strides[0][3], scalar);
  for_each_unrolled<N>([&](int i) {
    if ((flags[i] != 0) == is_inverted) values[i] = others[i];
  });
  store_packed(y + offsets[0], values);
}

template <class T, int N>
__global__ void apply_dropout(Random stream, const std::int32_t* counter, std::uint64_t threshold, float scale,
                              const T* x, T* y, Index element_count) {
  wait_for_dependencies();
  const Index offset = get_global_thread_index() * N;
  if (offset >= element_count) return;
  const DropoutMask mask(stream, *counter, threshold);
  FloatVector<N> values = load<N>(x + offset);
  for_each_unrolled<N>([&](int i) { values[i] *= mask.is_kept(offset + i) ? scale : 0; });
  store(y + offset, values);
}

}  // namespace

void Pointwise::on_cuda() const {
  const TensorIterator<4> iterator({y, a, b, c});
  dispatch_floating_dtype(y, [&]<class Scalar>() {
    dispatch_vector_size<Scalar>(can_vectorize(iterator, {y, a, b, c}), [&]<class T, int N>() {
      dispatch_formula(formula, [&]<Formula f>() {
        launch_kernel(y, evaluate_formula<f, T, N>, make_grid(iterator.element_count / N), iterator, y.data<T>(),
                      a.data<T>(), b.data<T>(), c.data<T>(), s, t);
      });
    });
  });
}

void Compare::on_cuda() const {
  const std::array tensors{a, b ? b : a, mask};
  const TensorIterator<3> iterator(tensors);
  dispatch_dtype(a.dtype(), [&]<class Scalar>(Scalar) {
    dispatch_vector_size<Scalar>(can_vectorize(iterator, tensors), [&]<class T, int N>() {
      launch_kernel(mask, compare_elements<T, N>, make_grid(iterator.element_count / N), iterator, comparison,
                    a.data<T>(), b.data<T>(), T(scalar), mask.data<std::uint8_t>());
    });
  });
}

void Where::on_cuda() const {
  const std::array tensors{y, mask, a, b ? b : a};
  const TensorIterator<4> iterator(tensors);
  dispatch_dtype(y.dtype(), [&]<class Scalar>(Scalar) {
    dispatch_vector_size<Scalar>(can_vectorize(iterator, tensors), [&]<class T, int N>() {
      launch_kernel(y, select_elements<T, N>, make_grid(iterator.element_count / N), iterator, y.data<T>(),
                    mask.data<std::uint8_t>(), is_inverted, a.data<T>(), b.data<T>(), T(scalar));
    });
  });
}

void Dropout::on_cuda() const {
  dispatch_vectorized(y.numel(), {y, x}, [&]<class T, int N>() {
    launch_kernel(y, apply_dropout<T, N>, make_grid(y.numel() / N), stream, counter.data<std::int32_t>(), threshold,
                  scale, x.data<T>(), y.data<T>(), y.numel());
  });
}

}  // namespace camfgp::kernel
