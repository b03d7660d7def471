#include "camfgp/pipeline/inference/priors.h"

#include <algorithm>

#include "camfgp/data/geometry/oriented_box.h"
#include "camfgp/data/geometry/visibility.h"
#include "camfgp/data/io/common/line_tokenizer.h"

namespace camfgp {
namespace {

Point read_point(std::span<const double> values, std::size_t offset = 0) {
  return {values[offset], values[offset + 1], values[offset + 2]};
}

Plane create_plane(std::span<const double> values) {
  require(values.size() == 4, "the support plane needs 4 numbers (a,b,c,d of ax + by + cz + d = 0), got {}",
          values.size());
  const double norm = read_point(values).norm();
  require(std::isnormal(norm), "the support plane's normal (a,b,c) must not be zero");
  return {read_point(values) / norm, values[3] / norm};
}

OrientedBoundingBox create_box(std::span<const double> values) {
  constexpr double kAxisTolerance = 0.01;
  require(
      values.size() == 7 || values.size() == 15,
      "the bounding box needs 7 numbers (x,y,z,length,width,height,yaw) or 15 (center, side lengths, 3 axes), got {}",
      values.size());
  OrientedBoundingBox box{.center = read_point(values), .half_extents = read_point(values, 3) / 2};
  require(box.half_extents.minCoeff() > 0, "the bounding box's side lengths must be > 0, got {}, {} and {}", values[3],
          values[4], values[5]);

  if (values.size() == 7) {
    const Point x{std::cos(values[6]), std::sin(values[6]), 0};
    box.axes = stack_rows(x, Point::UnitZ().cross(x), Point::UnitZ());
    return box;
  }
  const std::array axes{read_point(values, 6), read_point(values, 9), read_point(values, 12)};
  for (int i = 0; i < 3; ++i) {
    require(std::abs(axes[i].norm() - 1) < kAxisTolerance && std::abs(axes[i].dot(axes[(i + 1) % 3])) < kAxisTolerance,
            "the bounding box's axes must be perpendicular unit vectors");
  }
  box.axes = orthonormalize_axes(axes[0], axes[1]);
  return box;
}

}  // namespace

ScanPriors create_priors(std::span<const double> viewpoint, std::span<const double> support_plane,
                         std::span<const double> bounding_box) {
  for (const auto& [name, values] : {std::pair("viewpoint", viewpoint), std::pair("support plane", support_plane),
                                     std::pair("bounding box", bounding_box)}) {
    for (const double value : values) require(std::isfinite(value), "the {} must be finite, got {}", name, value);
  }
  ScanPriors priors;
  if (!viewpoint.empty()) {
    require(viewpoint.size() == 3, "the viewpoint needs 3 numbers (x,y,z), got {}", viewpoint.size());
    priors.viewpoint = read_point(viewpoint);
  }
  if (!support_plane.empty()) priors.support_plane = create_plane(support_plane);
  if (!bounding_box.empty()) priors.bounding_box = create_box(bounding_box);
  return priors;
}

std::vector<double> parse_number_list(std::string_view list) {
  std::vector<double> numbers;
  for (const std::string_view token : split_string(list, ", ")) {
    const std::optional<double> number = parse_number(token);
    if (!number) throw_error("expected numbers separated by commas, got \"{}\"", list);
    numbers.push_back(*number);
  }
  return numbers;
}

ScanPriors resolve_priors(const Points& scan, const ScanPriors& file_priors, const PriorOptions& options) {
  ScanPriors priors = options.priors;
  if (!priors.viewpoint && options.scene) priors.viewpoint = file_priors.viewpoint;
  if (!priors.viewpoint && options.detect_viewpoint) priors.viewpoint = find_viewpoint(scan, file_priors.viewpoint);
  if (!priors.bounding_box) priors.bounding_box = file_priors.bounding_box;
  if (!priors.support_plane) priors.support_plane = file_priors.support_plane;
  if (auto& plane = priors.support_plane;
      plane && plane->compute_signed_distance(compute_bounding_sphere(scan).center) < 0) {
    plane = flip_plane(*plane);
  }
  return priors;
}

}  // namespace camfgp
