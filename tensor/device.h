#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

namespace camfgp {

class Tensor;

/// A compute device: tensor memory and the few operations that the tape needs. Devices live until the process exits.
/// Operations run in order but may be asynchronous; only `download` and `synchronize` block.
class Device {
 public:
  virtual ~Device() = default;

  /// "cpu" or "cuda:N".
  virtual std::string get_name() const = 0;
  virtual bool is_cpu() const = 0;

  /// Uninitialized memory, aligned to 256 bytes.
  virtual std::shared_ptr<std::byte> allocate(std::size_t byte_count) = 0;
  /// The maximum number of bytes that tensors have held at once.
  virtual std::size_t get_peak_bytes() const = 0;

  /// `host` may be reused as soon as these return.
  virtual void upload(std::byte* destination, const std::byte* host, std::size_t byte_count) = 0;
  virtual void download(std::byte* host, const std::byte* source, std::size_t byte_count) = 0;

  /// These three take tensors of one shape on this device, with any strides and dtypes.
  virtual void fill(const Tensor& destination, double value) = 0;
  virtual void copy(const Tensor& destination, const Tensor& source) = 0;
  virtual void add(const Tensor& destination, const Tensor& source) = 0;

  virtual void synchronize() {}

  /// Returns a function that runs `callback` once per call, on a GPU by replaying a CUDA graph. So `callback` must
  /// launch the same kernels every time, neither upload nor download, and write its results to tensors allocated
  /// beforehand.
  virtual std::function<void()> capture(std::function<void()> callback) { return callback; }
};

Device& cpu();

}  // namespace camfgp
