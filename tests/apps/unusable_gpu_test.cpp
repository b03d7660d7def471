// The program on a machine whose NVIDIA driver is too old, which mock_driver.c simulates.
#ifdef CAMFGP_MOCK_DRIVER_DIRECTORY
#include "program.h"

using namespace camfgp;
using doctest::Contains;

namespace {

ProcessResult run_with_old_driver(const TemporaryDirectory& directory, const std::string& arguments) {
  return run_cli(
      directory, arguments,
      std::format("LD_LIBRARY_PATH='{}'${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}", CAMFGP_MOCK_DRIVER_DIRECTORY));
}

std::string get_scan_argument() {
  return std::format("'{}'", (get_test_directory() / "../examples/scan.ply").string());
}

}  // namespace

TEST_CASE("doctor prints its report and fails if a GPU is present but unusable") {
  const ProcessResult result = run_with_old_driver(TemporaryDirectory(), "doctor");
  CHECK(result.exit_status == 1);
  CHECK(result.stdout_json.at("ok") == false);
  CHECK(result.stdout_json.at("cuda").at("driver") == "11.4");
  CHECK(result.stderr_text.c_str() == Contains("the NVIDIA driver supports CUDA 11.4"));
}

TEST_CASE("device auto fails if a GPU is present but unusable, and device cpu runs") {
  const TemporaryDirectory directory;
  const std::string arguments = std::format("compare {0} {0}", get_scan_argument());
  CHECK(run_with_old_driver(directory, arguments + " --device cpu").exit_status == 0);
  CHECK_FALSE(std::filesystem::exists(directory / "driver_loaded"));
  const ProcessResult result = run_with_old_driver(directory, arguments);
  CHECK(result.exit_status == 1);
  CHECK(result.stderr_text.c_str() == Contains("the NVIDIA driver supports CUDA 11.4"));
  CHECK(std::filesystem::exists(directory / "driver_loaded"));
}

TEST_CASE("commands that need no device do not load the GPU driver") {
  const TemporaryDirectory directory;
  const std::string scan = get_scan_argument();
  const std::vector<std::string> command_lines{"info " + scan, "convert -o scan.npy " + scan,
                                               "render -o scan.png " + scan, "synth -o shapes --count 10",
                                               "inspect op matmul"};
  for (const std::string& arguments : command_lines) {
    INFO(arguments);
    CHECK(run_with_old_driver(directory, arguments).exit_status == 0);
    CHECK_FALSE(std::filesystem::exists(directory / "driver_loaded"));
  }
}
#endif
