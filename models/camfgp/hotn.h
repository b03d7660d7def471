// Section 3.2: the Hierarchical Optimal Transport network. It is a training loss with no parameters, which aligns the
// features of unlabeled target scans with those of the labeled source scans.
#pragma once

#include "camfgp/nn/losses.h"
#include "camfgp/ops/ops.h"

namespace camfgp {

struct HotnSettings {
  double weight = 0.01;            // in the total loss, divided among the stages
  Index point_count = 128;         // per stage; a prefix in farthest point order, so evenly distributed
  Index direction_count = 64;      // the M of eq. 11
  double relative_epsilon = 0.05;  // Sinkhorn's entropy weight, as a fraction of the mean cost
  int iteration_count = 20;
  bool is_sliced = true;  // eq. 11, or else eq. 9 and 10
};

/// Returns [M, I, J]: per direction, the Wasserstein-2 distance between sample i of source [I, L, C] and sample j of
/// target [J, L, C]. Eq. 11 is their mean, divided here by sqrt(L) so that it does not grow with the point count.
Tensor compute_sliced_distances(const Tensor& source, const Tensor& target, const Tensor& directions);

/// Eq. 4 to 6: the cost of the entropic transport between uniform marginals, for each of costs [B, I, J].
Tensor compute_transport_cost(const Tensor& costs, const HotnSettings& settings = {});

/// Returns [I, J], eq. 9 and 10: the transport cost between two samples' features. Eq. 11 is a much cheaper estimate.
Tensor compute_unsliced_distances(const Tensor& source, const Tensor& target, const HotnSettings& settings = {});

/// Eq. 4 with the distances between samples as its cost, in units of the source's per-channel standard deviation. Only
/// `target` gets a gradient.
Tensor compute_hierarchical_distance(const Tensor& source, const Tensor& target, const Tensor& directions,
                                     const HotnSettings& settings = {});

/// Each point's distance to its local plane (its height) before and after smoothing, in units of the point spacing.
struct Roughness {
  Tensor input_heights, smoothed_heights;  // [B, N, 1]
  Tensor strength;                         // [B, 1, 1], from 0 to 1
};

/// Heights are compared on a log scale, so that the few points on edges do not dominate the many on faces. A scan's
/// mean is about 0 when its noise is close to its point spacing.
inline Tensor compute_log_heights(const Tensor& heights) { return log(affine(heights, 4.5, 0.135)); }

/// The gate's two parameters must change greatly in few steps, so its output is multiplied by this factor.
constexpr double kGateGain = 200;

/// The transport loss on the points' heights instead of their features. It is minimal when the smoothed targets have
/// the roughness of the sources, and the sources are not modified.
Tensor compute_roughness_loss(const Roughness& source, const Roughness& target, const HotnSettings& settings = {});

/// Returns the weighted mean of compute_hierarchical_distance over the features of FGDE's stages. Stage s samples its
/// directions from the substream s of `stream`.
Tensor compute_hotn_loss(const std::vector<Tensor>& source, const std::vector<Tensor>& target, Random stream,
                         const Tensor& counter, const HotnSettings& settings = {});

}  // namespace camfgp
