#include "camfgp/data/datasets/sample_order.h"

#include <bit>

#include "camfgp/base/error.h"

namespace camfgp {
namespace {

/// A Feistel network: for any key, it permutes the integers of 2 * `half_bit_count` bits without a lookup table.
std::uint64_t permute_index(std::uint64_t index, int half_bit_count, const Random& key) {
  constexpr int kRoundCount = 8;
  const std::uint64_t mask = (std::uint64_t{1} << half_bit_count) - 1;
  std::uint64_t left = index >> half_bit_count, right = index & mask;
  for (int round = 0; round < kRoundCount; ++round) {
    left ^= key.derive_stream(round).derive_stream(right).next_bits() & mask;
    std::swap(left, right);
  }
  return left << half_bit_count | right;
}

}  // namespace

Index get_shuffled_shape_index(Index sample_index, Index shape_count, Random random) {
  require(sample_index >= 0 && shape_count > 0, "there is no sample {} of {} shapes", sample_index, shape_count);
  const Random key = random.derive_stream(sample_index / shape_count);
  const auto index_limit = static_cast<std::uint64_t>(shape_count);
  const auto half_bit_count = static_cast<int>(ceil_div(static_cast<Index>(std::bit_width(index_limit)), 2));
  // Cycle walking: repeating the permutation while the value is out of range gives a permutation of the values in
  // range.
  std::uint64_t shape_index = permute_index(sample_index % shape_count, half_bit_count, key);
  while (shape_index >= index_limit) shape_index = permute_index(shape_index, half_bit_count, key);
  return static_cast<Index>(shape_index);
}

std::vector<Index> select_evenly_spaced_indices(Index size, Index max_count) {
  const Index index_count = max_count > 0 && max_count < size ? max_count : size;
  std::vector<Index> indices(index_count);
  for (Index i = 0; i < index_count; ++i) indices[i] = i * size / index_count;
  return indices;
}

}  // namespace camfgp
