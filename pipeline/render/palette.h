// The rendering palette. Its colors stay distinguishable under the common kinds of color blindness.
#pragma once

#include <array>
#include <cstdint>

namespace camfgp::render {

using Rgb = std::array<std::uint8_t, 3>;

constexpr Rgb kBackgroundColor{255, 255, 255}, kTextColor{36, 41, 47}, kSecondaryTextColor{101, 109, 118};
constexpr Rgb kMeasuredColor{70, 150, 226}, kAddedColor{252, 166, 58}, kNeutralColor{206, 210, 216};
/// An added point fades to this as its confidence falls.
constexpr Rgb kUncertainColor{150, 30, 110};

/// From zero to maximum error. Its luminance decreases monotonically, so it is also readable in grayscale.
constexpr std::array<Rgb, 5> kErrorColormap{
    {{236, 240, 226}, {252, 214, 110}, {244, 133, 66}, {204, 54, 96}, {104, 24, 128}}};

/// Returns `from` if `fraction` is 0, and `to` if it is 1.
Rgb blend_colors(const Rgb& from, const Rgb& to, double fraction);

/// A `fraction` above 1 gets the last color.
Rgb get_error_color(double fraction);

}  // namespace camfgp::render
