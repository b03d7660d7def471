// End-to-end tests of repeated commands, directories of mixed files and batch jobs.
#include <set>
#include <sstream>

#include "camfgp/base/filesystem.h"
#include "camfgp/data/io/formats.h"
#include "camfgp/pipeline/common/network_registry.h"
#include "program.h"
#include "support/depth_png.h"
#include "support/tiny_run.h"

namespace camfgp {
namespace {

using doctest::Contains;
using nlohmann::json;
using Names = std::set<std::string>;

/// A directory with a small untrained model, which completes a scan quickly.
struct BatchFixture : TrainingFixture {
  BatchFixture() {
    Model model{get_network_registry().resolve_architecture((*this / "tiny.json").string(), 8192).build(),
                {FrameRule::scan}};
    model.network->get_parameters().initialize(Random(1));
    save_model(*this / "tiny.safetensors", model);
  }

  void write_scan(const Path& name, Index shape_index = 0) const {
    write_cloud(*this / name, {generate_shape_points(shape_index, 300, Random(0))});
  }

  ProcessResult run_complete(const std::string& arguments) const {
    return run_cli(*this, "complete --model tiny.safetensors " + arguments);
  }

  /// Returns the exit status of `script`, in which complete_scans runs the command with this model.
  int run_script(const std::string& script) const {
    write_file(*this / "script.sh",
               std::format("cd '{}'; complete_scans() {{ exec '{}' complete --model tiny.safetensors \"$@\"; }}\n{}",
                           get_path().string(), get_program_path(), script));
    const int wait_status = std::system(std::format("sh '{}'", (*this / "script.sh").string()).c_str());
    return WEXITSTATUS(wait_status);
  }

  Names list_file_names(const Path& directory) const {
    Names names;
    for (const Path& file : list_directory(*this / directory)) names.insert(file.filename().string());
    return names;
  }
};

Names list_scan_names(const json& entries) {
  Names names;
  for (const json& entry : entries) names.insert(Path(entry["scan"].get<std::string>()).filename().string());
  return names;
}

TEST_CASE("a command can be repeated, and needs --force to replace a user's file or another input's result") {
  const BatchFixture fixture;
  fixture.write_scan("day1/scan.npy", 0);
  fixture.write_scan("day2/scan.npy", 1);
  for (const auto& [command, output] : std::vector<std::pair<std::string, std::string>>{
           {"complete --model tiny.safetensors DAY -o out", "out/scan.ply"},
           {"complete --model tiny.safetensors DAY/scan.npy -o a.npy", "a.npy"},
           {"complete --model tiny.safetensors DAY/scan.npy -o DAY.ply --preview a.html", "a.html"},
           {"convert DAY/scan.npy -o a.csv", "a.csv"},
           {"render DAY/scan.npy --size 128 -o a.png", "a.png"}}) {
    INFO(command);
    const auto run_for_day = [&](const char* day, const char* flags = "") {
      std::string arguments = command + flags;
      while (arguments.contains("DAY")) arguments.replace(arguments.find("DAY"), 3, day);
      return run_cli(fixture, arguments);
    };
    write_file(fixture / output, "a user's file");
    CHECK(run_for_day("day1").stderr_text.c_str() == Contains("pass --force"));
    CHECK(read_file(fixture / output) == "a user's file");
    CHECK(run_for_day("day1", " --force").exit_status == 0);
    CHECK(run_for_day("day1").exit_status == 0);
    const std::string first_result = read_file(fixture / output);
    CHECK(run_for_day("day2").stderr_text.c_str() == Contains("day1/scan.npy"));
    CHECK(read_file(fixture / output) == first_result);
    CHECK(run_for_day("day2", " --force").exit_status == 0);
    CHECK(read_file(fixture / output) != first_result);
  }
}

TEST_CASE("each mask of one depth image is a separate input") {
  const TemporaryDirectory directory;
  write_file(directory / "depth.png", make_png(2, 16, {1000, 2000}));
  write_file(directory / "mug.png", make_png(2, 8, {0, 255}));
  write_file(directory / "bowl.png", make_png(2, 8, {255, 0}));
  const std::string command = "convert depth.png --intrinsics 1,1,0,0 -o a.ply --mask ";
  expect_success(directory, command + "mug.png");
  CHECK(run_cli(directory, command + "bowl.png").stderr_text.c_str() == Contains("mug.png"));
}

TEST_CASE("a rerun with other boxes removes the stale objects") {
  const BatchFixture fixture;
  fixture.write_scan("frame.npy");
  for (const std::string command :
       {"convert frame.npy -o out/frame.ply", "complete --model tiny.safetensors frame.npy -o out"}) {
    std::filesystem::remove_all(fixture / "out");
    write_file(fixture / "out/frame-7-own.ply", "a user's file");
    write_file(fixture / "boxes.txt", "0 0 0 4 4 4 0 car\n0 0 0 5 5 5 0 van\n0 0 0 6 6 6 0 bus\n");
    expect_success(fixture, command + " --boxes boxes.txt");
    write_file(fixture / "boxes.txt", "0 0 0 4 4 4 0 truck\n50 0 0 5 5 5 0 van\n");
    CHECK(run_cli(fixture, command + " --boxes boxes.txt").exit_status == 1);  // the van's box is now empty
    CHECK(fixture.list_file_names("out") == Names{"frame-0-truck.ply", "frame-7-own.ply"});
  }
}

TEST_CASE("earlier completions in a scan directory are not taken for scans, but conversions are") {
  const BatchFixture fixture;
  fixture.write_scan("scans/a.xyz");
  fixture.write_scan("raw.npy", 1);
  expect_success(fixture, "convert raw.npy -o scans/b.pcd");
  for (const char* output : {"scans", "scans", "elsewhere"}) {
    const ProcessResult result = fixture.run_complete(std::format("scans -o {}", output));
    CHECK(result.exit_status == 0);
    CHECK(list_scan_names(result.stdout_json["completed"]) == Names{"a.xyz", "b.pcd"});
  }
  CHECK(fixture.list_file_names("scans") == Names{"a.ply", "a.xyz", "b.pcd", "b.ply"});
  CHECK(fixture.run_complete("elsewhere -o twice").stdout_json["completed"].size() == 2);
}

TEST_CASE("each file of a directory is completed or reported, and an excluded possible scan gives status 1") {
  const BatchFixture fixture;
  for (const char* name : {"scans/a.ply", "scans/a.xyz", "scans/b.npy", "scans/b.pcd"}) fixture.write_scan(name);
  write_file(fixture / "scans/README.txt", "Scanned on 1 2 2024\n");
  write_file(fixture / "scans/photo.png", make_png(1, 8, {1, 2, 3}, 3));
  ProcessResult result = fixture.run_complete("scans -o out");
  CHECK(result.exit_status == 0);
  CHECK(fixture.list_file_names("out") == Names{"a.ply", "a-xyz.ply", "b-npy.ply", "b-pcd.ply"});
  CHECK(list_scan_names(result.stdout_json["skipped"]) == Names{"README.txt", "photo.png"});

  std::string poses;
  for (int row = 0; row < 20; ++row) poses += "1 0 0 0.5 0 1 0 0.5 0 0 1 0.5\n";
  write_file(fixture / "scans/poses.txt", poses);
  write_file(fixture / "scans/depth.png", make_png(2, 16, {1000, 2000}));
  for (const char* name : {"scans/c.fls", "scans/d.bin"}) write_file(fixture / name, "proprietary");
  result = fixture.run_complete("scans -o out");
  CHECK(result.exit_status == 1);
  CHECK(result.stdout_json["completed"].size() == 4);
  CHECK(list_scan_names(result.stdout_json["failed"]) == Names{"poses.txt", "depth.png", "c.fls", "d.bin"});
  CHECK(result.stderr_text.c_str() == Contains("scans/c.fls: "));
}

TEST_CASE("--skip-done skips exactly the scans whose outputs are current") {
  const BatchFixture fixture;
  for (const char* name : {"scans/a.ply", "scans/b.ply", "scans/c.ply"}) fixture.write_scan(name);
  const auto list_completed = [&](const std::string& flags) {
    return list_scan_names(fixture.run_complete("scans -o scans/out --format npy " + flags).stdout_json["completed"]);
  };
  write_file(fixture / "scans/out/job.o123", "the scheduler's log");
  CHECK(list_completed("").size() == 3);
  CHECK(read_cloud(fixture / "scans/out/a.npy").get_points().size() == 384);
  CHECK(fixture.run_complete("scans -o scans/out --format npy").exit_status == 0);
  CHECK(list_completed("--skip-done --threads 1 --quiet").empty());
  fixture.write_scan("scans/a.ply", 1);
  std::filesystem::remove(fixture / "scans/out/b.npy");
  CHECK(list_completed("--skip-done") == Names{"a.ply", "b.ply"});
  CHECK(list_completed("--skip-done --points 100").size() == 3);
  const Model model = load_model(fixture / "tiny.safetensors");
  model.network->get_parameters().initialize(Random(2));
  save_model(fixture / "tiny.safetensors", model);
  CHECK(list_completed("--skip-done --points 100").size() == 3);
}

TEST_CASE("after SIGTERM a batch reports each scan, and --skip-done completes only the pending ones") {
  constexpr std::size_t kScanCount = 400;
  const BatchFixture fixture;
  fixture.write_scan("scan.ply");
  std::filesystem::create_directory(fixture / "scans");
  for (std::size_t index = 0; index < kScanCount; ++index)
    std::filesystem::copy(fixture / "scan.ply", fixture / std::format("scans/{}.ply", index));
  // The lines exceed the pipe's capacity, so the batch cannot finish before the signal.
  CHECK(fixture.run_script("mkfifo pipe; complete_scans scans -o out --json-lines >pipe 2>stderr &\n"
                           "{ read -r line; kill -TERM $!; echo \"$line\"; cat; } <pipe >lines; wait $!") == 1);
  CHECK(read_file(fixture / "stderr").c_str() == Contains("--skip-done"));
  json entries_by_status;
  std::istringstream lines(read_file(fixture / "lines"));
  for (std::string line; std::getline(lines, line);) {
    const json entry = json::parse(line);
    entries_by_status[entry["status"].get<std::string>()].push_back(entry);
  }
  const Names completed_names = list_scan_names(entries_by_status["completed"]);
  CHECK(completed_names == fixture.list_file_names("out"));
  CHECK(completed_names.size() + entries_by_status["pending"].size() == kScanCount);
  REQUIRE(!entries_by_status["pending"].empty());
  const std::string finished_scan = entries_by_status["completed"][0]["scan"],
                    pending_scan = entries_by_status["pending"][0]["scan"];
  const json rerun =
      fixture.run_complete(std::format("{} {} -o out --skip-done", finished_scan, pending_scan)).stdout_json;
  CHECK(rerun["skipped"].at(0)["scan"] == finished_scan);
  CHECK(rerun["completed"].at(0)["scan"] == pending_scan);
}

TEST_CASE("a pipe without a reader does not stop a batch, and --quiet prints nothing on success") {
  const BatchFixture fixture;
  for (const char* name : {"scans/a.ply", "scans/b.ply"}) fixture.write_scan(name);
  // Descriptor 4 is the write end of a pipe whose only read end is closed.
  const std::string open_broken_pipe = "rm -f pipe; mkfifo pipe; exec 3<>pipe 4>pipe 3<&-\n";
  CHECK(fixture.run_script(open_broken_pipe + "complete_scans scans -o out >stdout 2>&4") == 0);
  CHECK(fixture.list_file_names("out").size() == 2);
  CHECK(fixture.run_script(open_broken_pipe + "complete_scans scans -o lines --json-lines >&4 2>&4") == 1);
  CHECK(fixture.list_file_names("lines").size() == 2);
  CHECK(fixture.run_script("complete_scans scans -o out --quiet >stdout 2>&-") == 0);
  CHECK(read_file(fixture / "stdout").empty());
}

}  // namespace
}  // namespace camfgp
