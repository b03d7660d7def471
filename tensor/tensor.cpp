#include "camfgp/tensor/tensor.h"

#include <algorithm>
#include <utility>

namespace camfgp {
namespace {

struct VersionedStorage {
  std::shared_ptr<std::byte> memory;
  std::atomic<std::uint32_t> version = 0;
};

thread_local std::vector<Tensor>* collected_copies = nullptr;

}  // namespace

Tensor::Tensor(const Tensor& other)
    : storage_(other.storage_),
      version_(other.version_),
      grad_slot_(other.grad_slot_),
      device_(other.device_),
      shape_(other.shape_),
      strides_(other.strides_),
      dtype_(other.dtype_) {
  if (collected_copies != nullptr && device_ != nullptr) collected_copies->push_back(as_strided(shape_, strides_));
}

std::vector<Tensor> collect_tensor_copies(const std::function<void()>& callback) {
  std::vector<Tensor> copies;
  std::vector<Tensor>* const outer_copies = std::exchange(collected_copies, &copies);
  try {
    callback();
  } catch (...) {
    collected_copies = outer_copies;
    throw;
  }
  collected_copies = outer_copies;
  return copies;
}

Tensor Tensor::empty(const Shape& shape, DType dtype, Device& device) {
  constexpr Index kMaxElementCount = Index{1} << 40;
  require(std::ranges::all_of(shape, [](Index size) { return size >= 0; }), "a tensor cannot have the shape {}", shape);
  require(shape.numel() <= kMaxElementCount, "the shape {} is too large", shape);
  Tensor result;
  result.device_ = &device;
  result.shape_ = shape;
  result.strides_ = compute_contiguous_strides(shape);
  result.dtype_ = dtype;
  const auto storage = std::make_shared<VersionedStorage>();
  storage->memory = device.allocate(result.nbytes());
  result.storage_ = std::shared_ptr<std::byte>(storage, storage->memory.get());
  result.version_ = &storage->version;
  return result;
}

Tensor Tensor::full(const Shape& shape, double value, DType dtype, Device& device) {
  Tensor result = empty(shape, dtype, device);
  device.fill(result, value);
  return result;
}

Tensor Tensor::zeros(const Shape& shape, DType dtype, Device& device) { return full(shape, 0, dtype, device); }
Tensor Tensor::ones(const Shape& shape, DType dtype, Device& device) { return full(shape, 1, dtype, device); }

Tensor Tensor::from_bytes(std::span<const std::byte> bytes, const Shape& shape, DType dtype, Device& device) {
  const Index value_count = static_cast<Index>(bytes.size()) / get_element_size(dtype);
  require(value_count == shape.numel(), "the value count {} does not match the shape {}", value_count, shape);
  Tensor result = empty(shape, dtype, device);
  device.upload(result.data_ptr(), bytes.data(), bytes.size());
  return result;
}

bool Tensor::is_contiguous() const {
  Index expected_stride = 1;
  for (int dim_index = dim() - 1; dim_index >= 0; --dim_index) {
    if (shape_[dim_index] != 1 && strides_[dim_index] != expected_stride) return false;
    expected_stride *= shape_[dim_index];
  }
  return true;
}

Tensor Tensor::as_strided(const Shape& shape, const Shape& strides, Index offset) const {
  Tensor result;
  result.storage_ = std::shared_ptr<std::byte>(storage_, data_ptr() + offset * get_element_size(dtype_));
  result.version_ = version_;
  result.device_ = device_;
  result.shape_ = shape;
  result.strides_ = strides;
  result.dtype_ = dtype_;
  return result;
}

Tensor Tensor::to(DType dtype) const {
  Tensor result = new_empty(shape_, dtype);
  result.copy_from(*this);
  return result;
}

Tensor Tensor::to(Device& device) const {
  Tensor result = empty(shape_, dtype_, device);
  result.copy_from(*this);
  return result;
}

void Tensor::copy_from(const Tensor& source) const {
  require(*this && source && shape_ == source.shape_,
          "copy_from: the source {} and the destination {} must have the same shape", source, *this);
  increment_version();
  if (device_ == source.device_) {
    device_->copy(*this, source);
  } else if (!is_contiguous() || dtype_ != source.dtype_) {
    copy_from(source.to(*device_));
  } else if (device_->is_cpu()) {
    source.copy_to_host({data_ptr(), nbytes()}, dtype_);
  } else {
    const Tensor host = source.device_->is_cpu() && source.is_contiguous() ? source : source.to(cpu());
    device_->upload(data_ptr(), host.data_ptr(), nbytes());
  }
}

void Tensor::copy_to_host(std::span<std::byte> host, DType dtype) const {
  const Tensor contiguous_tensor = is_contiguous() && dtype == dtype_ ? *this : to(dtype);
  device_->download(host.data(), contiguous_tensor.data_ptr(), host.size());
}

void Tensor::throw_dtype_mismatch(DType requested_dtype) const {
  throw_error("a tensor of dtype {} was accessed as {}", dtype_, requested_dtype);
}

double Tensor::item() const {
  require(*this && numel() == 1, "item: {} does not hold exactly one value", *this);
  return to_vector<double>()[0];
}

Tensor Tensor::with_grad_slot(std::shared_ptr<GradientSlot> grad_slot) const {
  Tensor result = *this;
  result.grad_slot_ = std::move(grad_slot);
  return result;
}

std::string to_string(const Tensor& tensor) {
  return tensor ? std::format("{}{}", tensor.dtype(), tensor.shape()) : "no tensor";
}

}  // namespace camfgp
