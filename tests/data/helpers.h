#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <fstream>

#include "camfgp/base/random.h"
#include "camfgp/data/io/formats.h"
#include "support/max_error.h"
#include "support/skip.h"
#include "support/temporary_directory.h"

namespace camfgp {

/// Writes `bytes` to `path` without syncing to disk, and returns `path`.
inline Path write_test_file(const Path& path, std::string_view bytes) {
  std::filesystem::create_directories(path.parent_path());
  std::filesystem::remove(path);
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

/// Checks that `function` throws an Error whose message contains each of `expected_substrings`.
inline void expect_error(const std::function<void()>& function, const std::vector<std::string>& expected_substrings) {
  std::string message = "no Error was thrown";
  try {
    function();
  } catch (const Error& error) {
    message = error.what();
  }
  for (const std::string& substring : expected_substrings) {
    CHECK_MESSAGE(message.find(substring) != std::string::npos, std::format("[{}] is not in: {}", substring, message));
  }
}

/// Returns points in [-1, 1)^3 that are exactly representable in float32.
inline Points generate_random_points(Index point_count, Random random) {
  Points points(point_count);
  for (Point& point : points) {
    for (double& value : point) value = static_cast<double>(random.sample_int(1 << 21)) / (1 << 20) - 1;
  }
  return points;
}

/// Returns the maximum distance between points of equal index.
inline double compute_max_distance(const Points& a, const Points& b) {
  REQUIRE(a.size() == b.size());
  double max_distance = 0;
  for (std::size_t i = 0; i < a.size(); ++i) update_max_error(max_distance, (a[i] - b[i]).norm());
  return max_distance;
}

/// Whether `path` exists in the optional public data. If not, marks the test case as skipped.
inline bool has_test_data(const Path& path) {
  if (std::filesystem::exists(path)) return true;
  mark_test_skipped(path.string() + " does not exist");
  return false;
}

}  // namespace camfgp
