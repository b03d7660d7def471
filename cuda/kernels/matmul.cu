// cuBLASLt runs a GEMM and its epilogue in one call if it can. Unsupported epilogue steps run as separate kernels.
#include "camfgp/cuda/cublas.h"
#include "camfgp/cuda/kernels/matmul.cuh"
#include "camfgp/cuda/strided.cuh"
#include "camfgp/tensor/kernels/elementwise.h"
#include "camfgp/tensor/view.h"

namespace camfgp::kernel {
namespace {

using namespace cuda;

/// The slow fallback for layouts that cuBLASLt cannot describe, such as overlapping rows.
template <class T, class Out>
__global__ void compute_fallback_gemm(StridedAccessor<T> a, StridedAccessor<T> b, Index row_count, Index depth,
                                      Index column_count, Index element_count, float scale, const Out* addend,
                                      float addend_scale, Out* y) {
  wait_for_dependencies();
  const Index offset = get_global_thread_index();
  if (offset >= element_count) return;
  const Index column = offset % column_count, row = offset / column_count % row_count,
              batch = offset / column_count / row_count;
  float sum = 0;
  for (Index k = 0; k < depth; ++k) sum += a(batch, row, k) * b(batch, k, column);
  y[offset] = Out(scale * sum + (addend == nullptr ? 0 : addend_scale * addend[offset]));
}

}  // namespace

void Matmul::on_cuda() const {
  Gpu& gpu = get_gpu(y);
  const auto guard = gpu.make_current();
  dispatch_floating_dtype(a, [&]<class T>() {
    if (try_launch_small_linear(*this) || gpu.get_cublas().try_launch(*this, gpu.get_stream())) return;
    Matmul unfused = *this;
    if (activation != Function::identity || pre_activation) {
      unfused.activation = Function::identity;
      unfused.y = pre_activation ? pre_activation : y;
      unfused.pre_activation = {};
      unfused.on_cuda();
      Unary{activation, unfused.y, y}.on_cuda();
    } else if (bias) {
      unfused.bias = {};
      unfused.on_cuda();
      gpu.add(y, view::expand(bias, y.shape()));
    } else {
      gpu.increment_fallback_gemm_count();
      dispatch_output_dtype<T>(y, [&]<class Out>() {
        launch_kernel(y, compute_fallback_gemm<T, Out>, make_grid(y.numel()), a, b, y.size(1), a.size(2), y.size(2),
                      y.numel(), scale, addend.data<Out>(), addend_scale, y.data<Out>());
      });
    }
  });
}

}  // namespace camfgp::kernel
