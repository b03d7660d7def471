// End-to-end tests with several MPI ranks.
#ifdef CAMFGP_MPIRUN
#include <doctest/doctest.h>
#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "support/checkpoint.h"
#include "support/paths.h"
#include "support/tiny_run.h"

using namespace camfgp;

namespace {

const std::string kTrainCommand = "train data --arch tiny.json --batch 5 --no-hotn --no-validation --balance 1 ";

/// Returns the exit status. `concurrent_commands` runs in the shell while mpirun runs, with its process ID in $!.
int run_with_mpi(const TemporaryDirectory& directory, int rank_count, const std::string& arguments,
                 const std::string& concurrent_commands = "") {
  // These let Open MPI run in a container, on any number of cores, with shared memory as its only transport.
  // Open MPI leaks from unloaded plug-ins, which no suppression can name, so leak detection is disabled.
  const std::string script = std::format(
      "cd '{}'; OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 "
      "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_hwloc_base_binding_policy=none "
      "OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=^tcp,openib,ofi,uct LSAN_OPTIONS=detect_leaks=0 "
      "timeout 200 '{}' -n {} '{}' {} --device cpu --threads 1 --json >stdout 2>stderr </dev/null & {} wait $!",
      directory.get_path().string(), CAMFGP_MPIRUN, rank_count, get_program_path(), arguments, concurrent_commands);
  const int wait_status = std::system(script.c_str());
  return WEXITSTATUS(wait_status);
}

nlohmann::json read_stdout_json(const TemporaryDirectory& directory) {
  return nlohmann::json::parse(read_file(directory / "stdout"));
}

/// Returns the L2 difference of two checkpoints' tensors whose names start with `prefix`, relative to the first.
double compute_checkpoint_difference(const Path& first, const Path& second, const std::string& prefix) {
  const auto second_state = load_checkpoint_state(second);
  double squared_error = 0, squared_norm = 0;
  for (const auto& [name, values] : load_checkpoint_state(first)) {
    for (std::size_t i = 0; name.starts_with(prefix) && i < values.size(); ++i) {
      squared_error += std::pow(values[i] - second_state.at(name).at(i), 2);
      squared_norm += values[i] * values[i];
    }
  }
  return std::sqrt(squared_error / squared_norm);
}

}  // namespace

TEST_CASE("two ranks with unequal shards match one rank's gradients and losses up to rounding") {
  const TrainingFixture directory;
  REQUIRE(run_with_mpi(directory, 1, kTrainCommand + "--steps 3 --pause-after 1 -o one") == 0);
  REQUIRE(run_with_mpi(directory, 2, kTrainCommand + "--steps 3 --pause-after 1 -o two") == 0);
  CHECK(read_stdout_json(directory)["steps"] == 1);
  CHECK(compute_checkpoint_difference(directory / "one", directory / "two", "optimizer.mean.") < 1e-5);
  CHECK(compute_checkpoint_difference(directory / "one", directory / "two", "history") < 1e-6);
  // These two Muon matrices are initialized to zero, so they equal their updates.
  for (const char* matrix_name : {"seed_blocks.0.feed.down.weight", "coarse_blocks.0.feed.down.weight"}) {
    CHECK(compute_checkpoint_difference(directory / "one", directory / "two", matrix_name) < 1e-3);
  }
}

TEST_CASE("a killed rank ends the job, which resumes bitwise identically or on a different rank count") {
  const TrainingFixture directory;
  const std::string command = kTrainCommand + "--steps 16 -o ";
  // The last rank to start, among the grandchildren of the shell's `timeout`.
  const std::string kill_command =
      "while [ ! -e interrupted/checkpoint.safetensors ] && kill -0 $!; do sleep 0.01; done; "
      "pkill -KILL -n -P $(pgrep -P $!);";
  REQUIRE(run_with_mpi(directory, 2, command + "interrupted", kill_command) != 0);
  std::filesystem::copy(directory / "interrupted", directory / "three");
  REQUIRE(run_with_mpi(directory, 2, command + "uninterrupted") == 0);
  CHECK(load_checkpoint_state(directory / "interrupted") != load_checkpoint_state(directory / "uninterrupted"));
  REQUIRE(run_with_mpi(directory, 2, "train data -o interrupted --resume") == 0);
  CHECK(load_checkpoint_state(directory / "interrupted") == load_checkpoint_state(directory / "uninterrupted"));
  REQUIRE(run_with_mpi(directory, 3, "train data -o three --resume") == 0);
  CHECK(compute_checkpoint_difference(directory / "uninterrupted", directory / "three", "history") < 0.02);
}

TEST_CASE("two ranks repeat a timed run of two ranks") {
  const TrainingFixture directory;
  REQUIRE(run_with_mpi(directory, 2, kTrainCommand + "--time 0.3s -o timed") == 0);
  REQUIRE(run_with_mpi(directory, 2, "train data -o repeated --repeat timed") == 0);
  expect_bitwise_identical_runs(directory / "repeated", directory / "timed");
}

TEST_CASE("a distributed evaluation writes the same report as one rank") {
  const TrainingFixture directory;
  const std::string command = "eval data --split all --limit 2 --batch 1 --model run/model.safetensors --report ";
  train_model(directory.make_train_options("run", 1));
  REQUIRE(run_with_mpi(directory, 1, command + "one") == 0);
  REQUIRE(run_with_mpi(directory, 3, command + "three") == 0);
  CHECK(read_stdout_json(directory)["scans"] == 48);
  for (const char* file : {"scores.json", "samples.json", "cases.html"}) {
    CHECK(read_file(directory / "one" / file) == read_file(directory / "three" / file));
  }
}

TEST_CASE("an error on any rank is reported once and stops all ranks") {
  const TrainingFixture directory;
  CHECK(run_with_mpi(directory, 2, "train data -o run --arch tiny.json --batch 1") == 1);
  CHECK(read_stdout_json(directory)["error"].get<std::string>().find("2 ranks") != std::string::npos);
  CHECK(!std::filesystem::exists(directory / "run"));
}
#endif
