#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>

namespace camfgp {

/// The caching allocator of both backends. A system allocation costs more than most ops (page faults on the CPU, a
/// synchronization on the GPU), so it allocates large chunks once, returns the best-fit block, and coalesces free
/// blocks. Construct it with std::make_shared: each allocation keeps its pool alive.
class MemoryPool : public std::enable_shared_from_this<MemoryPool> {
 public:
  static constexpr std::size_t kAlignment = 256;

  /// The upstream allocator. `allocate` returns null when it is out of memory.
  struct ChunkAllocator {
    std::string name;
    std::function<std::byte*(std::size_t)> allocate;
    std::function<void(std::byte*)> deallocate;
  };

  explicit MemoryPool(ChunkAllocator chunk_allocator) : chunk_allocator_(std::move(chunk_allocator)) {}
  ~MemoryPool();

  std::shared_ptr<std::byte> allocate(std::size_t byte_count);
  std::size_t get_peak_bytes() const;

 private:
  void allocate_chunk(std::size_t byte_count);
  void release_block(std::byte* address, std::size_t byte_count);
  void release_unused_chunks();
  void insert_free_block(std::byte* address, std::size_t byte_count);
  void erase_free_block(std::byte* address, std::size_t byte_count);

  ChunkAllocator chunk_allocator_;
  mutable std::mutex mutex_;
  std::map<std::byte*, std::size_t> chunks_, free_by_address_;
  std::set<std::pair<std::size_t, std::byte*>> free_by_size_;
  std::size_t used_bytes_ = 0, peak_bytes_ = 0;
};

}  // namespace camfgp
