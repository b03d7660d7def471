#include <doctest/doctest.h>

#include <algorithm>
#include <tuple>

#include "camfgp/data/datasets/generated_dataset.h"
#include "camfgp/data/io/formats.h"
#include "camfgp/models/baselines/baselines.h"
#include "camfgp/pipeline/common/network_registry.h"
#include "camfgp/pipeline/common/synthetic_export.h"
#include "camfgp/pipeline/inference/point_predictor.h"
#include "camfgp/pipeline/training/batches.h"
#include "camfgp/pipeline/training/run_directory.h"
#include "camfgp/pipeline/training/training_setup.h"
#include "support/box.h"
#include "support/checkpoint.h"
#include "support/gpu.h"
#include "support/paths.h"
#include "support/skip.h"
#include "support/tiny_run.h"

using namespace camfgp;
using doctest::Contains;

namespace {

/// A run whose network is a baseline with few points.
struct BaselineRun : TrainingFixture {
  explicit BaselineRun(const std::string& name) {
    write_file(*this / "tiny.json", Architecture(BaselineConfig{name, 256, 64}).to_json());
  }

  TrainOptions make_train_options(const std::string& run_name, Index step_count) const {
    TrainOptions options = TrainingFixture::make_train_options(run_name, step_count);
    options.overrides.set(&TrainingConfig::use_muon, false);
    options.overrides.set(&TrainingConfig::use_validation, false);  // each would dominate the test's run time
    return options;
  }
};

/// The relative L1 error of the weight update that a resumed run made. The fixture resumed_update.safetensors has every
/// 16th element of the expected update, with the model's tensors concatenated in the order of their names.
double compute_resumed_update_error(const Path& fixture_directory, const Path& run_directory) {
  constexpr std::size_t kStride = 16;
  const auto initial_state = load_checkpoint_state(fixture_directory),
             final_state = load_checkpoint_state(run_directory);
  std::vector<double> update;
  for (const auto& [name, tensor] : load_safetensors(fixture_directory / "model.safetensors").tensors) {
    std::ranges::transform(final_state.at(name), initial_state.at(name), std::back_inserter(update), std::minus());
  }
  const std::vector<double> expected = load_safetensors(fixture_directory / "resumed_update.safetensors")
                                           .tensors.at("weight_update")
                                           .to_vector<double>();
  REQUIRE(expected.size() == (update.size() + kStride - 1) / kStride);
  double error_norm = 0, expected_norm = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    error_norm += std::abs(update[i * kStride] - expected[i]);
    expected_norm += std::abs(expected[i]);
  }
  return error_norm / expected_norm;
}

template <class Fixture = TrainingFixture>
void expect_bitwise_resume(const TensorOptions& tensor_options, Index step_count, const Fixture& fixture = {}) {
  train_model(fixture.make_train_options("whole", step_count), tensor_options);
  TrainOptions options = fixture.make_train_options("halves", step_count);
  options.pause_after_steps = step_count / 2;
  CHECK(!train_model(options, tensor_options).is_finished);
  CHECK(load_checkpoint_state(fixture / "halves") != load_checkpoint_state(fixture / "whole"));
  const TrainResult result =
      train_model({.data_directory = options.data_directory, .run_directory = options.run_directory, .resume = true},
                  tensor_options);
  CHECK(result.is_finished);
  CHECK(result.step_count == step_count);
  expect_bitwise_identical_runs(fixture / "halves", fixture / "whole");
}

/// A run whose dataset is a directory of box meshes and one truncated file.
struct MeshRun : TrainingFixture {
  MeshRun() {
    std::filesystem::remove_all(*this / "data");
    for (int i = 1; i < 5; ++i)
      write_cloud(*this / std::format("data/{}.ply", i), make_box_mesh({0, 0, 0}, {1.0 * i, 2, 1}));
    write_file(*this / "data/torn.obj", "v 1 2");
  }
};

}  // namespace

TEST_CASE("3 steps, a resume and 3 more steps give the same learning rates and weights as 6 steps") {
  expect_bitwise_resume({}, 6);
}

TEST_CASE("a bf16 run on the CPU resumes bitwise identically and follows the f32 run, and int8 cannot train") {
  if (!supports_reduced_matmul_precision()) return mark_test_skipped("the build has no bf16 or int8 kernels");
  const TrainingFixture fixture;
  const TensorOptions bf16_options = make_tensor_options("cpu", "bf16");
  expect_bitwise_resume(bf16_options, 6, fixture);
  const double bf16_loss = train_model(fixture.make_train_options("bf16", 6), bf16_options).loss,
               f32_loss = train_model(fixture.make_train_options("f32", 6), {}).loss;
  CHECK(bf16_loss != f32_loss);
  CHECK(bf16_loss == doctest::Approx(f32_loss).scale(0).epsilon(0.02));
  CHECK_THROWS_WITH(train_model(fixture.make_train_options("int8", 6), make_tensor_options("cpu", "int8")),
                    doctest::Contains("int8 is for inference"));
}

TEST_CASE("a baseline resumes bitwise identically, including its running statistics") {
  const BaselineRun fixture("foldingnet");
  expect_bitwise_resume({}, 4, fixture);
  CHECK(load_checkpoint_state(fixture / "whole").at("encoder.first.norms.0.running_var")[0] != 1);
}

TEST_CASE("a baseline rejects target scans, and resuming rejects a different architecture") {
  const BaselineRun fixture("pcn");
  TrainOptions options = fixture.make_train_options("run", 2);
  options.target_directory = fixture / "scans";
  write_cloud(options.target_directory / "a.ply", {generate_shape_points(0, 300, Random(0))});
  CHECK_THROWS_WITH_AS(train_model(options), Contains("pcn has none; omit `target`"), Error);
  options.target_directory.clear();
  options.pause_after_steps = 1;
  train_model(options);
  options.resume = true;
  options.architecture = "topnet";
  CHECK_THROWS_WITH_AS(train_model(options), Contains("it was pcn and is now topnet"), Error);
}

TEST_CASE("a baseline has its own training defaults, and options override them") {
  const BaselineRun fixture("foldingnet");
  TrainOptions options = fixture.make_train_options("run", 1);
  options.overrides.erase(&TrainingConfig::learning_rate);
  options.overrides.erase(&TrainingConfig::use_muon);
  const TrainingConfig defaults = prepare_training(options, std::nullopt, {}, {}).config;
  CHECK(std::tuple(defaults.learning_rate, defaults.use_muon, defaults.weight_decay, defaults.schedule) ==
        std::tuple(1e-4, false, 0.0, std::string("step")));
  options.overrides.set(&TrainingConfig::learning_rate, 0.01);
  CHECK(prepare_training(options, std::nullopt, {}, {}).config.learning_rate == 0.01);
  TrainingConfig stored_config = defaults;
  stored_config.use_muon = true;
  CHECK(prepare_training(options, stored_config, {}, {}).config.use_muon);
}

TEST_CASE("every baseline fits a batch, and gives the same completion after saving and loading") {
  const auto dataset = make_generated_dataset(2, 512);
  const Points scan = dataset->sample_training_pair(0, Random(0)).scan;
  const TemporaryDirectory fixture;
  for (const std::string& name : list_baseline_names()) {
    INFO(name);
    // The three slowest have no batch norm that requires a second cloud.
    const TrainingConfig config{.architecture = BaselineConfig{name, 256, 64},
                                .batch_size = name == "grnet" || name == "pointattn" || name == "anchorformer" ? 1 : 2,
                                .balance_weight = 1,
                                .use_muon = false,
                                .use_hotn = false,
                                .frame_rule = FrameRule::scan};
    Model model{config.architecture.build(), {config.frame_rule}};
    model.network->get_parameters().initialize(Random(0));
    Trainer trainer(*model.network, config);
    trainer.load_batch(BatchSampler{*dataset, config}.create_batch(0));
    // At 3e-5, the loss of GRNet and SeedFormer falls by only 3% to 5% in three steps, and AnchorFormer overshoots.
    const double learning_rate = name == "grnet" || name == "seedformer" ? 3e-4 : name == "anchorformer" ? 1e-5 : 3e-5;
    trainer.step(learning_rate);
    const double initial_loss = trainer.read_loss();
    for (int step = 0; step < 3; ++step) trainer.step(learning_rate);
    CHECK(trainer.read_loss() < 0.9 * initial_loss);

    save_model(fixture / "model.safetensors", model);
    const Model loaded_model = load_model(fixture / "model.safetensors");
    CHECK(loaded_model.network->get_architecture() == config.architecture);
    const Points completion = Completer(loaded_model)({&scan, 1})[0].points;
    CHECK(std::ssize(completion) == config.architecture.get_output_point_count());
    CHECK(completion == Completer(model)({&scan, 1})[0].points);
  }
}

TEST_CASE("gpu: a resumed run is bitwise identical to an uninterrupted one") {
  if (Device* gpu = get_gpu_or_skip()) expect_bitwise_resume({gpu, DType::bf16}, 6);
}

TEST_CASE("a trained model has a lower error than the input scan on unseen shapes") {
  const TrainingFixture fixture;
  TrainOptions options = fixture.make_train_options("run", 40);
  options.overrides.set(&TrainingConfig::learning_rate, 0.01);
  const Model model = load_model(train_model(options).model_path);
  const Evaluation evaluation =
      evaluate_dataset(*make_generated_dataset(6, 8192, 99), create_model_predictor(model), {.single_view = true});
  CHECK(evaluation.overall.cd_l2 < evaluation.input_baseline.cd_l2 / 2);
}

TEST_CASE("a run cannot be overwritten, used by two processes, or resumed with another configuration") {
  const TrainingFixture fixture;
  TrainOptions options = fixture.make_train_options("run", 4);
  options.resume = true;
  CHECK_THROWS_WITH_AS(train_model(options), Contains("no checkpoint to resume"), Error);
  options.resume = false;
  options.pause_after_steps = 1;
  train_model(options);
  const auto saved_state = load_checkpoint_state(options.run_directory);
  CHECK_THROWS_WITH_AS(train_model(options), Contains("already holds a run"), Error);
  options.resume = true;
  {
    RunDirectory lock_holder(options.run_directory);
    lock_holder.acquire_lock(true);
    CHECK_THROWS_WITH_AS(train_model(options), Contains("another process"), Error);
  }
  options.overrides.set(&TrainingConfig::batch_size, 3);
  CHECK_THROWS_WITH_AS(train_model(options), Contains("batch was 2 and is now 3"), Error);
  write_generated_dataset(fixture / "more", 13);
  CHECK_THROWS_WITH_AS(
      train_model({.data_directory = fixture / "more", .run_directory = options.run_directory, .resume = true}),
      Contains("data was"), Error);
  CHECK(load_checkpoint_state(options.run_directory) == saved_state);
}

TEST_CASE("a rejected run leaves no directory") {
  const TrainingFixture fixture;
  CHECK_THROWS_WITH_AS(train_model(fixture.make_train_options("run", 0)), Contains("steps"), Error);
  CHECK(!std::filesystem::exists(fixture / "run"));
}

TEST_CASE("complete clouds of 4,096, 10,000 and 20,000 points train together, aligned to the user's scans") {
  const TrainingFixture fixture;
  for (Index shape_index = 0; const Path& file : list_cloud_files(fixture / "data")) {
    write_cloud(file, {generate_shape_points(shape_index, std::array{4096, 10000, 20000}[shape_index % 3],
                                             Random(shape_index))});
    ++shape_index;
  }
  write_cloud(fixture / "scans" / "far.ply",
              {SimilarityTransform{{500, 0, 0}, 20}.denormalize_points(generate_shape_points(0, 700, Random(0)))});
  TrainOptions options = fixture.make_train_options("run", 6);
  options.target_directory = fixture / "scans";
  CHECK_THROWS_WITH_AS(train_model(options), Contains("far.ply: it is not centered"), Error);
  options.overrides.set(&TrainingConfig::frame_rule, FrameRule::scan);
  options.overrides.set(&TrainingConfig::rotations, Rotations::any);
  const TrainResult result = train_model(options);
  CHECK(result.loss > 0);
  CHECK(load_model(result.model_path).normalization.rotations == Rotations::any);
}

TEST_CASE("with FrameRule::scan, each scan of a batch is normalized to the unit sphere") {
  const auto dataset = make_generated_dataset(5, 8192);
  const Batch batch =
      BatchSampler{*dataset, {.batch_size = 3, .frame_rule = FrameRule::scan, .rotations = Rotations::any}}
          .create_batch(7);
  CHECK(batch.target_scans.shape() == Shape{2, 2048, 3});
  CHECK(sum(abs(mean(batch.scans, 1))).item() < 1e-5);
  CHECK(sum(abs(amax(sum(square(batch.scans), 2), 1) - 1)).item() < 1e-5);
  CHECK(amax(reshape(nearest_distances(batch.scans, batch.ground_truths), {-1}), 0).item() == 0);
}

TEST_CASE("a directory of meshes trains with default options, resumes bitwise identically, and writes run.html") {
  const MeshRun fixture;
  std::string log_text;
  const TrainResult result = train_model(fixture.make_train_options("whole", 4), {},
                                         {.log_message = [&](const std::string& message) { log_text += message; }});
  CHECK(log_text.c_str() == Contains("Skipped "));
  CHECK(log_text.c_str() == Contains("the unchanged scans have"));
  CHECK(result.input_baseline_cd_l1.value_or(0) > 0.01);
  const Model model = load_model(result.model_path);
  CHECK(model.normalization.rule == FrameRule::aligned);
  CHECK(model.normalization.rotations == Rotations::any);
  CHECK(model.scan_distance_threshold > 0);
  CHECK(read_file(fixture / "whole" / "run.html").c_str() == Contains("other-"));

  TrainOptions nested_target_options = fixture.make_train_options("inside", 1);
  nested_target_options.target_directory = nested_target_options.data_directory;
  CHECK_THROWS_WITH_AS(train_model(nested_target_options), Contains("read as complete shapes"), Error);

  TrainOptions paused_options = fixture.make_train_options("halves", 4);
  paused_options.pause_after_steps = 2;
  train_model(paused_options);
  train_model(
      {.data_directory = paused_options.data_directory, .run_directory = paused_options.run_directory, .resume = true});
  CHECK(load_checkpoint_state(fixture / "halves") == load_checkpoint_state(fixture / "whole"));
}

TEST_CASE("gpu: a step on meshes has the CPU's loss") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  const MeshRun fixture;
  CHECK(train_model(fixture.make_train_options("gpu", 1), {gpu, DType::f32}).loss ==
        doctest::Approx(train_model(fixture.make_train_options("cpu", 1)).loss).scale(0).epsilon(1e-3));
}

TEST_CASE("fine-tuning starts from the model's weights and frame, and can store them in 16 bits") {
  const MeshRun fixture;
  TrainOptions initial_options = fixture.make_train_options("first", 2);
  initial_options.overrides.set(&TrainingConfig::rotations, Rotations::upright);
  const Path initial_model_path = train_model(initial_options).model_path;
  TrainOptions options = fixture.make_train_options("second", 1);
  options.initial_model = initial_model_path.string();
  CHECK_THROWS_WITH_AS(train_model(options), Contains("omit `arch`"), Error);
  options.architecture.reset();
  options.overrides.set(&TrainingConfig::learning_rate, 1e-6);
  options.overrides.set(&TrainingConfig::save_half_precision, true);
  const Path tuned_model_path = train_model(options).model_path;
  const Model initial_model = load_model(initial_model_path), tuned_model = load_model(tuned_model_path);
  CHECK(tuned_model.normalization.rotations == Rotations::upright);
  const Tensor weights = initial_model.network->get_parameters().get_values();
  CHECK(sum(abs(tuned_model.network->get_parameters().get_values() - weights)).item() <
        0.004 * sum(abs(weights)).item());
  CHECK(load_safetensors(tuned_model_path).tensors.begin()->second.dtype() == DType::bf16);
}

TEST_CASE("a model and a checkpoint of each format version load completely") {
  const Path fixtures_directory = get_test_directory() / "pipeline";
  Path format_directory;
  SUBCASE("1") { format_directory = fixtures_directory / "format-1"; }
  SUBCASE("2") { format_directory = fixtures_directory / "format-2"; }
  SUBCASE("3") { format_directory = fixtures_directory / "format-3"; }  // a paused repeat of a timed run
  const Model model = load_model(format_directory / "model.safetensors");
  const Points scan = read_cloud(fixtures_directory / "format-1/scan.npy").get_points();
  CHECK(compute_metrics(Completer(model)({&scan, 1})[0].points,
                        read_cloud(format_directory / "completion.npy").get_points())
            .cd_l1 < 1e-4);

  const TemporaryDirectory fixture;
  write_file(fixture / "data/shapenet_pc/a-0.npy", read_file(fixtures_directory / "format-1/scan.npy"));
  write_file(fixture / "data/train.txt", "a-0.npy");
  std::filesystem::create_directory(fixture / "run");
  std::filesystem::copy(format_directory / "checkpoint.safetensors", fixture / "run");
  const TrainResult result =
      train_model({.data_directory = fixture / "data", .run_directory = fixture / "run", .resume = true});
  CHECK(result.is_finished);
  CHECK(result.step_count == 3);
  CHECK(compute_resumed_update_error(format_directory, fixture / "run") < 0.01);
}

TEST_CASE("durations are parsed and formatted") {
  CHECK(parse_duration("90s") == 90);
  CHECK(parse_duration("1.5H") == 5400);
  CHECK(parse_duration("1h30m") == 5400);
  for (const char* invalid_duration : {"", "20", "m", "0s", "-5m", "5x", "1h30", "infs", "20ms"})
    CHECK_THROWS_AS(parse_duration(invalid_duration), Error);
  CHECK(format_duration(185) == "3m05s");
  CHECK(format_progress(0.25, 50, "scans", 10) == "25%, 5.0 scans/s, 30s left");
}

TEST_CASE("a file that becomes unreadable stops and saves the run, which resumes bitwise identically after repair") {
  const TrainingFixture fixture;
  const TrainOptions options = fixture.make_train_options("run", 8);
  train_model(fixture.make_train_options("unbroken", 8));
  const auto dataset = open_dataset(options.data_directory, "train");
  const std::string later_shape_names = BatchSampler{*dataset, {.batch_size = 2}}.format_shape_names(3);
  const Path file =
      options.data_directory / "shapenet_pc" / (later_shape_names.substr(0, later_shape_names.find(',')) + ".npy");
  const ProgressCallbacks file_removing_callbacks{.log_message = [&](const std::string& message) {
    if (message.starts_with("Training")) std::filesystem::rename(file, fixture / "kept");
  }};
  CHECK_THROWS_WITH_AS(train_model(options, {}, file_removing_callbacks), Contains("The run is saved"), Error);
  std::filesystem::rename(fixture / "kept", file);
  CHECK(load_checkpoint_state(options.run_directory).at("history").size() == 2 * 3);
  const TrainOptions resume_options{
      .data_directory = options.data_directory, .run_directory = options.run_directory, .resume = true};
  train_model(resume_options);
  CHECK(load_checkpoint_state(options.run_directory) == load_checkpoint_state(fixture / "unbroken"));

  std::filesystem::remove(options.run_directory / "model.safetensors");
  CHECK(std::filesystem::exists(train_model(resume_options).model_path));
}

TEST_CASE("a run that is stopped before its first step can restart with other options") {
  const TrainingFixture fixture;
  CHECK(train_model(fixture.make_train_options("run", 9), {}, {.is_stop_requested = [] { return true; }}).step_count ==
        0);
  CHECK(train_model(fixture.make_train_options("run", 1)).is_finished);
}

TEST_CASE("some training scans are sparse with FrameRule::scan, and none with FrameRule::benchmark") {
  const auto dataset = make_generated_dataset(5, 8192);
  const auto count_sparse_scans = [&](FrameRule frame_rule) {
    const Tensor scans =
        BatchSampler{*dataset, {.batch_size = 64, .use_hotn = false, .frame_rule = frame_rule}}.create_batch(0).scans;
    const auto distances = nearest_distances(slice(scans, 1, 2047, 1), slice(scans, 1, 0, 2047)).to_vector<float>();
    return std::ranges::count(distances, 0);
  };
  CHECK(count_sparse_scans(FrameRule::benchmark) == 0);
  CHECK(count_sparse_scans(FrameRule::scan) == doctest::Approx(8).epsilon(0.6));
}

TEST_CASE("an architecture file uses the dataset's point count, unless it sets its splits") {
  const TrainingFixture fixture;
  write_file(fixture / "a.json", R"({"points": [2048, 256, 64, 16]})");
  CHECK(get_network_registry().resolve_architecture((fixture / "a.json").string(), 8192).get_output_point_count() ==
        8192);
  CHECK(get_network_registry().resolve_architecture((fixture / "tiny.json").string(), 8192).get_output_point_count() ==
        384);
}
