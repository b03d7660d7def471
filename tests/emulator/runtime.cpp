// The subset of the CUDA runtime that cuda/ uses, for one GPU.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "emulator.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): NVIDIA's names

struct CUgraphNode_st {
  std::function<void()> function;
  std::vector<cudaGraphNode_t> dependencies;
};

struct CUgraph_st {
  std::vector<std::shared_ptr<CUgraphNode_st>> nodes;
};

struct CUgraphExec_st : CUgraph_st {};

struct CUstream_st {
  CUgraph_st* graph = nullptr;  // the graph being captured
  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  bool is_invalidated = false;
  std::vector<cudaGraphNode_t> dependencies;  // of the next captured node
};

namespace camfgp::emulator {
namespace {

constexpr std::size_t kMemoryBytes = std::size_t{4} << 30, kAlignment = 256;
constexpr int kDefaultSharedBytes = 48 << 10, kMaxSharedBytes = 99 << 10;

CUstream_st single_stream;
std::map<const void*, int> shared_limits;
std::map<void*, std::size_t> allocations;

/// Always runs the most recently captured node that is ready, so a missing dependency changes the result.
void run_in_adversarial_order(const CUgraph_st& graph) {
  std::set<cudaGraphNode_t> finished_nodes;
  const auto is_ready = [&](const auto& node) {
    return std::ranges::all_of(node->dependencies,
                               [&](auto dependency) { return finished_nodes.contains(dependency); });
  };
  for (auto pending_nodes = graph.nodes; !pending_nodes.empty();) {
    const auto next = std::ranges::find_last_if(pending_nodes, is_ready).begin();
    (*next)->function();
    finished_nodes.insert(next->get());
    pending_nodes.erase(next);
  }
}

void run_nodes(const CUgraph_st& graph) {
#ifdef __SANITIZE_ADDRESS__
  // A graph legitimately uses memory that MemoryPool has poisoned as free, so all of it is unpoisoned for the replay.
  std::vector<std::span<char>> unpoisoned_ranges;
  for (const auto& [memory, byte_count] : allocations) {
    char* const start = static_cast<char*>(memory);
    for (std::size_t end = 0;
         char* first = static_cast<char*>(__asan_region_is_poisoned(start + end, byte_count - end));) {
      end = (first - start) / kAlignment * kAlignment + kAlignment;
      while (end < byte_count && __asan_address_is_poisoned(start + end)) end += kAlignment;
      __asan_unpoison_memory_region(first, unpoisoned_ranges.emplace_back(first, start + end).size());
    }
  }
#endif
  run_in_adversarial_order(graph);
#ifdef __SANITIZE_ADDRESS__
  for (const auto& range : unpoisoned_ranges) __asan_poison_memory_region(range.data(), range.size());
#endif
}

/// Increments call_count, and returns whether this call is the one that must fail.
bool should_inject_failure() { return ++call_count == failing_call_index; }

/// For calls that are illegal during a capture: they fail and invalidate it.
cudaError_t fail_if_capturing() {
  if (single_stream.graph == nullptr) return should_inject_failure() ? cudaErrorUnknown : cudaSuccess;
  single_stream.is_invalidated = true;
  return cudaErrorStreamCaptureUnsupported;
}

}  // namespace

void enqueue(cudaStream_t stream, std::function<void()> function) {
  if (stream != &single_stream) abort_with_error("an operation was enqueued on an unknown stream");
  if (stream->graph == nullptr) return function();
  stream->graph->nodes.push_back(std::make_shared<CUgraphNode_st>(std::move(function), stream->dependencies));
  stream->dependencies = {stream->graph->nodes.back().get()};
}

cudaError_t launch_grid(const cudaLaunchConfig_t& config, const void* kernel,
                        const std::function<void()>& thread_function) {
  if (should_inject_failure()) return cudaErrorUnknown;
  const dim3 grid = config.gridDim, block = config.blockDim;
  if (grid.y * grid.z * block.y * block.z != 1 || block.x % kLaneCount != 0)
    abort_with_error("only one-dimensional launches of complete warps are emulated");
  if (grid.x == 0 || grid.x > 0x7FFFFFFFU || block.x == 0 || block.x > 1024) return cudaErrorInvalidConfiguration;
  const int limit = shared_limits.try_emplace(kernel, kDefaultSharedBytes).first->second;
  if (config.dynamicSmemBytes > static_cast<std::size_t>(limit)) return cudaErrorInvalidValue;
  enqueue(config.stream, [config, thread_function] { run_grid(config, thread_function); });
  return cudaSuccess;
}

}  // namespace camfgp::emulator

using namespace camfgp::emulator;

cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t /*error*/) { return "emulated error"; }

const char* cudaGetErrorName(cudaError_t error) {
  static std::array<char, 32> name;
  std::snprintf(name.data(), name.size(), "cudaError %d", error);
  return name.data();
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* device_count) {
  *device_count = 1;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  current_context = &single_stream;
  return device == 0 && !should_inject_failure() ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** function, unsigned /*version*/,
                                             unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult* /*status*/) {
  const auto get_context = +[](void** context) {
    *context = current_context;
    return 0;
  };
  const auto set_context = +[](void* context) {
    current_context = context;
    return 0;
  };
  *function = std::string_view(symbol) == "cuCtxGetCurrent" ? reinterpret_cast<void*>(get_context)
                                                            : reinterpret_cast<void*>(set_context);
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  std::snprintf(properties->name, sizeof properties->name, "Emulated GPU");
  properties->major = 8;
  properties->minor = 6;
  properties->totalGlobalMem = kMemoryBytes;
  return cudaSetDevice(device);
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize || value > kMaxSharedBytes) return cudaErrorInvalidValue;
  shared_limits[kernel] = value;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, std::size_t byte_count) {
  if (should_inject_failure()) return cudaErrorUnknown;
  if (single_stream.mode != cudaStreamCaptureModeRelaxed && single_stream.graph != nullptr) return fail_if_capturing();
  if (byte_count > kMemoryBytes || posix_memalign(memory, kAlignment, byte_count) != 0)
    return cudaErrorMemoryAllocation;
  std::memset(*memory, kPoisonByte, byte_count);
  allocations[*memory] = byte_count;
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void** memory, std::size_t byte_count) { return cudaMalloc(memory, byte_count); }

cudaError_t cudaFree(void* memory) {
  allocations.erase(memory);
  std::free(memory);
  return fail_if_capturing();
}

cudaError_t cudaMemcpyAsync(void* destination, const void* source, std::size_t byte_count, cudaMemcpyKind /*kind*/,
                            cudaStream_t /*stream*/) {
  std::memcpy(destination, source, byte_count);
  return fail_if_capturing();
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = &single_stream;
  return cudaSuccess;
}

// All streams are the same synchronous stream, so every event is already complete.
cudaError_t cudaStreamDestroy(cudaStream_t /*stream*/) { return cudaSuccess; }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* /*event*/, unsigned /*flags*/) { return cudaSuccess; }
cudaError_t cudaEventRecord(cudaEvent_t /*event*/, cudaStream_t /*stream*/) { return cudaSuccess; }
cudaError_t cudaStreamWaitEvent(cudaStream_t /*stream*/, cudaEvent_t /*event*/, unsigned /*flags*/) {
  return cudaSuccess;
}
cudaError_t cudaEventDestroy(cudaEvent_t /*event*/) { return cudaSuccess; }

cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) { return fail_if_capturing(); }

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  if (should_inject_failure()) return cudaErrorUnknown;
  if (stream->graph != nullptr) return cudaErrorIllegalState;
  *stream = {new CUgraph_st, mode};
  return cudaSuccess;
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* /*status*/,
                                     unsigned long long* /*id*/, cudaGraph_t* /*graph*/, const cudaGraphNode_t** nodes,
                                     const cudaGraphEdgeData** /*edge_data*/, std::size_t* node_count) {
  *nodes = stream->dependencies.data();
  *node_count = stream->dependencies.size();
  return should_inject_failure() ? cudaErrorUnknown : cudaSuccess;
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t* nodes,
                                                const cudaGraphEdgeData* /*edge_data*/, std::size_t node_count,
                                                unsigned flags) {
  if (stream->graph == nullptr || flags != cudaStreamSetCaptureDependencies) return cudaErrorIllegalState;
  stream->dependencies.assign(nodes, nodes + node_count);
  return should_inject_failure() ? cudaErrorUnknown : cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  stream->is_invalidated |= should_inject_failure();
  const CUstream_st final_state = *stream;
  *stream = {};
  if (final_state.graph == nullptr) return cudaErrorIllegalState;
  *graph = final_state.is_invalidated ? nullptr : final_state.graph;
  if (final_state.is_invalidated) delete final_state.graph;
  return final_state.is_invalidated ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  if (should_inject_failure()) return cudaErrorUnknown;
  *executable = new CUgraphExec_st{*graph};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t /*stream*/) {
  run_nodes(*executable);
  return fail_if_capturing();
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return should_inject_failure() ? cudaErrorUnknown : cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return should_inject_failure() ? cudaErrorUnknown : cudaSuccess;
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
