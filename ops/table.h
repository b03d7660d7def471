// One row per op. The gradient checks, the comparisons between backends, `camfgp doctor` and the op reference all
// read this table.
#pragma once

#include <string>
#include <vector>

#include "camfgp/autograd/gradient_check.h"

namespace camfgp {

/// One random input of an op.
struct OpInput {
  enum Kind : std::uint8_t {
    floating_point,  // an activation, standard normal
    positive,        // an activation, uniform in [0.5, 2)
    accumulation,    // in the accumulation dtype
    constant,        // in the accumulation dtype, and without a gradient
    indices,         // i32, in [0, index_limit)
  };
  Shape shape;
  Kind kind = floating_point;
  Index index_limit = 0;
};

using OpSample = std::vector<OpInput>;

/// An op's entry in the op reference.
struct OpDocumentation {
  std::string formula;
  std::string gradient;  // empty if it has none
  std::string shapes;
  std::vector<std::string> files;
};

struct Op {
  std::string name;
  OpDocumentation documentation;
  TensorFunction apply;
  std::vector<OpSample> samples;  // the first is small, for gradient checks; the others cover every code path
  OpSample invalid_sample;        // inputs that the op must reject
  TensorFunction reference;       // for a fused op, an equivalent composition of simpler ops
};

const std::vector<Op>& get_op_table();

/// Returns a sample's tensors, for activations of `dtype`. The differentiable ones require gradients. The values are
/// exactly representable in `precision`, so that they can be equal in two dtypes.
std::vector<Tensor> make_inputs(const OpSample& sample, DType dtype, Device& device, DType precision);

// Each of these returns the maximum relative error over the result and every gradient.

/// The tape against central differences, in f64, on the first sample.
double compute_gradient_error(const Op& op);
/// The fused op against its reference composition, in f64, on every sample.
double compute_reference_error(const Op& op);
/// A GPU in f32 or bf16 against the CPU in f32, or the CPU in f32 against itself in f64, on every sample.
double compute_device_error(const Op& op, Device& device, DType dtype);
/// The same for any call, on the device and in the dtypes of its inputs.
double compute_device_error(const TensorFunction& function, Inputs inputs);

/// Returns the maximum result of compute_device_error that is attributable to rounding.
constexpr double get_tolerance(DType dtype) { return dtype == DType::bf16 ? 2e-2 : 1e-4; }

}  // namespace camfgp
