// Controls the emulator's results for cudaStreamQuery and ncclCommGetAsyncError.
#pragma once

#include <nccl.h>

namespace camfgp::emulator {

/// The stream is reported as busy for this many more queries.
inline int busy_query_count = 0;
/// NCCL reports `async_error` once busy_query_count has fallen to `error_query_count`.
inline int error_query_count = 0;
inline ncclResult_t async_error = ncclSuccess;

}  // namespace camfgp::emulator
