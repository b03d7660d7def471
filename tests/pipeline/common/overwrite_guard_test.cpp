// Which existing files an output may replace.
#include "camfgp/pipeline/common/overwrite_guard.h"

#include <doctest/doctest.h>

#include <atomic>
#include <barrier>
#include <fstream>
#include <thread>

#include "camfgp/base/filesystem.h"
#include "support/temporary_directory.h"

namespace camfgp {
namespace {

using doctest::Contains;
namespace fs = std::filesystem;

void write_result(const Path& output, const OutputSource& source, const std::string& contents,
                  const std::string& object_name = "") {
  OverwriteGuard guard;
  guard.add_output(output, source);
  guard.write_output(output, source, [&] { write_file(output, contents); }, object_name);
}

OutputSource create_source(const Path& input, const std::string& contents, const std::string& settings = "") {
  write_file(input, contents);
  return {"complete", {input}, {}, settings};
}

TEST_CASE("an output is replaced only if it is empty or the unmodified result of the same input") {
  const TemporaryDirectory directory;
  // The long descriptions exceed the size limit of an extended attribute, so their records are sidecar files.
  for (const std::size_t padding_size : {0, 70'000}) {
    const Path output = directory / std::to_string(padding_size) / "a \"b\".ply";
    const auto first = OutputSource::from_description("synth", "first \"\n" + std::string(padding_size, ' ')),
               second = OutputSource::from_description("synth", "second" + std::string(padding_size, ' '));
    write_file(output, "");
    for (const char* contents : {"old", "new", "new"}) write_result(output, first, contents);
    CHECK_THROWS_WITH(write_result(output, second, "other"), Contains("the result of another input (first"));
    CHECK(read_file(output) == "new");
    if (padding_size > 0) CHECK(list_directory(output.parent_path() / ".camfgp").size() == 1);

    const auto write_time = fs::last_write_time(output);
    std::ofstream(output) << "NEW";
    fs::last_write_time(output, write_time);
    CHECK_THROWS_WITH(write_result(output, first, "other"), Contains("may be your own"));
    OverwriteGuard({}, true).write_output(output, second, [&] { write_file(output, "forced"); });
    write_result(output, second, "again");
    CHECK(read_file(output) == "again");
  }
}

TEST_CASE("an input keeps its identity after an edit or a move, and only unchanged contents and settings are current") {
  const TemporaryDirectory directory;
  const Path output = directory / "out.ply";
  write_result(output, create_source(directory / "day1/scan", "1"), "result");
  CHECK_THROWS_WITH(write_result(output, create_source(directory / "day2/scan", "2"), "x"), Contains("day1/scan"));
  CHECK(is_output_current(output, create_source(directory / "moved/scan", "1")));
  CHECK(!is_output_current(output, create_source(directory / "day1/scan", "1", "--mesh")));
  CHECK(!is_output_current(output, {"convert", {directory / "day1/scan"}}));
  CHECK(!is_output_current(output, {"complete", {directory / "day1/scan"}, {directory / "day2/scan"}}));
  const OutputSource edited_source = create_source(directory / "day1/scan", "edited");
  CHECK(!is_output_current(output, edited_source));
  write_result(output, edited_source, "updated");
  CHECK(is_output_current(output, edited_source));
  CHECK_THROWS_WITH(OverwriteGuard({output}, true).add_output(output, edited_source), Contains("overwrite an input"));
}

TEST_CASE("of several parallel writers with different inputs, exactly one creates a shared output") {
  constexpr int kWriterCount = 4;
  const TemporaryDirectory directory;
  for (int round = 0; round < 5; ++round) {
    const Path output = directory / std::format("{}.ply", round);
    std::barrier writers_ready(kWriterCount);
    std::atomic<int> success_count = 0;
    const auto run_writer = [&](const std::string& name) {
      const auto write_contents = [&](std::ostream& out) {
        out << name;
        writers_ready.arrive_and_wait();
      };
      try {
        OverwriteGuard().write_output(output, OutputSource::from_description("synth", name),
                                      [&] { write_file(output, write_contents); });
      } catch (const Error&) {
        return;
      }
      ++success_count;
    };
    std::vector<std::jthread> writers(kWriterCount);
    for (int index = 0; index < kWriterCount; ++index) writers[index] = std::jthread(run_writer, std::to_string(index));
    writers.clear();
    CHECK(success_count == 1);
    CHECK(read_output_record(output)->input_name == read_file(output));
  }
  CHECK(list_directory(directory.get_path()).size() == 5);
}

TEST_CASE("remove_stale_objects removes only the outdated, unmodified objects of the same input and base path") {
  const TemporaryDirectory directory;
  const OutputSource old_source = create_source(directory / "frame", "1", "old boxes"),
                     new_source = create_source(directory / "frame", "1", "new boxes");
  const Path out = directory / "out";
  for (const char* name : {"0-car", "1-van", "2-edited", "3-renamed"})
    write_result(append_stem_suffix(out / "a.ply", name), old_source, name, name);
  write_result(out / "a-4-current.ply", new_source, "x", "4-current");
  write_result(out / "a-5-other.ply", create_source(directory / "other", "2"), "x", "5-other");
  write_result(out / "a-b-0-car.ply", old_source, "x", "0-car");
  write_result(out / "a-whole.ply", old_source, "x");
  std::ofstream(out / "a-2-edited.ply") << "edited";
  fs::rename(out / "a-3-renamed.ply", out / "a-best.ply");

  OverwriteGuard guard;
  CHECK_THROWS(guard.write_output(out / "a-0-car.ply", new_source, [] { throw_error("the disk is full"); }, "0-car"));
  guard.remove_stale_objects(out / "a.ply", new_source, {});
  CHECK(!is_file(out / "a-1-van.ply"));
  CHECK(list_directory(out).size() == 7);
}

}  // namespace
}  // namespace camfgp
