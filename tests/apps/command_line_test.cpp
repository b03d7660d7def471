// End-to-end tests of the command line.
#include "program.h"
#include "support/depth_png.h"
#include "support/tiny_run.h"

using namespace camfgp;
using doctest::Contains;
using nlohmann::json;

TEST_CASE("synth, train, eval, complete and compare agree with each other") {
  const TrainingFixture directory;
  CHECK(expect_success(directory, "synth -o 'my shapes' --count 010")["shapes"] == 10);
  CHECK(expect_success(directory, "train 'my shapes' -o run --arch tiny.json --steps 2 --batch 2")["steps"] == 2);
  const json metrics =
      expect_success(directory, "eval 'my shapes' --model run/model.safetensors --limit 1 --save seen");
  CHECK(metrics["scans"] == 24);

  const json completed_entries =
      expect_success(directory, "complete seen/scans -o whole --model run/model.safetensors")["completed"];
  REQUIRE(completed_entries.size() == 24);
  const double predictions_cd_l1 = expect_success(directory, "eval 'my shapes' --predictions whole --limit 1")["cd_l1"];
  CHECK(predictions_cd_l1 == doctest::Approx(metrics["cd_l1"].get<double>()).scale(0).epsilon(1e-2));

  const std::string name = Path(completed_entries[0]["output"].get<std::string>()).filename().string();
  const json distances = expect_success(directory, std::format("compare seen/scans/{0} seen/truth/{0}", name));
  CHECK(distances["hausdorff"] == 0);
  CHECK(distances["cd_l1"] > 0);
}

TEST_CASE("complete needs only a scan and an output, and accepts a depth image") {
  const TemporaryDirectory directory;
  std::vector<int> depths;  // a ridge, 10 by 10 pixels and a meter away
  depths.reserve(100);
  for (int pixel = 0; pixel < 100; ++pixel) depths.push_back(1000 + 8 * std::abs(pixel % 10 - 5));
  const std::string image = make_png(10, 16, depths);
  write_file(directory / "depth.png", image);
  const json report = expect_success(directory,
                                     "complete depth.png --intrinsics 100,100,5,5 -o kept.pcd --keep --points 400 "
                                     "--preview kept.html")["completed"][0];
  CHECK(report["points"] == 500);
  CHECK(report["gap"] < 0.01);
  CHECK(expect_success(directory, "info kept.pcd")["added"] == 400);
  CHECK(read_file(directory / "kept.html").c_str() == Contains("depth.png"));
  CHECK(expect_success(directory, "complete kept.pcd -o whole.xyz")["completed"][0]["points"] == 8192);
  CHECK(run_cli(directory, "complete depth.png --intrinsics 100,100,5,5 -o a.ply --preview depth.png").exit_status ==
        1);
  CHECK(read_file(directory / "depth.png") == image);
  CHECK(expect_success(directory, "info shipped")["credits"].get<std::string>().c_str() == Contains("CC BY 3.0"));
}

TEST_CASE("bench and doctor print their reports") {
  const TrainingFixture directory;
  const json benchmark =
      expect_success(directory, "bench train --arch tiny.json --hotn --muon --warm 1 --runs 1 --profile");
  CHECK(benchmark["ms"] > 0);
  CHECK(benchmark["kernels"]["sinkhorn"]["launches"] == 3);
  CHECK(expect_success(directory, "bench infer --arch camfgp-small --warm 0 --runs 1")["output_points"] == 16384);
  const json diagnostics = expect_success(directory, "doctor");
  CHECK(diagnostics["ok"] == true);
  CHECK(diagnostics["ops"].size() > 40);
}

TEST_CASE("an error exits with status 1 or 2 and names its cause") {
  const TrainingFixture directory;
  for (const auto& [arguments, expected_status, expected_message] :
       {std::tuple{"doctor --device cuda:4096", 1, "cuda:4096"},
        {"doctor --threads 0", 1, "thread count"},
        {"compare missing.ply tiny.json", 1, "missing.ply"},
        {"complete a.ply -o b.ply --model tiny.json", 1, "tiny.json"},
        {"train nowhere -o run", 1, "nowhere"},
        {"train data -o run --arch pointnet", 1, "pointnet"},
        {"train data -o run --time 20", 1, "a number and a unit"},
        {"train data -o run --time 20m --steps 5", 2, "excludes"},
        {"train data", 2, "--output"},
        {"eval data", 2, "--model"},
        {"bench fly", 2, "infer"}}) {
    const ProcessResult result = run_cli(directory, arguments);
    CHECK(result.stderr_text.c_str() == Contains(expected_message));
    CHECK(result.stdout_json["error"].get<std::string>().c_str() == Contains(expected_message));
    CHECK(result.exit_status == expected_status);
  }
}

TEST_CASE("inspect supports any network and rejects invalid arguments") {
  const TrainingFixture directory;
  const auto run_inspect = [&](const std::string& view) {
    return expect_success(directory, "inspect " + view + " --arch tiny.json");
  };
  const json modules = run_inspect("tree --depth 1 --update")["modules"];
  CHECK(modules[1]["module"] == "encoder");
  CHECK(modules.back()["module"] == "optimizer");
  CHECK(run_inspect("tree --infer")["modules"][0]["saved_bytes"] == 0);
  CHECK(run_inspect("profile -o trace.json")["ops"]["attention backward"]["flops"] > 0);
  CHECK(run_inspect("values encoder.stem/")["values"][0]["shape"] == json{1, 2048, 32});
  CHECK(run_inspect("nan")["culprit"].is_null());
  run_inspect("value encoder.stem --gradient -o stem.ply");
  CHECK(expect_success(directory, "info stem.ply")["points"] == 2048);
  CHECK(expect_success(directory, "inspect op layer_norm")["gradient_error"] < 1e-7);

  const std::string scan = read_file(directory / "stem.ply");
  for (const auto& [arguments, expected_message] :
       {std::pair{"value encoder --scan stem.ply -o ./stem.ply", "overwrite an input"},
        {"profile --arch tiny.json -o tiny.json", "overwrite an input"},
        {"value nothing --arch tiny.json -o a.npy", "no value or module"},
        {"graph -o graph.png", ".html or .dot"},
        {"tree --batch 65", "in [1, 64]"},
        {"tree --truth stem.ply", "requires --scan"},
        {"op nothing", "layer_norm"}}) {
    const ProcessResult result = run_cli(directory, std::string("inspect ") + arguments);
    CHECK(result.exit_status != 0);
    CHECK(result.stderr_text.c_str() == Contains(expected_message));
  }
  CHECK(read_file(directory / "stem.ply") == scan);
}

TEST_CASE("an error has a kind, names options as flags, and leaves backticks in file names unchanged") {
  const TemporaryDirectory directory;
  write_file(directory / "a`mask`.png", make_png(10, 16, std::vector(100, 1000)));
  const auto get_error = [&](const std::string& arguments) { return run_cli(directory, arguments).stdout_json; };
  const json missing_option = get_error("info 'a`mask`.png'");
  CHECK(missing_option["error_kind"] == "invalid_input");
  CHECK(missing_option["error"].get<std::string>().c_str() == Contains("a`mask`.png: "));
  CHECK(missing_option["error"].get<std::string>().c_str() == Contains(" --intrinsics"));
  CHECK(get_error("info absent.ply")["error_kind"] == "filesystem");
}
