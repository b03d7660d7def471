// The subset of NCCL that cuda/ uses. It runs in one process, and assumes that all ranks hold the same values.
#ifdef CAMFGP_HAS_NCCL
#include <nccl.h>

#include <span>

#include "emulator.h"

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): NVIDIA's names

struct ncclComm {
  int world_size;
};

const char* ncclGetErrorString(ncclResult_t /*result*/) { return "emulated error"; }
ncclResult_t ncclGroupStart() { return ncclSuccess; }
ncclResult_t ncclGroupEnd() { return ncclSuccess; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  *id = {};
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* communicator, int world_size, ncclUniqueId /*id*/, int rank) {
  if (rank < 0 || rank >= world_size) return ncclInvalidArgument;
  *communicator = new ncclComm{world_size};
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t communicator) {
  delete communicator;
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* source, void* destination, std::size_t element_count, ncclDataType_t type,
                           ncclRedOp_t operation, ncclComm_t communicator, cudaStream_t stream) {
  if (source != destination || type != ncclFloat || operation != ncclSum) return ncclInvalidArgument;
  camfgp::emulator::enqueue(stream, [values = std::span(static_cast<float*>(destination), element_count),
                                     world_size = communicator->world_size] {
    for (float& value : values) value *= static_cast<float>(world_size);
  });
  return ncclSuccess;
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
#endif
