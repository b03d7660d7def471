#include "camfgp/nn/weight_average.h"

#include "camfgp/ops/ops.h"

namespace camfgp {

WeightAverage::WeightAverage(Parameters& parameters)
    : parameters_(parameters), mean_(parameters.get_values().to(parameters.get_values().dtype())) {}

void WeightAverage::update(Index step_count) {
  const double interpolation_weight = (kPower + 1) / (static_cast<double>(step_count) + kPower);
  mean_.copy_from(mean_ + interpolation_weight * (parameters_.get_values() - mean_));
}

void WeightAverage::run_with_averaged_weights(const std::function<void()>& callback) {
  const auto load_weights = [&](const Tensor& values) {
    parameters_.get_values().copy_from(values);
    if (parameters_.get_bf16_values()) parameters_.get_bf16_values().copy_from(values);
  };
  const Tensor original_values = parameters_.get_values().to(mean_.dtype());
  load_weights(mean_);
  try {
    callback();
  } catch (...) {
    load_weights(original_values);
    throw;
  }
  load_weights(original_values);
}

StateDict WeightAverage::get_state_dict() const {
  StateDict tensors;
  for (const auto& parameter : parameters_.get_parameters()) tensors[parameter->name] = parameter->get_view(mean_);
  return tensors;
}

}  // namespace camfgp
