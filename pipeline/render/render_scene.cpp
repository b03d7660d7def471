#include "camfgp/pipeline/render/render_scene.h"

#include <algorithm>
#include <span>

#include "camfgp/base/threads.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/geometry/transform.h"
#include "camfgp/data/geometry/unique_points.h"
#include "camfgp/pipeline/render/lighting.h"
#include "camfgp/pipeline/render/pose_estimation.h"

namespace camfgp::render {
namespace {

/// Distances are measured to more points than are rendered, so that subsampling adds little error.
constexpr std::size_t kMaxReferencePointCount = 250'000;
constexpr double kDefaultElevation = 24;
/// In normalized units. Farther points could overflow float32, and are outside every view.
constexpr double kMaxNormalizedDistance = 1e6;

/// One of the scene's clouds, in normalized coordinates.
struct RenderObject {
  SearchIndex reference_points;
  Points rendered_points;
  Splats splats;

  bool has_points() const { return !rendered_points.empty(); }
  void set_colors(ColorMode color_mode, const auto& get_color) {
    for (std::size_t i = 0; i < splats.size(); ++i) splats[i].colors[static_cast<int>(color_mode)] = get_color(i);
  }
};

/// Returns the clouds' center and radius, computed from quantiles so that they are robust to outliers.
SimilarityTransform compute_robust_transform(const Scene& scene) {
  Points sample;
  for (const Points* cloud : {&scene.scan, &scene.completion, &scene.ground_truth}) {
    std::ranges::copy_if(subsample_points(*cloud, 4096), std::back_inserter(sample), is_finite);
  }
  if (sample.empty()) return {};
  std::vector<double> values(sample.size());
  Point center;
  for (int axis = 0; axis < 3; ++axis) {
    std::ranges::transform(sample, values.begin(), [&](const Point& point) { return point[axis]; });
    center[axis] = compute_quantile(values, 0.03) / 2 + compute_quantile(values, 0.97) / 2;
  }
  std::ranges::transform(sample, values.begin(), [&](const Point& point) {
    const Point offset = point - center;
    return std::hypot(offset[0], offset[1], offset[2]);
  });
  const double radius = std::min(compute_quantile(values, 1), 1.25 * compute_quantile(values, 0.96));
  return {center, radius > 0 ? radius : 1};
}

Points normalize_and_filter(const Points& points, const SimilarityTransform& transform) {
  Points normalized_points = transform.normalize_points(points);
  std::erase_if(normalized_points,
                [](const Point& point) { return !is_finite(point) || point.norm() > kMaxNormalizedDistance; });
  return normalized_points;
}

RenderObject create_render_object(const Points& cloud, const SimilarityTransform& transform,
                                  std::size_t max_splat_count) {
  // Scans are often padded with duplicates, which would have zero spacing.
  const Points rendered_points =
      remove_duplicate_points(normalize_and_filter(subsample_points(cloud, max_splat_count), transform));
  if (rendered_points.empty()) return {};
  return {SearchIndex(normalize_and_filter(subsample_points(cloud, std::max(max_splat_count, kMaxReferencePointCount)),
                                           transform)),
          rendered_points, create_splats(rendered_points)};
}

/// Returns the added flag of each rendered point of the completion.
std::vector<std::uint8_t> compute_added_flags(const Scene& scene, const SimilarityTransform& transform,
                                              const RenderObject& scan, const RenderObject& completion,
                                              std::size_t max_splat_count) {
  std::vector<std::uint8_t> added_flags(completion.rendered_points.size(), 1);
  if (!scene.added_flags.empty()) {
    UniquePointSet rendered_points(completion.rendered_points);
    for (const Index i : select_subsample_indices(std::ssize(scene.added_flags), max_splat_count)) {
      const std::size_t index = rendered_points.insert(transform.normalize_point(scene.completion[i]));
      if (scene.added_flags[i] == 0 && index < added_flags.size()) added_flags[index] = 0;
    }
  } else if (scan.has_points()) {
    std::vector<double> radii(scan.splats.size());
    std::ranges::transform(scan.splats, radii.begin(), &Splat::radius);
    const double coverage_radius = std::max(0.02, 2 * compute_quantile(radii, 0.75));
    std::ranges::transform(scan.reference_points.compute_distances(completion.rendered_points), added_flags.begin(),
                           [&](double distance) { return distance > coverage_radius; });
  }
  return added_flags;
}

/// Returns 1 minus the confidence of each rendered point of the completion.
std::vector<double> compute_uncertainties(const Scene& scene, const SimilarityTransform& transform,
                                          const RenderObject& completion, std::size_t max_point_count) {
  std::vector<double> uncertainties(completion.rendered_points.size());
  UniquePointSet rendered_points(completion.rendered_points);
  for (const Index i : select_subsample_indices(std::ssize(scene.confidences), max_point_count)) {
    const std::size_t index = rendered_points.insert(transform.normalize_point(scene.completion[i]));
    if (index < uncertainties.size() && scene.confidences[i] < 1)
      uncertainties[index] = std::min(1.0, 1.0 - scene.confidences[i]);
  }
  return uncertainties;
}

/// Returns the smallest round tick value that is >= `value`.
double round_up_tick(double value) {
  const double power = std::pow(10, std::floor(std::log10(value)));
  for (const double mantissa : {1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0}) {
    if (mantissa * power >= value) return mantissa * power;
  }
  return 10 * power;
}

ErrorLegend create_error_legend(std::string label, double max_distance) {
  return {std::move(label), {"0", std::format("{:g}", max_distance / 2), std::format("{:g}+", max_distance)}};
}

/// Colors `source` by its distance to `target` and, if `is_bidirectional`, `target` by its distance to `source`.
ErrorLegend color_by_distance(std::string label, RenderObject& source, RenderObject& target, bool is_bidirectional,
                              double radius) {
  const std::vector<double> forward_distances = target.reference_points.compute_distances(source.rendered_points);
  const std::vector<double> reverse_distances =
      is_bidirectional ? source.reference_points.compute_distances(target.rendered_points) : forward_distances;
  // The scale has a lower bound, or else the point spacing of a near-perfect completion would look like error.
  const double max_distance = round_up_tick(
      radius * std::max({compute_quantile(forward_distances, 0.98), compute_quantile(reverse_distances, 0.98), 0.05}));
  source.set_colors(ColorMode::error,
                    [&](std::size_t i) { return get_error_color(forward_distances[i] * radius / max_distance); });
  if (is_bidirectional)
    target.set_colors(ColorMode::error,
                      [&](std::size_t i) { return get_error_color(reverse_distances[i] * radius / max_distance); });
  return create_error_legend(std::move(label), max_distance);
}

std::string format_count(Index item_count, const char* noun) {
  std::string formatted_count = std::to_string(item_count);
  for (Index index = std::ssize(formatted_count) - 3; index > 0; index -= 3) formatted_count.insert(index, 1, ',');
  return std::format("{} {}{}", formatted_count, noun, item_count == 1 ? "" : "s");
}

std::string format_caption(const Points& cloud) { return format_count(std::ssize(cloud), "point"); }

bool has_inliers(const Splats& splats) { return !std::ranges::all_of(splats, &Splat::is_outlier); }

/// Returns the splats near the objects that are not the scan's own.
Splats create_surrounding_splats(const Scene& scene, const SimilarityTransform& transform,
                                 std::size_t max_splat_count) {
  constexpr double kMaxDistance = 1.15;
  UniquePointSet scan_points(scene.scan);
  const std::size_t scan_point_count = scan_points.insert(Point::Constant(HUGE_VAL));
  const Points nearby_points = filter_points(scene.surroundings, [&](std::size_t i) {
    return transform.normalize_point(scene.surroundings[i]).norm() < kMaxDistance &&
           scan_points.insert(scene.surroundings[i]) > scan_point_count;
  });
  return create_render_object(nearby_points, transform, max_splat_count).splats;
}

/// Looks from beside the sensor, so that both the measured and the added sides show.
Viewpoint resolve_viewpoint(const Scene& scene, const Point& center, Viewpoint viewpoint) {
  constexpr double kAzimuthOffset = 55, kElevation = 35;
  if (viewpoint.up || !scene.up) return viewpoint;
  viewpoint.up = scene.up;
  viewpoint.elevation = viewpoint.elevation.value_or(kElevation);
  if (viewpoint.azimuth || !scene.sensor_position) return viewpoint;
  const Point direction = compute_upright_axes(*scene.up) * (*scene.sensor_position - center);
  viewpoint.azimuth = std::atan2(direction.x(), direction.z()) / kDegree + kAzimuthOffset;
  return viewpoint;
}

/// Rotates the panels upright, computes their ambient occlusion, and positions the camera.
void orient_and_light(RenderScene& render_scene, const Viewpoint& viewpoint, bool has_completion_before_truth) {
  // The last panel is the most complete, so it gives the best estimate of the up direction.
  const auto reference_panel = std::ranges::find_last_if(render_scene.panels, has_inliers, &Panel::splats).begin();
  const Eigen::Matrix3d axes =
      compute_upright_axes(viewpoint.up ? *viewpoint.up : estimate_up_direction(reference_panel->splats));
  parallel_for(std::ssize(render_scene.panels), [&](Index i) {
    rotate_splats(render_scene.panels[i].splats, axes);
    compute_ambient_occlusion(render_scene.panels[i].splats);
  });
  const Splats& completion_splats =
      render_scene.panels[render_scene.panels.size() - (has_completion_before_truth ? 2 : 1)].splats;
  render_scene.camera.elevation = viewpoint.elevation.value_or(kDefaultElevation) * kDegree;
  render_scene.camera.azimuth =
      viewpoint.azimuth ? *viewpoint.azimuth * kDegree
                        : select_azimuth(has_inliers(completion_splats) ? completion_splats : reference_panel->splats,
                                         render_scene.camera.elevation);
}

}  // namespace

BoundingBox RenderScene::compute_bounds(const Camera& view_camera) const {
  BoundingBox box;
  for (const Panel& panel : panels) box.extend(panel.splats, view_camera);
  return box;
}

RenderScene build_render_scene(const Scene& scene, const Viewpoint& viewpoint, std::size_t max_splat_count) {
  require(scene.added_flags.empty() || scene.added_flags.size() == scene.completion.size(),
          "the completion has {} points but {} flags for those added; give one for each, or none",
          scene.completion.size(), scene.added_flags.size());
  require(scene.confidences.empty() || scene.confidences.size() == scene.completion.size(),
          "the completion has {} points but {} confidences; give one for each, or none", scene.completion.size(),
          scene.confidences.size());
  const SimilarityTransform transform = compute_robust_transform(scene);
  RenderObject scan = create_render_object(scene.scan, transform, max_splat_count),
               completion = create_render_object(scene.completion, transform, max_splat_count),
               ground_truth = create_render_object(scene.ground_truth, transform, max_splat_count);
  RenderScene render_scene{.title = scene.title};
  if (!has_inliers(scan.splats) && !has_inliers(completion.splats) && !has_inliers(ground_truth.splats))
    return render_scene;

  scan.set_colors(ColorMode::origin, [](std::size_t) { return kMeasuredColor; });
  if (completion.has_points()) {
    const std::vector<std::uint8_t> added_flags =
        compute_added_flags(scene, transform, scan, completion, max_splat_count);
    const std::vector<double> uncertainties = compute_uncertainties(scene, transform, completion, max_splat_count);
    completion.set_colors(ColorMode::origin, [&](std::size_t i) {
      return added_flags[i] ? blend_colors(kAddedColor, kUncertainColor, uncertainties[i]) : kMeasuredColor;
    });
    if (scan.has_points() || !scene.added_flags.empty())
      render_scene.origin_legend = {{"Measured", kMeasuredColor}, {"Added", kAddedColor}};
    if (!render_scene.origin_legend.empty() && !scene.confidences.empty())
      render_scene.origin_legend.emplace_back("Uncertain", kUncertainColor);
  }

  if (completion.has_points() && ground_truth.has_points()) {
    render_scene.error_legend =
        color_by_distance("Distance between completion and truth", completion, ground_truth, true, transform.radius);
  } else if (scan.has_points() && ground_truth.has_points()) {
    render_scene.error_legend =
        color_by_distance("Distance between scan and truth", scan, ground_truth, true, transform.radius);
  } else if (scan.has_points() && completion.has_points()) {
    render_scene.error_legend = color_by_distance("Distance to the scan", completion, scan, false, transform.radius);
  }

  const auto add_panel = [&](const char* label, const Points& cloud, RenderObject& render_object) {
    if (render_object.has_points())
      render_scene.panels.push_back({label, format_caption(cloud), std::move(render_object.splats)});
  };
  add_panel("Scan", scene.scan, scan);
  add_panel("Completion", scene.completion, completion);
  if (completion.has_points() && scene.face_count > 0)
    render_scene.panels.back().caption = format_count(scene.face_count, "face");
  add_panel("Truth", scene.ground_truth, ground_truth);
  // A single cloud could be a scan, a completion or a ground truth, so it gets no label.
  if (render_scene.panels.size() == 1) render_scene.panels[0].label.clear();
  if (!scene.surroundings.empty()) {
    const Splats surrounding_splats = create_surrounding_splats(scene, transform, max_splat_count);
    for (Panel& panel : render_scene.panels) panel.splats.append_range(surrounding_splats);
  }
  orient_and_light(render_scene, resolve_viewpoint(scene, transform.center, viewpoint),
                   completion.has_points() && ground_truth.has_points());
  return render_scene;
}

std::vector<RenderScene> build_comparison_scenes(const std::vector<ComparisonRow>& rows, std::size_t max_splat_count) {
  std::vector<RenderScene> render_scenes;
  std::vector<double> distances;  // of every splat of every completion, in the data's units
  for (const ComparisonRow& row : rows) {
    const SimilarityTransform transform =
        compute_robust_transform({.scan = row.scan, .ground_truth = row.ground_truth});
    RenderObject scan = create_render_object(row.scan, transform, max_splat_count),
                 ground_truth = create_render_object(row.ground_truth, transform, max_splat_count);
    scan.set_colors(ColorMode::error, [](std::size_t) { return kMeasuredColor; });
    ground_truth.set_colors(ColorMode::error, [](std::size_t) { return kNeutralColor; });
    const SearchIndex& reference_points = (ground_truth.has_points() ? ground_truth : scan).reference_points;
    RenderScene& render_scene = render_scenes.emplace_back();
    render_scene.panels.push_back({"Scan", row.title, scan.splats});
    for (const ComparisonRow::Entry& entry : row.completions) {
      RenderObject completion = create_render_object(entry.points, transform, max_splat_count);
      for (const double distance : reference_points.compute_distances(completion.rendered_points))
        distances.push_back(distance * transform.radius);
      render_scene.panels.push_back({entry.label, entry.caption, std::move(completion.splats)});
    }
    if (ground_truth.has_points()) render_scene.panels.push_back({"Truth", "", ground_truth.splats});
    require(has_inliers(scan.splats) || has_inliers(ground_truth.splats), "{}: the points are too scattered to draw",
            row.title);
    orient_and_light(render_scene, {}, false);
  }
  const double error_quantile = distances.empty() ? 0 : compute_quantile(distances, 0.95);
  const double max_distance = error_quantile > 0 ? round_up_tick(error_quantile) : 1;
  auto distance = distances.begin();
  for (std::size_t row_index = 0; row_index < rows.size(); ++row_index) {
    RenderScene& render_scene = render_scenes[row_index];
    render_scene.error_legend = create_error_legend(
        rows[row_index].ground_truth.empty() ? "Distance to the scan" : "Distance to the truth", max_distance);
    for (Panel& panel : std::span(render_scene.panels).subspan(1, rows[row_index].completions.size())) {
      for (Splat& splat : panel.splats)
        splat.colors[static_cast<int>(ColorMode::error)] = get_error_color(*distance++ / max_distance);
    }
  }
  return render_scenes;
}

RenderScene build_render_scene_from_clouds(const std::vector<Points>& clouds) {
  const SimilarityTransform transform = compute_robust_transform({.completion = clouds.back()});
  RenderScene render_scene;
  for (const Points& cloud : clouds) {
    const Points points = transform.normalize_points(cloud);
    const Splats splats = create_splats(remove_duplicate_points(points));
    Panel& panel = render_scene.panels.emplace_back(Panel{.caption = format_caption(cloud)});
    for (UniquePointSet point_indexer; const Point& point : points)
      panel.splats.push_back(splats[point_indexer.insert(point)]);
  }
  require(has_inliers(render_scene.panels.back().splats), "the points are too scattered to draw");
  orient_and_light(render_scene, {}, false);
  return render_scene;
}

}  // namespace camfgp::render
