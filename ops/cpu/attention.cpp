// Each block of queries attends to all keys at once. Its weights stay in the cache between the GEMMs that use them.
#include <algorithm>
#include <functional>
#include <numbers>
#include <optional>
#include <span>
#include <vector>

#include "camfgp/ops/cpu/simd.h"
#include "camfgp/ops/gemm/gemm.h"
#include "camfgp/tensor/kernels/attention.h"

namespace camfgp::kernel {

using namespace simd;

namespace {

// A tile's weights stay in the L1 cache. The key gradients are accumulated one block of tiles at a time.
constexpr Index kQueriesPerTile = 2 * kTileRows, kQueriesPerBlock = 16 * kQueriesPerTile;

/// One head of one cloud.
template <class T>
struct Head {
  const Attention& args;
  Index head_index;
  Index head_size = args.q.size(2) / args.head_count;
  T scale = 1 / std::sqrt(T(head_size));
  T score_scale = scale * std::numbers::log2e_v<T>;  // exp2 is faster than exp

  Matrix<T> get_matrix(const Tensor& x) const {
    return Matrix<T>::from_tensor(x, head_index / args.head_count)
        .get_column_block(head_index % args.head_count * head_size, head_size);
  }
  T* get_log_sum_exp() const { return args.log_sum_exp.data<T>() + head_index * args.q.size(1); }

  PackedPanels<T> pack_panels(const Matrix<T>& x, T factor = 1) const {
    return PackedPanels<T>(x, factor, select_gemm_kernel<T>(args.precision, args.k.size(1), head_size));
  }

  /// Returns the number of leading keys that the queries before `query_end` may attend to, in whole gemm panels.
  Index count_visible_keys(Index query_end) const {
    return args.is_causal ? std::min(args.k.size(1), round_up(query_end, 64)) : args.k.size(1);
  }

  /// Applies the bias and the causal mask to the scores of the queries from `first_query` on.
  void mask_scores(const Matrix<T>& scores, Index first_query) const {
    const Tensor& bias = args.bias;
    for (Index row = 0; (bias || args.is_causal) && row < scores.row_count; ++row) {
      T* const out = scores.get_pointer(row);
      const Index query = first_query + row,
                  end = args.is_causal ? std::min(query + 1, scores.column_count) : scores.column_count;
      std::fill(out + end, out + scores.column_count, -kInfinity<T>);
      if (!bias) continue;
      const T* const in = bias.data<T>() + head_index / args.head_count * bias.stride(0) +
                          head_index % args.head_count * bias.stride(1) + query * bias.stride(2);
      for_each_lane_range<T>(end, [=](LaneRange<T> lanes) {
        lanes.store(out, fma(lanes.load(in), std::numbers::log2e_v<T>, lanes.load(out)));
      });
    }
  }
};

/// Returns a workspace for the weights of `query_count` queries. It is thread-local, so it stays in that thread's
/// cache. The padding keeps the rows from mapping to the same cache sets.
template <class T>
Matrix<T> get_weight_workspace(Index query_count, Index key_count) {
  thread_local std::vector<Vectorized<T>> workspace;
  const Index row_stride = round_up(key_count, 16) + 16;
  workspace.resize(std::max(std::ssize(workspace), query_count * row_stride / Vectorized<T>::kLaneCount));
  return {reinterpret_cast<T*>(workspace.data()), query_count, key_count, row_stride};
}

template <class T>
T compute_row_max(const T* scores, Index length) {
  Vectorized<T> maxima = -kInfinity<T>;
  for_each_lane_range<T>(length, [&](LaneRange<T> lanes) { maxima = max(maxima, lanes.load(scores, -kInfinity<T>)); });
  return maxima.reduce_max();
}

/// Replaces each score by 2^(score - shift), and returns their sum.
template <class T>
T exponentiate(T* scores, Index length, T shift) {
  return sum_lane_ranges<T>(length, [=](LaneRange<T> lanes) {
    const Vectorized<T> exponentials = exp2(lanes.load(scores) - shift);
    lanes.store(scores, exponentials);
    return lanes.zero_padding(exponentials);
  });
}

/// Returns `x` minus each column's mean, in `buffer`, and adds those means to `means`.
template <class T>
Matrix<T> center_columns(const Matrix<T>& x, std::vector<T>& means, std::vector<T>& buffer) {
  for (Index row = 0; row < x.row_count; ++row) {
    for_each_lane_range<T>(x.column_count,
                           [in = x.get_pointer(row), sums = means.data(), factor = 1 / T(x.row_count)](
                               LaneRange<T> lanes) { lanes.accumulate(sums, lanes.load(in) * factor); });
  }
  buffer.resize(x.row_count * x.column_count);
  const Matrix<T> centered{buffer.data(), x.row_count, x.column_count, x.column_count};
  for (Index row = 0; row < x.row_count; ++row)
    std::ranges::transform(std::span(x.get_pointer(row), x.column_count), means, centered.get_pointer(row),
                           std::minus());
  return centered;
}

/// int8 rounds small weights to zero, although together they may be much of a softmax. With the values' mean as an
/// offset, the lost weight goes to that mean. Other precisions have offsets of zero.
template <class T>
PackedPanels<T> pack_values(const Head<T>& head, std::vector<T>& offsets) {
  const Matrix<T> values = head.get_matrix(head.args.v);
  std::vector<T> buffer;
  return head.pack_panels(head.args.precision == MatmulPrecision::int8 ? center_columns(values, offsets, buffer)
                                                                       : values);
}

/// A head whose keys and values are packed for gemm.
template <class T>
struct PackedHead {
  explicit PackedHead(const Head<T>& head)
      : source(head),
        queries(head.get_matrix(head.args.q)),
        results(head.get_matrix(head.args.y)),
        log_sum_exp(head.get_log_sum_exp()),
        value_offsets(head.head_size),
        keys(head.pack_panels(head.get_matrix(head.args.k).transpose(), head.score_scale)),
        values(pack_values(head, value_offsets)) {}

  Head<T> source;
  Matrix<T> queries, results;
  T* log_sum_exp;
  std::vector<T> value_offsets;
  PackedPanels<T> keys, values;
};

/// Computes one tile of queries, starting at `first`.
template <class T>
void compute_attention_tile(const PackedHead<T>& head, Index first) {
  const Index key_count = head.source.count_visible_keys(first + kQueriesPerTile);
  const Matrix<T> y = head.results.get_row_block(first, kQueriesPerTile),
                  weights = get_weight_workspace<T>(y.row_count, key_count);
  gemm(head.queries.get_row_block(first, kQueriesPerTile), head.keys, weights, {},
       {y, head.queries.get_row_block(first + y.row_count, kQueriesPerTile)});
  head.source.mask_scores(weights, first);
  std::array<T, kQueriesPerTile> maxima, sums;
  for (Index row = 0; row < y.row_count; ++row) maxima[row] = compute_row_max(weights.get_pointer(row), key_count);
  for (Index row = 0; row < y.row_count; ++row)
    sums[row] = exponentiate(weights.get_pointer(row), key_count, maxima[row] == -kInfinity<T> ? 0 : maxima[row]);
  gemm(weights, head.values, y);
  for (Index row = 0; row < y.row_count; ++row) {
    if (sums[row] == 0) {  // all keys are masked, so the output is already zero
      head.log_sum_exp[first + row] = kInfinity<T>;
      continue;
    }
    head.log_sum_exp[first + row] = maxima[row] + std::log2(sums[row]);
    // Normalizing the output takes D multiplications per row instead of S.
    for_each_lane_range<T>(y.column_count, [out = y.get_pointer(row), inverse_sum = 1 / sums[row],
                                            offsets = head.value_offsets.data()](LaneRange<T> lanes) {
      lanes.store(out, fma(lanes.load(out), inverse_sum, lanes.load(offsets)));
    });
  }
}

/// Converts a row of scores to weights, and the weight gradients to score gradients, in place.
template <class T>
void softmax_backward(T* scores, T* gradients, Index length, T row_log_sum_exp, T weighted_mean) {
  for_each_lane_range<T>(length, [=](LaneRange<T> lanes) {
    const Vectorized<T> weight = exp2(lanes.load(scores) - row_log_sum_exp);
    lanes.store(scores, weight);
    lanes.store(gradients, weight * (lanes.load(gradients) - weighted_mean));
  });
}

template <class T>
void compute_attention_gradient(const AttentionGradient& args, const Head<T>& head) {
  const Attention& forward = args.forward;
  const Matrix<T> q = head.get_matrix(forward.q), k = head.get_matrix(forward.k), y = head.get_matrix(forward.y),
                  dy = head.get_matrix(args.dy);
  const Matrix<T> dq = head.get_matrix(args.dq), dk = head.get_matrix(args.dk), dv = head.get_matrix(args.dv),
                  empty_matrix;
  const PackedPanels<T> keys = head.pack_panels(k, head.scale),
                        transposed_keys = head.pack_panels(k.transpose(), head.score_scale);
  const PackedPanels<T> transposed_values = head.pack_panels(head.get_matrix(forward.v).transpose());
  const Matrix<T> workspace = get_weight_workspace<T>(2 * kQueriesPerBlock, k.row_count);
  const T* log_sum_exp = head.get_log_sum_exp();
  for (Index first = 0; first < q.row_count; first += kQueriesPerBlock) {
    const auto get_block = [&](const Matrix<T>& x) { return x.get_row_block(first, kQueriesPerBlock); };
    // The first block takes all keys, because it initializes their gradients.
    const Index key_count = first == 0 ? k.row_count : head.count_visible_keys(first + kQueriesPerBlock);
    const Matrix<T> visible_workspace = workspace.get_column_block(0, key_count);
    const Matrix<T> weights = visible_workspace.get_row_block(0, get_block(q).row_count),
                    dscores = visible_workspace.get_row_block(kQueriesPerBlock, get_block(q).row_count);
    gemm(get_block(q), transposed_keys, weights, {}, {get_block(dy), get_block(y)});
    head.mask_scores(weights, first);
    gemm(get_block(dy), transposed_values, dscores, {}, {get_block(dq)});
    for (Index row = 0; row < weights.row_count; ++row) {
      const T weighted_mean = sum_lane_ranges<T>(y.column_count, [&](LaneRange<T> lanes) {
        return lanes.load(y.get_pointer(first + row)) * lanes.load(dy.get_pointer(first + row));
      });
      softmax_backward(weights.get_pointer(row), dscores.get_pointer(row), key_count, log_sum_exp[first + row],
                       weighted_mean);
    }
    gemm(dscores, keys, get_block(dq), {}, {dk});
    gemm(dscores.transpose(), head.pack_panels(get_block(q), head.scale), dk.get_row_block(0, key_count),
         {first > 0 ? dk : empty_matrix}, {dv});
    gemm(weights.transpose(), head.pack_panels(get_block(dy)), dv.get_row_block(0, key_count),
         {first > 0 ? dv : empty_matrix}, {q.get_row_block(first + kQueriesPerBlock, kQueriesPerBlock)});
  }
}

}  // namespace

void Attention::on_cpu() const {
  // Each thread packs as many heads as fit in its cache and starts on those. An idle thread steals tiles from the
  // others, because cores rarely run at the same speed.
  const Index head_element_count = 2 * k.size(1) * k.size(2) / head_count,
              tile_count = ceil_div(q.size(1), kQueriesPerTile);
  const Index total_head_count = q.size(0) * head_count,
              group_size = get_thread_count() * ceil_div(kPanelElements, head_element_count);
  dispatch_cpu_dtype(q, [&]<class T>(T) {
    for (Index first = 0; first < total_head_count; first += group_size) {
      std::vector<std::optional<PackedHead<T>>> packed_heads(std::min(group_size, total_head_count - first));
      parallel_for(std::ssize(packed_heads), [&](Index i) { packed_heads[i].emplace(Head<T>{*this, first + i}); });
      parallel_for(std::ssize(packed_heads) * tile_count, [&](Index task) {
        compute_attention_tile(*packed_heads[task / tile_count], task % tile_count * kQueriesPerTile);
      });
    }
  });
}

void AttentionGradient::on_cpu() const {
  dispatch_cpu_dtype(dy, [&]<class T>(T) {
    parallel_for(dy.size(0) * forward.head_count,
                 [&](Index head_index) { compute_attention_gradient(*this, Head<T>{forward, head_index}); });
  });
}

}  // namespace camfgp::kernel
