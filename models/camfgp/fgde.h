// Section 3.1: the Fine Geometry Detail Extraction network. Tensors are [batch, points, channels].
#pragma once

#include "camfgp/models/camfgp/config.h"
#include "camfgp/models/camfgp/dcpm.h"
#include "camfgp/models/camfgp/state_mixer.h"

namespace camfgp {

/// The output of one scale of FGDE.
struct ScaleFeatures {
  Tensor xyz;            // point coordinates
  Tensor features;       // F_eh, at those points
  Tensor hidden_states;  // the state mixer's states
  Tensor low_features;   // at the next scale's points, and that scale's input
};

/// One scale: local geometry, then DCPM, then the state mixer.
class FgdeStage {
 public:
  FgdeStage(const Scope& scope, const CamFgpConfig& config, int stage_index);
  ScaleFeatures operator()(const Tensor& x, const Neighborhood& neighborhood) const;

 private:
  Index low_point_count_, channel_count_, low_channel_count_;
  double spacing_;
  PositionEmbedding position_embedding_;
  std::optional<LocalMixer> local_mixer_;
  EdgeConvolution pooling_;
  std::optional<Dcpm> dcpm_;
  FeedForward low_feed_forward_, feed_forward_;
  StateMixer state_mixer_;
  std::optional<Linear> merge_projection_;
};

class Fgde {
 public:
  Fgde(const Scope& scope, const CamFgpConfig& config);

  /// Returns the scales from finest to coarsest, with features in `dtype`. The optional `point_embeddings`
  /// [B, N, channel_counts[0]] are added to the initial features of the scans' points.
  std::vector<ScaleFeatures> operator()(const Tensor& scans, DType dtype, const Tensor& point_embeddings = {}) const;

 private:
  CamFgpConfig config_;
  Linear stem_;
  std::vector<FgdeStage> stages_;
};

}  // namespace camfgp
