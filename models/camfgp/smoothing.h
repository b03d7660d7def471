// Not in the paper: a first step that removes sensor noise from the scan, with a strength that HOTN can adjust. The
// decoder reuses the scanned points directly, so feature alignment alone cannot move them.
#pragma once

#include "camfgp/models/camfgp/hotn.h"
#include "camfgp/nn/layers.h"

namespace camfgp {

class Smoothing {
 public:
  struct Result {
    Tensor scans;
    Roughness roughness;
  };

  Smoothing(const Scope& scope, Index neighbor_count)
      : neighbor_count_(neighbor_count), gate_(scope / "gate", 1, 1, WeightInit::zero) {}

  /// Moves each point toward the plane of its neighbors by a fraction `strength` of the distance. The strength is
  /// predicted per scan from its roughness, and is initially close to 0.
  Result operator()(const Tensor& scans) const {
    const ModuleMark mark;
    const auto compute_norms = [](const Tensor& vectors) { return unsqueeze(sqrt(sum(square(vectors), 2)), 2); };
    // A sparse scan is padded with duplicate points, which would make its spacing 0.
    const Tensor neighbor_indices = nearest_points(scans, mask_duplicate_points(scans), neighbor_count_),
                 plane_offsets = compute_plane_offsets(scans, neighbor_indices);
    const Tensor nearest_neighbors = reshape(gather_rows(scans, slice(neighbor_indices, 2, 1, 1)), scans.shape());
    const Tensor spacing = unsqueeze(mean(compute_norms(nearest_neighbors - scans), 1), 1) + 1e-6;
    // With more than 6 neighbors, a clean scan of thin parts has the same roughness as a noisy scan.
    const Tensor local_indices = slice(neighbor_indices, 2, 0, std::min<Index>(6, neighbor_count_));
    const Tensor input_heights = compute_norms(compute_plane_offsets(scans, local_indices)) / spacing;
    const Tensor fully_smoothed_heights =
        compute_norms(compute_plane_offsets(scans + plane_offsets, local_indices)) / spacing;
    const Tensor strength =
        unsqueeze(sigmoid(affine(gate_(8 * mean(compute_log_heights(input_heights), 1)), kGateGain, -4)), 2);
    // The plane fit has no gradient, so the residual heights are interpolated linearly between those two values.
    return {scans + strength.detach() * plane_offsets,
            {input_heights, input_heights + strength * (fully_smoothed_heights - input_heights), strength}};
  }

 private:
  Index neighbor_count_;
  Linear gate_;
};

}  // namespace camfgp
