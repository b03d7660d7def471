#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

namespace camfgp {

class DisjointSets {
 public:
  explicit DisjointSets(std::size_t size) : parents_(size) { std::ranges::iota(parents_, 0); }

  std::uint32_t find_root(std::uint32_t element) {
    while (parents_[element] != element) element = parents_[element] = parents_[parents_[element]];
    return element;
  }
  void merge(std::uint32_t first, std::uint32_t second) { parents_[find_root(first)] = find_root(second); }

 private:
  std::vector<std::uint32_t> parents_;
};

}  // namespace camfgp
