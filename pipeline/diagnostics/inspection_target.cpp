#include "camfgp/pipeline/diagnostics/inspection_target.h"

#include "camfgp/autograd/tape.h"
#include "camfgp/data/datasets/generated_dataset.h"
#include "camfgp/data/geometry/outliers.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/io/formats.h"
#include "camfgp/data/synthetic/generated_shapes.h"
#include "camfgp/models/training_optimizer.h"
#include "camfgp/pipeline/common/network_registry.h"
#include "camfgp/tensor/view.h"

namespace camfgp {
namespace {

constexpr Index kMaxBatchSize = 64, kShapePointCount = 8192;

Model load_or_create_model(const InspectionOptions& options, const TensorOptions& tensor_options) {
  if (options.architecture.empty()) return load_model(options.model_path, tensor_options);
  Model model{get_network_registry().resolve_architecture(options.architecture, 16384).build(tensor_options),
              {FrameRule::scan}};
  model.network->initialize(Random(0));
  return model;
}

}  // namespace

InspectionTarget::InspectionTarget(const InspectionOptions& options, const TensorOptions& tensor_options)
    : model_(load_or_create_model(options, tensor_options)) {
  require(tensor_options.matmul_precision == MatmulPrecision::full, "on the CPU, inspection needs the `precision` f32");
  const Architecture& architecture = model_.network->get_architecture();
  const Index batch_size = options.batch_size.value_or(architecture.get_info().min_batch_size);
  require(batch_size >= 1 && batch_size <= kMaxBatchSize, "the batch size must be in [1, {}], got {}", kMaxBatchSize,
          batch_size);
  require(!options.use_hotn || architecture.get_info().supports_domain_adaptation, "{} has no HOTN; remove `hotn`",
          architecture.get_name());
  title_ = std::format("{} through {}",
                       options.scan_path.empty() ? "A generated scan" : options.scan_path.filename().string(),
                       !options.architecture.empty()                ? "an untrained " + architecture.get_name()
                       : options.model_path == kPretrainedModelName ? "the shipped model"
                                                                    : options.model_path.filename().string());
  std::vector<Points> scans, ground_truths, targets;
  for (Index i = 0; i < batch_size; ++i) {
    TrainingPair pair;
    if (i > 0 || options.scan_path.empty()) {
      pair = generate_pair(i, 0);
    } else {
      const Points scan = read_scan_points(options.scan_path);
      require(model_.normalization.is_compatible(scan),
              "{}: it is not centered and scaled as this model's training shapes were", options.scan_path.string());
      pair = normalize_pair(
          {scan, options.ground_truth_path.empty() ? scan : read_scan_points(options.ground_truth_path)}, &transform_);
    }
    scans.push_back(std::move(pair.scan));
    ground_truths.push_back(std::move(pair.ground_truth));
    if (options.use_hotn && i % 2 == 0) targets.push_back(add_sensor_noise(generate_pair(i, 1).scan, Random(i)));
  }
  batch_ = {stack_clouds(scans), stack_clouds(ground_truths), options.use_hotn ? stack_clouds(targets) : Tensor(),
            Tensor::zeros({}, DType::i32, *tensor_options.device)};
}

std::function<void()> InspectionTarget::create_step_function(StepPhase last_phase) {
  Network& network = *model_.network;
  if (last_phase == StepPhase::forward) return [&] { network(batch_.scans); };
  if (last_phase == StepPhase::update && !optimizer_) optimizer_ = create_training_optimizer(network.get_parameters());
  return [this, &network, last_phase, gradients = network.get_parameters().enable_gradients()] {
    gradients.device().fill(gradients, 0);
    const TrainingModeGuard training_mode(network.get_parameters());
    Tape tape;
    const Tensor loss = [&] {
      const Prediction prediction = network(batch_.scans);
      const ModuleMark mark("loss");
      return network.compute_loss(prediction, batch_, Random(0), {});
    }();
    tape.backward(loss, Tensor::full(loss.shape(), 1, loss.dtype(), loss.device()));
    const ModuleMark mark("optimizer");
    if (last_phase == StepPhase::update) optimizer_->step();
  };
}

TrainingPair InspectionTarget::generate_pair(Index shape_index, Index view_index) const {
  return normalize_pair(make_generated_dataset(shape_index + 1, kShapePointCount)
                            ->sample_training_pair(shape_index, Random(shape_index).derive_stream(view_index)));
}

Tensor InspectionTarget::stack_clouds(const std::vector<Points>& clouds) const {
  Tensor stack = get_parameters()->get_values().new_empty({std::ssize(clouds), std::ssize(clouds[0]), 3});
  for (Index i = 0; i < std::ssize(clouds); ++i) view::select(stack, 0, i).copy_from(to_tensor(clouds[i]));
  return stack;
}

TrainingPair InspectionTarget::normalize_pair(const TrainingPair& pair, SimilarityTransform* transform) const {
  NormalizedScan normalized_scan =
      model_.normalization.normalize_scan(pair.scan, model_.network->get_input_point_count());
  if (transform != nullptr) *transform = normalized_scan.transform;
  return {std::move(normalized_scan.input),
          normalized_scan.transform.normalize_points(
              subsample_or_repeat_points(pair.ground_truth, model_.network->get_output_point_count(), Random(0)))};
}

}  // namespace camfgp
