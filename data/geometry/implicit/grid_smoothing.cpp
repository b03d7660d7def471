#include "camfgp/data/geometry/implicit/grid_smoothing.h"

#include "camfgp/base/threads.h"

namespace camfgp {
namespace {

constexpr int kBlurPassCount = 2;

/// The binomial filter along each axis, with `dilation` nodes between its taps. At the ends of a row it wraps around
/// to the opposite border, which is outside too.
std::vector<float> blur_values(std::vector<float> values, const GridCoordinates& strides, Index dilation) {
  std::vector<float> blurred_values = values;
  const Index margin = dilation * strides[2], element_count = std::max<Index>(0, std::ssize(values) - 2 * margin);
  for (int pass = 0; pass < kBlurPassCount; ++pass) {
    for (const Index stride : strides) {
      parallel_for_blocks(element_count, 4 * kElementsPerTask, [&, step = dilation * stride](Index first, Index last) {
        const float* source = values.data() + margin;
        float* target = blurred_values.data() + margin;
        for (Index i = first; i < last; ++i)
          target[i] = 0.25F * (source[i - step] + source[i + step]) + 0.5F * source[i];
      });
      values.swap(blurred_values);
    }
  }
  return values;
}

/// Whether the solid is at most about three nodes thick at node `index`, along some axis.
bool is_thin_node(const ScalarGrid& grid, Index index) {
  const auto is_outside = [&](Index node_index) {
    return node_index < 0 || node_index >= std::ssize(grid.values) || !grid.is_inside(node_index);
  };
  return std::ranges::any_of(grid.get_strides(), [&](Index stride) {
    return is_outside(index - 2 * stride) && is_outside(index + 2 * stride);
  });
}

}  // namespace

void smooth_grid(ScalarGrid& grid, float noise_amplitude) {
  const GridCoordinates strides = grid.get_strides();
  const std::vector<float> blurred_once = blur_values(grid.values, strides, 1),
                           blurred_twice = blur_values(blurred_once, strides, 1);
  std::vector<float> result = blur_values(blurred_twice, strides, 2);
  for (Index i = 0; i < std::ssize(result); ++i) {
    // Tukey's twicing: adding back the blurred residual cancels the blur's bias on a curved surface.
    const float smoothed_value = 2 * blurred_once[i] - blurred_twice[i];
    result[i] = std::clamp(result[i], smoothed_value - noise_amplitude, smoothed_value + noise_amplitude);
    if (result[i] <= 0 && grid.values[i] > noise_amplitude && is_thin_node(grid, i)) result[i] = grid.values[i];
  }
  grid.values = std::move(result);
  grid.close_border();
}

}  // namespace camfgp
