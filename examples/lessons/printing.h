#pragma once

#include <cmath>
#include <iostream>

#include "camfgp/tensor/tensor.h"

/// Prints a small tensor on one line, to three decimals.
inline void print_tensor(const std::string& label, const camfgp::Tensor& x) {
  std::cout << std::format("{} = {}:", label, x);
  for (const double value : x.to_vector<double>())
    std::cout << std::format(" {:g}", std::round(1000 * value) / 1000 + 0.0);
  std::cout << '\n';
}
