// Finds the first failing op. Each search runs `function` once, and checks every op on its actual inputs, so an error
// in an op's inputs is not attributed to that op.
#pragma once

#include <optional>

#include "camfgp/debug/trace.h"

namespace camfgp {

struct CheckResult {
  Index checked_op_count = 0;
  double max_error = 0;
  std::optional<Node> failing_node;  // the first op that fails
  std::string failure_message;       // such as "its gradient is off by 0.5"

  /// Returns one line: the failure with its op, module and source line, or a statement that none was found.
  std::string summary() const;
};

/// The first op whose kernels, forward or backward, write a NaN or an infinity.
CheckResult find_non_finite(const std::function<void()>& function, const Parameters* parameters = nullptr);

/// The first op whose gradient differs from central differences. `function` runs under a Tape, in f64 on the CPU. Of
/// the ops with the same name, attributes, source line and shapes, only the first is checked.
CheckResult find_wrong_gradient(const std::function<void()>& function, const Parameters* parameters = nullptr);

/// The first op whose result or gradients on a GPU differ from the CPU's beyond rounding error. If `function` runs on
/// the CPU, float32 is compared with float64. For an op on bf16, only the result is compared.
CheckResult find_device_difference(const std::function<void()>& function, const Parameters* parameters = nullptr);

}  // namespace camfgp
