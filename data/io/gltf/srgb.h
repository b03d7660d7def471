// glTF's vertex colors are linear, and those of every other format are sRGB (IEC 61966-2-1). Values are in [0, 1].
#pragma once

#include <cmath>

namespace camfgp {

inline double convert_srgb_to_linear(double value) {
  return value <= 0.04045 ? value / 12.92 : std::pow((value + 0.055) / 1.055, 2.4);
}

inline double convert_linear_to_srgb(double value) {
  return value <= 0.0031308 ? value * 12.92 : 1.055 * std::pow(value, 1 / 2.4) - 0.055;
}

}  // namespace camfgp
