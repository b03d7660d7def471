#include "camfgp/ops/convolution.h"

#include <limits>

#include "camfgp/autograd/launch.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/ops/checks.h"
#include "camfgp/ops/elementwise.h"
#include "camfgp/ops/layout.h"
#include "camfgp/ops/matmul.h"
#include "camfgp/ops/reduce.h"
#include "camfgp/tensor/kernels/convolution.h"

namespace camfgp {
namespace {

/// Returns `shape` without its first and last dimension.
Shape get_spatial_sizes(const Shape& shape) { return shape.without_dim(0).without_dim(-1); }

/// The shapes on both sides of unfold and fold.
struct WindowLayout {
  kernel::SlidingWindow window;
  Shape volume_shape, columns_shape;

  WindowLayout(const char* op_name, const Shape& shape, const Shape& kernel_size, Index stride, Index padding)
      : volume_shape(shape), columns_shape(shape) {
    constexpr Index kMaxSize = 1 << 28, kMaxCount = std::numeric_limits<std::int32_t>::max();
    const int dim_count = kernel_size.dim();
    require(
        dim_count >= 1 && dim_count <= 3 && shape.dim() == dim_count + 2 && shape.numel() > 0,
        "{}: the shape {} must be [batch, sizes..., channels] and not empty, with one to three sizes that match the "
        "kernel size {}",
        op_name, shape, kernel_size);
    require(stride >= 1 && stride <= kMaxSize && padding >= 0 && padding <= kMaxSize,
            "{}: the stride must be in [1, {}] and the padding in [0, {}], got {} and {}", op_name, kMaxSize, kMaxSize,
            stride, padding);
    window.stride = static_cast<int>(stride);
    auto window_count = static_cast<double>(shape[0]), column_count = static_cast<double>(shape[-1]);
    for (int dim = 0; dim < dim_count; ++dim) {
      const Index size = shape[dim + 1];
      require(size >= 1 && size <= kMaxSize && kernel_size[dim] >= 1 && kernel_size[dim] <= size + 2 * padding,
              "{}: the kernel size {} must be positive and fit in the sizes {} with a padding of {}", op_name,
              kernel_size, get_spatial_sizes(shape), padding);
      columns_shape[dim + 1] = (size + 2 * padding - kernel_size[dim]) / stride + 1;
      window_count *= static_cast<double>(columns_shape[dim + 1]);
      column_count *= static_cast<double>(kernel_size[dim]);
      const int axis = dim + 3 - dim_count;
      window.volume_size[axis] = static_cast<int>(size);
      window.kernel_size[axis] = static_cast<int>(kernel_size[dim]);
      window.window_count[axis] = static_cast<int>(columns_shape[dim + 1]);
      window.padding[axis] = static_cast<int>(padding);
    }
    require(shape.numel() / shape[-1] <= kMaxCount && window_count <= kMaxCount && column_count <= kMaxCount,
            "{}: the shape {} with the kernel size {} has more than {} voxels, windows or values in a window", op_name,
            shape, kernel_size, kMaxCount);
    columns_shape[-1] *= kernel_size.numel();
  }

  Tensor launch_unfold(const Tensor& volume) const {
    const kernel::Unfold unfold_kernel{window, contiguous(volume), volume.new_empty(columns_shape)};
    launch(unfold_kernel);
    return unfold_kernel.columns;
  }

  Tensor launch_fold(const Tensor& columns) const {
    const kernel::Fold fold_kernel{window, contiguous(columns), columns.new_empty(volume_shape)};
    launch(fold_kernel);
    return fold_kernel.volume;
  }
};

/// `input_dim` is the dimension of `weight` that has the input channels, and `output_dim` the output channels.
void require_convolution_arguments(const char* op_name, int dim_count, const Tensor& x, const Tensor& weight,
                                   const Tensor& bias, int input_dim, int output_dim) {
  require(x && weight, "{}: the input and the weight must be defined", op_name);
  require_same_dtype_and_device(op_name, {x, weight, bias});
  require(x.dim() == dim_count + 2 && weight.dim() == dim_count + 2 && x.size(-1) == weight.size(input_dim) &&
              weight.numel() > 0,
          "{}: {} must be [batch, {} sizes, channels], and the weight {} must have {} kernel sizes and those channels "
          "as its {} dimension",
          op_name, x, dim_count, weight, dim_count, input_dim == 0 ? "first" : "last");
  require(!bias || bias.shape() == Shape{weight.size(output_dim)}, "{}: the bias {} must be [{}]", op_name, bias,
          weight.size(output_dim));
}

Tensor apply_convolution(const char* op_name, int dim_count, const Tensor& x, const Tensor& weight, const Tensor& bias,
                         Index stride, Index padding) {
  require_convolution_arguments(op_name, dim_count, x, weight, bias, -1, 0);
  return linear(unfold(x, get_spatial_sizes(weight.shape()), stride, padding), reshape(weight, {weight.size(0), -1}),
                bias);
}

}  // namespace

Tensor unfold(const Operand& x, const Shape& kernel_size, Index stride, Index padding) {
  CAMFGP_OP(unfold, x, kernel_size, stride, padding);
  require_same_dtype_and_device("unfold", {x});
  const WindowLayout layout("unfold", x.shape(), kernel_size, stride, padding);
  return record_op({x}, layout.launch_unfold(x),
                   [layout](const Tensor& dy, const Grad& dx) { dx.accumulate(layout.launch_fold(dy)); });
}

Tensor fold(const Operand& columns, const Shape& output_size, const Shape& kernel_size, Index stride, Index padding) {
  CAMFGP_OP(fold, columns, output_size, kernel_size, stride, padding);
  require_same_dtype_and_device("fold", {columns});
  require(columns.dim() == output_size.dim() + 2 && kernel_size.numel() > 0,
          "fold: {} must have two more dimensions than the output size {}, and the kernel size {} must be positive",
          columns, output_size, kernel_size);
  const Shape shape =
      output_size.with_inserted_dim(0, columns.size(0)).with_inserted_dim(-1, columns.size(-1) / kernel_size.numel());
  const WindowLayout layout("fold", shape, kernel_size, stride, padding);
  require(columns.shape() == layout.columns_shape, "fold: {} must be {} for the output size {}", columns,
          layout.columns_shape, output_size);
  return record_op({columns}, layout.launch_fold(columns),
                   [layout](const Tensor& dy, const Grad& dcolumns) { dcolumns.accumulate(layout.launch_unfold(dy)); });
}

Tensor conv1d(const Operand& x, const Tensor& weight, const Tensor& bias, Index stride, Index padding) {
  CAMFGP_OP(conv1d, x, weight, bias, stride, padding);
  return apply_convolution("conv1d", 1, x, weight, bias, stride, padding);
}

Tensor conv2d(const Operand& x, const Tensor& weight, const Tensor& bias, Index stride, Index padding) {
  CAMFGP_OP(conv2d, x, weight, bias, stride, padding);
  return apply_convolution("conv2d", 2, x, weight, bias, stride, padding);
}

Tensor conv3d(const Operand& x, const Tensor& weight, const Tensor& bias, Index stride, Index padding) {
  CAMFGP_OP(conv3d, x, weight, bias, stride, padding);
  return apply_convolution("conv3d", 3, x, weight, bias, stride, padding);
}

Tensor conv_transpose3d(const Operand& x, const Tensor& weight, const Tensor& bias, Index stride, Index padding) {
  CAMFGP_OP(conv_transpose3d, x, weight, bias, stride, padding);
  require_convolution_arguments("conv_transpose3d", 3, x, weight, bias, 0, -1);
  const Shape kernel_size = get_spatial_sizes(weight.shape());
  Shape output_size = get_spatial_sizes(x.shape());
  for (int dim = 0; dim < 3; ++dim) output_size[dim] = (output_size[dim] - 1) * stride - 2 * padding + kernel_size[dim];
  const Tensor y =
      fold(linear(x, transpose(reshape(weight, {weight.size(0), -1}))), output_size, kernel_size, stride, padding);
  return bias ? y + bias : y;
}

Tensor max_pool3d(const Operand& x, Index kernel_size) {
  CAMFGP_OP(max_pool3d, x, kernel_size);
  require(x && x.dim() == 5, "max_pool3d: {} must be [batch, 3 sizes, channels]", x);
  const Tensor columns = unfold(x, {kernel_size, kernel_size, kernel_size}, kernel_size);
  return amax(reshape(columns, columns.shape().with_size(-1, -1).with_inserted_dim(-1, x.size(-1))), -2);
}

}  // namespace camfgp
