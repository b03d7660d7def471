#include "camfgp/cuda/vectors.cuh"
#include "softplus.h"

namespace camfgp::kernel {
namespace {

using namespace cuda;

template <class T>
__global__ void softplus_kernel(const T* x, T* y, Index element_count) {
  wait_for_dependencies();
  const Index index = get_global_thread_index();
  if (index < element_count) y[index] = T(compute_softplus(float(x[index])));
}

template <class T>
__global__ void softplus_gradient_kernel(const T* x, const T* dy, T* dx, Index element_count) {
  wait_for_dependencies();
  const Index index = get_global_thread_index();
  if (index < element_count) dx[index] = T(float(dy[index]) * math::sigmoid(float(x[index])));
}

}  // namespace

void Softplus::on_cuda() const {
  dispatch_floating_dtype(y, [&]<class T>() {
    launch_kernel(y, softplus_kernel<T>, make_grid(y.numel()), x.data<T>(), y.data<T>(), y.numel());
  });
}

void SoftplusGradient::on_cuda() const {
  dispatch_floating_dtype(dx, [&]<class T>() {
    launch_kernel(dx, softplus_gradient_kernel<T>, make_grid(dx.numel()), x.data<T>(), dy.data<T>(), dx.data<T>(),
                  dx.numel());
  });
}

}  // namespace camfgp::kernel
