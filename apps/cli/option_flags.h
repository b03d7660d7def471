#pragma once

#include <CLI/CLI.hpp>
#include <span>

#include "camfgp/pipeline/common/option.h"

namespace camfgp {

/// Adds a flag for each of the library's options: the keyword pause_after becomes --pause-after.
void add_option_flags(CLI::App& command, std::span<const Option> options);

}  // namespace camfgp
