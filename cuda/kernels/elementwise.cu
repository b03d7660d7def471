#include "camfgp/cuda/strided.cuh"
#include "camfgp/tensor/kernels/elementwise.h"

namespace camfgp::kernel {
namespace {

using namespace cuda;

template <Function f, class T, int N>
__global__ void apply_unary(const T* x, T* y, Index element_count) {
  wait_for_dependencies();
  const Index offset = get_global_thread_index() * N;
  if (offset >= element_count) return;
  FloatVector<N> values = load<N>(x + offset);
  for_each_unrolled<N>([&](int i) { values[i] = math::apply_function<f>(values[i]); });
  store(y + offset, values);
}

template <Function f, class T, int N>
__global__ void compute_unary_gradient(const T* x, const T* dy, T* dx, Index element_count) {
  wait_for_dependencies();
  const Index offset = get_global_thread_index() * N;
  if (offset >= element_count) return;
  const FloatVector<N> values = load<N>(x + offset);
  FloatVector<N> gradients = load<N>(dy + offset);
  for_each_unrolled<N>([&](int i) { gradients[i] *= math::compute_derivative<f>(values[i]); });
  store(dx + offset, gradients);
}

template <class T, int N>
__global__ void apply_affine(const T* x, float scale, float shift, T* y, Index element_count) {
  wait_for_dependencies();
  const Index offset = get_global_thread_index() * N;
  if (offset >= element_count) return;
  FloatVector<N> values = load<N>(x + offset);
  for_each_unrolled<N>([&](int i) { values[i] = scale * values[i] + shift; });
  store(y + offset, values);
}

template <Operator op, class T, int N>
__global__ void apply_binary(const __grid_constant__ TensorIterator<3> iterator, T* y, const T* a, const T* b) {
  wait_for_dependencies();
  const Index element_index = get_global_thread_index() * N;
  if (element_index >= iterator.element_count) return;
  const auto offsets = iterator.compute_offsets(element_index);
  FloatVector<N> left = load_or_broadcast<N>(a + offsets[1], iterator.strides[0][1]);
  const FloatVector<N> right = load_or_broadcast<N>(b + offsets[2], iterator.strides[0][2]);
  for_each_unrolled<N>([&](int i) { left[i] = math::apply_operator<op>(left[i], right[i]); });
  store(y + offsets[0], left);
}

__global__ void sample_normal(Random stream, const std::int32_t* counter, float* y, Index element_count) {
  wait_for_dependencies();
  const Index offset = get_global_thread_index();
  if (offset < element_count)
    y[offset] = static_cast<float>(stream.derive_stream(*counter).derive_stream(offset).sample_normal());
}

}  // namespace

void Unary::on_cuda() const {
  dispatch_vectorized(y.numel(), {y, x}, [&]<class T, int N>() {
    math::dispatch_function(function, [&]<Function f>() {
      launch_kernel(y, apply_unary<f, T, N>, make_grid(y.numel() / N), x.data<T>(), y.data<T>(), y.numel());
    });
  });
}

void UnaryGradient::on_cuda() const {
  dispatch_vectorized(dx.numel(), {dx, x, dy}, [&]<class T, int N>() {
    math::dispatch_function(function, [&]<Function f>() {
      launch_kernel(dx, compute_unary_gradient<f, T, N>, make_grid(dx.numel() / N), x.data<T>(), dy.data<T>(),
                    dx.data<T>(), dx.numel());
    });
  });
}

void Affine::on_cuda() const {
  dispatch_vectorized(y.numel(), {y, x}, [&]<class T, int N>() {
    launch_kernel(y, apply_affine<T, N>, make_grid(y.numel() / N), x.data<T>(), scale, shift, y.data<T>(), y.numel());
  });
}

void Binary::on_cuda() const {
  const TensorIterator<3> iterator({y, a, b});
  dispatch_floating_dtype(y, [&]<class Scalar>() {
    dispatch_vector_size<Scalar>(can_vectorize(iterator, {y, a, b}), [&]<class T, int N>() {
      math::dispatch_operator(op, [&]<Operator kOperator>() {
        launch_kernel(y, apply_binary<kOperator, T, N>, make_grid(iterator.element_count / N), iterator, y.data<T>(),
                      a.data<T>(), b.data<T>());
      });
    });
  });
}

void Normal::on_cuda() const {
  launch_kernel(y, sample_normal, make_grid(y.numel()), stream, counter.data<std::int32_t>(), y.data<float>(),
                y.numel());
}

}  // namespace camfgp::kernel
