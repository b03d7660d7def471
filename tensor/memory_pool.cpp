#include "camfgp/tensor/memory_pool.h"

#include <algorithm>

#include "camfgp/base/address_sanitizer.h"
#include "camfgp/base/error.h"

namespace camfgp {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{64} << 20;

}  // namespace

MemoryPool::~MemoryPool() { release_unused_chunks(); }

std::shared_ptr<std::byte> MemoryPool::allocate(std::size_t byte_count) {
  // At least one padding byte follows each block, so that AddressSanitizer detects a kernel that overruns it.
  const std::size_t padded_size = (byte_count / kAlignment + 1) * kAlignment;
  std::unique_lock lock(mutex_);
  if (free_by_size_.lower_bound({padded_size, nullptr}) == free_by_size_.end()) allocate_chunk(padded_size);
  const auto [block_size, address] = *free_by_size_.lower_bound({padded_size, nullptr});
  erase_free_block(address, block_size);
  if (block_size > padded_size) insert_free_block(address + padded_size, block_size - padded_size);
  used_bytes_ += padded_size;
  peak_bytes_ = std::max(peak_bytes_, used_bytes_);
  lock.unlock();
  ASAN_UNPOISON_MEMORY_REGION(address, byte_count);
  return {address,
          [pool = shared_from_this(), padded_size](std::byte* block) { pool->release_block(block, padded_size); }};
}

std::size_t MemoryPool::get_peak_bytes() const {
  const std::lock_guard lock(mutex_);
  return peak_bytes_;
}

void MemoryPool::allocate_chunk(std::size_t byte_count) {
  const std::size_t chunk_size = std::max(byte_count, kChunkBytes);
  std::byte* address = chunk_allocator_.allocate(chunk_size);
  if (address == nullptr) {
    release_unused_chunks();
    address = chunk_allocator_.allocate(chunk_size);
  }
  require(address != nullptr, ErrorKind::out_of_memory,
          "{} is out of memory: {} MiB are in use and {} MiB more were needed; try a smaller batch size",
          chunk_allocator_.name, used_bytes_ >> 20, chunk_size >> 20);
  ASAN_POISON_MEMORY_REGION(address, chunk_size);
  chunks_[address] = chunk_size;
  insert_free_block(address, chunk_size);
}

void MemoryPool::release_block(std::byte* address, std::size_t byte_count) {
  ASAN_POISON_MEMORY_REGION(address, byte_count);
  const std::lock_guard lock(mutex_);
  used_bytes_ -= byte_count;
  // Two chunks may be adjacent in memory, but each is deallocated separately, so blocks never coalesce across chunks.
  if (const auto next = free_by_address_.find(address + byte_count);
      next != free_by_address_.end() && !chunks_.contains(next->first)) {
    byte_count += next->second;
    erase_free_block(next->first, next->second);
  }
  if (const auto next = free_by_address_.lower_bound(address);
      next != free_by_address_.begin() && !chunks_.contains(address)) {
    if (const auto [previous_address, previous_size] = *std::prev(next); previous_address + previous_size == address) {
      erase_free_block(previous_address, previous_size);
      address = previous_address;
      byte_count += previous_size;
    }
  }
  insert_free_block(address, byte_count);
}

void MemoryPool::release_unused_chunks() {
  std::erase_if(chunks_, [this](const auto& chunk) {
    if (!free_by_size_.contains({chunk.second, chunk.first})) return false;
    erase_free_block(chunk.first, chunk.second);
    ASAN_UNPOISON_MEMORY_REGION(chunk.first, chunk.second);
    chunk_allocator_.deallocate(chunk.first);
    return true;
  });
}

void MemoryPool::insert_free_block(std::byte* address, std::size_t byte_count) {
  free_by_address_[address] = byte_count;
  free_by_size_.emplace(byte_count, address);
}

void MemoryPool::erase_free_block(std::byte* address, std::size_t byte_count) {
  free_by_size_.erase({byte_count, address});
  free_by_address_.erase(address);
}

}  // namespace camfgp
