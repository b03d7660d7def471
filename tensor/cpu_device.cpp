#include <sys/mman.h>

#include <cstdlib>

#include "camfgp/tensor/memory_pool.h"
#include "camfgp/tensor/tensor_iterator.h"

namespace camfgp {
namespace {

std::byte* allocate_huge_pages(std::size_t byte_count) {
  constexpr Index kHugePageBytes = Index{2} << 20;
  const auto aligned_size = static_cast<std::size_t>(round_up(static_cast<Index>(byte_count), kHugePageBytes));
  void* address = std::aligned_alloc(kHugePageBytes, aligned_size);
#ifdef MADV_HUGEPAGE
  // Reduces page faults and TLB misses. It is only a hint, so a failure is ignored.
  if (address != nullptr) madvise(address, aligned_size, MADV_HUGEPAGE);
#endif
  return static_cast<std::byte*>(address);
}

/// Sets each element of `destination` to combine(that element, the corresponding element of `source_tensor`).
template <class Combine>
void update_elements(const Tensor& destination, const Tensor& source_tensor, const Combine& combine) {
  const TensorIterator<2> iterator({destination, source_tensor});
  dispatch_dtype(destination.dtype(), [&]<class To>(To) {
    dispatch_dtype(source_tensor.dtype(), [&]<class From>(From) {
      To* const target_data = destination.data<To>();
      const From* const source_data = source_tensor.data<From>();
      const Index target_stride = iterator.strides[0][0], source_stride = iterator.strides[0][1];
      iterator.for_each_segment([&](const TensorIterator<2>::Offsets& offsets, Index length) {
        To* const target = target_data + offsets[0];
        const From* const source = source_data + offsets[1];
        if (std::is_same_v<To, From> && target_stride == 1 && source_stride == 1) {
          for (Index i = 0; i < length; ++i) target[i] = To(combine(target[i], source[i]));
        } else {
          for (Index i = 0; i < length; ++i) {
            target[i * target_stride] = To(combine(target[i * target_stride], source[i * source_stride]));
          }
        }
      });
    });
  });
}

class CpuDevice final : public Device {
 public:
  std::string get_name() const override { return "cpu"; }
  bool is_cpu() const override { return true; }
  std::shared_ptr<std::byte> allocate(std::size_t byte_count) override { return pool_->allocate(byte_count); }
  std::size_t get_peak_bytes() const override { return pool_->get_peak_bytes(); }
  void upload(std::byte* destination, const std::byte* host, std::size_t byte_count) override {
    std::copy_n(host, byte_count, destination);
  }
  void download(std::byte* host, const std::byte* source, std::size_t byte_count) override {
    std::copy_n(source, byte_count, host);
  }

  void fill(const Tensor& destination, double value) override {
    const TensorIterator<1> iterator({destination});
    dispatch_dtype(destination.dtype(), [&]<class T>(T) {
      iterator.for_each_segment(
          [stride = iterator.strides[0][0], out = destination.data<T>(), value = T(value)](auto offsets, Index length) {
            for (Index i = 0; i < length; ++i) out[offsets[0] + i * stride] = value;
          });
    });
  }

  void copy(const Tensor& destination, const Tensor& source_tensor) override {
    update_elements(destination, source_tensor, [](auto, auto source) { return source; });
  }

  void add(const Tensor& destination, const Tensor& source_tensor) override {
    update_elements(destination, source_tensor, [](auto target, auto source) { return target + source; });
  }

 private:
  std::shared_ptr<MemoryPool> pool_ = std::make_shared<MemoryPool>(
      MemoryPool::ChunkAllocator{"the CPU", allocate_huge_pages, [](std::byte* address) { std::free(address); }});
};

}  // namespace

Device& cpu() {
  static CpuDevice& device = *new CpuDevice;  // never destroyed, like the threads that may be using it
  return device;
}

}  // namespace camfgp
