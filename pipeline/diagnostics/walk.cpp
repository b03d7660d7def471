// Everything on the page is read from a trace, so the network needs no code for it. assets/walk.js renders it.
#include "camfgp/pipeline/diagnostics/walk.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/io/common/base64.h"
#include "camfgp/data/synthetic/generated_shapes.h"
#include "camfgp/models/camfgp/network.h"
#include "camfgp/ops/ops.h"
#include "camfgp/pipeline/diagnostics/value_export.h"
#include "camfgp/pipeline/render/html_page.h"
#include "camfgp/tensor/view.h"

namespace camfgp {
namespace {

using nlohmann::json;

constexpr Index kExtraShapeCount = 4;

/// Returns the batch's first sample as rows of int16 with one scale.
json quantize_first_sample(const Tensor& batch) {
  const std::vector<double> values = view::select(batch, 0, 0).to_vector<double>();
  double max_magnitude = 1e-30;
  for (const double value : values) max_magnitude = std::max(max_magnitude, std::abs(value));
  const double scale = max_magnitude / 32767;
  std::vector<std::int16_t> quantized_values(values.size());
  std::ranges::transform(values, quantized_values.begin(), [&](double value) { return std::lround(value / scale); });
  return {{"width", batch.size(-1)},
          {"scale", scale},
          {"steps", encode_base64(std::as_bytes(std::span(quantized_values)))}};
}

Tensor copy_to_cpu_float32(const Tensor& x) { return x.to(cpu()).to(DType::f32); }

Index parse_head_count(const Node& attention_node) {
  constexpr std::string_view kPrefix = "head_count=";
  return std::stoll(attention_node.attributes.substr(attention_node.attributes.find(kPrefix) + kPrefix.size()));
}

class WalkthroughBuilder {
 public:
  explicit WalkthroughBuilder(InspectionTarget& inspection_target)
      : inspection_target_(inspection_target),
        network_(*inspection_target.get_model().network),
        config_(*network_.get_architecture().get_config<CamFgpConfig>()),
        trace_(inspection_target.record_trace(StepPhase::forward, {.keep = true})) {}

  render::HtmlPage build_page() {
    json details{{"stages", serialize_stages()},
                 {"cues", quantize_first_sample(trace_.at("encoder/compute_covariance_features").value)},
                 {"attentions", serialize_attentions()},
                 {"mixers", serialize_mixers()},
                 {"fusion", serialize_fusion()},
                 {"growth", serialize_decoder_levels()}};
    // The dense cloud is the last, so it determines the up direction.
    render::HtmlPage page{.title = inspection_target_.get_title(),
                          .render_scenes = {render::build_render_scene_from_clouds(clouds_)},
                          .template_name = "walk.html"};
    const json provenance = json::parse(inspection_target_.get_model().provenance, nullptr, false);
    const bool was_trained_with_hotn = provenance.contains("hotn") && provenance["hotn"] == true;
    if (was_trained_with_hotn || inspection_target_.get_batch().target_scans) {
      details["hotn"] = serialize_hotn(page.render_scenes);
      details["hotn"]["wasTrained"] = was_trained_with_hotn;
    }
    page.details_json = details.dump();
    return page;
  }

 private:
  std::vector<const Node*> find_op_nodes(const std::string& op) const {
    std::vector<const Node*> nodes;
    for (const Node& node : trace_.nodes) {
      if (node.op == op) nodes.push_back(&node);
    }
    return nodes;
  }

  Tensor get_input_value(const Node& node, std::size_t input_index) const {
    return copy_to_cpu_float32(trace_.get_input(node, input_index).value);
  }

  /// Returns the index in `clouds_` of the cloud whose points correspond to the rows of `node`.
  Index get_cloud_index(const Node& node) {
    const Node* cloud_node = find_cloud_node(trace_, node);
    require(cloud_node != nullptr, "{} describes no cloud", node.name);
    const Points points = get_first_cloud(cloud_node->value);
    if (std::ranges::count(clouds_, points) == 0) clouds_.push_back(points);
    return std::ranges::find(clouds_, points) - clouds_.begin();
  }

  json serialize_stages() {
    json stages;
    for (Index s = 0; s < CamFgpConfig::kStageCount; ++s) {
      const Node& features = trace_.at(std::format("encoder.stages.{}.feed", s));
      stages.push_back({{"cloud", get_cloud_index(features)}, {"width", features.shape[2]}});
    }
    return stages;
  }

  // The kernel never stores the attention weights, so the page computes one row of them from q and k.
  json serialize_attentions() {
    json attentions = json::array();
    for (const Node* node : find_op_nodes("attention")) {
      attentions.push_back({{"module", node->module},
                            {"queries", get_cloud_index(trace_.get_input(*node, 0))},
                            {"keys", get_cloud_index(trace_.get_input(*node, 1))},
                            {"heads", parse_head_count(*node)},
                            {"q", quantize_first_sample(get_input_value(*node, 0))},
                            {"k", quantize_first_sample(get_input_value(*node, 1))}});
    }
    return attentions;
  }

  json serialize_mixers() {
    json mixers;
    for (const Node* node : find_op_nodes("state_weights")) {
      const Tensor saliency = get_input_value(*node, 2);
      mixers.push_back({{"module", node->module},
                        {"cloud", get_cloud_index(*node)},
                        {"saliency", exp(saliency).to_vector<double>()},
                        {"importance", quantize_first_sample(state_weights(Tensor::full(node->shape, 1),
                                                                           get_input_value(*node, 1), saliency))}});
    }
    return mixers;
  }

  json serialize_fusion() const {
    const std::vector<double> fusion_weights = trace_.at("encoder/softmax").value.to_vector<double>();
    json sources;
    for (std::size_t s = 0; s < fusion_weights.size(); ++s) {
      sources.push_back({{"share", fusion_weights[s]},
                         {"code", quantize_first_sample(trace_.at(std::format("encoder.heads.{}", s)).value)}});
    }
    return sources;
  }

  json serialize_decoder_levels() {
    const Tensor selected_indices = view::select(find_op_nodes("farthest_points").back()->value, 0, 0);
    std::vector<bool> is_seed;
    for (const std::int32_t index : selected_indices.to_vector<std::int32_t>())
      is_seed.push_back(index >= config_.point_counts[1]);
    json levels;
    for (const char* name : {"decoder.seed_points", "decoder.coarse_place", "decoder.fine_place", "decoder"})
      levels.push_back(get_cloud_index(trace_.at(name)));
    return {{"levels", levels}, {"isSeed", is_seed}};
  }

  /// Returns each stage's features as one batch. Reorders `scans` as the encoder does, so that points match feature
  /// rows.
  std::vector<Tensor> compute_stage_features(std::vector<Points>& scans) const {
    std::vector<Tensor> batch(CamFgpConfig::kStageCount);
    for (Points& scan : scans) {
      std::vector<Tensor> scan_features;
      const Trace trace = trace_of(
          [&] {
            scan_features = get_camfgp_intermediates(network_(inspection_target_.stack_clouds({scan}))).stage_features;
          },
          inspection_target_.get_parameters(), {.keep = true});
      scan = get_first_cloud(trace.at("encoder/gather_rows").value);
      for (std::size_t s = 0; s < scan_features.size(); ++s)
        batch[s] = batch[s] ? concat({batch[s], scan_features[s]}, 0) : scan_features[s];
    }
    return batch;
  }

  /// Uses a small training-like batch: this scan and a few others as sources, and scans with sensor noise as targets.
  json serialize_hotn(std::vector<render::RenderScene>& render_scenes) const {
    std::vector<Points> sources{get_first_cloud(inspection_target_.get_batch().scans)}, targets;
    json names{"This scan"};
    for (Index shape_index = 0; shape_index < kExtraShapeCount; ++shape_index) {
      sources.push_back(inspection_target_.generate_pair(shape_index, 0).scan);
      names.push_back(get_generated_category(shape_index));
      targets.push_back(add_sensor_noise(inspection_target_.generate_pair(shape_index, 1).scan, Random(shape_index)));
    }
    targets.insert(targets.begin(), add_sensor_noise(sources[0], Random(0)));
    const std::vector<Tensor> source_features = compute_stage_features(sources),
                              target_features = compute_stage_features(targets);
    for (std::size_t i = 0; i < sources.size(); ++i)
      render_scenes.push_back(render::build_render_scene_from_clouds({targets[i], sources[i]}));
    const Trace loss_trace = trace_of(
        [&] { compute_hotn_loss(source_features, target_features, Random(0), inspection_target_.get_batch().step); },
        nullptr, {.keep = true});
    json stages;
    for (const Node& node : loss_trace.nodes) {
      if (node.op != "sinkhorn") continue;
      stages.push_back(
          {{"costs", quantize_first_sample(loss_trace.get_input(node, 0).value)},
           {"plan", quantize_first_sample(node.value)},
           {"flows", serialize_transport_plans(source_features.at(stages.size()), target_features.at(stages.size()))}});
    }
    return {{"names", names}, {"stages", stages}};
  }

  /// Eq. 9 and 10: the plan between the first source's points and each target's.
  static json serialize_transport_plans(const Tensor& sources, const Tensor& targets) {
    const HotnSettings settings;
    const auto slice_features = [&](const Tensor& features, Index sample) {
      return copy_to_cpu_float32(
          slice(slice(features, 0, sample, 1), 1, 0, std::min(settings.point_count, features.size(1))));
    };
    json plans;
    for (Index target_index = 0; target_index < targets.size(0); ++target_index) {
      const Tensor costs = pair_distances(slice_features(sources, 0), slice_features(targets, target_index));
      plans.push_back(quantize_first_sample(sinkhorn(
          costs, affine(unsqueeze(mean(costs), 0), settings.relative_epsilon, 1e-12), settings.iteration_count)));
    }
    return plans;
  }

  InspectionTarget& inspection_target_;
  const Network& network_;
  const CamFgpConfig& config_;
  Trace trace_;
  std::vector<Points> clouds_;
};

}  // namespace

void write_walk_page(const Path& path, InspectionTarget& inspection_target) {
  const Architecture& architecture = inspection_target.get_model().network->get_architecture();
  require(architecture.get_config<CamFgpConfig>() != nullptr,
          "the walk explains CAM-FGP, and this is {}; use `inspect graph`", architecture.get_name());
  render::write_page(path, WalkthroughBuilder(inspection_target).build_page());
}

}  // namespace camfgp
