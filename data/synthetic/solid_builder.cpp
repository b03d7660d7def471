#include "camfgp/data/synthetic/solid_builder.h"

#include <algorithm>

namespace camfgp::shapes {
namespace {

Point normalize_vector(const Point& direction) { return direction / direction.norm(); }

double compute_signed_power(double base, double exponent) {
  return exponent == 1 ? base : std::copysign(std::pow(std::abs(base), exponent), base);
}

/// Returns a closed polygon that circumscribes the unit circle in the xy plane, with a horizontal side at the bottom.
Points make_regular_polygon(int side_count) {
  Points vertices(side_count + 1);
  const double circumradius = 1 / std::cos(kPi / side_count);
  for (int i = 0; i < side_count; ++i) {
    const double angle = kPi * (2 * i + 1) / side_count;
    vertices[i] = {circumradius * std::sin(angle), -circumradius * std::cos(angle), 0};
  }
  vertices.back() = vertices.front();
  return vertices;
}

}  // namespace

SolidBuilder SolidBuilder::translate(const Point& origin) const {
  SolidBuilder result = *this;
  for (Eigen::Affine3d& transform : result.transforms_) transform.translate(origin);
  return result;
}

SolidBuilder SolidBuilder::rotate(Axis axis, double angle) const {
  SolidBuilder result = *this;
  const double cosine = std::cos(angle), sine = std::sin(angle);
  for (Eigen::Affine3d& transform : result.transforms_) {
    const Point u = transform.linear().col((axis + 1) % 3), v = transform.linear().col((axis + 2) % 3);
    transform.linear().col((axis + 1) % 3) = u * cosine + v * sine;
    transform.linear().col((axis + 2) % 3) = v * cosine - u * sine;
  }
  return result;
}

SolidBuilder SolidBuilder::scale(const Point& factors) const {
  SolidBuilder result = *this;
  for (Eigen::Affine3d& transform : result.transforms_) transform.scale(factors);
  return result;
}

void SolidBuilder::append_transforms(const SolidBuilder& other) {
  for (const Eigen::Affine3d& transform : other.transforms_) transforms_.push_back(transform);
}

SolidBuilder SolidBuilder::mirror(Axis axis) const {
  Point factors{1, 1, 1};
  factors[axis] = -1;
  SolidBuilder result = *this;
  result.append_transforms(scale(factors));
  return result;
}

SolidBuilder SolidBuilder::repeat_radially(int copy_count) const {
  SolidBuilder result = *this;
  for (int i = 1; i < copy_count; ++i) result.append_transforms(rotate(kY, 2 * kPi * i / copy_count));
  return result;
}

SolidBuilder SolidBuilder::repeat_linearly(int copy_count, const Point& first, const Point& last) const {
  SolidBuilder result = translate(copy_count == 1 ? Point((first + last) / 2) : first);
  for (int i = 1; i < copy_count; ++i)
    result.append_transforms(translate(first + (last - first) * i / (copy_count - 1)));
  return result;
}

void SolidBuilder::add_skinned_surface(const std::vector<Points>& polylines) const {
  Points previous_polyline, current_polyline;
  for (const Eigen::Affine3d& transform : transforms_) {
    previous_polyline.clear();
    for (const Points& polyline : polylines) {
      current_polyline = polyline;
      for (Point& point : current_polyline) point = transform * point;
      for (std::size_t i = 1; i < previous_polyline.size(); ++i) {
        surface_->add_quad(previous_polyline[i - 1], previous_polyline[i], current_polyline[i],
                           current_polyline[i - 1]);
      }
      std::swap(previous_polyline, current_polyline);
    }
  }
}

void SolidBuilder::fill_outline(const Points& outline) const {
  Point low = outline.front(), high = low;
  for (const Point& point : outline) {
    for (const Axis axis : {kX, kY, kZ}) {
      low[axis] = std::min(low[axis], point[axis]);
      high[axis] = std::max(high[axis], point[axis]);
    }
  }
  Points closed_outline = outline;
  closed_outline.push_back(outline.front());
  add_skinned_surface({closed_outline, Points(closed_outline.size(), (low + high) / 2)});
}

void SolidBuilder::add_extrusion(Points outline, const Point& offset) const {
  fill_outline(outline);
  translate(offset).fill_outline(outline);
  outline.push_back(outline.front());
  Points offset_outline = outline;
  for (Point& point : offset_outline) point = point + offset;
  add_skinned_surface({outline, offset_outline});
}

void SolidBuilder::add_open_box(const Point& from, const Point& to, Axis axis) const {
  std::array<Point, 3> edges{Point::Zero(), Point::Zero(), Point::Zero()};
  for (int i = 0; i < 3; ++i) edges[i][(axis + i) % 3] = (to - from)[(axis + i) % 3];
  const auto& [extrusion, u, v] = edges;
  const Point rim = from + extrusion;
  add_skinned_surface({{from, from + u, from + u + v, from + v, from}, {rim, rim + u, rim + u + v, rim + v, rim}});
  add_skinned_surface({{from, from + u}, {from + v, from + u + v}});
}

void SolidBuilder::add_box(const Point& from, const Point& to) const {
  add_open_box(from, to, kY);
  add_skinned_surface({{{from[0], to[1], from[2]}, {to[0], to[1], from[2]}}, {{from[0], to[1], to[2]}, to}});
}

void SolidBuilder::add_superellipsoid(const Point& from, const Point& to, double roundness) const {
  constexpr int kSectionCount = 6;
  std::vector<Section> sections;
  for (int i = 0; i < kSectionCount; ++i) {
    const double angle = kPi * (i + 0.5) / kSectionCount, radius = compute_signed_power(std::sin(angle), roundness);
    sections.push_back({compute_signed_power(std::cos(angle), roundness), radius, -radius, radius});
  }
  translate((from + to) / 2).scale((to - from) / 2).add_loft(sections, roundness);
}

void SolidBuilder::add_revolution(const std::vector<Ring>& rings, int side_count) const {
  const Points circle = make_regular_polygon(side_count);
  std::vector<Points> polylines;
  for (const auto& [radius, y] : rings) {
    for (Point& point : polylines.emplace_back(circle)) point = {point[0] * radius, y, point[1] * radius};
  }
  add_skinned_surface(polylines);
}

void SolidBuilder::add_cylinder(double radius, double bottom, double top, int side_count) const {
  add_revolution({{0, bottom}, {radius, bottom}, {radius, top}, {0, top}}, side_count);
}

void SolidBuilder::add_torus(double radius, double thickness) const {
  std::vector<Ring> rings;
  for (const Point& point : make_regular_polygon(6))
    rings.push_back({radius + thickness * point[0], thickness * point[1]});
  add_revolution(rings);
}

void SolidBuilder::add_tube(const Points& path, double first_radius, double last_radius, int side_count) const {
  const Points circle = make_regular_polygon(side_count);
  const std::size_t last_index = path.size() - 1;
  // The normal is parallel-transported from joint to joint, so that the tube does not twist.
  Point normal = std::abs(normalize_vector(path[1] - path[0])[0]) < 0.9 ? Point{1, 0, 0} : Point{0, 0, 1};
  std::vector<Points> polylines;
  for (std::size_t i = 0; i <= last_index; ++i) {
    const Point previous_direction = i > 0 ? normalize_vector(path[i] - path[i - 1]) : Point::Zero();
    const Point tangent = normalize_vector(previous_direction +
                                           (i < last_index ? normalize_vector(path[i + 1] - path[i]) : Point::Zero()));
    normal = normalize_vector(normal - tangent * normal.dot(tangent));
    const Point binormal = tangent.cross(normal);
    const double radius = first_radius + (last_radius - first_radius) * i / last_index;
    for (Point& point : polylines.emplace_back(circle))
      point = path[i] + (normal * point[0] + binormal * point[1]) * radius;
  }
  add_skinned_surface(polylines);
  if (!closes_tubes_) return;
  fill_outline(polylines.front());
  fill_outline(polylines.back());
}

void SolidBuilder::add_loft(const std::vector<Section>& sections, double roundness) const {
  constexpr int kSideCount = 12;
  const double inradius = std::cos(kPi / kSideCount);
  Points outline = make_regular_polygon(kSideCount);
  for (Point& point : outline) {
    for (const Axis axis : {kX, kY}) point[axis] = compute_signed_power(point[axis] * inradius, roundness);
  }
  std::vector<Points> polylines;
  for (const auto& [z, half_width, bottom, top] : sections) {
    for (Point& point : polylines.emplace_back(outline)) {
      point = {point[0] * half_width, (bottom + top + point[1] * (top - bottom)) / 2, z};
    }
  }
  add_skinned_surface(polylines);
  fill_outline(polylines.front());
  fill_outline(polylines.back());
}

void SolidBuilder::add_wing(const Point& root, const Point& tip, double root_chord, double tip_chord) const {
  const Point normal = normalize_vector(Point{0, 0, 1}.cross(tip - root));
  const auto make_airfoil = [&](const Point& edge, double chord) {
    const Point crest = edge - Point{0, 0, 0.3 * chord}, half_thickness = normal * std::min(0.045 * chord, 0.018);
    return Points{edge, crest + half_thickness, edge - Point{0, 0, chord}, crest - half_thickness, edge};
  };
  add_skinned_surface({make_airfoil(root, root_chord), make_airfoil(tip, tip_chord)});
}

Points make_bezier_curve(const Point& from, const Point& control_point, const Point& to) {
  constexpr int kSegmentCount = 6;
  Points path(kSegmentCount + 1);
  for (int i = 0; i <= kSegmentCount; ++i) {
    const double t = static_cast<double>(i) / kSegmentCount;
    path[i] = from * ((1 - t) * (1 - t)) + control_point * (2 * t * (1 - t)) + to * (t * t);
  }
  return path;
}

}  // namespace camfgp::shapes
