// An open CUDA device. All headers in this directory except cuda.h are private to it.
#pragma once

#include <cuda_runtime.h>

#include <atomic>
#include <mutex>
#include <vector>

#include "camfgp/cuda/context.h"
#include "camfgp/tensor/memory_pool.h"
#include "camfgp/tensor/tensor.h"

namespace camfgp::cuda {

class Cublas;
class DependencyTracker;

/// Throws with CUDA's error string unless `result` is cudaSuccess. `action` completes the message "could not ...".
void check_status(cudaError_t result, const char* action);

/// All operations run in order on one stream, so freed memory can be reused immediately, without synchronization.
class Gpu final : public Device {
 public:
  explicit Gpu(int device_index);
  ~Gpu() override;

  std::string get_name() const override { return "cuda:" + std::to_string(device_index_); }
  bool is_cpu() const override { return false; }
  std::shared_ptr<std::byte> allocate(std::size_t byte_count) override;
  std::size_t get_peak_bytes() const override { return peak_bytes_; }
  void upload(std::byte* destination, const std::byte* host, std::size_t byte_count) override;
  void download(std::byte* host, const std::byte* source, std::size_t byte_count) override;
  void fill(const Tensor& destination, double value) override;
  void copy(const Tensor& destination, const Tensor& source) override;
  void add(const Tensor& destination, const Tensor& source) override;
  void synchronize() override;
  std::function<void()> capture(std::function<void()> function) override;

  /// Holds exclusive access to the stream, and restores the calling thread's CUDA context on destruction.
  struct Guard {
    std::unique_lock<std::recursive_mutex> lock;
    SavedContext caller_context = save_current_context();
  };

  /// Locks this GPU and makes it the calling thread's current device.
  [[nodiscard]] Guard make_current();
  /// check_status for destructors and stack unwinding: the next make_current call throws the error.
  void check_status_deferred(cudaError_t result, const char* action);
  /// During a capture, the rest of the current launch becomes a task that accesses only `inputs` and `outputs`.
  void split_graph_task(std::span<const Tensor> inputs, std::span<const Tensor> outputs);
  void increment_fallback_gemm_count() { ++fallback_gemm_count_; }
  Index get_fallback_gemm_count() const { return fallback_gemm_count_; }
  cudaStream_t get_stream() const { return stream_; }
  Cublas& get_cublas() { return *cublas_; }

 private:
  class Graph;

  std::shared_ptr<MemoryPool> make_pool();
  /// Frees `chunk`. cudaFree would invalidate a capture, so during one the chunk is deferred to the next call.
  void free_chunk(std::byte* chunk);
  void require_not_capturing(const char* action) const;

  int device_index_;
  std::recursive_mutex mutex_;
  std::string deferred_error_;
  cudaStream_t stream_ = nullptr;
  std::unique_ptr<Cublas> cublas_;
  std::shared_ptr<MemoryPool> pool_ = make_pool();
  std::shared_ptr<MemoryPool> graph_pool_;  // of the graph whose function is running, if any
  bool is_capturing_ = false;
  std::shared_ptr<DependencyTracker> tracker_;  // non-null during a capture
  std::vector<std::byte*> pending_free_chunks_;
  std::atomic<std::size_t> allocated_bytes_ = 0, peak_bytes_ = 0;
  std::atomic<Index> fallback_gemm_count_ = 0;
  std::byte* staging_buffer_ = nullptr;  // pinned host memory, used as a ring buffer
  std::size_t staged_bytes_ = 0;
};

inline Gpu& get_gpu(const Tensor& tensor) { return static_cast<Gpu&>(tensor.device()); }

}  // namespace camfgp::cuda
