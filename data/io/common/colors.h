// Converts a file's color channels to 8 bits.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <string_view>

#include "camfgp/data/geometry/point_cloud.h"

namespace camfgp {

/// The named attributes that keep 16-bit channels, if 8 bits do not determine them.
constexpr std::string_view kUint16ChannelNames[] = {"red16", "green16", "blue16"};

/// Rounds and clamps to [0, 255]. Returns 0 for NaN.
inline std::uint8_t round_to_uint8(double value) {
  return value > 0 ? static_cast<std::uint8_t>(std::nearbyint(std::min(value, 255.0))) : 0;
}

/// Sets the cloud's colors from red, green, blue and an optional alpha, each u8, u16 or f32. Their range is inferred
/// from the values, as the type alone does not determine it; it can be [0, 1] only where `are_floats` is true.
void set_colors(PointCloud& cloud, std::span<AttributeArray> channels, bool are_floats, bool is_alpha_float);

/// Sets the colors of a Gaussian splat file from its constant spherical harmonic, if the cloud has that and no colors.
void set_splat_colors(PointCloud& cloud);

}  // namespace camfgp
