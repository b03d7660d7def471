#include "camfgp/cuda/gpu.h"

#include <algorithm>
#include <utility>

#include "camfgp/cuda/cublas.h"
#include "camfgp/cuda/dependency_tracker.h"

namespace camfgp::cuda {
namespace {

constexpr std::size_t kStagingBytes = std::size_t{32} << 20;

}  // namespace

void check_status(cudaError_t result, const char* action) {
  if (result == cudaSuccess) return;
  cudaGetLastError();  // clears the error, which a later call would otherwise report
  throw_error(ErrorKind::device_failure, "CUDA could not {}: {} ({})", action, cudaGetErrorString(result),
              cudaGetErrorName(result));
}

/// The first call runs the function eagerly, which loads its kernels and plans its GEMMs. The second captures it.
/// A replay writes to the captured addresses, so each graph has a private memory pool.
class Gpu::Graph {
 public:
  Graph(Gpu& gpu, std::function<void()> function) : gpu_(gpu), function_(std::move(function)), pool_(gpu.make_pool()) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  ~Graph() {
    if (executable_ != nullptr) gpu_.check_status_deferred(cudaGraphExecDestroy(executable_), "free a graph");
    gpu_.allocated_bytes_ -= pool_->get_peak_bytes();
  }

  void run() {
    const auto guard = gpu_.make_current();
    if (gpu_.graph_pool_) return function_();  // nested: it becomes part of the outer graph
    if (!is_warmed_up_) {
      run_function(false);
      is_warmed_up_ = true;
      return;
    }
    if (executable_ == nullptr) capture_graph();
    check_status(cudaGraphLaunch(executable_, gpu_.stream_), "launch a graph");
  }

 private:
  void run_function(bool should_capture) {
    const auto set_capture_state = [this](const std::shared_ptr<MemoryPool>& pool, bool is_capturing) {
      gpu_.graph_pool_ = pool;
      gpu_.is_capturing_ = is_capturing;
      gpu_.tracker_ = is_capturing ? std::make_shared<DependencyTracker>(gpu_, gpu_.stream_) : nullptr;
    };
    set_capture_state(pool_, should_capture);
    try {
      function_();
    } catch (...) {
      set_capture_state(nullptr, false);
      throw;
    }
    set_capture_state(nullptr, false);
  }

  void capture_graph() {
    // Only the relaxed mode lets the pool call cudaMalloc.
    check_status(cudaStreamBeginCapture(gpu_.stream_, cudaStreamCaptureModeRelaxed), "begin a graph capture");
    cudaGraph_t graph = nullptr;
    try {
      run_function(true);
    } catch (...) {
      // The pending exception may have invalidated the capture, and takes precedence over that error.
      if (cudaStreamEndCapture(gpu_.stream_, &graph) == cudaSuccess)
        gpu_.check_status_deferred(cudaGraphDestroy(graph), "free a graph");
      cudaGetLastError();
      throw;
    }
    check_status(cudaStreamEndCapture(gpu_.stream_, &graph), "end a graph capture");
    cudaGraphExec_t executable = nullptr;
    const cudaError_t result = cudaGraphInstantiateWithFlags(&executable, graph, 0);
    const cudaError_t destroy_result = cudaGraphDestroy(graph);
    check_status(result, "instantiate a graph");
    executable_ = executable;
    check_status(destroy_result, "free a graph");
  }

  Gpu& gpu_;
  std::function<void()> function_;
  std::shared_ptr<MemoryPool> pool_;
  bool is_warmed_up_ = false;
  cudaGraphExec_t executable_ = nullptr;
};

Gpu::Gpu(int device_index) : device_index_(device_index) {
  const auto guard = make_current();
  cublas_ = std::make_unique<Cublas>();
  check_status(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "create a stream");
  check_status(cudaMallocHost(reinterpret_cast<void**>(&staging_buffer_), kStagingBytes), "pin host memory");
}

Gpu::~Gpu() = default;

Gpu::Guard Gpu::make_current() {
  Guard guard{std::unique_lock(mutex_)};
  if (!deferred_error_.empty()) throw Error(std::exchange(deferred_error_, {}), ErrorKind::device_failure);
  check_status(cudaSetDevice(device_index_), "select the GPU");
  return guard;
}

void Gpu::check_status_deferred(cudaError_t result, const char* action) try {
  check_status(result, action);
} catch (const Error& error) {
  const std::lock_guard guard(mutex_);
  if (deferred_error_.empty()) deferred_error_ = error.what();
}

std::shared_ptr<MemoryPool> Gpu::make_pool() {
  const auto allocate_chunk = [](std::size_t byte_count) {
    void* chunk = nullptr;
    const cudaError_t result = cudaMalloc(&chunk, byte_count);
    if (result != cudaErrorMemoryAllocation) check_status(result, "allocate memory");
    cudaGetLastError();
    return static_cast<std::byte*>(result == cudaSuccess ? chunk : nullptr);
  };
  return std::make_shared<MemoryPool>(
      MemoryPool::ChunkAllocator{Gpu::get_name(), allocate_chunk, [this](std::byte* chunk) { free_chunk(chunk); }});
}

void Gpu::free_chunk(std::byte* chunk) {
  const Guard guard{std::unique_lock(mutex_)};
  pending_free_chunks_.push_back(chunk);
  if (is_capturing_) return;
  check_status_deferred(cudaSetDevice(device_index_), "select the GPU");
  check_status_deferred(cudaStreamSynchronize(stream_), "synchronize the stream");
  for (std::byte* pending_chunk : std::exchange(pending_free_chunks_, {}))
    check_status_deferred(cudaFree(pending_chunk), "free memory");
}

std::shared_ptr<std::byte> Gpu::allocate(std::size_t byte_count) {
  const auto guard = make_current();
  std::shared_ptr<std::byte> memory;
  if (graph_pool_) {
    // Every replay needs the pool's peak size, so that size counts as allocated until the graph is destroyed.
    const std::size_t previous_peak_bytes = graph_pool_->get_peak_bytes();
    memory = graph_pool_->allocate(byte_count);
    allocated_bytes_ += graph_pool_->get_peak_bytes() - previous_peak_bytes;
    if (tracker_) memory = tracker_->track_allocation(memory, byte_count);
  } else {
    const std::shared_ptr<std::byte> allocation = pool_->allocate(byte_count);
    allocated_bytes_ += byte_count;
    memory = {allocation.get(),
              [this, allocation, byte_count](std::byte* /*start*/) { allocated_bytes_ -= byte_count; }};
  }
  peak_bytes_ = std::max<std::size_t>(peak_bytes_, allocated_bytes_);
  return memory;
}

void Gpu::split_graph_task(std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  const auto guard = make_current();
  if (!tracker_ || !tracker_->is_in_task()) return;
  tracker_->end_task();
  tracker_->begin_task(inputs, outputs);
}

void Gpu::require_not_capturing(const char* action) const {
  require(!is_capturing_, "{}: cannot {} during a graph capture; do that before or after it", get_name(), action);
}

void Gpu::upload(std::byte* destination, const std::byte* host, std::size_t byte_count) {
  const auto guard = make_current();
  require_not_capturing("upload");
  // Staged through pinned memory, so that the host does not synchronize until the ring buffer is full.
  for (std::size_t offset = 0; offset < byte_count;) {
    if (staged_bytes_ == kStagingBytes) synchronize();
    const std::size_t chunk_bytes = std::min(byte_count - offset, kStagingBytes - staged_bytes_);
    std::byte* staging_pointer = staging_buffer_ + staged_bytes_;
    std::copy_n(host + offset, chunk_bytes, staging_pointer);
    check_status(cudaMemcpyAsync(destination + offset, staging_pointer, chunk_bytes, cudaMemcpyHostToDevice, stream_),
                 "upload");
    staged_bytes_ += chunk_bytes;
    offset += chunk_bytes;
  }
}

void Gpu::download(std::byte* host, const std::byte* source, std::size_t byte_count) {
  const auto guard = make_current();
  require_not_capturing("download");
  if (byte_count > 0)
    check_status(cudaMemcpyAsync(host, source, byte_count, cudaMemcpyDeviceToHost, stream_), "download");
  synchronize();
}

void Gpu::synchronize() {
  const auto guard = make_current();
  require_not_capturing("wait for the GPU");
  check_status(cudaStreamSynchronize(stream_), "synchronize the stream");
  staged_bytes_ = 0;
}

std::function<void()> Gpu::capture(std::function<void()> function) {
  return [graph = std::make_shared<Graph>(*this, std::move(function))] { graph->run(); };
}

}  // namespace camfgp::cuda
