#pragma once

#include <chrono>
#include <functional>

namespace camfgp {

/// While it is in scope, long computations on its thread call `poll_callback` about ten times a second. The callback
/// throws to cancel the computation.
class InterruptionScope {
 public:
  explicit InterruptionScope(std::function<void()> poll_callback) : poll_callback_(std::move(poll_callback)) {
    current_scope = this;
  }
  ~InterruptionScope() { current_scope = outer_scope_; }
  InterruptionScope(const InterruptionScope&) = delete;
  InterruptionScope& operator=(const InterruptionScope&) = delete;

  /// parallel_for calls this, so only long loops that do not use parallel_for need to.
  static void poll_if_due() {
    if (current_scope == nullptr || Clock::now() < current_scope->next_poll_time_) return;
    current_scope->next_poll_time_ = Clock::now() + kPollInterval;
    current_scope->poll_callback_();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kPollInterval{100};
  static inline thread_local InterruptionScope* current_scope = nullptr;

  std::function<void()> poll_callback_;
  InterruptionScope* outer_scope_ = current_scope;
  Clock::time_point next_poll_time_ = Clock::now() + kPollInterval;
};

}  // namespace camfgp
