// GEMM through cuBLASLt. The library is large, so it is not linked but loaded when a GPU is opened.
#pragma once

#include <cuda_runtime.h>

#include <memory>

#include "camfgp/tensor/kernels/matmul.h"

namespace camfgp::cuda {

class Cublas {
 public:
  /// Creates a handle for the current GPU. Throws if the library cannot be loaded.
  Cublas();
  ~Cublas();

  /// Launches `matmul`, with its epilogue, in one call. Returns false with no effect if cuBLASLt does not support it.
  bool try_launch(const kernel::Matmul& matmul, cudaStream_t stream);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace camfgp::cuda
