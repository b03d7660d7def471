#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "camfgp/tensor/device.h"
#include "camfgp/tensor/dtype.h"
#include "camfgp/tensor/shape.h"

namespace camfgp {

struct GradientSlot;

/// A handle to a strided array on a device. Copying a Tensor shares its storage.
/// Nothing here is recorded on the tape: the differentiable functions are in ops/.
class Tensor {
 public:
  /// An undefined tensor: it converts to false, and represents an omitted optional argument.
  Tensor() = default;
  Tensor(const Tensor& other);
  Tensor(Tensor&&) noexcept = default;
  Tensor& operator=(const Tensor&) = default;
  Tensor& operator=(Tensor&&) noexcept = default;
  ~Tensor() = default;

  static Tensor empty(const Shape& shape, DType dtype = DType::f32, Device& device = cpu());
  static Tensor full(const Shape& shape, double value, DType dtype = DType::f32, Device& device = cpu());
  static Tensor zeros(const Shape& shape, DType dtype = DType::f32, Device& device = cpu());
  static Tensor ones(const Shape& shape, DType dtype = DType::f32, Device& device = cpu());

  template <class T>
  static Tensor from_vector(const std::vector<T>& values, const Shape& shape, Device& device = cpu()) {
    return from_bytes(std::as_bytes(std::span(values)), shape, get_dtype<T>(), device);
  }

  /// Uninitialized and contiguous, on this tensor's device. The shape and dtype default to this tensor's.
  Tensor new_empty() const { return new_empty(shape_); }
  Tensor new_empty(const Shape& shape) const { return new_empty(shape, dtype_); }
  Tensor new_empty(const Shape& shape, DType dtype) const { return empty(shape, dtype, *device_); }

  explicit operator bool() const { return device_ != nullptr; }
  const Shape& shape() const { return shape_; }
  const Shape& strides() const { return strides_; }
  Index size(int dim) const { return shape_[dim]; }
  Index stride(int dim) const { return strides_[dim]; }
  int dim() const { return shape_.dim(); }
  Index numel() const { return shape_.numel(); }
  std::size_t nbytes() const { return numel() * get_element_size(dtype_); }
  DType dtype() const { return dtype_; }
  Device& device() const { return *device_; }
  /// Whether the layout is row-major with no padding.
  bool is_contiguous() const;
  /// Whether no other handle or view shares the storage.
  bool has_unique_storage() const { return storage_.use_count() == 1; }

  /// Expires when no handle or view of the storage remains. Views of one allocation have one owner.
  std::weak_ptr<std::byte> storage() const { return storage_; }

  /// The number of writes to the storage, through any view, by kernels and copy_from. Writes through data() are not
  /// counted unless increment_version() follows them.
  std::uint32_t get_version() const { return version_ != nullptr ? version_->load(std::memory_order_relaxed) : 0; }
  void increment_version() const {
    if (version_ != nullptr) version_->fetch_add(1, std::memory_order_relaxed);
  }

  /// The device address of the first element; null for an undefined tensor.
  std::byte* data_ptr() const { return storage_.get(); }
  template <class T>
  T* data() const {
    if (*this && dtype_ != get_dtype<T>()) throw_dtype_mismatch(get_dtype<T>());
    return reinterpret_cast<T*>(data_ptr());
  }

  /// Returns a view of the same storage, starting `offset` elements after this tensor. view.h has the common views.
  Tensor as_strided(const Shape& shape, const Shape& strides, Index offset = 0) const;
  /// Returns a contiguous copy, even if the dtype or device is unchanged.
  Tensor to(DType dtype) const;
  Tensor to(Device& device) const;
  Tensor clone() const { return to(dtype_); }
  /// Copies the values of `source`, which has the same shape and any device and dtype.
  void copy_from(const Tensor& source) const;

  /// Returns the values in row-major order, on the host. Synchronizes with the device.
  template <class T>
  std::vector<T> to_vector() const {
    std::vector<T> result(numel());
    copy_to_host(std::as_writable_bytes(std::span(result)), get_dtype<T>());
    return result;
  }
  /// Returns the value of a one-element tensor.
  double item() const;

  /// The slot in which the tape accumulates this tensor's gradient; null if it does not require one.
  const std::shared_ptr<GradientSlot>& get_grad_slot() const { return grad_slot_; }
  Tensor with_grad_slot(std::shared_ptr<GradientSlot> grad_slot) const;
  /// Returns a tensor that shares the storage and does not require a gradient.
  Tensor detach() const { return with_grad_slot(nullptr); }

 private:
  [[noreturn]] void throw_dtype_mismatch(DType requested_dtype) const;
  static Tensor from_bytes(std::span<const std::byte> bytes, const Shape& shape, DType dtype, Device& device);
  void copy_to_host(std::span<std::byte> host, DType dtype) const;

  std::shared_ptr<std::byte> storage_;
  std::atomic<std::uint32_t>* version_ = nullptr;  // owned by storage_
  std::shared_ptr<GradientSlot> grad_slot_;
  Device* device_ = nullptr;
  Shape shape_, strides_;
  DType dtype_ = DType::f32;
};

/// Returns a detached handle to each tensor that `callback` copy-constructs on this thread. Copying a closure thus
/// lists the tensors that it captured.
std::vector<Tensor> collect_tensor_copies(const std::function<void()>& callback);

/// Such as "f32[8, 2048, 3]".
std::string to_string(const Tensor& tensor);

}  // namespace camfgp

#ifdef __cpp_lib_format
template <>
struct std::formatter<camfgp::Tensor> : camfgp::ToStringFormatter {};
#endif
