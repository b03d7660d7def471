#include "camfgp/debug/fault_finding.h"

#include <algorithm>
#include <set>

#include "camfgp/autograd/tape.h"
#include "camfgp/ops/table.h"

namespace camfgp {
namespace {

constexpr Index kProbeCount = 2;
constexpr double kGradientTolerance = 1e-4;

/// Returns copies of `inputs`. Those that had a gradient require one, and are increased by at most `max_perturbation`.
std::vector<Tensor> perturb_inputs(Inputs inputs, double max_perturbation) {
  std::vector<Tensor> copies = inputs;
  Random random(0);
  for (Tensor& x : copies) {
    if (!x) continue;
    const bool has_gradient = x.get_grad_slot() != nullptr;
    x = x.to(x.dtype());
    if (!has_gradient) continue;
    require(x.dtype() == DType::f64 && x.device().is_cpu(), "a gradient check needs f64 on the CPU, not {}", x);
    std::for_each_n(x.data<double>(), x.numel(),
                    [&](double& value) { value += random.sample_uniform(0, max_perturbation); });
    x = set_requires_grad(x);
  }
  return copies;
}

bool is_differentiable(const TensorFunction& function, Inputs inputs) {
  const Tape tape;
  return function(inputs).get_grad_slot() != nullptr;
}

/// `check_op` returns an op's error and tolerance, or nullopt to skip the op.
template <class Check>
CheckResult find_first_failure(const std::function<void()>& function, const Parameters* parameters,
                               const char* description, const Check& check_op) {
  CheckResult check_result;
  const auto compute_error = [&](const OpCall& call) {
    const std::optional<std::pair<double, double>> result =
        check_result.failure_message.empty() ? check_op(call) : std::nullopt;
    if (!result) return 0.0;
    const auto [error, tolerance] = *result;
    ++check_result.checked_op_count;
    check_result.max_error = std::max(check_result.max_error, error);
    if (error < tolerance) return 0.0;
    check_result.failure_message =
        std::format("{} by {:.2g}, where rounding explains {:.2g}", description, error, tolerance);
    return error;
  };
  const Trace trace = trace_of(function, parameters, {.compute_error = compute_error});
  const auto failing_node = std::ranges::find_if(trace.nodes, [](const Node& node) { return node.error > 0; });
  if (failing_node != trace.nodes.end()) check_result.failing_node = *failing_node;
  return check_result;
}

}  // namespace

std::string CheckResult::summary() const {
  if (!failing_node) {
    return std::format("No fault in {} ops{}", checked_op_count,
                       max_error > 0 ? std::format("; the largest relative error is {:.2g}", max_error) : "");
  }
  return std::format("{}{}{}: {}", failing_node->op, failing_node->module.empty() ? "" : " in " + failing_node->module,
                     failing_node->source_location.empty() ? "" : " at " + failing_node->source_location,
                     failure_message);
}

CheckResult find_non_finite(const std::function<void()>& function, const Parameters* parameters) {
  const Trace trace = trace_of(function, parameters, {.measure = true});
  CheckResult check_result{std::ranges::count_if(trace.nodes, &Node::is_op)};
  const auto launch = std::ranges::find(trace.launches, false, &TracedLaunch::is_finite);
  if (launch == trace.launches.end()) return check_result;
  const Node& failing_node = check_result.failing_node.emplace(trace.nodes[launch->node_index]);
  check_result.failure_message =
      std::format("its {} pass makes a NaN or an infinity", launch->is_backward ? "backward" : "forward");
  for (const Edge& edge : failing_node.inputs) {
    const Node& input = trace.nodes[edge.source_index];
    if (!std::isfinite(input.rms))
      check_result.failure_message = std::format("it is given a NaN or an infinity in {}", input.name);
  }
  return check_result;
}

CheckResult find_wrong_gradient(const std::function<void()>& function, const Parameters* parameters) {
  std::set<std::string> checked_signatures;
  const auto check_op = [&](const OpCall& call) -> std::optional<std::pair<double, double>> {
    std::string signature =
        std::format("{} {} {}:{}", call.name, call.attributes, call.location.file_name(), call.location.line());
    for (const Tensor& input : call.inputs) signature += std::format(" {} {}", input, input.get_grad_slot() != nullptr);
    if (!checked_signatures.insert(signature).second || !is_differentiable(call.apply, perturb_inputs(call.inputs, 0)))
      return {};
    double error = compute_gradient_error(call.apply, perturb_inputs(call.inputs, 0), kProbeCount);
    // Finite differences are wrong at a non-differentiable point, such as relu's. A wrong gradient stays wrong nearby.
    for (const double max_perturbation : {1e-3, 1e-2}) {
      if (error >= kGradientTolerance)
        error = compute_gradient_error(call.apply, perturb_inputs(call.inputs, max_perturbation), kProbeCount);
    }
    return std::pair(error, kGradientTolerance);
  };
  return find_first_failure(function, parameters, "its gradient is off", check_op);
}

CheckResult find_device_difference(const std::function<void()>& function, const Parameters* parameters) {
  return find_first_failure(function, parameters, "it differs from the CPU's reference", [](const OpCall& call) {
    const bool uses_bf16 = std::ranges::count(call.inputs, DType::bf16, &Tensor::dtype) > 0;
    // A gradient can be a small difference of large terms, and in bf16 that cancellation error has no bound.
    std::vector<Tensor> inputs = call.inputs;
    if (uses_bf16) std::ranges::transform(inputs, inputs.begin(), &Tensor::detach);
    const double tolerance = get_tolerance(uses_bf16 ? DType::bf16 : DType::f32);
    return std::optional(std::pair(compute_device_error(call.apply, inputs), tolerance));
  });
}

}  // namespace camfgp
