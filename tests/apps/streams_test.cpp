// End-to-end tests of pipes, compressed inputs, many files, and the generated manual.
#include <cstdlib>
#include <filesystem>
#include <format>
#include <string>

#include "camfgp/base/filesystem.h"
#include "camfgp/data/io/formats.h"
#include "camfgp/data/synthetic/generated_shapes.h"
#include "program.h"

namespace camfgp {
namespace {

using doctest::Contains;
using nlohmann::json;

struct StreamFixture : TemporaryDirectory {
  StreamFixture() {
    for (const char* name : {"a.ply", "b.npy", "c.xyz", "d.pcd", "e.obj"}) write_cloud(*this / name, {points});
    std::filesystem::create_directory(*this / "tmp");
  }

  /// Returns the stdout of a bash script in which `camfgp` is the program. Any failure in it fails the test.
  std::string run_script(const std::string& script) const {
    write_file(*this / "script.sh",
               std::format("set -eo pipefail; cd '{0}'; export TMPDIR='{0}/tmp'; camfgp() {{ '{1}' \"$@\"; }}\n{2}",
                           get_path().string(), get_program_path(), script));
    const int status = std::system(
        std::format("bash '{0}/script.sh' >'{0}/script.out' 2>'{0}/script.err'", get_path().string()).c_str());
    REQUIRE_MESSAGE(status == 0, script, ": ", read_file(*this / "script.err"));
    return read_file(*this / "script.out");
  }

  Points points = generate_shape_points(0, 300, Random(0));
};

TEST_CASE_FIXTURE(StreamFixture, "- and .gz give the bytes that the plain file gives") {
  for (const std::string name : {"a.ply", "b.npy", "c.xyz", "d.pcd"}) {
    const std::string expected =
        run_script(std::format("camfgp convert {} -o plain.csv -q --force; cat plain.csv", name));
    for (const char* command :
         {"camfgp convert - <FILE", "gzip -c FILE | camfgp convert -", "gzip -k FILE; camfgp convert FILE.gz",
          "{ head -c 99 FILE | gzip; tail -c +100 FILE | gzip; } | camfgp convert -"}) {
      std::string script = command;
      while (script.contains("FILE")) script.replace(script.find("FILE"), 4, name);
      CHECK_MESSAGE(run_script(script + " -o - --format csv --json") == expected, script);
    }
  }
  CHECK(json::parse(run_script("camfgp info - --input-format obj --json <e.obj"))["points"] == 300);
  CHECK(run_cli(*this, "info - <e.obj").stderr_text.c_str() == Contains("camfgp: -: its format has no signature"));
  CHECK(list_directory(*this / "tmp").empty());
}

TEST_CASE_FIXTURE(StreamFixture, "a failure writes nothing to stdout, and a corrupt .gz file is rejected") {
  CHECK(run_script("! echo hello | camfgp convert - -o - --json").empty());
  CHECK(read_file(*this / "script.err").contains(R"("error_kind":"invalid_input")"));
  run_script("gzip -c a.ply | head -c -6 >cut.ply.gz || true; cp a.ply plain.ply.gz");
  for (const std::string name : {"cut.ply.gz", "plain.ply.gz"})
    CHECK(run_cli(*this, "info " + name).stderr_text.c_str() == Contains("not valid gzip data"));
  CHECK(run_cli(*this, "convert a.ply -o out.ply.gz").stderr_text.c_str() == Contains("read but not written"));
}

TEST_CASE_FIXTURE(StreamFixture, "info and convert take many files, and continue after one that fails") {
  run_script("mkdir -p scans/day; gzip -c a.ply >scans/day/a.ply.gz; cp b.npy scans; echo ply >scans/bad.ply");
  const ProcessResult info = run_cli(*this, "info a.ply missing.ply b.npy");
  CHECK(info.exit_status == 1);
  CHECK(info.stdout_json["files"].at(1)["file"] == "b.npy");
  CHECK(info.stdout_json["failed"].at(0)["error_kind"] == "filesystem");
  const ProcessResult conversion = run_cli(*this, "convert scans c.xyz -o out --format pcd");
  CHECK(conversion.exit_status == 1);
  CHECK(conversion.stdout_json["failed"].at(0)["input"] == "scans/bad.ply");
  for (const char* name : {"out/day/a.pcd", "out/b.pcd", "out/c.pcd"})
    CHECK(read_cloud(*this / name).get_points().size() == 300);

  run_script("cp c.xyz a.xyz");
  const std::string original_bytes = read_file(*this / "a.ply");
  CHECK(run_cli(*this, "convert a.xyz a.ply -o . --force").stderr_text.c_str() == Contains("overwrite an input"));
  CHECK(run_cli(*this, "convert a.xyz a.ply -o both").stderr_text.c_str() == Contains("would both be written"));
  CHECK(read_file(*this / "a.ply") == original_bytes);
}

TEST_CASE_FIXTURE(StreamFixture, "the man page and the bash completion have the declared commands and options") {
  const std::string page = run_script("camfgp --man-page");
  for (const char* text : {R"(.SS \&camfgp inspect walk)", R"(\-\-level\-weights)", R"(\-\-predictions)"})
    CHECK(page.contains(text));
  const auto complete_words = [&](const std::string& words) {
    return run_script(
        std::format("source <(camfgp --bash-completion); COMP_WORDS=(camfgp {}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - "
                    "1)); _camfgp; echo \"${{COMPREPLY[*]}}\"",
                    words));
  };
  CHECK(complete_words("con") == "convert\n");
  CHECK(complete_words("train info --lev") == "--level-weights\n");
  CHECK(complete_words("eval --pred") == "--predictions\n");
  CHECK(complete_words("inspect wa") == "walk\n");
  CHECK(complete_words("complete sc") == "\n");
}

}  // namespace
}  // namespace camfgp
