// The C++ side of check.py: runs one task on the request in a safetensors file, and writes the results to another.
#include <iostream>

#include "camfgp/autograd/index_selection.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/data/datasets/generated_dataset.h"
#include "camfgp/data/geometry/point_cloud.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/synthetic/generated_shapes.h"
#include "camfgp/models/camfgp/network.h"
#include "camfgp/models/training_optimizer.h"
#include "camfgp/nn/losses.h"
#include "camfgp/pipeline/common/network_registry.h"
#include "camfgp/pipeline/common/progress.h"
#include "camfgp/pipeline/evaluation/metrics.h"

namespace camfgp {
namespace {

// Both exceed 1 and they differ, so that HOTN's transport problem is non-trivial.
constexpr Index kSourceCount = 2, kTargetCount = 3;

StateDict add_name_prefix(const std::string& prefix, const StateDict& tensors) {
  StateDict renamed;
  for (const auto& [name, tensor] : tensors) renamed[prefix + name] = tensor.to(cpu());
  return renamed;
}

StateDict collect_gradients(const Parameters& parameters) {
  StateDict gradients;
  for (const auto& parameter : parameters.get_parameters())
    gradients[parameter->name] = get_grad(parameter->master_weight);
  return gradients;
}

/// A zero-initialized residual branch would mask the layers inside it, so constant initial values are randomized.
void randomize_parameters(Parameters& parameters, Random random) {
  parameters.initialize(random);
  for (const auto& parameter : parameters.get_parameters()) {
    if (parameter->initializer.kind != Initializer::constant) continue;
    double bound = parameter->shape.dim() == 2 ? 1 / std::sqrt(parameter->shape[1]) : 0.25;
    if (parameter->name.starts_with("smoothing.")) bound /= kGateGain;  // otherwise its sigmoid would saturate
    Random parameter_random = random.derive_stream(parameter->name);
    std::vector<double> values(parameter->shape.numel());
    for (double& value : values) value = parameter->initializer.scale + parameter_random.sample_uniform(-bound, bound);
    parameter->master_weight.copy_from(Tensor::from_vector(values, parameter->shape));
  }
}

/// Uses evenly spaced shapes of `dataset`.
Batch make_batch(const Dataset& dataset, Random random, Device& device) {
  std::vector<Tensor> scans, ground_truths, targets;
  const auto append_cloud = [&](std::vector<Tensor>& clouds, const Points& points) {
    clouds.push_back(unsqueeze(to_tensor(points).to(device), 0));
  };
  for (Index i = 0; i < kSourceCount + kTargetCount; ++i) {
    const TrainingPair pair =
        dataset.sample_training_pair(i * dataset.size() / (kSourceCount + kTargetCount), random.derive_stream(i));
    if (i < kSourceCount) {
      append_cloud(scans, pair.scan);
      append_cloud(ground_truths, pair.ground_truth);
    } else {
      append_cloud(targets, add_sensor_noise(pair.scan, random.derive_stream("noise").derive_stream(i)));
    }
  }
  return {concat(scans, 0), concat(ground_truths, 0), concat(targets, 0), Tensor::zeros({}, DType::i32, device)};
}

Safetensors record_network(const Safetensors& request, Device& device) {
  const Random random(std::stoull(request.metadata.at("seed"))), hotn_stream = random.derive_stream("hotn");
  const bool has_data_path = request.metadata.contains("data");
  const Path data_path = has_data_path ? Path(request.metadata.at("data")) : Path(CAMFGP_TEST_DATA) / "pcn";
  const bool is_real_data = has_data_path || std::filesystem::exists(data_path);
  const auto dataset =
      is_real_data ? open_dataset(data_path, "test") : make_generated_dataset(kSourceCount + kTargetCount, 16384);
  const Batch batch = make_batch(*dataset, random.derive_stream("batch"), device);

  CamFgp model(CamFgpConfig::parse(request.metadata.at("config")), {&device});
  randomize_parameters(model.get_parameters(), random.derive_stream("weights"));
  model.get_parameters().enable_gradients();

  Tape tape;
  Prediction prediction;
  Tensor loss;
  const std::vector<IndexSelection> selections = record_selections([&] {
    prediction = model(batch.scans);
    loss = model.compute_loss(prediction, batch, hotn_stream, {});
  });
  tape.backward(loss);

  StateDict results{
      {"scans", batch.scans}, {"truths", batch.ground_truths}, {"targets", batch.target_scans}, {"loss", loss}};
  results.merge(add_name_prefix("weight.", model.get_parameters().get_state_dict()));
  results.merge(add_name_prefix("gradient.", collect_gradients(model.get_parameters())));
  for (Index i = 0; const Tensor& cloud : prediction.clouds) results[std::format("cloud.{}", i++)] = cloud;
  for (Index i = 0; const IndexSelection& selection : selections) {
    results[std::format("choice.{:04}.{}", i++, selection.kernel_name)] = selection.indices;
  }
  for (Index stage = 0; stage < CamFgpConfig::kStageCount; ++stage) {
    results[std::format("features.{}", stage)] = get_camfgp_intermediates(prediction).stage_features[stage];
    results[std::format("directions.{}", stage)] =
        sample_directions(HotnSettings{}.direction_count, model.get_config().channel_counts[stage], DType::f32,
                          hotn_stream.derive_stream(stage), batch.step);
  }
  return {results,
          {{"shapes", is_real_data ? data_path.lexically_normal().string() : "generated shapes, not real scans"}}};
}

/// One training pass in float64, where rounding changes no index selection, then inference with the updated statistics.
Safetensors record_baseline(const Safetensors& request, Device& /*device*/) {
  const auto model =
      get_network_registry().parse_architecture(request.metadata.at("config")).build({&cpu(), DType::f64});
  Parameters& parameters = model->get_parameters();
  randomize_parameters(parameters, Random(std::stoull(request.metadata.at("seed"))));
  parameters.enable_gradients();
  const Batch batch{request.tensors.at("scans").to(cpu()), request.tensors.at("truths").to(cpu())};
  StateDict results = add_name_prefix("before.", parameters.get_state_dict());
  {
    const TrainingModeGuard training_mode(parameters);
    Tape tape;
    const Prediction prediction = (*model)(batch.scans);
    for (Index i = 0; const Tensor& cloud : prediction.clouds) results[std::format("cloud.{}", i++)] = cloud;
    tape.backward(results["loss"] = model->compute_loss(prediction, batch, Random(0), {}));
  }
  results.merge(add_name_prefix("gradient.", collect_gradients(parameters)));
  for (const auto& [name, tensor] : parameters.get_state_dict()) {
    if (!tensor.get_grad_slot()) results["after." + name] = tensor;
  }
  results["inferred"] = (*model)(batch.scans).clouds.back();
  return {results};
}

Safetensors record_configs(const Safetensors& /*request*/, Device& /*device*/) {
  return {{}, {{"full", CamFgpConfig{}.to_json()}, {"small", CamFgpConfig::make_small().to_json()}}};
}

Safetensors record_optimizer(const Safetensors& request, Device& device) {
  CamFgp model(CamFgpConfig::parse(request.metadata.at("config")), {&device});
  Parameters& parameters = model.get_parameters();
  randomize_parameters(parameters, Random(0));
  const auto optimizer = create_training_optimizer(parameters, request.metadata.at("rule") == "Muon");
  StateDict results = add_name_prefix("before.", parameters.get_state_dict());
  for (Index step = 0; const double learning_rate : request.tensors.at("rates").to_vector<double>()) {
    for (const auto& [name, gradient] : collect_gradients(parameters)) {
      gradient.copy_from(request.tensors.at(std::format("gradient.{}.{}", step, name)));
    }
    optimizer->set_learning_rate(learning_rate);
    optimizer->step();
    ++step;
  }
  results.merge(add_name_prefix("after.", parameters.get_state_dict()));
  return {results};
}

Safetensors record_searches(const Safetensors& request, Device& /*device*/) {
  const Tensor &queries = request.tensors.at("queries"), &points = request.tensors.at("points");
  return {{{"nearest", nearest_points(queries, points, std::stoi(request.metadata.at("k")))},
           {"farthest", farthest_points(points, std::stoi(request.metadata.at("count")))}}};
}

/// For search_bench.py: records each result and its median time in seconds.
Safetensors record_timings(const Safetensors& request, Device& device) {
  const Tensor &a = request.tensors.at("a"), &b = request.tensors.at("b");
  const Points first_points = to_points(a), second_points = to_points(b);
  Safetensors results;
  const auto measure_time = [&](const std::string& name, const std::function<double()>& function) {
    std::vector<double> seconds(std::stoi(request.metadata.at("runs")));
    for (double& elapsed_seconds : seconds) {
      const Stopwatch stopwatch;
      results.tensors[name] = Tensor::full({}, function(), DType::f64);
      elapsed_seconds = stopwatch.get_elapsed_seconds();
    }
    results.tensors["seconds." + name] = Tensor::full({}, compute_quantile(seconds, 0.5), DType::f64);
  };
  measure_time("loss", [&] { return chamfer_l1(a, b).item(); });
  measure_time("score", [&] { return compute_metrics(first_points, second_points, device).cd_l1; });
  measure_time("farthest", [&] { return farthest_points(b, 2048).to_vector<double>().back(); });
  return results;
}

Safetensors record_transport(const Safetensors& request, Device& /*device*/) {
  const StateDict& inputs = request.tensors;
  const int iteration_count = std::stoi(request.metadata.at("rounds"));
  return {{{"plans", sinkhorn(inputs.at("costs"), inputs.at("epsilon"), iteration_count,
                              {inputs.at("rows"), inputs.at("columns")})},
           {"sliced", compute_sliced_distances(inputs.at("source"), inputs.at("target"), inputs.at("directions"))}}};
}

void record_task(const std::string& task, Device& device, const Path& request_file, const Path& results_file) {
  const std::map<std::string, decltype(&record_network)> tasks{
      {"network", record_network},     {"baseline", record_baseline}, {"configs", record_configs},
      {"optimizer", record_optimizer}, {"searches", record_searches}, {"transport", record_transport},
      {"timings", record_timings}};
  require(tasks.contains(task), "there is no task {}", task);
  Safetensors request = load_safetensors(request_file);
  for (auto& [name, tensor] : request.tensors) tensor = tensor.to(device);
  save_safetensors(results_file, tasks.at(task)(request, device));
}

}  // namespace
}  // namespace camfgp

int main(int argc, char** argv) {
  try {
    camfgp::require(argc == 5, "usage: peer_record TASK DEVICE REQUEST.safetensors RESULTS.safetensors");
    camfgp::record_task(argv[1], camfgp::open_device(argv[2]), argv[3], argv[4]);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "peer_record: " << error.what() << '\n';
    return 1;
  }
}
