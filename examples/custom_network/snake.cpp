#include "snake.h"

#include <cmath>

#include "camfgp/autograd/launch.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/ops/checks.h"
#include "camfgp/ops/elementwise.h"

using namespace camfgp;

namespace {

struct SnakeKernel {
  Tensor x;  // contiguous
  double frequency;
  Tensor y;
  CAMFGP_CPU_KERNEL("snake", y);
};

template <class T>
void compute_snake(const T* x, T frequency, T* y, Index element_count) {
  for (Index i = 0; i < element_count; ++i) {
    const T sine = std::sin(frequency * x[i]);
    y[i] = x[i] + sine * sine / frequency;
  }
}

// Networks run in float32, and gradient checks in float64.
void SnakeKernel::on_cpu() const {
  if (x.dtype() == DType::f64) return compute_snake(x.data<double>(), frequency, y.data<double>(), y.numel());
  compute_snake(x.data<float>(), static_cast<float>(frequency), y.data<float>(), y.numel());
}

}  // namespace

Tensor snake(const Operand& x, double frequency) {
  CAMFGP_OP(snake, x, frequency);
  require_same_dtype_and_device("snake", {x});
  require(frequency > 0, "snake: frequency must be > 0, got {}", frequency);
  const SnakeKernel forward{contiguous(x), frequency, x.new_empty()};
  launch(forward);
  // A gradient may be composed of other ops.
  return record_op({x}, forward.y, [x = forward.x, frequency](const Tensor& dy, const Grad& dx) {
    dx.accumulate(dy * (1 + sin(2 * frequency * x)));
  });
}
