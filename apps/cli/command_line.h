#pragma once

namespace camfgp {

/// Runs the `camfgp` command that the arguments name, and returns its exit status. A program that has registered its
/// own network types calls it from main(), and all commands then accept them. Call it once per process.
int run_command_line(int argc, char** argv);

}  // namespace camfgp
