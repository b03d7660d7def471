// Convolutions and pooling. As in every other op the channels are the last dimension, where PyTorch has them second:
// x is [B, sizes..., C]. `stride` and the zero `padding` apply to every spatial dimension.
#pragma once

#include "camfgp/autograd/op_tracing.h"

namespace camfgp {

/// Returns every window of x as [B, window counts..., kernel_size.numel() * C], for 1 to 3 spatial dimensions. A window
/// count is (size + 2 padding - kernel size) / stride + 1, rounded down.
Tensor unfold(const Operand& x, const Shape& kernel_size, Index stride = 1, Index padding = 0);
/// The transpose of unfold: returns [B, output_size..., C], in which overlapping windows are summed.
Tensor fold(const Operand& columns, const Shape& output_size, const Shape& kernel_size, Index stride = 1,
            Index padding = 0);

/// Cross-correlation, as in PyTorch. `weight` is [output channels, kernel sizes..., C], and `bias` is optional.
Tensor conv1d(const Operand& x, const Tensor& weight, const Tensor& bias = {}, Index stride = 1, Index padding = 0);
Tensor conv2d(const Operand& x, const Tensor& weight, const Tensor& bias = {}, Index stride = 1, Index padding = 0);
Tensor conv3d(const Operand& x, const Tensor& weight, const Tensor& bias = {}, Index stride = 1, Index padding = 0);

/// The transpose of conv3d. `weight` is [C, kernel sizes..., output channels], and an output size is
/// (size - 1) stride - 2 padding + kernel size.
Tensor conv_transpose3d(const Operand& x, const Tensor& weight, const Tensor& bias = {}, Index stride = 1,
                        Index padding = 0);

/// The maximum of each cube of side `kernel_size`. The cubes do not overlap, and incomplete ones are dropped.
Tensor max_pool3d(const Operand& x, Index kernel_size);

}  // namespace camfgp
