#include "camfgp/models/camfgp/network.h"

#include <algorithm>
#include <any>
#include <memory>
#include <utility>

#include "camfgp/autograd/launch.h"

namespace camfgp {
namespace {

const CamFgpConfig& validate_config(const CamFgpConfig& config) {
  config.validate();
  return config;
}

std::vector<Tensor> collect_features(const std::vector<ScaleFeatures>& scales) {
  std::vector<Tensor> features(scales.size());
  std::ranges::transform(scales, features.begin(), &ScaleFeatures::features);
  return features;
}

}  // namespace

std::unique_ptr<Network> CamFgpConfig::create_network(const TensorOptions& tensor_options) const {
  return std::make_unique<CamFgp>(*this, tensor_options);
}

const CamFgpIntermediates& get_camfgp_intermediates(const Prediction& prediction) {
  const auto* intermediates = std::any_cast<CamFgpIntermediates>(&prediction.intermediates);
  require(intermediates != nullptr, "CAM-FGP: the prediction comes from another network type");
  return *intermediates;
}

CamFgp::CamFgp(const CamFgpConfig& network_config, const TensorOptions& tensor_options)
    : Network(validate_config(network_config)),
      smoothing_(make_optional_module<Smoothing>(network_config.use_smoothing, Scope(get_parameters()) / "smoothing",
                                                 network_config.neighbor_count)),
      fgde_(Scope(get_parameters()) / "encoder", network_config),
      fusion_(Scope(get_parameters()) / "encoder", network_config),
      decoder_(get_parameters(), network_config),
      prior_encoder_(make_optional_module<PriorEncoder>(has_occupancy(), Scope(get_parameters()) / "priors",
                                                        network_config.channel_counts[0],
                                                        network_config.get_code_size())),
      occupancy_head_(
          make_optional_module<OccupancyHead>(has_occupancy(), Scope(get_parameters()) / "occupancy", network_config)) {
  get_parameters().allocate(tensor_options);
}

Tensor CamFgp::resolve_priors(const Tensor& scans, const Tensor& priors) const {
  if (!prior_encoder_) return {};
  const Shape shape{scans.size(0), PriorLayout::kRowCount, PriorLayout::kColumnCount};
  if (!priors) return fill(scans.new_empty(shape), 0);
  require(priors.shape() == shape, "CAM-FGP: the priors {} must have the shape {}", priors, shape);
  return priors;
}

std::vector<ScaleFeatures> CamFgp::encode_scans(const Tensor& scans, const Tensor& priors) const {
  const DType dtype = get_parameters().get_tensor_options().dtype;
  return fgde_(scans, dtype, prior_encoder_ ? prior_encoder_->embed_points(priors, scans.detach(), dtype) : Tensor());
}

Prediction CamFgp::predict(const Tensor& scans, const Tensor& priors) const {
  const auto [smoothed_scans, roughness] = smooth_scans(scans);
  const Tensor resolved_priors = resolve_priors(scans, priors);
  const std::vector<ScaleFeatures> scales = encode_scans(smoothed_scans, resolved_priors);
  Tensor shape_code = fusion_(scales);
  if (prior_encoder_) shape_code = prior_encoder_->add_to_code(resolved_priors, shape_code);
  const Decoder::Output decoder_output = decoder_(scales, shape_code);
  CamFgpIntermediates intermediates{collect_features(scales), roughness};
  if (occupancy_head_) {
    intermediates.occupancy_context = occupancy_head_->compute_context(
        resolved_priors, shape_code, {decoder_output.coarse.xyz, decoder_output.coarse.features},
        {decoder_output.fine.xyz, decoder_output.fine.features}, {scales[0].xyz, scales[0].features});
  }
  return {decoder_output.clouds, std::move(intermediates)};
}

Tensor CamFgp::compute_occupancy_logits(const Prediction& prediction, const Tensor& query_points) const {
  if (!occupancy_head_) return Network::compute_occupancy_logits(prediction, query_points);
  const std::optional<OccupancyContext>& context = get_camfgp_intermediates(prediction).occupancy_context;
  require(context.has_value(), "compute_occupancy_logits: the prediction comes from a different network");
  return occupancy_head_->compute_logits(*context, query_points);
}

StateDict CamFgp::export_backbone_weights() const {
  StateDict weights = get_parameters().get_state_dict();
  if (!prior_encoder_) return weights;
  std::erase_if(weights, [](const auto& entry) {
    return entry.first.starts_with("priors.") || entry.first.starts_with("occupancy.");
  });
  const auto make_zeros = [&](const Shape& shape) { return fill(get_parameters().get_values().new_empty(shape), 0); };
  const Tensor point = make_zeros({1, 1, 3}), priors = resolve_priors(point, {});
  const auto add_to_bias = [&](const std::string& layer_name, const Tensor& term) {
    Tensor& bias = weights.at(layer_name + ".bias");
    bias = bias + reshape(term, bias.shape());
  };
  add_to_bias("encoder.stem", prior_encoder_->embed_points(priors, point, point.dtype()));
  // The shape code is a weighted mean of the fusion's heads.
  const Tensor code_term = prior_encoder_->add_to_code(priors, make_zeros({1, get_config().get_code_size()}));
  for (Index head_index = 0; head_index < weights.at("encoder.beta").size(0); ++head_index) {
    add_to_bias(std::format("encoder.heads.{}.1", head_index), code_term);
  }
  return weights;
}

Tensor CamFgp::compute_loss(const Prediction& prediction, const Batch& batch, Random stream,
                            const LossSettings& settings) const {
  Tensor total = compute_completion_loss(ChamferNorm::l1, prediction.clouds, batch, stream, settings);
  if (!batch.target_scans) return total;
  const CamFgpIntermediates& source = get_camfgp_intermediates(prediction);
  const HotnSettings hotn =
      settings.network_settings.has_value() ? std::any_cast<HotnSettings>(settings.network_settings) : HotnSettings{};
  const auto [smoothed_targets, roughness] = smooth_scans(batch.target_scans);
  if (smoothing_)
    total = total + settings.log_term("roughness", compute_roughness_loss(source.roughness, roughness, hotn));
  const std::vector<ScaleFeatures> target_scales = encode_scans(smoothed_targets, resolve_priors(smoothed_targets, {}));
  return total + settings.log_term("hotn", compute_hotn_loss(source.stage_features, collect_features(target_scales),
                                                             stream, batch.step, hotn));
}

}  // namespace camfgp
