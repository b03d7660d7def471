// Helpers that run the camfgp executable as a subprocess.
#pragma once

#include <doctest/doctest.h>
#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "support/paths.h"
#include "support/temporary_directory.h"

namespace camfgp {

struct ProcessResult {
  int exit_status;
  nlohmann::json stdout_json;
  std::string stderr_text;
};

/// Runs `camfgp ARGUMENTS --json` in `directory`, after the shell commands in `shell_prefix`.
inline ProcessResult run_cli(const TemporaryDirectory& directory, const std::string& arguments,
                             const std::string& shell_prefix = "") {
  const std::string script = std::format("cd '{}'; {} '{}' {} --json >stdout 2>stderr", directory.get_path().string(),
                                         shell_prefix, get_program_path(), arguments);
  const int wait_status = std::system(script.c_str());
  return {WEXITSTATUS(wait_status), nlohmann::json::parse(read_file(directory / "stdout")),
          read_file(directory / "stderr")};
}

inline nlohmann::json expect_success(const TemporaryDirectory& directory, const std::string& arguments) {
  const ProcessResult result = run_cli(directory, arguments);
  INFO(arguments, ": ", result.stderr_text);
  REQUIRE(result.exit_status == 0);
  return result.stdout_json;
}

}  // namespace camfgp
