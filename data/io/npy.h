#pragma once

#include <iosfwd>
#include <string_view>

#include "camfgp/data/io/common/pixel_matrix.h"
#include "camfgp/tensor/tensor.h"

namespace camfgp {

/// Parses a file of numbers or booleans whose shape is [H, W], [H, W, 1] or [1, H, W].
PixelMatrix parse_npy_matrix(std::string_view bytes);

/// Writes any tensor as a NumPy array. NumPy has no bf16, so bf16 is converted to float32.
void write_npy_tensor(std::ostream& out, const Tensor& tensor);

}  // namespace camfgp
