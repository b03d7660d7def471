#include "camfgp/nn/losses.h"

#include "camfgp/ops/ops.h"

namespace camfgp {

// The two searches are separate statements so that every compiler launches them in the same order.

Tensor chamfer_l1(const Tensor& first, const Tensor& second) {
  const Tensor first_to_second = mean(nearest_distances(first, second));
  return (first_to_second + mean(nearest_distances(second, first))) / 2;
}

Tensor chamfer_l2(const Tensor& first, const Tensor& second) {
  const Tensor first_to_second = mean(nearest_squared_distances(first, second));
  return first_to_second + mean(nearest_squared_distances(second, first));
}

Tensor sample_directions(Index direction_count, Index channel_count, DType dtype, Random stream,
                         const Tensor& counter) {
  const Tensor samples = random_normal({direction_count, channel_count}, dtype, stream, counter);
  return samples / unsqueeze(sqrt(sum(square(samples), 1)), 1);
}

Tensor sliced_wasserstein(const Tensor& first, const Tensor& second, const Tensor& directions) {
  const Tensor sorted_first = compute_sorted_projections(first, directions);
  return mean(sqrt(mean(square(sorted_first - compute_sorted_projections(second, directions)), 2) + 1e-12));
}

Tensor binary_cross_entropy_with_logits(const Tensor& logits, const Tensor& labels) {
  require(logits.shape() == labels.shape(), "binary_cross_entropy_with_logits: {} and {} must have the same shape",
          logits, labels);
  // softplus(x) - x y, with softplus(x) = (x + |x|) / 2 + log(1 + exp(-|x|)). It cannot overflow, and its gradient at 0
  // is correct for any subgradient of |x|.
  const Tensor magnitudes = abs(logits);
  const Tensor linear_terms = logits * (0.5 - labels);
  const Tensor even_terms = log(exp(-magnitudes) + 1);
  return mean(linear_terms + even_terms + 0.5 * magnitudes);
}

Tensor compute_sorted_projections(const Tensor& points, const Tensor& directions) {
  const Tensor rows = reshape(points, {-1, points.size(2)});
  return sort(reshape(matmul(directions, transpose(rows)), {-1, points.size(0), points.size(1)}));
}

}  // namespace camfgp
