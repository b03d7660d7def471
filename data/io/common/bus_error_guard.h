// Reading a mapped page that is beyond the end of its file, as after a truncation, raises SIGBUS.
#pragma once

#include <string_view>

namespace camfgp {

/// While it exists, a SIGBUS in a file mapping replaces the mapping with zeros, so that the reader can finish and then
/// report the error. Any other SIGBUS goes to the handler that was installed before the first guard.
class BusErrorGuard {
 public:
  explicit BusErrorGuard(std::string_view mapping);
  ~BusErrorGuard();
  BusErrorGuard(const BusErrorGuard&) = delete;
  BusErrorGuard& operator=(const BusErrorGuard&) = delete;

  bool has_faulted() const;

  struct Slot;

 private:
  Slot* slot_;
};

}  // namespace camfgp
