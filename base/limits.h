// Upper bounds on input sizes. Each is far above practical use; docs/formats.md lists them.
#pragma once

#include <string_view>

#include "camfgp/base/error.h"
#include "camfgp/base/portable.h"

namespace camfgp {
namespace limit {

constexpr Index kMaxFileBytes = 64'000'000'000;
/// Applies to PLY, NPY and safetensors headers, and to JSON files that describe a network or a camera.
constexpr Index kMaxHeaderBytes = 16 << 20;
constexpr Index kMaxJsonDepth = 100;

}  // namespace limit

/// `count` is a double, so that a product of header values cannot overflow.
inline void require_at_most(Index max_count, double count, std::string_view item_name) {
  require(count <= static_cast<double>(max_count),
          "it has {:.0f} {}, and the limit is {}; reduce the input or, if that count is wrong, export it again", count,
          item_name, max_count);
}

/// Copying or printing JSON recurses once per nesting level, so deep nesting would overflow the stack.
inline void require_json_depth_within_limit(std::string_view json_text) {
  bool in_string = false;
  for (Index offset = 0, depth = 0; offset < std::ssize(json_text); ++offset) {
    const char character = json_text[offset];
    if (character == '\\') ++offset;
    if (character == '"') in_string = !in_string;
    if (in_string) continue;
    if (character == ']' || character == '}') --depth;
    if ((character == '[' || character == '{') && ++depth > limit::kMaxJsonDepth) {
      throw_error("its JSON has more than {} levels of nesting, which is the limit", limit::kMaxJsonDepth);
    }
  }
}

}  // namespace camfgp
