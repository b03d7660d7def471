#include "camfgp/ops/cpu/simd.h"
#include "softplus.h"

namespace camfgp::kernel {

using namespace simd;

void Softplus::on_cpu() const {
  dispatch_cpu_dtype(y, [&]<class T>(T) {
    parallel_for_lane_ranges<T>(y.numel(), [in = x.data<T>(), out = y.data<T>()](LaneRange<T> lanes) {
      lanes.store(out, compute_softplus(lanes.load(in)));
    });
  });
}

void SoftplusGradient::on_cpu() const {
  dispatch_cpu_dtype(dx, [&]<class T>(T) {
    parallel_for_lane_ranges<T>(dx.numel(),
                                [in = x.data<T>(), grad_output = dy.data<T>(), out = dx.data<T>()](LaneRange<T> lanes) {
                                  lanes.store(out, lanes.load(grad_output) * math::sigmoid(lanes.load(in)));
                                });
  });
}

}  // namespace camfgp::kernel
