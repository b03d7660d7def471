// Uses the driver API, because restoring with cudaSetDevice would create a context on an unused GPU.
#include "camfgp/cuda/context.h"

#include <cuda.h>

#include "camfgp/cuda/gpu.h"

namespace camfgp::cuda {
namespace {

template <class Function>
Function* find_driver_function(const char* name) {
  void* function = nullptr;
  check_status(cudaGetDriverEntryPointByVersion(name, &function, CUDART_VERSION, cudaEnableDefault, nullptr),
               "find a function of the driver");
  return reinterpret_cast<Function*>(function);
}

struct ContextFunctions {
  decltype(&cuCtxGetCurrent) get_current = find_driver_function<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  decltype(&cuCtxSetCurrent) set_current = find_driver_function<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
};

const ContextFunctions& get_context_functions() {
  static const ContextFunctions functions;
  return functions;
}

}  // namespace

void ContextRestorer::operator()(CUcontext context) const { get_context_functions().set_current(context); }

SavedContext save_current_context() {
  CUcontext context = nullptr;
  get_context_functions().get_current(&context);
  return SavedContext(context);
}

}  // namespace camfgp::cuda
