#include "camfgp/pipeline/diagnostics/bench.h"

#include <algorithm>

#include "camfgp/autograd/launch.h"
#include "camfgp/data/datasets/generated_dataset.h"
#include "camfgp/data/synthetic/generated_shapes.h"
#include "camfgp/nn/schedule.h"
#include "camfgp/pipeline/common/network_registry.h"
#include "camfgp/pipeline/training/batches.h"
#include "camfgp/pipeline/training/training_step.h"
#include "camfgp/tensor/safetensors.h"

namespace camfgp {
namespace {

constexpr Index kUntimedIterationCount = 2, kGpuWarmupStepCount = 200;
constexpr double kTimedLearningRate = 1e-4;

void run_warmup_steps(Network& network, const BatchSampler& batch_sampler, Index step_count,
                      const ProgressCallbacks& callbacks) {
  if (step_count == 0) return;
  Trainer trainer(network, batch_sampler.config);
  const Stopwatch stopwatch;
  for (Index step = 0; step < step_count; ++step) {
    trainer.load_batch(batch_sampler.create_batch(step));
    trainer.step(batch_sampler.config.learning_rate *
                 compute_linear_schedule(1.0 * step / step_count, (step + 1.0) / step_count));
    callbacks.update_status("warming up: " + format_progress((step + 1.0) / step_count, step + 1, "steps",
                                                             stopwatch.get_elapsed_seconds()));
  }
}

void save_batch(const Path& path, const Batch& batch) {
  Safetensors contents{{{"scans", batch.scans}, {"ground_truths", batch.ground_truths}}};
  if (batch.target_scans) contents.tensors.emplace("target_scans", batch.target_scans);
  save_safetensors(path, contents);
}

BenchResult time_iterations(const std::function<void()>& function, Device& device, const BenchOptions& options,
                            const ProgressCallbacks& callbacks) {
  std::vector<double> durations_ms;
  const Stopwatch total_stopwatch;
  for (Index iteration = 1; iteration <= kUntimedIterationCount + options.iteration_count; ++iteration) {
    const Stopwatch stopwatch;
    function();
    device.synchronize();
    if (iteration > kUntimedIterationCount) durations_ms.push_back(1000 * stopwatch.get_elapsed_seconds());
    callbacks.update_status("timing: " +
                            format_progress(1.0 * iteration / (kUntimedIterationCount + options.iteration_count),
                                            iteration, "runs", total_stopwatch.get_elapsed_seconds()));
  }
  std::ranges::sort(durations_ms);
  BenchResult result{(durations_ms[(durations_ms.size() - 1) / 2] + durations_ms[durations_ms.size() / 2]) / 2,
                     device.get_peak_bytes()};
  if (options.profile_kernels) result.kernel_profile = profile_by_kernel(trace_of(function));
  return result;
}

}  // namespace

BenchResult run_benchmark(const BenchOptions& options, const TensorOptions& tensor_options,
                          const ProgressCallbacks& callbacks) {
  Device& device = *tensor_options.device;
  const Index warmup_step_count = options.warmup_step_count.value_or(device.is_cpu() ? 0 : kGpuWarmupStepCount);
  require(options.iteration_count > 0 && warmup_step_count >= 0,
          "the number of runs must be >= 1, and the number of warm-up steps >= 0, got {} and {}",
          options.iteration_count, warmup_step_count);
  require(!options.measure_training || tensor_options.matmul_precision != MatmulPrecision::int8,
          "int8 is for inference; time training with another `precision`");
  require(!std::filesystem::exists(options.batch_path), "{} exists; choose a new file for the batch",
          options.batch_path.string());
  const auto dataset = options.data_directory.empty() ? make_generated_dataset(1024, 16384)
                                                      : open_dataset(options.data_directory, "test");
  const TrainingConfig config{.architecture = get_network_registry().resolve_architecture(
                                  options.architecture, dataset->get_ground_truth_point_count()),
                              .batch_size = options.batch_size,
                              .use_muon = options.use_muon,
                              .use_hotn = options.use_hotn};
  config.validate();
  const auto network = config.architecture.build(tensor_options);
  network->initialize(Random(0));
  // The warm-up is the same for every configuration, regardless of what is timed.
  run_warmup_steps(*network, {*dataset, {.architecture = config.architecture, .use_hotn = false}}, warmup_step_count,
                   callbacks);

  const Batch batch = BatchSampler{*dataset, config}.create_batch(warmup_step_count);
  if (!options.batch_path.empty()) save_batch(options.batch_path, batch);
  BenchResult result;
  if (options.measure_training) {
    Trainer trainer(*network, config);
    trainer.load_batch(batch);
    result = time_iterations([&] { trainer.step(kTimedLearningRate); }, device, options, callbacks);
  } else {
    const MatmulPrecisionGuard guard(tensor_options.matmul_precision);
    const auto run_inference = [&network, scans = batch.scans.to(device)] { (*network)(scans); };
    result = time_iterations(capture_graph(device, run_inference), device, options, callbacks);
  }
  result.output_point_count = config.architecture.get_output_point_count();
  return result;
}

}  // namespace camfgp
