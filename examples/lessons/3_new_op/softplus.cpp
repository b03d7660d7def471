#include "softplus.h"

#include "camfgp/autograd/launch.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/ops/checks.h"

namespace camfgp {

Tensor softplus(const Operand& x) {
  CAMFGP_OP(softplus, x);
  require_same_dtype_and_device("softplus", {x});
  const kernel::Softplus forward{contiguous(x), x.new_empty()};
  launch(forward);

  return record_op({x}, forward.y, [x = forward.x](const Tensor& dy, const Grad& dx) {
    const kernel::SoftplusGradient gradient{x, dy, dy.new_empty()};
    launch(gradient);
    dx.accumulate(gradient.dx);
  });
}

}  // namespace camfgp
