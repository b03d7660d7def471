// End-to-end tests of config files, and of the comparison of several methods.
#include <cmath>
#include <filesystem>
#include <format>
#include <numbers>
#include <string>
#include <utility>

#include "camfgp/base/filesystem.h"
#include "camfgp/data/io/formats.h"
#include "program.h"
#include "support/checkpoint.h"
#include "support/tiny_run.h"

namespace camfgp {
namespace {

using doctest::Approx;
using doctest::Contains;
using nlohmann::json;

const std::string kTrainCommand = "train data --arch tiny.json --steps 2 --batch 1 --no-validation ";

json read_config(const Path& run_directory) { return json::parse(read_file(run_directory / "config.json")); }

TEST_CASE("a run's config repeats it, and a flag changes only its own option") {
  const TrainingFixture fixture;
  expect_success(fixture, kTrainCommand + "--no-hotn --no-fgde --schedule cosine --level-weights 1,0.5,2 -o first");
  expect_success(fixture, "train --config first -o again");
  expect_bitwise_identical_runs(fixture / "first", fixture / "again");

  expect_success(fixture, "train --config first/config.json --hotn --time 1h --pause-after 1 -o changed");
  json expected = read_config(fixture / "first");
  expected.erase("steps");
  expected.update({{"hotn", true}, {"time", "3600s"}});
  CHECK(read_config(fixture / "changed") == expected);

  expect_success(fixture, "train --config first --from first/checkpoint.safetensors -o tuned");
  expect_success(fixture, "train --config tuned -o tuned-again");
  expect_bitwise_identical_runs(fixture / "tuned", fixture / "tuned-again");
  CHECK(expect_success(fixture, "info first/checkpoint.safetensors")["step"] == 2);
}

TEST_CASE("a config file accepts flag spellings as keys, and an error names the invalid entry") {
  const TrainingFixture fixture;
  write_file(fixture / "run.json",
             "\xEF\xBB\xBF// a comment\r\n"
             R"({"Data": "data", "output": "run", "--arch": "tiny.json", "steps": 1e0, "batch": "1",
      "no-validation": true, "level_weights": [1, 0.5, 2], "threads": 1, "device": "cuda:99", "seed": null})");
  CHECK(run_cli(fixture, "train --config run.json").stdout_json["error_kind"] == "device_unavailable");
  expect_success(fixture, "train --config run.json --device cpu");
  CHECK(read_config(fixture / "run")["level_weights"] == "1,0.5,2");
  CHECK(read_config(fixture / "run")["validation"] == false);
  for (const auto& [text, message] : {std::pair(R"({"stepz": 1})", "\"stepz\" is not an option"),
                                      {R"({"steps": 1.5})", "must be an integer"},
                                      {R"({"hotn": "no"})", "must be true or false"},
                                      {R"({"seed": 1, "seed": 2})", "appears twice"},
                                      {R"({"steps": 1, "time": "1m"})", "excludes"},
                                      {"steps: 1", "not valid JSON"}}) {
    write_file(fixture / "invalid.json", text);
    const ProcessResult result = run_cli(fixture, "train data -o other --config invalid.json");
    CHECK(result.exit_status == 1);
    CHECK(result.stderr_text.c_str() == Contains(message));
  }
}

TEST_CASE("eval groups runs by their config, and gives the mean and the sample deviation over seeds") {
  const TrainingFixture fixture;
  expect_success(fixture, kTrainCommand + "--no-hotn --seed 1 -o runs/base-1");
  expect_success(fixture, "train --config runs/base-1 --seed 2 -o runs/base-2");
  expect_success(fixture, "train --config runs/base-1 --loss cd-l2 -o runs/l2");
  const json first = expect_success(fixture, "eval data --limit 1 --model runs/base-1 --save saved");
  const json methods = expect_success(
      fixture, "eval data --model runs --predictions 'other=saved/predictions' --limit 1 --report report")["methods"];
  REQUIRE(methods.size() == 3);
  CHECK(methods[0]["name"] == "runs/base-*");
  CHECK(methods[1]["name"] == "runs/l2");
  CHECK(methods[2]["name"] == "other");
  const double first_value = first["cd_l1"], second_value = methods[0]["runs"].at(1)["cd_l1"];
  CHECK(first_value != second_value);
  CHECK(methods[0]["mean"]["cd_l1"].get<double>() == Approx((first_value + second_value) / 2));
  CHECK(methods[0]["std"]["cd_l1"].get<double>() ==
        Approx(std::abs(first_value - second_value) / std::numbers::sqrt2).scale(0));
  CHECK(methods[1]["std"].empty());
  CHECK(methods[2]["mean"]["cd_l1"].get<double>() == Approx(first_value));
  CHECK(read_file(fixture / "report/comparison.md").contains(" ± "));
  CHECK(read_file(fixture / "report/comparison.png").starts_with("\x89PNG"));
  CHECK(is_file(fixture / "report/02-runs-base-2/scores.json"));
  CHECK(run_cli(fixture, "eval data --model runs --model runs/l2").stderr_text.c_str() == Contains("given twice"));
}

TEST_CASE("predictions that mirror the scans' files are scored in those files' coordinates") {
  const TemporaryDirectory directory;
  for (Index shape_index = 0; shape_index < 2; ++shape_index) {
    Points points = generate_shape_points(shape_index, 1000, Random(0));
    for (Point& point : points) point = 40 * point + Point(100, 0, 7);
    write_cloud(directory / std::format("data/complete/{}.ply", shape_index), {points});
    write_cloud(directory / std::format("data/partial/{}/view.ply", shape_index),
                {Points(points.begin(), points.begin() + 300)});
    write_cloud(directory / std::format("mirrored/{}/view.ply", shape_index), {points});
    write_cloud(directory / std::format("pointr/{}/view/fine.npy", shape_index), {points});
    write_cloud(directory / "flat/view.ply", {points});
  }
  const json methods =
      expect_success(directory, "eval data --split all --predictions mirrored --predictions pointr")["methods"];
  REQUIRE(methods.size() == 2);
  for (const json& method : methods) CHECK(method["mean"]["hausdorff_from_truth"].get<double>() < 1e-5);
  CHECK(run_cli(directory, "eval data --split all --predictions flat").stderr_text.c_str() ==
        Contains("it matches both"));
}

TEST_CASE("train, eval and compare take --columns, and a run stores it") {
  const TrainingFixture fixture;
  for (Index shape_index = 0; shape_index < 4; ++shape_index) {
    const Points points = generate_shape_points(shape_index, 400, Random(0));
    std::string rows;
    for (const Point& point : points) rows += std::format("{} {} {}\n", point.z(), point.x(), point.y());
    write_file(fixture / std::format("tables/{}.xyz", shape_index), rows);
    write_cloud(fixture / std::format("clouds/{}.ply", shape_index), {points});
  }
  CHECK(expect_success(fixture, "compare tables/0.xyz clouds/0.ply --columns z,x,y")["hausdorff"].get<double>() < 1e-6);
  const std::string options = " --arch tiny.json --steps 2 --batch 1 --validation-size 2 --validate-every 2 --no-hotn";
  expect_success(fixture, "train tables --columns z,x,y --pause-after 1 -o run" + options);
  const double loss = expect_success(fixture, "train tables -o run --resume")["loss"];
  CHECK(loss ==
        Approx(expect_success(fixture, "train clouds -o expected" + options)["loss"].get<double>()).epsilon(1e-2));
  CHECK(expect_success(fixture, "eval tables --columns z,x,y --model run")["shapes"] == 2);
}

}  // namespace
}  // namespace camfgp
