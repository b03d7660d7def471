#include "camfgp/tensor/kernels/statistics.h"
#include "camfgp/ops/cpu/simd.h"

namespace camfgp::kernel {

using namespace simd;

namespace {

constexpr Index kColumnsPerTile = 64;

/// One row of x [outer, n, 1], vectorized along n. Its statistics are equal in all lanes.
template <class T>
struct RowTile {
  using Statistics = std::array<T, 1>;
  Index offset, row_count, statistic_offset;
  static constexpr Index column_count = 1;  // NOLINT(readability-identifier-naming): as in ColumnTile

  /// Combines `term(values, centers)` over n. `identity` also replaces the terms of the padding.
  template <class Term, class Combine>
  Statistics reduce(const T* x, const Statistics& centers, T identity, const Term& term, const Combine& combine) const {
    Vectorized<T> total = identity;
    for_each_lane_range<T>(row_count, [&, row = x + offset, center = Vectorized<T>(centers[0])](LaneRange<T> lanes) {
      const Vectorized<T> terms = term(lanes.load(row), center);
      total = combine(total, lanes.is_full()
                                 ? terms
                                 : LaneRange<T>{0, lanes.lane_count}.gather(terms.to_array().data(), 1, identity));
    });
    return {identity == 0 ? total.reduce_sum() : total.reduce_max()};
  }

  void subtract(const T* x, const Statistics& first, const Statistics& second, T* y) const {
    for_each_lane_range<T>(row_count, [in = x + offset, out = y + offset, first, second](LaneRange<T> lanes) {
      lanes.store(out, lanes.load(in) - first[0] - second[0]);
    });
  }
};

/// Up to kColumnsPerTile adjacent columns of x [outer, n, inner], vectorized along them.
template <class T>
struct ColumnTile {
  using Statistics = std::array<T, kColumnsPerTile>;
  Index offset, row_count, statistic_offset, column_count, row_stride;

  template <class Term, class Combine>
  Statistics reduce(const T* x, const Statistics& centers, T identity, const Term& term, const Combine& combine) const {
    Statistics totals;
    totals.fill(identity);
    for (Index row = 0; row < row_count; ++row) {
      for_each_lane_range<T>(column_count, [&, in = x + offset + row * row_stride](LaneRange<T> lanes) {
        T* const total = totals.data() + lanes.first;
        combine(Vectorized<T>::load(total), term(lanes.load(in), Vectorized<T>::load(&centers[lanes.first])))
            .store(total);
      });
    }
    return totals;
  }

  void subtract(const T* x, const Statistics& first, const Statistics& second, T* y) const {
    for (Index row = 0, start = offset; row < row_count; ++row, start += row_stride) {
      for (Index c = 0; c < column_count; ++c) y[start + c] = x[start + c] - first[c] - second[c];
    }
  }
};

/// Calls `callback(tile)` on the thread pool for each tile of x [outer, n, inner].
template <class T, class Callback>
void for_each_tile(const Tensor& x, const Callback& callback) {
  const Index n = x.size(1), inner = x.size(2), tiles_per_slice = ceil_div(inner, kColumnsPerTile);
  const Index tiles_per_task = compute_rows_per_task(n * std::min(inner, kColumnsPerTile));
  parallel_for_blocks(x.size(0) * tiles_per_slice, tiles_per_task, [&](Index first, Index last) {
    for (Index tile_index = first; tile_index < last; ++tile_index) {
      if (inner == 1) {
        callback(RowTile<T>{tile_index * n, n, tile_index});
        continue;
      }
      const Index outer = tile_index / tiles_per_slice, column = tile_index % tiles_per_slice * kColumnsPerTile;
      callback(ColumnTile<T>{outer * n * inner + column, n, outer * inner + column,
                             std::min(kColumnsPerTile, inner - column), inner});
    }
  });
}

constexpr auto kIdentityTerm = [](auto values, auto /*centers*/) { return values; };
constexpr auto kAdd = [](auto a, auto b) { return a + b; };

}  // namespace

void LogSumExp::on_cpu() const {
  dispatch_cpu_dtype(x, [&]<class T>(T) {
    for_each_tile<T>(x, [in = x.data<T>(), out = y.data<T>(), normalized = log_softmax.data<T>()](const auto& tile) {
      auto centers = tile.reduce(in, {}, -kInfinity<T>, kIdentityTerm, [](auto a, auto b) { return max(a, b); });
      for (T& center : centers) center = select_finite_center(center);
      auto logs = tile.reduce(in, centers, 0, [](auto values, auto center) { return exp(values - center); }, kAdd);
      for (Index c = 0; c < tile.column_count; ++c) {
        logs[c] = std::log(logs[c]);
        out[tile.statistic_offset + c] = centers[c] + logs[c];
      }
      if (normalized != nullptr) tile.subtract(in, centers, logs, normalized);
    });
  });
}

void Variance::on_cpu() const {
  dispatch_cpu_dtype(x, [&]<class T>(T) {
    for_each_tile<T>(x, [this, in = x.data<T>(), out = y.data<T>(), means = mean.data<T>()](const auto& tile) {
      auto centers = tile.reduce(in, {}, 0, kIdentityTerm, kAdd);
      for (T& center : centers) center /= T(tile.row_count);
      const auto square_deviations = [](auto values, auto center) { return (values - center) * (values - center); };
      const auto sums = tile.reduce(in, centers, 0, square_deviations, kAdd);
      for (Index c = 0; c < tile.column_count; ++c) {
        means[tile.statistic_offset + c] = centers[c];
        out[tile.statistic_offset + c] = T(scale) * sums[c];
      }
    });
  });
}

}  // namespace camfgp::kernel
