#pragma once

#include <string>

namespace camfgp {

std::string get_version();

/// The compiler, Eigen's version and the SIMD instructions in use.
std::string get_build_description();

}  // namespace camfgp
