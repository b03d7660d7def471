#include <algorithm>
#include <numeric>

#include "camfgp/ops/cpu/simd.h"
#include "camfgp/tensor/kernels/indexing.h"

namespace camfgp::kernel {

using namespace simd;

namespace {

/// Calls `visitor(offset in indices, offset in the indexed tensor)`; the indexed tensor is [outer, n, inner].
template <class Visitor>
void for_each_gather_index(const Tensor& indices, Index n, const Visitor& visitor) {
  const Index m = indices.size(1), inner = indices.size(2);
  const auto* index_data = indices.data<std::int32_t>();
  parallel_for_blocks(indices.size(0), compute_rows_per_task(m * inner), [&](Index first, Index last) {
    for (Index outer = first, offset = first * m * inner; outer < last; ++outer) {
      for (Index row = 0; inner == 1 && row < m; ++row, ++offset)
        visitor(offset, outer * n + clamp_index(index_data[offset], n));
      for (Index row = 0; inner > 1 && row < m; ++row) {
        for (Index c = 0; c < inner; ++c, ++offset)
          visitor(offset, (outer * n + clamp_index(index_data[offset], n)) * inner + c);
      }
    }
  });
}

}  // namespace

void GatherRows::on_cpu() const {
  const Index n = x.size(1), m = y.size(1), row_bytes = x.size(2) * get_element_size(x.dtype());
  const auto* index_data = indices.data<std::int32_t>();
  parallel_for_blocks(indices.numel(), compute_rows_per_task(x.size(2)), [&](Index first, Index last) {
    for (Index row = first; row < last; ++row) {
      const Index source_row = row / m * n + clamp_index(index_data[row], n);
      std::copy_n(x.data_ptr() + source_row * row_bytes, row_bytes, y.data_ptr() + row * row_bytes);
    }
  });
}

// One task per cloud, so rows with the same destination are always accumulated in the same order.
void GatherRowsGradient::on_cpu() const {
  const Index n = dx.size(1), m = dy.size(1), channel_count = dx.size(2);
  dispatch_cpu_dtype(dx, [&]<class T>(T) {
    parallel_for(dx.size(0), [&, index_data = indices.data<std::int32_t>()](Index batch_index) {
      for (Index row = batch_index * m; row < (batch_index + 1) * m; ++row) {
        T* destination = dx.data<T>() + (batch_index * n + clamp_index(index_data[row], n)) * channel_count;
        const T* source = dy.data<T>() + row * channel_count;
        for (Index c = 0; c < channel_count; ++c) destination[c] += source[c];
      }
    });
  });
}

void Gather::on_cpu() const {
  dispatch_cpu_dtype(y, [&]<class T>(T) {
    for_each_gather_index(indices, x.size(1), [in = x.data<T>(), out = y.data<T>()](Index offset, Index source) {
      out[offset] = in[source];
    });
  });
}

void GatherGradient::on_cpu() const {
  dispatch_cpu_dtype(dx, [&]<class T>(T) {
    for_each_gather_index(
        indices, dx.size(1),
        [in = dy.data<T>(), out = dx.data<T>()](Index offset, Index destination) { out[destination] += in[offset]; });
  });
}

// GatherGradient visits the terms of a destination in order, so on the CPU its indices may repeat.
void ScatterAdd::on_cpu() const { GatherGradient{indices, source, y}.on_cpu(); }

void ArgSort::on_cpu() const {
  // Up to this length, counting the smaller values with SIMD is faster than a sort, whose branches are unpredictable.
  constexpr Index kMaxRankSortLength = 512;
  const Index n = x.size(1);
  dispatch_cpu_dtype(x, [&]<class T>(T) {
    parallel_for_blocks(x.size(0), compute_rows_per_task(8 * n), [&](Index first, Index last) {
      std::vector<std::int32_t> tie_counts(n);
      for (Index row = first; row < last; ++row) {
        const T* values = x.data<T>() + row * n;
        std::int32_t* order = indices.data<std::int32_t>() + row * n;
        if (n > kMaxRankSortLength || std::any_of(values, values + n, [](T value) { return std::isnan(value); })) {
          std::iota(order, order + n, 0);
          std::stable_sort(order, order + n, [values](std::int32_t a, std::int32_t b) {
            return !std::isnan(values[a]) && !(values[b] <= values[a]);
          });
          continue;
        }
        std::ranges::fill(tie_counts, 0);
        for (std::int32_t i = 0; i < n; ++i) {
          std::int32_t rank = 0;
          for (Index j = 0; j < n; ++j) rank += values[j] < values[i] ? 1 : 0;
          order[rank + tie_counts[rank]++] = i;
        }
      }
    });
  });
}

}  // namespace camfgp::kernel
