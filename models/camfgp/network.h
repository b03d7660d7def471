// The complete CAM-FGP network (Huang, Ma, Zhang, Yang and Song, AAMAS 2026).
#pragma once

#include <optional>
#include <vector>

#include "camfgp/models/camfgp/decoder.h"
#include "camfgp/models/camfgp/fusion.h"
#include "camfgp/models/camfgp/occupancy_head.h"
#include "camfgp/models/camfgp/smoothing.h"
#include "camfgp/models/network.h"

namespace camfgp {

/// CAM-FGP's Prediction::intermediates.
struct CamFgpIntermediates {
  /// [B, points, channels] for each stage of the encoder. HOTN reads them.
  std::vector<Tensor> stage_features;
  /// Set only if the network smooths its scans.
  Roughness roughness;
  std::optional<OccupancyContext> occupancy_context;
};

/// Throws if `prediction` comes from another network type.
const CamFgpIntermediates& get_camfgp_intermediates(const Prediction& prediction);

class CamFgp final : public Network {
 public:
  /// All parameters are 0 until they are initialized or loaded.
  explicit CamFgp(const CamFgpConfig& network_config, const TensorOptions& tensor_options = {});

  Prediction operator()(const Tensor& scans) const override { return predict(scans, {}); }
  Prediction predict(const Tensor& scans, const Tensor& priors) const override;
  Tensor compute_occupancy_logits(const Prediction& prediction, const Tensor& query_points) const override;

  /// Chamfer-L1 at every level, plus HOTN if `batch` has target scans.
  /// `settings.network_settings` is a HotnSettings, or empty.
  Tensor compute_loss(const Prediction& prediction, const Batch& batch, Random stream,
                      const LossSettings& settings) const override;

  /// Returns weights with which the same network without an occupancy head predicts identical points for a scan
  /// without priors. The prior encoder's output is then a constant, which is added to other layers' biases.
  StateDict export_backbone_weights() const;

  const CamFgpConfig& get_config() const { return *get_architecture().get_config<CamFgpConfig>(); }

 private:
  Smoothing::Result smooth_scans(const Tensor& scans) const {
    return smoothing_ ? (*smoothing_)(scans) : Smoothing::Result{scans};
  }

  /// Returns `priors`, or zeros if the network takes priors and `priors` is null.
  Tensor resolve_priors(const Tensor& scans, const Tensor& priors) const;
  std::vector<ScaleFeatures> encode_scans(const Tensor& scans, const Tensor& priors) const;

  std::optional<Smoothing> smoothing_;
  Fgde fgde_;
  Fusion fusion_;
  Decoder decoder_;
  std::optional<PriorEncoder> prior_encoder_;
  std::optional<OccupancyHead> occupancy_head_;
};

}  // namespace camfgp
