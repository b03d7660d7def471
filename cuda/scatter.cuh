// Deterministic scatter-add. The rounding of float atomics depends on their order, so terms are added as 64-bit fixed
// point integers, scaled by each cloud's maximum absolute term.
#pragma once

#include "camfgp/cuda/vectors.cuh"
#include "camfgp/tensor/kernels/kernel.h"

namespace camfgp::cuda {

struct Term {
  Index index;  // output index within the cloud
  float value;
};

struct FixedPointSums {
  static constexpr int kItemsPerBlock = 8 * kBlockSize;

  unsigned long long* sums;  // [B, outputs_per_cloud]
  unsigned* max_bits;        // [B]: the bits of max |term|, which compare like the floats, with NaN greatest
  Index outputs_per_cloud, terms_per_cloud;
  int term_bits;  // small enough that the sum of a cloud's terms fits in 62 bits

  __device__ bool is_finite(Index cloud_index) const { return max_bits[cloud_index] < 0x7F800000U; }

  /// A term is below 2^(exponent field - 126), and therefore below 2^term_bits after this left shift.
  __device__ int get_shift(Index cloud_index) const {
    return term_bits + 126 - static_cast<int>(max_bits[cloud_index] >> 23);
  }

  /// Returns this block's cloud in a grid from get_grid(cloud_count, item_count).
  __device__ static Index get_cloud_index(Index item_count) {
    return get_block_index() / ceil_div(item_count, kItemsPerBlock);
  }

  template <class Visitor>
  __device__ static void for_each_thread_item(Index item_count, const Visitor& visitor) {
    const Index first_item =
        get_block_index() % ceil_div(item_count, kItemsPerBlock) * kItemsPerBlock + get_thread_index();
    for_each_unrolled<kItemsPerBlock / kBlockSize>([&](int i) {
      if (first_item + i * kBlockSize < item_count) visitor(first_item + i * kBlockSize);
    });
  }

  static Grid get_grid(Index cloud_count, Index item_count) {
    return {cloud_count * ceil_div(item_count, kItemsPerBlock)};
  }
};

/// Returns 2^exponent as a double, whose range covers every shift. Multiplication by it is exact.
__device__ __forceinline__ double compute_power_of_two(int exponent) {
  return __longlong_as_double(static_cast<long long>(1023 + exponent) << 52);
}

template <class TermFunction>
__global__ void find_max_term(FixedPointSums fixed_point, TermFunction get_term) {
  wait_for_dependencies();
  const Index cloud_index = fixed_point.get_cloud_index(fixed_point.terms_per_cloud);
  unsigned max_bits = 0;
  fixed_point.for_each_thread_item(fixed_point.terms_per_cloud, [&](Index i) {
    max_bits = std::max(max_bits, __float_as_uint(get_term(cloud_index, i).value) & 0x7FFFFFFFU);
  });
  max_bits = __reduce_max_sync(kFullMask, max_bits);
  if (get_lane_index() == 0) atomicMax(fixed_point.max_bits + cloud_index, max_bits);
}

template <class TermFunction>
__global__ void add_terms(FixedPointSums fixed_point, TermFunction get_term) {
  wait_for_dependencies();
  const Index cloud_index = fixed_point.get_cloud_index(fixed_point.terms_per_cloud);
  if (!fixed_point.is_finite(cloud_index)) return;
  const double scale = compute_power_of_two(fixed_point.get_shift(cloud_index));
  fixed_point.for_each_thread_item(fixed_point.terms_per_cloud, [&](Index i) {
    const Term term = get_term(cloud_index, i);
    atomicAdd(fixed_point.sums + cloud_index * fixed_point.outputs_per_cloud + term.index,
              static_cast<unsigned long long>(__double2ll_rn(term.value * scale)));
  });
}

/// A non-finite term makes all outputs of its cloud NaN, so that the optimizer detects it and skips the step.
template <class T>
__global__ void store_sums(FixedPointSums fixed_point, T* destination, bool accumulate) {
  wait_for_dependencies();
  const Index cloud_index = fixed_point.get_cloud_index(fixed_point.outputs_per_cloud);
  const double inverse_scale = fixed_point.is_finite(cloud_index)
                                   ? compute_power_of_two(-fixed_point.get_shift(cloud_index))
                                   : std::numeric_limits<double>::quiet_NaN();
  fixed_point.for_each_thread_item(fixed_point.outputs_per_cloud, [&](Index index) {
    const Index offset = cloud_index * fixed_point.outputs_per_cloud + index;
    const double sum = static_cast<double>(static_cast<long long>(fixed_point.sums[offset])) * inverse_scale;
    store_or_accumulate(destination + offset, FloatVector<1>{static_cast<float>(sum)}, accumulate);
  });
}

/// For each cloud b and each i < `term_count`, adds `get_term(b, i)` at its index in the floating point destination[b].
template <class TermFunction>
void scatter_add(const TermFunction& get_term, Index term_count, const OutputTarget& destination) {
  const Tensor& y = destination.tensor;
  const Index cloud_count = y.size(0);
  // One zeroed buffer of 8-byte elements for `sums` and `max_bits`. Its length is even, so the fill is vectorized.
  const Tensor workspace = Tensor::zeros({round_up(y.numel() + cloud_count, 2)}, DType::f64, y.device());
  auto* sums = reinterpret_cast<unsigned long long*>(workspace.data_ptr());
  const FixedPointSums fixed_point{sums, reinterpret_cast<unsigned*>(sums + y.numel()), y.numel() / cloud_count,
                                   term_count,
                                   62 - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(term_count)))};
  launch_kernel(y, find_max_term<TermFunction>, fixed_point.get_grid(cloud_count, term_count), fixed_point, get_term);
  launch_kernel(y, add_terms<TermFunction>, fixed_point.get_grid(cloud_count, term_count), fixed_point, get_term);
  dispatch_floating_dtype(y, [&]<class T>() {
    launch_kernel(y, store_sums<T>, fixed_point.get_grid(cloud_count, fixed_point.outputs_per_cloud), fixed_point,
                  y.data<T>(), destination.accumulate);
  });
}

}  // namespace camfgp::cuda
