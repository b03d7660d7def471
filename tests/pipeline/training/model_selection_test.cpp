// Which weights a run saves, and which shapes they are then evaluated on.
#include <filesystem>
#include <format>
#include <nlohmann/json.hpp>
#include <string>

#include "camfgp/pipeline/evaluation/metric_tables.h"
#include "camfgp/pipeline/evaluation/report.h"
#include "camfgp/pipeline/training/reporting.h"
#include "data/helpers.h"
#include "support/box.h"
#include "support/checkpoint.h"
#include "support/tiny_run.h"

using namespace camfgp;
namespace fs = std::filesystem;

namespace {

/// The boxes b, c and d in "data", of which b is held out.
struct BoxRun : TemporaryDirectory {
  BoxRun() {
    for (double length = 1; const char* name : {"b", "c", "d"}) write_box(std::format("data/{}.ply", name), length++);
    write_file(*this / "tiny.json", make_tiny_config().to_json());
  }

  void write_box(const std::string& name, double length) const {
    write_cloud(*this / name, make_box_mesh({0, 0, 0}, {length, 2, 1}));
  }

  TrainOptions make_options(const std::string& run_name, Index step_count, const Path& initial_model = {}) const {
    TrainOptions options{.data_directory = *this / "data",
                         .run_directory = *this / run_name,
                         .initial_model = initial_model.string(),
                         .overrides = {{&TrainingConfig::step_count, step_count},
                                       {&TrainingConfig::batch_size, 2},
                                       {&TrainingConfig::use_hotn, false}}};
    if (initial_model.empty()) options.architecture = (*this / "tiny.json").string();
    return options;
  }

  Evaluation evaluate_model(const Path& model_path, const std::string& split = "") const {
    return evaluate_directory({{}, *this / "data", {}, split, model_path}, {});
  }
};

std::vector<float> load_weights(const Path& model_path) {
  return load_model(model_path).network->get_parameters().get_values().to_vector<float>();
}

}  // namespace

TEST_CASE("eval scores the run's held-out shapes with its sensor, and no training shape") {
  const BoxRun fixture;
  TrainOptions options = fixture.make_options("run", 1);
  options.overrides.set(&TrainingConfig::sensor, Sensor::lidar);
  std::string log_text;
  const TrainResult result =
      train_model(options, {}, {.log_message = [&](const std::string& message) { log_text += message; }});
  CHECK(
      log_text.contains("as complete shapes, whose scans are simulated: 2 to train on, in 1 class, and 1 to validate"));
  fixture.write_box("data/a.ply", 7);
  const Evaluation evaluation = fixture.evaluate_model(result.model_path);
  CHECK(evaluation.samples.at(0).name == "other-b-0");
  CHECK(evaluation.overall.cd_l1 == doctest::Approx(result.validation_cd_l1.value()));
  const auto json = nlohmann::json::parse(serialize_json(evaluation));
  CHECK(json.at("model") == result.model_path.string());
  CHECK(json.at("sensor") == "lidar");
  CHECK(json.at("trained_on") == 0);
  CHECK(format_heading(fixture.evaluate_model(result.model_path, "all")).contains("was trained on 2 of them"));

  fs::remove(fixture / "data/b.ply");
  fs::rename(fixture / "data/c.ply", fixture / "data/a.ply");
  expect_error([&] { fixture.evaluate_model(result.model_path); }, {"a.ply: the model was trained on this shape"});
}

TEST_CASE("eval rejects the shapes of a run without validation, also after fine-tuning on other shapes") {
  const BoxRun fixture;
  TrainOptions options = fixture.make_options("run", 1);
  options.overrides.set(&TrainingConfig::use_validation, false);
  const TrainResult result = train_model(options);
  CHECK(format_model_summary(result) == "The model has the weights of step 1, which were not validated.");
  expect_error([&] { fixture.evaluate_model(result.model_path); }, {"and on 2 more", "no held-out shape remains"});

  fixture.write_box("other/x.ply", 9);
  options = fixture.make_options("tuned", 1, result.model_path);
  options.data_directory = fixture / "other";
  expect_error([&] { fixture.evaluate_model(train_model(options).model_path); }, {"and on 2 more"});
}

TEST_CASE("a model without a split record is evaluated on held-out shapes only while its data is unchanged") {
  const BoxRun fixture;
  TrainOptions options = fixture.make_options("run", 1);
  options.overrides.set(&TrainingConfig::is_stratified, false);
  const Path model_path = train_model(options).model_path;
  Model model = load_model(model_path);
  model.split_record.clear();
  save_model(model_path, model);
  CHECK(fixture.evaluate_model(model_path).samples.at(0).name == "other-b-0");
  fs::remove(fixture / "data/b.ply");
  expect_error([&] { fixture.evaluate_model(model_path); }, {"validation split is unknown"});
}

TEST_CASE("a run that never improves saves its initial weights, with or without pauses, and reports that") {
  const BoxRun fixture;
  TrainOptions first_options = fixture.make_options("first", 10);
  first_options.overrides.set(&TrainingConfig::learning_rate, 0.01);
  const TrainResult first = train_model(first_options);
  REQUIRE(first.model_step > 0);
  CHECK(first.model_step == load_model(first.model_path).step);
  CHECK(format_model_summary(first).contains(std::format("({:.2f} at step 0)", 1000 * first.initial_cd_l1.value())));

  // This file would be held out, if the initial model's split were not kept.
  fixture.write_box("data/a.ply", 7);
  TrainOptions options = fixture.make_options("uninterrupted", 3, first.model_path);
  options.overrides.set(&TrainingConfig::learning_rate, 1);
  const TrainResult result = train_model(options);
  CHECK(result.model_step == 0);
  CHECK(result.validation_cd_l1 == first.validation_cd_l1);
  CHECK((load_weights(result.model_path) == load_weights(first.model_path)));
  CHECK(format_model_summary(result).starts_with("No validation score improved on the initial weights"));
  CHECK(nlohmann::json::parse(serialize_train_result(result)).at("beats_unchanged") ==
        (result.validation_cd_l1.value() < result.input_baseline_cd_l1.value()));

  options.run_directory = fixture / "paused";
  options.pause_after_steps = 1;
  train_model(options);
  const TrainResult resumed_result =
      train_model({.data_directory = options.data_directory, .run_directory = options.run_directory, .resume = true});
  CHECK(resumed_result.validation_cd_l1 == result.validation_cd_l1);
  expect_bitwise_identical_runs(fixture / "paused", fixture / "uninterrupted");
}

TEST_CASE("a run from random weights that is paused before its first validation saves its latest weights") {
  const BoxRun fixture;
  TrainOptions options = fixture.make_options("run", 100);
  options.pause_after_steps = 1;
  const TrainResult result = train_model(options);
  CHECK(load_model(result.model_path).step == 1);
  CHECK(!result.validation_cd_l1);
}

TEST_CASE("a checkpoint without file checksums compares the target scans by their count") {
  const BoxRun fixture;
  TrainOptions options = fixture.make_options("run", 9);
  options.overrides.erase(&TrainingConfig::use_hotn);
  options.overrides.set(&TrainingConfig::use_validation, false);
  options.target_directory = fixture / "scans";
  options.pause_after_steps = 1;
  write_cloud(fixture / "scans/1.ply", {generate_shape_points(0, 300, Random(0))});
  train_model(options);
  Safetensors checkpoint = load_safetensors(fixture / "run/checkpoint.safetensors");
  checkpoint.tensors.erase("inventory");
  checkpoint.metadata.erase("split");
  save_safetensors(fixture / "run/checkpoint.safetensors", checkpoint);

  options.resume = true;
  write_cloud(fixture / "scans/2.ply", {generate_shape_points(1, 300, Random(0))});
  expect_error([&] { train_model(options); }, {"target was \"1 scans", "is now \"2 scans"});
  fs::remove(fixture / "scans/1.ply");
  CHECK(train_model(options).step_count == 2);
}
