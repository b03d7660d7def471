// Tests of the program under signals, a full disk, invalid input files and conflicting output paths.
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <csignal>
#include <set>

#include "camfgp/base/filesystem.h"
#include "camfgp/data/io/formats.h"
#include "program.h"
#include "support/checkpoint.h"
#include "support/gpu.h"
#include "support/paths.h"
#include "support/tiny_run.h"

using namespace camfgp;
using doctest::Contains;

namespace {

const std::string kTrainCommand = "train data --arch tiny.json --batch 1 ";
const std::set<Path> kRunFiles{"checkpoint.safetensors", "config.json", "events.out.tfevents.camfgp", "log.csv",
                               "model.safetensors",      "run.html"};

std::set<Path> list_relative_paths(const Path& directory) {
  std::set<Path> names;
  for (const Path& file : list_files_recursively(directory)) names.insert(file.lexically_relative(directory));
  return names;
}

Index count_logged_steps(const Path& run_directory) {
  return is_file(run_directory / "log.csv") ? std::ranges::count(read_file(run_directory / "log.csv"), '\n') - 1 : 0;
}

/// Fires after `seconds`, or when a write to `file` starts once the log has `step_count` steps.
struct SignalTrigger {
  double seconds = INFINITY;
  std::string file;
  Index step_count = 0;
};

/// Trains into `run_name`, and sends `signal_number` if `trigger` fires before the program exits. Returns the wait
/// status.
int train_and_signal(const SignalTrigger& trigger, int signal_number, const TemporaryDirectory& directory,
                     const std::string& arguments, const std::string& run_name) {
  std::filesystem::create_directory(directory / run_name);
  const int inotify_descriptor = inotify_init1(IN_CLOEXEC);
  REQUIRE(inotify_add_watch(inotify_descriptor, (directory / run_name).c_str(), IN_CREATE) >= 0);
  const std::string script = std::format("cd '{}'; exec '{}' {} -o {} --json >stdout 2>stderr",
                                         directory.get_path().string(), get_program_path(), arguments, run_name);
  std::array<const char*, 4> argv{"sh", "-c", script.c_str(), nullptr};
  pid_t child_pid = 0;
  REQUIRE(posix_spawnp(&child_pid, "sh", nullptr, nullptr, const_cast<char**>(argv.data()), environ) == 0);
  const auto has_write_started = [&] {
    pollfd poll_request{inotify_descriptor, POLLIN, 0};
    alignas(inotify_event) std::array<char, 4096> events{};
    const auto size = poll(&poll_request, 1, 1) > 0 ? read(inotify_descriptor, events.data(), events.size()) : 0;
    return !trigger.file.empty() && size > 0 && std::string_view(events.data(), size).contains(trigger.file) &&
           count_logged_steps(directory / run_name) >= trigger.step_count;
  };
  const Stopwatch stopwatch;
  int status = 0;
  for (int wait_options = WNOHANG; waitpid(child_pid, &status, wait_options) == 0;) {
    if (!has_write_started() && stopwatch.get_elapsed_seconds() < trigger.seconds) continue;
    kill(child_pid, signal_number);
    wait_options = 0;
  }
  close(inotify_descriptor);
  return status;
}

/// Kills each run one to three times, until CAMFGP_KILLED_RUNS runs have been killed.
void check_killed_runs(const std::string& device) {
  constexpr Index kStepCount = 10;
  const char* environment_value = std::getenv("CAMFGP_KILLED_RUNS");
  const int requested_run_count = environment_value != nullptr ? std::stoi(environment_value) : 3;
  const TrainingFixture directory;
  const std::string start_command =
                        std::format("{} --steps {} --average --device {}", kTrainCommand, kStepCount, device),
                    resume_command = "train data --resume --device " + device;
  const Stopwatch stopwatch;
  expect_success(directory, start_command + " -o unbroken");
  const double run_seconds = stopwatch.get_elapsed_seconds();
  const std::vector<SignalTrigger> fixed_triggers{{.file = "checkpoint"},
                                                  {.file = "model"},
                                                  {.file = "checkpoint", .step_count = 3},
                                                  {.file = "model", .step_count = kStepCount}};

  int killed_run_count = 0, kill_count = 0, kills_during_write = 0, kills_during_final_model_write = 0,
      kills_before_checkpoint = 0;
  for (int run_index = 0; killed_run_count < requested_run_count; ++run_index) {
    REQUIRE(run_index < 10 * requested_run_count);
    Random random = Random(9).derive_stream(run_index);
    std::vector<SignalTrigger> random_triggers(1 + random.sample_int(3));
    for (SignalTrigger& trigger : random_triggers) {
      trigger =
          random.sample_int(2) == 0
              ? SignalTrigger{random.sample_uniform(0, run_seconds)}
              : SignalTrigger{.file = std::next(kRunFiles.begin(), random.sample_int(std::ssize(kRunFiles)))->string(),
                              .step_count = random.sample_int(kStepCount + 1)};
    }
    const std::string run_name = std::format("run-{}", run_index);
    const auto has_checkpoint = [&] { return is_file(directory / run_name / "checkpoint.safetensors"); };
    const int previous_kill_count = kill_count;
    for (const SignalTrigger& trigger : run_index == 0 ? fixed_triggers : random_triggers) {
      const int status =
          train_and_signal(trigger, SIGKILL, directory, has_checkpoint() ? resume_command : start_command, run_name);
      if (status == 0) break;
      REQUIRE_MESSAGE((WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL), read_file(directory / "stderr"));
      ++kill_count;
      for (const Path& name : list_relative_paths(directory / run_name)) {
        if (kRunFiles.contains(name)) continue;
        ++kills_during_write;
        kills_during_final_model_write +=
            name.string().starts_with("model") && count_logged_steps(directory / run_name) == kStepCount ? 1 : 0;
      }
      kills_before_checkpoint += has_checkpoint() ? 0 : 1;
    }
    killed_run_count += kill_count > previous_kill_count ? 1 : 0;
    CHECK(expect_success(directory,
                         (has_checkpoint() ? resume_command : start_command) + " -o " + run_name)["finished"] == true);
    expect_bitwise_identical_runs(directory / run_name, directory / "unbroken");
    CHECK(list_relative_paths(directory / run_name) == kRunFiles);
    CHECK(count_logged_steps(directory / run_name) == kStepCount);
    std::filesystem::remove_all(directory / run_name);
  }
  MESSAGE(killed_run_count, " runs, ", kill_count, " kills: ", kills_during_write, " in a write (",
          kills_during_final_model_write, " of the last model), ", kills_before_checkpoint,
          " before the first checkpoint");
}

/// Limits the file size to 4 or 8 KiB, depending on the shell.
const std::string kFileSizeLimitCommand = "ulimit -f 8;";

void expect_write_error(const ProcessResult& result, const std::string& file) {
  CHECK(result.exit_status == 1);
  CHECK(result.stderr_text.c_str() == Contains(file.c_str()));
  CHECK(result.stderr_text.c_str() ==
        Contains("cannot be written: File too large; check the directory and the free space"));
}

}  // namespace

TEST_CASE("killed runs resume to a result bitwise identical to an uninterrupted run") { check_killed_runs("cpu"); }

TEST_CASE("gpu: killed runs resume to a result bitwise identical to an uninterrupted run") {
  if (get_gpu_or_skip() != nullptr) check_killed_runs("cuda");
}

TEST_CASE("--repeat reproduces a killed timed run bitwise") {
  const TrainingFixture directory;
  train_and_signal({.file = "model"}, SIGKILL, directory, kTrainCommand + "--time 0.3s", "run");
  const Index step_count = expect_success(directory, "train data -o run --resume")["steps"];
  CHECK(expect_success(directory, "train data -o again --repeat run")["steps"] == step_count);
  expect_bitwise_identical_runs(directory / "again", directory / "run");
}

TEST_CASE("SIGINT, SIGTERM and SIGHUP save every completed step") {
  const TrainingFixture directory;
  const std::string start_command = kTrainCommand + "--steps 100000 --no-validation";
  Index step_count = 0;
  for (const int signal_number : {SIGINT, SIGTERM, SIGHUP}) {
    if (signal_number == SIGHUP) std::signal(SIGHUP, SIG_DFL);  // in case the tests run under nohup
    const std::string run = std::format("run-{}", signal_number);
    const int status = train_and_signal({.file = "run.html"}, signal_number, directory, start_command, run);
    CHECK((WIFEXITED(status) && WEXITSTATUS(status) == 1));
    CHECK(read_file(directory / "stderr").c_str() == Contains("interrupted; the steps taken are saved"));
    const auto result = nlohmann::json::parse(read_file(directory / "stdout"));
    CHECK(result["error_kind"] == "resumable");
    step_count = result["steps"];
    CHECK(count_logged_steps(directory / run) == step_count);
    CHECK(list_relative_paths(directory / run) == kRunFiles);
  }
  expect_success(directory, std::format("train data -o run-{} --resume --pause-after 2", SIGHUP));
  expect_success(directory, std::format("{} -o unbroken --pause-after {}", start_command, step_count + 2));
  expect_bitwise_identical_runs(directory / std::format("run-{}", SIGHUP), directory / "unbroken");
}

TEST_CASE("a full disk preserves the last checkpoint, and the run resumes from it") {
  const TrainingFixture directory;
  expect_write_error(run_cli(directory, kTrainCommand + "--steps 4 -o run", kFileSizeLimitCommand),
                     "run/.initial.safetensors");
  expect_write_error(run_cli(directory, kTrainCommand + "--steps 4 -o run --no-validation", kFileSizeLimitCommand),
                     "run/checkpoint.safetensors");
  expect_success(directory, kTrainCommand + "--steps 4 -o run --pause-after 2");
  std::filesystem::copy(directory / "run", directory / "before");
  const ProcessResult disk_full_result = run_cli(directory, "train data -o run --resume", kFileSizeLimitCommand);
  expect_write_error(disk_full_result, "run/checkpoint.safetensors");
  CHECK(disk_full_result.stderr_text.c_str() == Contains("continue the run with --resume"));
  CHECK(disk_full_result.stdout_json["error_kind"] == "resumable");
  CHECK(list_relative_paths(directory / "run") == kRunFiles);
  expect_bitwise_identical_runs(directory / "run", directory / "before");
  expect_success(directory, "train data -o run --resume");
  expect_success(directory, kTrainCommand + "--steps 4 -o unbroken");
  expect_bitwise_identical_runs(directory / "run", directory / "unbroken");
}

TEST_CASE("a resumable error in reproduce does not name --resume, which that command lacks") {
  const TrainingFixture directory;
  const std::string command = "reproduce 4 data -o out --rows camfgp --arch tiny.json --steps 2 --batch 1 --limit 1";
  expect_success(directory, kTrainCommand + "--steps 2 --average -o out/camfgp --pause-after 1");
  const ProcessResult result = run_cli(directory, command, kFileSizeLimitCommand);
  CHECK(result.stderr_text.c_str() == Contains("; run the same command again to continue"));
  CHECK(!result.stderr_text.contains("--resume"));
}

TEST_CASE("on a full disk every output is written atomically, and an existing file is preserved") {
  const TrainingFixture directory;
  train_model(directory.make_train_options("run", 1));
  write_cloud(directory / "scan.ply", {generate_shape_points(0, 2048, Random(0))});
  const std::string model_option = " --model run/model.safetensors ", network_option = " --arch tiny.json ";
  const std::string complete_command = "complete scan.ply" + model_option,
                    eval_command = "eval data --limit 1" + model_option;
  for (const auto& [command, name] : std::vector<std::pair<std::string, std::string>>{
           {complete_command + "--points 3000 -o", "a.ply"},
           {complete_command + "--points 100 -o small.ply --preview", "b.html"},
           {"convert scan.ply -o", "a.pcd"},
           {"convert scan.ply -o", "a.npy"},
           {"convert scan.ply -o", "a.las"},
           {"convert scan.ply -o", "a.csv"},
           {"render scan.ply --size 128 -o", "a.png"},
           {"render scan.ply -o", "a.html"},
           {"inspect graph" + network_option + "-o", "a.dot"},
           {"inspect profile" + network_option + "-o", "a.json"},
           {"inspect value encoder.stem" + network_option + "-o", "b.npy"}}) {
    const std::string arguments = std::format("{} out/{} --force", command, name);
    INFO(arguments);
    write_file(directory / "out" / name, "earlier");
    expect_write_error(run_cli(directory, arguments, kFileSizeLimitCommand), name);
    CHECK(read_file(directory / "out" / name) == "earlier");
  }
  for (const std::string& command :
       {eval_command + "--report", eval_command + "--save", std::string("synth --count 2 -o")}) {
    INFO(command);
    const std::string name = std::format("directory-{}", command.size());
    expect_write_error(run_cli(directory, std::format("{} {}", command, name), kFileSizeLimitCommand), name);
  }
  for (const Path& file : list_relative_paths(directory.get_path())) CHECK(file.extension() != ".partial");
}

TEST_CASE("complete reports an invalid scan, processes the others and exits with status 1, also on a rerun") {
  const TrainingFixture directory;
  train_model(directory.make_train_options("run", 1));
  for (const char* name : {"scans/a.ply", "scans/c.npy", "scans/kept/a.ply"})
    write_cloud(directory / name, {generate_shape_points(0, 300, Random(0))});
  write_file(directory / "scans/b.ply", "ply\n");
  const std::string complete_command = "complete scans --model run/model.safetensors -o ";
  for (int run = 0; run < 2; ++run) {
    const ProcessResult result = run_cli(directory, complete_command + "scans/out");
    CHECK(result.exit_status == 1);
    CHECK(result.stderr_text.c_str() == Contains("scans/b.ply: "));
    CHECK(result.stdout_json["failed"].size() == 1);
    CHECK(list_relative_paths(directory / "scans/out") == std::set<Path>{"a.ply", "c.ply", "kept/a.ply"});
  }
  CHECK(run_cli(directory, complete_command + "scans/kept").stderr_text.c_str() == Contains("overwrite an input"));
  CHECK(read_cloud(directory / "scans/kept/a.ply").get_points().size() == 300);
}

TEST_CASE("files in an output directory are overwritten only if they are previous outputs") {
  const TemporaryDirectory directory;
  for (const char* name : {"partial/a.ply", "complete/a.ply"})
    write_cloud(directory / name, {generate_shape_points(0, 300, Random(0))});
  for (const char* scans : {"partial", "partial/a.ply"}) {
    CHECK(run_cli(directory, std::format("complete {} -o complete", scans)).stderr_text.c_str() ==
          Contains("may be your own"));
    expect_success(directory, std::format("complete {} -o out/", scans));
  }
  CHECK(read_cloud(directory / "complete/a.ply").get_points().size() == 300);
  CHECK(run_cli(directory, "eval complete --split all --model shipped --save complete/saved").stderr_text.c_str() ==
        Contains("a part of the data"));
}

TEST_CASE("no command overwrites its input through an aliased path, or overwrites a run") {
  const TrainingFixture directory;
  train_model(directory.make_train_options("run", 1));
  write_cloud(directory / "a.ply", {generate_shape_points(0, 300, Random(0))});
  std::filesystem::create_hard_link(directory / "a.ply", directory / "hard.ply");
  std::filesystem::create_directory_symlink(".", directory / "here");
  for (const auto& [arguments, expected_message] : {std::pair{"convert a.ply -o new/../a.ply", "overwrite an input"},
                                                    {"complete a.ply -o hard.ply", "overwrite an input"},
                                                    {"complete a.ply -o new/../here/a.ply", "overwrite an input"},
                                                    {"convert a.ply -o run/log.csv", "a file of a run"},
                                                    {"render a.ply -o here/run/run.html", "a file of a run"},
                                                    {"inspect graph -o run/run.html", "a file of a run"},
                                                    {"eval data --model shipped --report run", "not empty"},
                                                    {"synth -o data", "already exists"},
                                                    {"train data -o run", "already holds a run"}}) {
    const ProcessResult result = run_cli(directory, arguments);
    CHECK(result.exit_status == 1);
    CHECK(result.stderr_text.c_str() == Contains(expected_message));
  }
  CHECK(read_cloud(directory / "a.ply").get_points().size() == 300);
  CHECK(count_logged_steps(directory / "run") == 1);
}
