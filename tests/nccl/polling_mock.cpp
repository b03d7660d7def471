#include "polling_mock.h"

using namespace camfgp::emulator;

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names

cudaError_t cudaStreamQuery(cudaStream_t /*stream*/) {
  if (busy_query_count == 0) return cudaSuccess;
  --busy_query_count;
  return cudaErrorNotReady;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t /*comm*/, ncclResult_t* asyncError) {
  *asyncError = busy_query_count <= error_query_count ? async_error : ncclSuccess;
  return ncclSuccess;
}

// NOLINTEND(readability-identifier-naming)
