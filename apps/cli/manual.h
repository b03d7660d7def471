// The man page and the bash completion, generated from the declared commands and options.
#pragma once

#include <CLI/CLI.hpp>

namespace camfgp {

/// Adds --man-page and --bash-completion. Each prints its text and ends the program, as --version does.
void add_manual_flags(CLI::App& app);

}  // namespace camfgp
