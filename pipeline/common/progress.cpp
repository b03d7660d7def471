#include "camfgp/pipeline/common/progress.h"

#include <cctype>
#include <charconv>
#include <cmath>

#include "camfgp/base/error.h"

namespace camfgp {

std::string format_duration(double seconds) {
  const long total_seconds = std::lround(seconds);
  if (total_seconds < 60) return std::format("{}s", total_seconds);
  return total_seconds < 3600 ? std::format("{}m{:02}s", total_seconds / 60, total_seconds % 60)
                              : std::format("{}h{:02}m", total_seconds / 3600, total_seconds / 60 % 60);
}

double parse_duration(const std::string& duration) {
  double seconds = 0;
  bool is_valid = true;
  for (const char *cursor = duration.data(), *end = cursor + duration.size(); is_valid && cursor < end; ++cursor) {
    double unit_count = 0;
    const auto parse_result = std::from_chars(cursor, end, unit_count);
    cursor = parse_result.ptr;
    const int unit_character = std::tolower(static_cast<unsigned char>(*cursor));
    const int unit_seconds = unit_character == 's'   ? 1
                             : unit_character == 'm' ? 60
                             : unit_character == 'h' ? 3600
                             : unit_character == 'd' ? 86400
                                                     : 0;
    is_valid = parse_result.ec == std::errc() && unit_count >= 0 && unit_seconds > 0;
    seconds += unit_count * unit_seconds;
  }
  require(is_valid && seconds > 0 && std::isfinite(seconds),
          "\"{}\" is not a duration; pass a number and a unit, such as 90s, 30m or 1h30m", duration);
  return seconds;
}

std::string format_progress(double completed_fraction, double item_count, const char* unit, double elapsed_seconds) {
  return std::format("{:.0f}%, {:.1f} {}/s, {} left", 100 * completed_fraction, item_count / elapsed_seconds, unit,
                     format_duration(elapsed_seconds * (1 - completed_fraction) / completed_fraction));
}

}  // namespace camfgp
