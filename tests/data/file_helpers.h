// Helpers for tests that build a file's bytes and read them.
#pragma once

#include <bit>

#include "helpers.h"

namespace camfgp {

inline std::string replace_substrings(std::string content, const std::string& from, const std::string& to) {
  for (auto offset = content.find(from); offset != std::string::npos; offset = content.find(from, offset + to.size())) {
    content.replace(offset, from.size(), to);
  }
  return content;
}

template <class T>
std::string encode_bytes(const std::vector<T>& values, bool big_endian = false) {
  std::string bytes;
  for (const T value : values) {
    auto value_bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
    if (big_endian) std::reverse(value_bytes.begin(), value_bytes.end());
    bytes.append(value_bytes.begin(), value_bytes.end());
  }
  return bytes;
}

inline Geometry read_cloud_from_bytes(const std::string& name, std::string_view bytes) {
  const TemporaryDirectory directory;
  return read_cloud(write_test_file(directory / name, bytes));
}

inline void expect_read_error(const std::string& name, const std::string& bytes,
                              std::vector<std::string> expected_substrings) {
  expected_substrings.push_back(name);
  expect_error([&] { read_cloud_from_bytes(name, bytes); }, expected_substrings);
}

/// Encodes `ascii` as UTF-16 with a byte order mark, like Excel's "Unicode text".
inline std::string encode_utf16(std::string_view ascii, bool big_endian = false) {
  std::vector<char16_t> code_units{0xFEFF};
  code_units.insert(code_units.end(), ascii.begin(), ascii.end());
  return encode_bytes(code_units, big_endian);
}

enum class Truncation : std::uint8_t { rejected, may_be_accepted };

/// Checks that each truncated or corrupted copy of `content` yields a valid cloud or an Error that names the file.
inline void check_corruption_handling(const std::string& name, const std::string& content,
                                      [[maybe_unused]] Truncation truncation = Truncation::rejected) {
  const TemporaryDirectory directory;
  Random random(2);
  const auto try_read = [&](const std::string& bytes) {
    try {
      const Geometry cloud = read_cloud(write_test_file(directory / name, bytes));
      CHECK(std::ranges::all_of(cloud.get_points(), is_finite));
      for (const Face& face : cloud.mesh.triangles) CHECK(std::ranges::max(face) < cloud.get_points().size());
      return true;
    } catch (const Error& error) {
      CHECK(std::string(error.what()).starts_with((directory / name).string()));
      return false;
    }
  };
  INFO(name);
  REQUIRE(try_read(content));
  for (std::size_t size = 0; size < content.size(); ++size) {
    CHECK((!try_read(content.substr(0, size)) || truncation == Truncation::may_be_accepted));
    std::string corrupt_content = content;
    corrupt_content[size] = static_cast<char>(corrupt_content[size] ^ 1 << random.sample_int(8));
    try_read(corrupt_content);
    corrupt_content[random.sample_int(std::ssize(content))] = static_cast<char>(random.next_bits());
    try_read(corrupt_content);
  }
}

/// The reader's error if the build lacks the optional library for the extension of `name`, or else an empty string.
inline std::string get_missing_library_error(const Path& name) {
  const TemporaryDirectory directory;
  std::string bytes = "{}";
  if (name.extension() == ".laz") {
    write_cloud(directory / "a.las", {{{1, 2, 3}}});
    bytes = read_file(directory / "a.las");
    bytes[104] = '\x80';
  }
  try {
    read_cloud_from_bytes(name.filename().string(), bytes);
  } catch (const Error& error) {
    if (std::string_view(error.what()).contains("this build cannot")) return error.what();
  }
  return {};
}

/// Whether the build has the optional library for the extension of `name`. If not, marks the test case as skipped.
inline bool has_format_support(const Path& name) {
  const std::string error_message = get_missing_library_error(name);
  if (!error_message.empty()) mark_test_skipped(error_message);
  return error_message.empty();
}

}  // namespace camfgp
