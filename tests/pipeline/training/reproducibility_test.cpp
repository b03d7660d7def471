// A run's guarantees: bitwise reproducibility, exact resumption, and no non-finite update. tests/apps has the tests
// that need a process.
#include <algorithm>
#include <future>
#include <thread>
#include <utility>

#include "camfgp/base/threads.h"
#include "camfgp/data/datasets/generated_dataset.h"
#include "camfgp/data/io/formats.h"
#include "camfgp/ops/elementwise.h"
#include "camfgp/pipeline/training/batches.h"
#include "camfgp/pipeline/training/run_directory.h"
#include "support/box.h"
#include "support/checkpoint.h"
#include "support/gpu.h"
#include "support/tiny_run.h"

using namespace camfgp;
using doctest::Contains;
namespace fs = std::filesystem;

namespace {

ProgressCallbacks create_logging_callbacks(std::string& log_text) {
  return {.log_message = [&log_text](const std::string& message) { log_text += message + '\n'; }};
}

/// Changes the lowest bit of a float in the middle of a cloud, and preserves the file's size and modification time.
void modify_cloud_file(const Path& file) {
  const auto modification_time = fs::last_write_time(file);
  Geometry cloud = read_cloud(file);
  double& value = cloud.get_points()[cloud.get_points().size() / 2][0];
  value = std::nextafter(static_cast<float>(value), 9.0F);
  write_cloud(file, cloud);
  fs::last_write_time(file, modification_time);
}

void expect_bitwise_repeat(const TensorOptions& tensor_options) {
  const TrainingFixture fixture;
  TrainOptions timed_options = fixture.make_train_options("timed", 1);
  timed_options.overrides.erase(&TrainingConfig::step_count);
  timed_options.overrides.set(&TrainingConfig::batch_size, 1);
  timed_options.overrides.set(&TrainingConfig::duration_seconds, 0.4);
  timed_options.pause_after_steps = 1;
  train_model(timed_options, tensor_options);
  const TrainResult original_result = train_model(
      {.data_directory = timed_options.data_directory, .run_directory = timed_options.run_directory, .resume = true},
      tensor_options);
  REQUIRE(original_result.is_finished);

  // On its own clock, this run would end at its second step.
  const ProgressCallbacks delaying_callbacks{.update_status = [seconds = 0.4](const std::string& line) mutable {
    if (line.starts_with("step")) std::this_thread::sleep_for(std::chrono::duration<double>(std::exchange(seconds, 0)));
  }};
  TrainOptions repeat_options{.data_directory = timed_options.data_directory,
                              .run_directory = fixture / "again",
                              .pause_after_steps = 2,
                              .repeat_directory = timed_options.run_directory};
  train_model(repeat_options, tensor_options, delaying_callbacks);
  fs::rename(timed_options.run_directory, fixture / "moved");
  CHECK(train_model({.data_directory = repeat_options.data_directory,
                     .run_directory = repeat_options.run_directory,
                     .resume = true},
                    tensor_options)
            .step_count == original_result.step_count);
  expect_bitwise_identical_runs(repeat_options.run_directory, fixture / "moved");
}

/// Uses PCN's layout, whose scans reach the network unnormalized. Squaring shape `overflow_index`'s scan overflows f32.
void write_pcn_dataset(const Path& root, int shape_count, int overflow_index) {
  for (int i = 0; i < shape_count; ++i) {
    const Points shape = generate_shape_points(i, 500, Random(0));
    write_cloud(root / std::format("train/complete/03001627/{}.pcd", i), {shape});
    write_cloud(root / std::format("train/partial/03001627/{}/00.pcd", i),
                {SimilarityTransform{Point::Zero(), i == overflow_index ? 1e30 : 1}.denormalize_points(shape)});
  }
}

}  // namespace

TEST_CASE("the weights depend on the seed, and not on the thread count") {
  const TrainingFixture fixture;
  const int original_thread_count = get_thread_count();
  for (const int test_thread_count : {1, 2, 3, 7}) {
    set_thread_count(test_thread_count);
    train_model(fixture.make_train_options(std::to_string(test_thread_count), 2));
    expect_bitwise_identical_runs(fixture / std::to_string(test_thread_count), fixture / "1");
  }
  set_thread_count(original_thread_count);
  TrainOptions reseeded_options = fixture.make_train_options("other", 2);
  reseeded_options.overrides.set(&TrainingConfig::seed, 1);
  train_model(reseeded_options);
  CHECK(load_checkpoint_state(fixture / "1") != load_checkpoint_state(fixture / "other"));
}

// A GPU run creates its batches this way. Here both also compete for the CPU's threads and memory.
TEST_CASE("a batch created concurrently with a step is identical to one created alone") {
  const auto dataset = make_generated_dataset(4, 8192);
  const BatchSampler batch_sampler{*dataset, {.architecture = make_tiny_config(), .batch_size = 2}};
  const auto network = batch_sampler.config.architecture.build();
  network->get_parameters().initialize(Random(0));
  Trainer trainer(*network, batch_sampler.config);
  trainer.load_batch(batch_sampler.create_batch(0));
  auto next_batch = std::async(std::launch::async, [&] { return batch_sampler.create_batch(1); });
  trainer.step(1e-3);
  CHECK((next_batch.get().scans.to_vector<float>() == batch_sampler.create_batch(1).scans.to_vector<float>()));
}

TEST_CASE("repeating a timed run is bitwise identical, with pauses in both runs") { expect_bitwise_repeat({}); }

TEST_CASE("gpu: repeating a timed run is bitwise identical, with pauses in both runs") {
  if (Device* gpu = get_gpu_or_skip()) expect_bitwise_repeat({gpu, DType::bf16});
}

TEST_CASE("repeating a run requires a finished schedule, the same configuration and the same initial model") {
  const TrainingFixture fixture;
  TrainOptions timed_options = fixture.make_train_options("timed", 1),
               tuned_options = fixture.make_train_options("tuned", 1);
  timed_options.overrides.erase(&TrainingConfig::step_count);
  timed_options.overrides.set(&TrainingConfig::duration_seconds, 1e6);
  timed_options.pause_after_steps = 1;
  tuned_options.architecture.reset();
  tuned_options.initial_model = train_model(timed_options).model_path.string();
  train_model(tuned_options);

  TrainOptions repeat_options{.data_directory = timed_options.data_directory,
                              .run_directory = fixture / "again",
                              .repeat_directory = timed_options.data_directory};
  CHECK_THROWS_WITH_AS(train_model(repeat_options), Contains("must be a run's directory"), Error);
  repeat_options.repeat_directory = timed_options.run_directory;
  CHECK_THROWS_WITH_AS(train_model(repeat_options), Contains("finish it with `resume`"), Error);
  repeat_options.repeat_directory = tuned_options.run_directory;
  CHECK_THROWS_WITH_AS(train_model(repeat_options), Contains("pass the same model as `from`"), Error);
  repeat_options.initial_model = tuned_options.initial_model;
  repeat_options.overrides.set(&TrainingConfig::seed, 4);
  CHECK_THROWS_WITH_AS(train_model(repeat_options), Contains("seed was 0 and is now 4"), Error);
  repeat_options.overrides.erase(&TrainingConfig::seed);
  train_model(repeat_options);
  expect_bitwise_identical_runs(repeat_options.run_directory, tuned_options.run_directory);
  CHECK_THROWS_WITH_AS(train_model({.data_directory = timed_options.data_directory,
                                    .run_directory = timed_options.run_directory,
                                    .resume = true,
                                    .repeat_directory = tuned_options.run_directory}),
                       Contains("did not begin as a repeat"), Error);
}

TEST_CASE("resuming accepts a moved dataset, and reports changed files by name") {
  const TrainingFixture fixture;
  TrainOptions options = fixture.make_train_options("run", 9);
  options.pause_after_steps = 1;
  train_model(options);
  fs::copy(options.data_directory, fixture / "copy", fs::copy_options::recursive);
  options = {.data_directory = fixture / "copy",
             .run_directory = options.run_directory,
             .resume = true,
             .pause_after_steps = 1};
  CHECK(train_model(options).step_count == 2);

  const auto get_first_file = [&](const char* split) {
    return open_dataset(options.data_directory, split)->get_files(0).at(0);
  };
  for (const Path& file : {get_first_file("train"), get_first_file("val")}) {
    const std::string bytes = read_file(file);
    modify_cloud_file(file);
    REQUIRE(fs::file_size(file) == bytes.size());
    CHECK_THROWS_WITH_AS(train_model(options), Contains(std::format("{} has changed", file.string()).c_str()), Error);
    write_file(file, bytes);
  }

  const std::string list = read_file(options.data_directory / "train.txt"),
                    last_line = list.substr(list.rfind('\n', list.size() - 2) + 1);
  fs::copy(get_first_file("train"), options.data_directory / "shapenet_pc/fresh-1.npy");
  write_file(options.data_directory / "train.txt", list.substr(0, list.size() - last_line.size()) + "fresh-1.npy\n");
  options.allow_changed_files = true;
  CHECK_THROWS_WITH_AS(train_model(options),
                       Contains(std::format("fresh-1 is new; {} is missing", Path(last_line).stem().string()).c_str()),
                       Error);

  write_file(options.data_directory / "train.txt", list);
  modify_cloud_file(get_first_file("train"));
  std::string log_text;
  CHECK(train_model(options, {}, create_logging_callbacks(log_text)).step_count == 3);
  CHECK(log_text.c_str() == Contains("has changed"));

  options.allow_changed_files = false;
  CHECK(train_model(options).step_count == 4);
  CHECK_THROWS_WITH_AS(train_model({.data_directory = options.data_directory,
                                    .run_directory = fixture / "again",
                                    .repeat_directory = options.run_directory}),
                       Contains("its data changed while it ran"), Error);
}

TEST_CASE("DatasetManifest reads only modified files, and covers every scan of a shape") {
  const TemporaryDirectory fixture;
  write_pcn_dataset(fixture.get_path(), 3, -1);
  const auto dataset = open_dataset(fixture.get_path(), "all");
  const auto build_manifest = [&](const DatasetManifest& previous) {
    DatasetManifest manifest;
    manifest.add_entries(*dataset);
    manifest.compute_checksums(previous, {});
    return manifest;
  };
  // A wrong checksum persists only if its files are not read.
  std::string bytes = build_manifest({}).serialize();
  bytes[8] ^= 1;
  const DatasetManifest corrupted_manifest = DatasetManifest::deserialize(bytes);
  CHECK(build_manifest(corrupted_manifest).serialize() == bytes);
  modify_cloud_file(fixture / "train/partial/03001627/2/00.pcd");
  CHECK(build_manifest(corrupted_manifest).describe_content_changes(corrupted_manifest) ==
        (fixture / "train/complete/03001627/2.pcd").string() + " or a scan of it has changed; ");
  CHECK_THROWS_AS(DatasetManifest::deserialize(bytes.substr(0, bytes.size() - 1)), Error);
}

TEST_CASE("a file that was corrupt from the start may be replaced") {
  const TrainingFixture fixture;
  write_pcn_dataset(fixture / "pcn", 40, -1);
  TrainOptions options = fixture.make_train_options("run", 40);
  options.data_directory = fixture / "pcn";
  options.overrides.set(&TrainingConfig::batch_size, 1);
  options.overrides.set(&TrainingConfig::use_validation, false);
  options.overrides.set(&TrainingConfig::use_hotn, false);
  options.overrides.set(&TrainingConfig::use_muon, false);
  // The first checks read 32 of the 40 shapes, and not this one.
  const Path file = options.data_directory / "train/partial/03001627/9/00.pcd";
  const std::string bytes = read_file(file);
  write_file(file, "torn");
  try {
    train_model(options);
    FAIL("the corrupt file was not reported");
  } catch (const Error& error) {
    CHECK(error.what() == Contains("repair or replace that file"));
    CHECK(error.get_kind() == ErrorKind::resumable);
  }
  write_file(file, bytes);
  options.resume = true;
  options.pause_after_steps = 1;
  CHECK(train_model(options).step_count > 1);
}

TEST_CASE("a corrupt target scan is logged and skipped, and a changed one is rejected on resume") {
  const TrainingFixture fixture;
  TrainOptions options = fixture.make_train_options("run", 9);
  options.target_directory = fixture / "scans";
  options.overrides.set(&TrainingConfig::frame_rule, FrameRule::scan);
  options.pause_after_steps = 1;
  write_file(options.target_directory / "torn.ply", "ply\n");
  CHECK_THROWS_WITH_AS(train_model(options), Contains("every scan was skipped"), Error);
  write_cloud(options.target_directory / "a.ply", {generate_shape_points(0, 300, Random(0))});
  std::string log_text;
  train_model(options, {}, create_logging_callbacks(log_text));
  CHECK(log_text.c_str() ==
        Contains(std::format("Skipped {}: ", (options.target_directory / "torn.ply").string()).c_str()));

  CHECK_THROWS_WITH_AS(
      train_model({.data_directory = options.data_directory, .run_directory = options.run_directory, .resume = true}),
      Contains("pass the same scans as `target`"), Error);
  options.resume = true;
  modify_cloud_file(options.target_directory / "a.ply");
  CHECK_THROWS_WITH_AS(train_model(options), Contains("a.ply has changed"), Error);
  fs::copy(options.target_directory / "a.ply", options.target_directory / "b.ply");
  CHECK_THROWS_WITH_AS(train_model(options), Contains("the target scan b.ply is new"), Error);
}

TEST_CASE("a run resumes from inside its dataset directory, whose splits may use the same names") {
  const TrainingFixture fixture;
  for (int i = 1; i < 4; ++i)
    write_cloud(fixture / std::format("boxes/{}.ply", i), make_box_mesh({0, 0, 0}, {1.0 * i, 2, 1}));
  write_cloud(fixture / "boxes/val/1.ply", make_box_mesh({0, 0, 0}, {5, 2, 1}));
  TrainOptions options = fixture.make_train_options("boxes/run", 2);
  options.data_directory = fixture / "boxes";
  options.pause_after_steps = 1;
  train_model(options);
  options.resume = true;
  std::string log_text;
  CHECK(train_model(options, {}, create_logging_callbacks(log_text)).is_finished);
  CHECK(log_text.find("log.csv") == std::string::npos);
}

TEST_CASE("a non-finite step is skipped and its shapes are logged, and ten consecutive ones stop the run") {
  const TrainingFixture fixture;
  write_pcn_dataset(fixture / "pcn", 3, 1);
  TrainOptions options = fixture.make_train_options("some", 6);
  options.data_directory = fixture / "pcn";
  options.overrides.set(&TrainingConfig::batch_size, 1);
  options.overrides.set(&TrainingConfig::use_validation, false);
  options.overrides.set(&TrainingConfig::use_hotn, false);
  std::string log_text;
  const TrainResult result = train_model(options, {}, create_logging_callbacks(log_text));
  CHECK(result.is_finished);
  CHECK(result.skipped_step_count == 2);
  CHECK(log_text.c_str() == Contains("was not finite, and is skipped: 03001627-1\n"));
  auto state = load_checkpoint_state(options.run_directory);
  CHECK(state.at("optimizer.updates").at(0) == 4);
  state.erase("history");
  for (const auto& [name, values] : state)
    CHECK(std::ranges::all_of(values, [](double value) { return std::isfinite(value); }));

  options.run_directory = fixture / "all";
  options.overrides.set(&TrainingConfig::step_count, 100);
  options.overrides.set(&TrainingConfig::batch_size, 3);
  CHECK_THROWS_WITH_AS(train_model(options), Contains("10 consecutive steps were not finite"), Error);
  CHECK(load_checkpoint_state(options.run_directory).at("optimizer.updates").at(0) == 0);
  CHECK(RunDirectory(options.run_directory).load_checkpoint().record.history.size() == 10);
}

TEST_CASE("a network that overflows fails the run through the skipped-step limit") {
  const TrainingFixture fixture;
  const Model model = load_model(train_model(fixture.make_train_options("run", 1)).model_path);
  const Tensor weights = model.network->get_parameters().get_values();
  weights.copy_from(weights * 1e12);
  save_model(fixture / "huge.safetensors", model);
  for (const auto& [step_count, expected_message] :
       {std::pair{3, "no step was finite"}, {20, "10 consecutive steps"}}) {
    TrainOptions options = fixture.make_train_options(std::to_string(step_count), step_count);
    options.architecture.reset();
    options.initial_model = (fixture / "huge.safetensors").string();
    CHECK_THROWS_WITH_AS(train_model(options), Contains(expected_message), Error);
  }
}

TEST_CASE("a run reports the validation CD-L1 of the model in its directory") {
  const TrainingFixture fixture;
  TrainOptions options = fixture.make_train_options("run", 15);
  options.overrides.set(&TrainingConfig::learning_rate, 1);  // so that the validation error increases
  options.pause_after_steps = 4;
  const Path file = train_model(options).model_path;
  fs::remove(file);
  options.resume = true;
  options.pause_after_steps = 1;
  CHECK(!train_model(options).validation_cd_l1);
  options.pause_after_steps = 0;
  for (const bool removes_model : {false, true, false}) {
    if (removes_model) fs::remove(file);
    const double reported_cd_l1 = train_model(options).validation_cd_l1.value_or(NAN);
    const Metrics expected = evaluate_dataset(*open_dataset(options.data_directory, "val"), load_model(file),
                                              {.max_shape_count = 2, .single_view = true})
                                 .overall;
    CHECK(reported_cd_l1 == doctest::Approx(expected.cd_l1));
  }
  CHECK(load_model(file).step == 15);
}

TEST_CASE("resuming restores the dataset protocol") {
  const TrainingFixture fixture;
  TrainOptions options = fixture.make_train_options("run", 2);
  options.protocol = "shapes";
  options.pause_after_steps = 1;
  train_model(options);
  CHECK(train_model({.data_directory = options.data_directory, .run_directory = options.run_directory, .resume = true})
            .is_finished);
}
