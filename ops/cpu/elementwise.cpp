#include "camfgp/tensor/kernels/elementwise.h"
#include "camfgp/ops/cpu/simd.h"
#include "camfgp/tensor/tensor_iterator.h"

namespace camfgp::kernel {

using namespace simd;

void Unary::on_cpu() const {
  dispatch_cpu_dtype(y, [&]<class T>(T) {
    math::dispatch_function(function, [&]<Function f>() {
      parallel_for_lane_ranges<T>(y.numel(), [in = x.data<T>(), out = y.data<T>()](LaneRange<T> lanes) {
        lanes.store(out, math::apply_function<f>(lanes.load(in)));
      });
    });
  });
}

void UnaryGradient::on_cpu() const {
  dispatch_cpu_dtype(dx, [&]<class T>(T) {
    math::dispatch_function(function, [&]<Function f>() {
      parallel_for_lane_ranges<T>(
          dx.numel(), [in = x.data<T>(), grad_output = dy.data<T>(), out = dx.data<T>()](LaneRange<T> lanes) {
            lanes.store(out, lanes.load(grad_output) * math::compute_derivative<f>(lanes.load(in)));
          });
    });
  });
}

void Affine::on_cpu() const {
  dispatch_cpu_dtype(y, [&]<class T>(T) {
    parallel_for_lane_ranges<T>(y.numel(), [in = x.data<T>(), out = y.data<T>(), a = T(scale), b = T(shift)](
                                               LaneRange<T> lanes) { lanes.store(out, fma(lanes.load(in), a, b)); });
  });
}

void Binary::on_cpu() const {
  const TensorIterator<3> iterator({a, b, y});
  dispatch_cpu_dtype(y, [&]<class T>(T) {
    const auto load_operand = [](LaneRange<T> lanes, const T* row, Index stride) {
      return stride == 1 ? lanes.load(row) : stride == 0 ? Vectorized<T>(*row) : lanes.gather(row, stride);
    };
    math::dispatch_operator(op, [&]<Operator kOperator>() {
      iterator.for_each_segment([&](const TensorIterator<3>::Offsets& offsets, Index length) {
        const T *left = a.data<T>() + offsets[0], *right = b.data<T>() + offsets[1];
        for_each_lane_range<T>(
            length, [=, out = y.data<T>() + offsets[2], strides = iterator.strides[0]](LaneRange<T> lanes) {
              lanes.store(out, math::apply_operator<kOperator>(load_operand(lanes, left, strides[0]),
                                                               load_operand(lanes, right, strides[1])));
            });
      });
    });
  });
}

void Normal::on_cpu() const {
  const Random counter_stream = stream.derive_stream(*counter.data<std::int32_t>());
  dispatch_cpu_dtype(y, [&]<class T>(T) {
    parallel_for_blocks(y.numel(), kElementsPerTask / 8, [&, out = y.data<T>()](Index first, Index last) {
      for (Index i = first; i < last; ++i) out[i] = T(counter_stream.derive_stream(i).sample_normal());
    });
  });
}

}  // namespace camfgp::kernel
