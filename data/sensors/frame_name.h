// Matches the frames that a file of several lists to the input that is being read.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "camfgp/base/files.h"

namespace camfgp {

/// Returns the only run of digits in `name` without its leading zeros, or an empty string unless there is exactly one.
inline std::string extract_frame_number(std::string_view name) {
  constexpr std::string_view kDigits = "0123456789";
  const std::size_t first = name.find_first_of(kDigits), last = name.find_last_of(kDigits);
  if (first == std::string_view::npos || name.find_first_not_of(kDigits, first) < last) return "";
  return std::string(name.substr(0, last + 1).substr(std::min(name.find_first_not_of('0', first), last)));
}

/// Whether `frame_name` is the stem of `input`, or a number that the stem has: "3" matches "depth_000003.png".
inline bool is_same_frame(std::string_view frame_name, const Path& input) {
  const std::string stem = input.stem().string();
  return frame_name == stem ||
         (!frame_name.empty() && frame_name.find_first_not_of("0123456789") == std::string_view::npos &&
          extract_frame_number(frame_name) == extract_frame_number(stem));
}

}  // namespace camfgp
