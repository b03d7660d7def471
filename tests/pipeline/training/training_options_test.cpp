// The options of the loss, the optimizer and the validation, the log, and checkpoints as models.
#include <doctest/doctest.h>

#include <cmath>
#include <format>
#include <map>
#include <memory>
#include <numbers>
#include <string>
#include <vector>

#include "camfgp/nn/losses.h"
#include "camfgp/pipeline/common/network_registry.h"
#include "camfgp/pipeline/training/batches.h"
#include "camfgp/pipeline/training/run_directory.h"
#include "camfgp/pipeline/training/training_schedule.h"
#include "support/checkpoint.h"
#include "support/paths.h"
#include "support/tiny_run.h"

using namespace camfgp;
using doctest::Approx;
using doctest::Contains;

namespace {

struct StepResult {
  Trainer::Losses losses;
  double gradient_norm;
  std::vector<double> weights;
};

struct StepFixture {
  TrainingConfig config{.architecture = make_tiny_config(), .batch_size = 5, .use_muon = false, .use_hotn = false};
  Batch batch{.step = Tensor::full({}, 0, DType::i32)};

  StepFixture() {
    Random random(3);
    for (Tensor* clouds : {&batch.scans, &batch.ground_truths}) {
      std::vector<float> values(5 * config.architecture.get_input_point_count() * 3);
      for (float& value : values) value = static_cast<float>(random.sample_uniform(-1, 1));
      *clouds = Tensor::from_vector(values, {5, config.architecture.get_input_point_count(), 3});
    }
  }

  std::unique_ptr<Network> create_network() const {
    auto network = config.architecture.build();
    network->get_parameters().initialize(Random(1));
    return network;
  }

  StepResult run_step(double learning_rate = 0.01) const {
    const auto network = create_network();
    Trainer trainer(*network, config);
    trainer.load_batch(batch);
    trainer.step(learning_rate);
    return {trainer.read_losses(), trainer.read_gradient_norm(),
            network->get_parameters().get_values().to_vector<double>()};
  }
};

}  // namespace

TEST_CASE_FIXTURE(StepFixture, "each logged term is its level's weighted Chamfer distance, in the selected norm") {
  const std::vector<Tensor> clouds = (*create_network())(batch.scans).clouds;
  config.level_weights = "0.5,0,2";
  for (const std::string loss : {"cd-l1", "cd-l2"}) {
    config.loss = loss;
    const auto measure_level = [&](int level) {
      return (loss == "cd-l1" ? chamfer_l1(clouds[level], batch.ground_truths)
                              : chamfer_l2(clouds[level], batch.ground_truths))
          .item();
    };
    const Trainer::Losses losses = run_step().losses;
    CHECK(losses.terms.at("chamfer_1") == Approx(0.5 * measure_level(0)));
    CHECK(losses.terms.at("chamfer_2") == 0);
    CHECK(losses.total == Approx(0.5 * measure_level(0) + 2 * measure_level(2)));
  }
  config.level_weights = "1,1";
  CHECK_THROWS_WITH_AS(run_step(), Contains("each of this network's 3 levels"), Error);
  for (const char* weights : {"1,x,1", "1,-1,1", "0,0,0", "1,nan,1"})
    CHECK_THROWS_WITH_AS(TrainingConfig{.level_weights = weights}.validate(), Contains("`level_weights`"), Error);
}

TEST_CASE_FIXTURE(StepFixture, "accumulating over unequal parts gives the loss and the gradient of the whole batch") {
  config.balance_weight = 0.5;
  const StepResult expected = run_step();
  for (const Index part_count : {2, 3, 5}) {
    config.micro_batch_count = part_count;
    const StepResult actual = run_step();
    CHECK(actual.losses.total == Approx(expected.losses.total));
    CHECK(actual.losses.terms.at("balance") == Approx(expected.losses.terms.at("balance")));
    CHECK(actual.gradient_norm == Approx(expected.gradient_norm).epsilon(1e-4));
  }
}

TEST_CASE_FIXTURE(StepFixture, "weight decay subtracts the product of the learning rate, the decay and the weight") {
  const std::vector<double> initial_weights = run_step(0).weights;
  config.weight_decay = 0;
  const std::vector<double> weights = run_step(0.1).weights;
  config.weight_decay = 0.5;
  const std::vector<double> decayed_weights = run_step(0.1).weights;
  // The last parameter in the buffer is a matrix.
  for (std::size_t i = weights.size() - 100; i < weights.size(); ++i)
    CHECK(std::abs(weights[i] - decayed_weights[i] - 0.05 * initial_weights[i]) < 1e-6);
}

TEST_CASE("each schedule has its closed form") {
  const std::map<std::string, double> expected_fractions{{"linear", 0.75},
                                                         {"cosine", (1 + std::cos(std::numbers::pi / 4)) / 2},
                                                         {"exponential", std::pow(0.02, 0.25)},
                                                         {"constant", 1}};
  for (const auto& [schedule, fraction] : expected_fractions) {
    RunRecord record{{.step_count = 100, .learning_rate = 0.5, .schedule = schedule, .warmup_fraction = 0.2}};
    record.history.resize(9);
    CHECK(compute_learning_rate(record) == Approx(0.25));
    record.history.resize(40);
    CHECK(compute_learning_rate(record) == Approx(0.5 * fraction));
    record.config.warmup_fraction = 0;
    record.history.clear();
    CHECK(compute_learning_rate(record) == Approx(0.5));
  }
  CHECK_THROWS_WITH_AS(TrainingConfig{.schedule = "cyclic"}.validate(), Contains("`schedule` must be one of"), Error);
}

TEST_CASE("a run logs every term and metric, across a resume, and its checkpoint loads as a model") {
  const TrainingFixture fixture;
  TrainOptions options = fixture.make_train_options("run", 3);
  options.overrides.set(&TrainingConfig::validation_interval, 2);
  options.overrides.set(&TrainingConfig::validation_shape_count, 1);
  options.overrides.set(&TrainingConfig::micro_batch_count, 2);
  options.overrides.set(&TrainingConfig::balance_weight, 0.5);
  options.overrides.set(&TrainingConfig::use_weight_average, true);
  options.pause_after_steps = 2;
  train_model(options);
  options.resume = true;
  train_model(options);

  const Checkpoint checkpoint = RunDirectory(options.run_directory).load_checkpoint();
  const RunRecord& record = checkpoint.record;
  for (Index step = 0; step < 3; ++step) {
    double sum = 0;
    for (const char* name : {"loss_chamfer_1", "loss_chamfer_2", "loss_chamfer_3", "loss_balance", "loss_hotn"}) {
      CHECK(record.series.at(name).at(step).second > 0);
      sum += record.series.at(name).at(step).second;
    }
    CHECK(sum == Approx(record.history[step].loss));
    CHECK(record.series.at("gradient_norm").at(step).first == step + 1);
  }
  const Series& f_scores = record.series.at("validation_f_score");
  REQUIRE(f_scores.size() == 2);
  CHECK(f_scores[0].first == 2);
  CHECK(f_scores[1].first == 3);
  CHECK(read_file(fixture / "run/run.html").contains("Loss term: hotn"));
  CHECK(read_file(fixture / "run/log.csv").contains(",loss_hotn,validation_cd_l2,validation_f_score,"));

  const Model model = load_model(checkpoint.file);
  CHECK(model.step == 3);
  CHECK(model.normalization.max_radius == load_model(fixture / "run/model.safetensors").normalization.max_radius);
  for (const auto& [name, weight] : model.network->get_parameters().get_state_dict())
    CHECK((weight.to_vector<double>() == checkpoint.contents.tensors.at("average." + name).to_vector<double>()));
}

TEST_CASE("a checkpoint of each earlier format loads as a model") {
  for (int version = 1; version <= 4; ++version) {
    const Path directory = get_test_directory() / std::format("pipeline/format-{}", version);
    const Model model = load_model(directory / "checkpoint.safetensors"),
                best_model = load_model(directory / "model.safetensors");
    CHECK(model.normalization.rule == best_model.normalization.rule);
    CHECK(model.normalization.max_radius == best_model.normalization.max_radius);
    const auto stored_weights = load_checkpoint_state(directory);
    for (const auto& [name, weight] : model.network->get_parameters().get_state_dict()) {
      const std::string stored_name = stored_weights.contains("average." + name) ? "average." + name : name;
      CHECK((weight.to_vector<double>() == stored_weights.at(stored_name)));
    }
  }
}

TEST_CASE("a network's JSON can start from a named network") {
  const NetworkRegistry& registry = get_network_registry();
  CamFgpConfig expected = *registry.resolve_architecture("camfgp-light", 8192).get_config<CamFgpConfig>();
  expected.neighbor_count = 8;
  CHECK(registry.resolve_architecture(R"({"base": "camfgp-light", "neighbours": 8})", 8192) == Architecture(expected));
  CHECK(registry.resolve_architecture(R"({"base": "pcn"})", 16384) == registry.resolve_architecture("pcn", 16384));
  CHECK_THROWS_WITH_AS(registry.resolve_architecture(R"({"base": "huge"})", 8192), Contains("base network"), Error);
}
