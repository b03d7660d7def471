#include "camfgp/tensor/kernels/reduce.h"
#include "camfgp/ops/cpu/simd.h"

namespace camfgp::kernel {

using namespace simd;

namespace {

constexpr Index kColumnsPerTask = 512;

/// Sums each segment of `segment_length` rows of x [outer, n, inner] into y [outer, segment count, inner].
template <class T>
void sum_segments(const Tensor& x, Index segment_length, T scale, const OutputTarget& y) {
  const Index n = x.size(1), inner = x.size(2), segment_count = ceil_div(n, segment_length),
              column_block_count = ceil_div(inner, kColumnsPerTask);
  const T* const in = x.data<T>();
  T* const out = y.tensor.data<T>();
  const Index tiles_per_task = compute_rows_per_task(std::min(segment_length, n) * std::min(inner, kColumnsPerTask));
  parallel_for_blocks(x.size(0) * segment_count * column_block_count, tiles_per_task, [&](Index first, Index last) {
    std::array<T, kColumnsPerTask> totals;
    for (Index tile_index = first; tile_index < last; ++tile_index) {
      const Index segment_index = tile_index / column_block_count, row = segment_index % segment_count * segment_length,
                  row_count = std::min(segment_length, n - row);
      const Index column = tile_index % column_block_count * kColumnsPerTask,
                  column_count = std::min(kColumnsPerTask, inner - column);
      const T* source = in + (segment_index / segment_count * n + row) * inner + column;
      if (inner == 1) {
        totals[0] = sum_lane_ranges<T>(row_count, [source](LaneRange<T> lanes) { return lanes.load(source); });
      } else {
        std::copy_n(source, column_count, totals.begin());
        for (Index r = 1; r < row_count; ++r) {
          for (Index c = 0; c < column_count; ++c) totals[c] += source[r * inner + c];
        }
      }
      T* destination = out + segment_index * inner + column;
      for (Index c = 0; c < column_count; ++c) destination[c] = scale * totals[c] + (y.accumulate ? destination[c] : 0);
    }
  });
}

/// Returns the index of a row's first NaN, or else of its first maximum.
template <class T>
std::int32_t find_row_argmax(const T* row, Index length) {
  Vectorized<T> maxima = -kInfinity<T>, nan_flags = 0;
  for_each_lane_range<T>(length, [&](LaneRange<T> lanes) {
    const Vectorized<T> values = lanes.load(row, -kInfinity<T>);
    maxima = max(maxima, values);
    nan_flags = select(values <= kInfinity<T>, nan_flags, 1);
  });
  if (nan_flags.reduce_max() != 0)
    return std::find_if(row, row + length, [](T value) { return std::isnan(value); }) - row;
  const T maximum = maxima.reduce_max();
  Index first = 0;
  while (first + Vectorized<T>::kLaneCount < length && (Vectorized<T>::load(row + first) == maximum).to_bitmask() == 0)
    first += Vectorized<T>::kLaneCount;
  return std::find(row + first, row + length, maximum) - row;
}

}  // namespace

// A long sum is a tree reduction, which runs in parallel and has less rounding error.
void Sum::on_cpu() const {
  const Index segment_length = std::max<Index>(128, compute_rows_per_task(x.size(2)) / 4);
  dispatch_cpu_dtype(x, [&]<class T>(T) {
    if (x.size(1) <= segment_length) return sum_segments<T>(x, segment_length, T(scale), y);
    const Tensor partial_sums = x.new_empty(x.shape().with_size(1, ceil_div(x.size(1), segment_length)));
    sum_segments<T>(x, segment_length, 1, {partial_sums});
    Sum{partial_sums, scale, y}.on_cpu();
  });
}

void ArgMax::on_cpu() const {
  const Index n = x.size(1), inner = x.size(2);
  dispatch_cpu_dtype(x, [&]<class T>(T) {
    parallel_for_blocks(x.size(0), compute_rows_per_task(n * inner), [&](Index first, Index last) {
      std::vector<T> maxima(inner);
      for (Index outer = first; outer < last; ++outer) {
        const T* in = x.data<T>() + outer * n * inner;
        std::int32_t* out = indices.data<std::int32_t>() + outer * inner;
        if (inner == 1) {
          *out = find_row_argmax(in, n);
          continue;
        }
        std::copy_n(in, inner, maxima.begin());
        std::fill_n(out, inner, 0);
        for (std::int32_t row = 1; row < n; ++row) {
          for (Index c = 0; c < inner; ++c) {
            const T value = in[row * inner + c];
            const bool is_new_maximum = !(value <= maxima[c]) && !std::isnan(maxima[c]);
            maxima[c] = is_new_maximum ? value : maxima[c];
            out[c] = is_new_maximum ? row : out[c];
          }
        }
      }
    });
  });
}

}  // namespace camfgp::kernel
