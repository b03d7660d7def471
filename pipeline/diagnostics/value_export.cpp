#include "camfgp/pipeline/diagnostics/value_export.h"

#include <algorithm>
#include <numeric>

#include "camfgp/base/filesystem.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/io/formats.h"
#include "camfgp/data/io/npy.h"
#include "camfgp/pipeline/render/image.h"
#include "camfgp/tensor/view.h"

namespace camfgp {
namespace {

bool has_same_rows(const Node& node, const Node& other) {
  return node.shape.dim() >= 2 && other.shape.dim() >= 2 && node.shape[0] == other.shape[0] &&
         node.shape[1] == other.shape[1];
}

bool is_cloud(const Node& node) { return node.shape.dim() == 3 && node.shape[2] == 3 && is_floating_point(node.dtype); }

/// Returns one scalar per point of the first sample.
std::vector<double> reduce_per_point(const Tensor& value, std::optional<Index> channel) {
  const Index point_count = value.size(1), channel_count = value.numel() / value.size(0) / point_count;
  require(channel.value_or(0) >= 0 && channel.value_or(0) < channel_count,
          "{} has no channel {}; pass one from 0 to {}", value, channel.value_or(0), channel_count - 1);
  const std::vector<double> sample_values = view::select(value, 0, 0).to_vector<double>();
  std::vector<double> point_values(point_count);
  for (Index point_index = 0; point_index < point_count; ++point_index) {
    const double* row = &sample_values[point_index * channel_count];
    point_values[point_index] = channel || channel_count == 1
                                    ? row[channel.value_or(0)]
                                    : std::sqrt(std::inner_product(row, row + channel_count, row, 0.0));
  }
  return point_values;
}

void write_colored_cloud(const Path& path, Points points, const std::vector<double>& point_values,
                         const std::string& label) {
  using namespace render;
  const double min_value = compute_quantile(point_values, 0.02), max_value = compute_quantile(point_values, 0.98);
  const auto get_color = [&](std::size_t i) {
    return get_error_color(max_value > min_value ? std::max(0.0, point_values[i] - min_value) / (max_value - min_value)
                                                 : 0);
  };
  if (get_extension(path) == ".png") {
    RenderScene render_scene = build_render_scene_from_clouds({points});
    Splats& splats = render_scene.panels[0].splats;
    for (std::size_t i = 0; i < splats.size(); ++i) splats[i].colors.fill(get_color(i));
    render_scene.title = label;
    render_scene.error_legend = {"",
                                 {std::format("{:.3g}", min_value), std::format("{:.3g}", (min_value + max_value) / 2),
                                  std::format("{:.3g}", max_value)}};
    const Canvas canvas = rasterize_scene(render_scene, ColorMode::error, 768);
    return write_file(path, [&](std::ostream& out) { canvas.encode_png(out); });
  }
  PointCloud cloud{std::move(points)};
  cloud.set_attribute(kIntensities, {point_values.begin(), point_values.end()});
  const auto colors = cloud.ensure_attribute(kColors);
  for (std::size_t i = 0; i < point_values.size(); ++i)
    colors[i] = {get_color(i)[0], get_color(i)[1], get_color(i)[2], 255};
  require_writable_format(path);
  require(list_unsupported_attributes(path, cloud).empty(), "{}: this format cannot hold colors and values; use .ply",
          path.string());
  write_cloud(path, cloud);
}

}  // namespace

const Node* find_cloud_node(const Trace& trace, const Node& node) {
  const Index start_index = &node - trace.nodes.data();
  std::vector<bool> is_related(trace.nodes.size());
  is_related[start_index] = true;
  for (Index node_index = start_index; node_index >= 0; --node_index) {
    const Node& predecessor = trace.nodes[node_index];
    if (!is_related[node_index] || !has_same_rows(predecessor, node)) continue;
    if (is_cloud(predecessor)) return &predecessor;
    // The rows of attention's result correspond to its queries.
    for (const Edge& edge :
         std::span(predecessor.inputs).first(predecessor.op == "attention" ? 1 : predecessor.inputs.size()))
      is_related[edge.source_index] = true;
  }
  for (Index node_index = start_index + 1; node_index < std::ssize(trace.nodes); ++node_index) {
    const Node& successor = trace.nodes[node_index];
    is_related[node_index] =
        has_same_rows(successor, node) && std::ranges::any_of(successor.inputs, [&](const Edge& edge) {
          return edge.source_index >= start_index && is_related[edge.source_index];
        });
    if (is_related[node_index] && is_cloud(successor)) return &successor;
  }
  return nullptr;
}

Points get_first_cloud(const Tensor& clouds) {
  Points points = to_points(view::select(clouds, 0, 0));
  require(std::ranges::all_of(points, is_finite), "some points are not finite; `camfgp inspect nan` finds the cause");
  return points;
}

std::string write_value(const Path& path, const Trace& trace, const std::string& name,
                        const ValueExportOptions& options) {
  const Node& node = trace.at(name);
  const Tensor& value = options.export_gradient ? node.gradient : node.value;
  const std::string description = (options.export_gradient ? "the gradient of " : "") + node.name;
  require(static_cast<bool>(value), "there is no {} of {}; `camfgp inspect values` shows which have one",
          options.export_gradient ? "gradient" : "stored value", node.name);
  if (get_extension(path) == ".npy") {
    require(!options.channel && options.cloud_name.empty(),
            "{}: an array is written in full; remove `channel` and `on`", path.string());
    write_file(path, [&](std::ostream& out) { write_npy_tensor(out, value); });
    return std::format("{}, {}", description, value);
  }
  const Node* cloud = options.cloud_name.empty() ? find_cloud_node(trace, node) : &trace.at(options.cloud_name);
  require(cloud != nullptr && is_cloud(*cloud) && has_same_rows(*cloud, node),
          "{}, {}, does not have one row per point of a cloud; write it as .npy, or name its cloud with `on`",
          node.name, node.format_type());
  const std::vector<double> point_values = reduce_per_point(value, options.channel);
  require(std::ranges::all_of(point_values, [](double point_value) { return std::isfinite(point_value); }),
          "{} is not finite; write it as .npy, or find the cause with `camfgp inspect nan`", description);
  const std::string label =
      options.channel ? std::format("{}, channel {}", description, *options.channel) : description;
  write_colored_cloud(path, options.transform.denormalize_points(get_first_cloud(cloud->value)), point_values, label);
  return std::format("{}, on the {} points of {}", label, point_values.size(), cloud->name);
}

}  // namespace camfgp
