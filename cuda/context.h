// The host program may also use CUDA, so a call into this library must preserve the thread's current CUDA context.
#pragma once

#include <memory>

struct CUctx_st;

namespace camfgp::cuda {

struct ContextRestorer {
  void operator()(CUctx_st* context) const;
};

/// Restores its context on destruction. It is null if the thread had no current context.
using SavedContext = std::unique_ptr<CUctx_st, ContextRestorer>;

SavedContext save_current_context();

}  // namespace camfgp::cuda
