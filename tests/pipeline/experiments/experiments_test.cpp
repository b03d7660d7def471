// The paper's tables, and the training options that they use.
#include <doctest/doctest.h>

#include <nlohmann/json.hpp>
#include <set>

#include "camfgp/data/datasets/generated_dataset.h"
#include "camfgp/data/io/formats.h"
#include "camfgp/models/baselines/baselines.h"
#include "camfgp/nn/weight_average.h"
#include "camfgp/pipeline/common/synthetic_export.h"
#include "camfgp/pipeline/experiments/paper_tables.h"
#include "camfgp/pipeline/experiments/reproduce.h"
#include "camfgp/pipeline/training/batches.h"
#include "camfgp/pipeline/training/training_step.h"
#include "support/checkpoint.h"
#include "support/gpu.h"
#include "support/tiny_run.h"

using namespace camfgp;
using doctest::Approx;
using doctest::Contains;

TEST_CASE("the weight average weights step t by t (t + 1) ... (t + 14), and does not affect training") {
  const TrainingFixture fixture;
  constexpr Index kStepCount = 4;
  TrainOptions options = fixture.make_train_options("averaged", kStepCount);
  options.overrides.set(&TrainingConfig::use_weight_average, true);
  options.overrides.set(&TrainingConfig::use_validation, false);
  options.pause_after_steps = 1;
  double expected = 0, weight_sum = 0;
  for (Index step = 1; step <= kStepCount; ++step, options.resume = true) {
    train_model(options);
    const double weight = std::tgamma(step + WeightAverage::kPower) / std::tgamma(step);
    expected += weight * load_checkpoint_state(options.run_directory).at("fine_offsets.out.bias")[0];
    weight_sum += weight;
  }
  const Tensor averaged_bias =
      load_safetensors(options.run_directory / "model.safetensors").tensors.at("fine_offsets.out.bias");
  CHECK(averaged_bias.to_vector<double>()[0] == Approx(expected / weight_sum).scale(0).epsilon(1e-6));

  TrainOptions baseline = fixture.make_train_options("plain", kStepCount);
  baseline.overrides.set(&TrainingConfig::use_validation, false);
  train_model(baseline);
  auto state = load_checkpoint_state(options.run_directory);
  CHECK(std::erase_if(state, [](const auto& entry) { return entry.first.starts_with("average."); }) > 0);
  CHECK(state == load_checkpoint_state(baseline.run_directory));
}

TEST_CASE("mirror_axes mirrors about half of the pairs, in both the scan and the ground truth") {
  const auto dataset = make_generated_dataset(4, 8192);
  TrainingConfig training_config{.batch_size = 24, .use_hotn = false};
  const Batch baseline = BatchSampler{*dataset, training_config}.create_batch(0);
  training_config.mirror_axes = std::string("z");
  const Batch mirrored_batch = BatchSampler{*dataset, training_config}.create_batch(0);
  int mirrored_count = 0;
  for (Index pair_index = 0; pair_index < training_config.batch_size; ++pair_index) {
    const auto slice_pair = [&](const Tensor& clouds) { return slice(clouds, 0, pair_index, 1); };
    const bool is_mirrored =
        sum(abs(slice_pair(baseline.ground_truths) - slice_pair(mirrored_batch.ground_truths))).item() > 0;
    const Tensor signs = Tensor::from_vector<float>({1, 1, is_mirrored ? -1.0F : 1.0F}, {3});
    CHECK(sum(abs(slice_pair(baseline.ground_truths) * signs - slice_pair(mirrored_batch.ground_truths))).item() == 0);
    CHECK(sum(abs(slice_pair(baseline.scans) * signs - slice_pair(mirrored_batch.scans))).item() == 0);
    mirrored_count += is_mirrored ? 1 : 0;
  }
  CHECK(std::abs(mirrored_count - 12) < 7);
  training_config.mirror_axes = std::string("w");
  CHECK_THROWS_WITH_AS(training_config.validate(), Contains("axes"), Error);
}

TEST_CASE("table 4 has distinct metrics per ablation, resumes after an interruption, and is marked non-benchmark") {
  const TrainingFixture fixture;
  ReproduceOptions options{
      .table_number = 4, .training = fixture.make_train_options("out", 2), .seed_count = 2, .max_shape_count = 1};
  options.training.overrides.set(&TrainingConfig::use_validation, false);
  int poll_count = 0;
  CHECK_THROWS_WITH_AS(reproduce_table(options, {}, {.is_stop_requested = [&] { return ++poll_count > 4; }}),
                       Contains("progress is saved"), Error);
  const ReproductionResult result = reproduce_table(options);
  const nlohmann::json rows = nlohmann::json::parse(result.json).at("rows");
  REQUIRE(rows.size() == 7);
  std::set<double> distinct_values;
  for (const auto& row : rows) distinct_values.insert(row.at("test").at("cd_l1").get<double>());
  CHECK(distinct_values.size() == 7);
  CHECK(rows[0].at("parameters") < rows[1].at("parameters"));  // DCPM is a part of FGDE
  CHECK(rows[1].at("parameters") < rows[2].at("parameters"));
  CHECK(rows[3].at("parameters") < rows[2].at("parameters"));

  const Metrics expected =
      evaluate_dataset(*open_dataset(fixture / "data", "test"), load_model(fixture / "out/no-hotn/model.safetensors"),
                       {.max_shape_count = 1})
          .overall;
  CHECK(result.table.rows[2][0] == "Without HOTN");
  CHECK(result.table.rows[2][3] == std::format("{:.2f}", 1000 * expected.cd_l1));
  CHECK(result.table.notes.back().find("Not a benchmark") != std::string::npos);
  CHECK(read_file(fixture / "out/table4.md") == result.table.to_markdown());

  options.training.overrides.erase(
      &TrainingConfig::use_validation);  // an unset option is not inherited from finished rows
  CHECK_THROWS_WITH_AS(reproduce_table(options), Contains("validation was false"), Error);
}

TEST_CASE("reproduce_table evaluates again after a test file changes") {
  const TrainingFixture fixture;
  const ReproduceOptions options{.table_number = 4,
                                 .training = fixture.make_train_options("out", 1),
                                 .method_names = {"camfgp"},
                                 .max_shape_count = 1};
  const auto reproduce_cd_l1 = [&] {
    return nlohmann::json::parse(reproduce_table(options).json).at("rows")[0].at("test").at("cd_l1");
  };
  const double original_cd_l1 = reproduce_cd_l1();
  const auto test_dataset = open_dataset(fixture / "data", "test");
  for (Index shape_index = 0; shape_index < test_dataset->size(); ++shape_index)
    write_cloud(test_dataset->get_files(shape_index)[0], {generate_shape_points(50, 8192, Random(1))});
  CHECK(reproduce_cd_l1() != original_cd_l1);
}

TEST_CASE("table 2 evaluates both test sets, and invalid options are rejected before any training") {
  const TrainingFixture fixture;
  write_generated_dataset(fixture / "other", 12, 5);
  ReproduceOptions options{.table_number = 2,
                           .training = fixture.make_train_options("out", 1),
                           .method_names = {"camfgp", "pointr"},
                           .max_shape_count = 1};
  CHECK_THROWS_WITH_AS(reproduce_table(options), Contains("`unseen`"), Error);
  options.unseen_directory = fixture / "missing";
  CHECK_THROWS_WITH_AS(reproduce_table(options), Contains("missing"), Error);
  options.unseen_directory = fixture / "other";
  CHECK_THROWS_WITH_AS(reproduce_table(options), Contains("no row \"pointr\""), Error);
  CHECK_THROWS_WITH_AS(reproduce_table({.table_number = 5}), Contains("1 to 4"), Error);
  options.method_names = {"no-hotn", "camfgp"};
  options.training.target_directory = fixture / "absent";
  CHECK_THROWS_WITH_AS(reproduce_table(options), Contains("absent"), Error);
  options.training.target_directory.clear();
  CHECK(!std::filesystem::exists(fixture / "out"));

  options.method_names = {"camfgp"};
  const ReproductionResult result = reproduce_table(options);
  const nlohmann::json unseen_metrics = nlohmann::json::parse(result.json).at("rows")[0].at("unseen");
  REQUIRE(result.table.header.size() == 13);
  CHECK(result.table.header[10] == "Unseen CD-H");
  CHECK(result.table.rows[0][10] ==
        std::format("{:.3f}", 1000 * unseen_metrics.at("levels").at("hard").at("cd_l2").get<double>()));
  CHECK(result.table.rows[0][10] != result.table.rows[0][5]);

  const std::string other_shapes = read_file(fixture / "other/train.txt");
  write_file(fixture / "other/test.txt", other_shapes);
  CHECK(reproduce_table(options).table.rows[0][10] != result.table.rows[0][10]);
}

TEST_CASE("every baseline is a row, and the tables have the paper's numbers of rows") {
  for (const std::string& name : list_baseline_names()) {
    TrainOptions options;
    find_method(name).configure(options);
    CHECK(options.architecture == name);
  }
  for (const int table_number : {1, 2, 3}) {
    const std::vector<std::string> names = get_paper_table(table_number).methods;
    CHECK(names.size() == 8);
    for (const std::string& name : names) CHECK(find_method(name).name == name);
  }
}

TEST_CASE("reproduce_table rejects evaluation on the training shapes") {
  const TrainingFixture fixture;
  ReproduceOptions options{
      .table_number = 4, .training = fixture.make_train_options("out", 1), .method_names = {"camfgp"}};
  options.training.data_directory = fixture / "data/shapenet_pc";
  options.training.protocol = "shapes";
  options.training.overrides.set(&TrainingConfig::use_validation, false);
  CHECK_THROWS_WITH_AS(reproduce_table(options), Contains("no test split"), Error);
}

TEST_CASE("target scans enable smoothing, also for a model without it, and a resumed run keeps it") {
  const TrainingFixture fixture;
  const Path initial_model_path = train_model(fixture.make_train_options("first", 1)).model_path;
  CHECK(!load_model(initial_model_path).network->get_architecture().get_config<CamFgpConfig>()->use_smoothing);
  TrainOptions options = fixture.make_train_options("second", 2);
  options.architecture.reset();
  options.initial_model = initial_model_path.string();
  options.target_directory = fixture / "data/shapenet_pc";
  options.overrides.set(&TrainingConfig::frame_rule, FrameRule::scan);
  options.pause_after_steps = 1;
  train_model(options);
  const Path tuned_model_path = train_model({.data_directory = options.data_directory,
                                             .run_directory = options.run_directory,
                                             .target_directory = options.target_directory,
                                             .resume = true})
                                    .model_path;
  CHECK(load_model(tuned_model_path).network->get_parameters().get_state_dict().at("smoothing.gate.bias").item() != 0);
}

TEST_CASE("gpu: graph-replayed steps with smoothing, unsliced HOTN and a weight average match the CPU") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  CamFgpConfig config = make_tiny_config();
  config.use_smoothing = true;
  const TrainingConfig training_config{
      .architecture = config, .batch_size = 2, .use_sliced_hotn = false, .use_weight_average = true};
  const Batch batch = BatchSampler{*make_generated_dataset(4, 8192), training_config}.create_batch(0);
  const auto run_three_steps = [&](const TensorOptions& tensor_options) {
    const auto network = training_config.architecture.build(tensor_options);
    network->get_parameters().initialize(Random(0));
    Trainer trainer(*network, training_config);
    trainer.load_batch(batch);
    for (int step = 0; step < 3; ++step) trainer.step(1e-4);
    return std::pair(trainer.read_loss(), trainer.get_state_dict().at("average.smoothing.gate.bias").item());
  };
  const auto [loss, bias] = run_three_steps({gpu, DType::bf16});
  const auto [cpu_loss, cpu_bias] = run_three_steps({});
  CHECK(loss == Approx(cpu_loss).scale(0).epsilon(0.03));
  CHECK(bias == Approx(cpu_bias).scale(0).epsilon(0.03));
}
