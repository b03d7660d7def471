// Progress reporting for long-running operations. The library itself prints nothing.
#pragma once

#include <functional>
#include <string>

#include "camfgp/base/stopwatch.h"

namespace camfgp {

struct ProgressCallbacks {
  /// Receives a persistent log message.
  std::function<void(const std::string&)> log_message = [](const std::string&) {};
  /// Receives a transient status line. It is called frequently, and each line replaces the previous one.
  std::function<void(const std::string&)> update_status = [](const std::string&) {};
  /// Polled between training steps. If it returns true, the run saves a checkpoint and returns.
  std::function<bool()> is_stop_requested = [] { return false; };
};

/// Returns a string such as "45s", "3m05s" or "2h10m".
std::string format_duration(double seconds);

/// Returns the seconds in a string such as "90s", "30m", "1.5h" or "1h30m".
double parse_duration(const std::string& duration);

/// Returns a string such as "40%, 12.5 scans/s, 3m05s left", after `item_count` items in `elapsed_seconds`.
std::string format_progress(double completed_fraction, double item_count, const char* unit, double elapsed_seconds);

}  // namespace camfgp
