#include "camfgp/pipeline/render/html_page.h"

#include <map>
#include <nlohmann/json.hpp>
#include <ostream>

#include "camfgp/data/io/common/base64.h"

/// Defined in embedded_assets.c. Returns null if there is no such file.
extern "C" const char* camfgp_find_asset(const char* name);

namespace camfgp::render {
namespace {

using nlohmann::json;

/// The vertex layout that assets/renderer.js passes to WebGL.
struct PackedSplat {
  std::array<float, 4> sphere;
  std::array<std::int8_t, 4> normal;
  std::array<std::uint8_t, 2> ambient_occlusion;
  std::array<Rgb, 2> colors;
};
static_assert(sizeof(PackedSplat) == 28);

std::string encode_splats(const Splats& splats, const Point& pivot) {
  std::vector<PackedSplat> packed_splats;
  packed_splats.reserve(splats.size());
  for (const Splat& splat : splats) {
    PackedSplat& packed_splat = packed_splats.emplace_back();
    std::ranges::copy(splat.center - pivot, packed_splat.sphere.begin());
    packed_splat.sphere[3] = splat.radius;
    std::ranges::transform(splat.normal, packed_splat.normal.begin(),
                           [](double value) { return std::lround(127 * value); });
    std::ranges::transform(splat.ambient_occlusion, packed_splat.ambient_occlusion.begin(),
                           [](float value) { return std::lround(255 * value); });
    packed_splat.colors = splat.colors;
  }
  return encode_base64(std::as_bytes(std::span(packed_splats)));
}

json build_json(const RenderScene& render_scene) {
  // The camera orbits the center of the bounding box, and initially frames the entire scene.
  const Point pivot = render_scene.compute_bounds({}).get_center(),
              camera_pivot = render_scene.camera.compute_axes() * pivot;
  const BoundingBox view_bounds = render_scene.compute_bounds(render_scene.camera);
  const Point positive_extent = view_bounds.max_bound - camera_pivot,
              negative_extent = camera_pivot - view_bounds.min_bound;
  json panels = json::array();
  for (const Panel& panel : render_scene.panels) {
    panels.push_back(
        {{"label", panel.label}, {"caption", panel.caption}, {"splats", encode_splats(panel.splats, pivot)}});
  }
  json origins = json::array();
  for (const auto& [label, color] : render_scene.origin_legend) origins.push_back({{"label", label}, {"color", color}});
  return {
      {"title", render_scene.title},
      {"panels", panels},
      {"azimuth", render_scene.camera.azimuth},
      {"elevation", render_scene.camera.elevation},
      {"halfExtent", std::max({positive_extent[0], positive_extent[1], negative_extent[0], negative_extent[1], 0.25})},
      {"origins", origins},
      {"errors",
       {{"label", render_scene.error_legend.label},
        {"ticks", render_scene.error_legend.ticks},
        {"colormap", kErrorColormap}}}};
}

json build_json(const Chart& chart) {
  json points = json::array();
  for (const auto& [step, seconds, mean, min_value, max_value] : chart.points)
    points.push_back({step, seconds, mean, min_value, max_value});
  return {{"title", chart.title},
          {"points", points},
          {"noisy", chart.is_noisy},
          {"baseline", chart.baseline},
          {"baselineLabel", chart.baseline_label}};
}

/// The result holds all user-provided text. It contains no "<", so it cannot close the enclosing HTML element.
std::string serialize_content(const HtmlPage& page) {
  json content{{"title", page.title},       {"details", json::parse(page.details_json)},
               {"metadata", json::array()}, {"colorMode", page.color_mode == ColorMode::origin ? "origin" : "error"},
               {"charts", json::array()},   {"scenes", json::array()}};
  for (const auto& [name, value] : page.metadata) content["metadata"].push_back(json::array({name, value}));
  for (const Chart& chart : page.charts) content["charts"].push_back(build_json(chart));
  for (const RenderScene& render_scene : page.render_scenes) content["scenes"].push_back(build_json(render_scene));
  std::string escaped_text;
  for (const char character : content.dump(-1, ' ', true, json::error_handler_t::replace)) {
    if (character == '<') {
      escaped_text += "\\u003c";
    } else {
      escaped_text += character;
    }
  }
  return escaped_text;
}

}  // namespace

void write_page(const Path& path, const HtmlPage& page) {
  const std::string content = serialize_content(page);
  const auto get_part = [&](std::string_view name) -> std::string_view {
    const char* part = name == "content" ? content.c_str() : camfgp_find_asset(std::string(name).c_str());
    require(part != nullptr, "the page asset {} does not exist", name);
    return part;
  };
  write_file(path, [&](std::ostream& stream) {
    std::string_view remaining_text = get_part(page.template_name);
    for (std::size_t open_offset = 0; (open_offset = remaining_text.find("{{")) != std::string_view::npos;) {
      const std::size_t close_offset = remaining_text.find("}}", open_offset);
      stream << remaining_text.substr(0, open_offset)
             << get_part(remaining_text.substr(open_offset + 2, close_offset - open_offset - 2));
      remaining_text.remove_prefix(close_offset + 2);
    }
    stream << remaining_text;
  });
}

}  // namespace camfgp::render
