#include "camfgp/data/synthetic/primitives.h"

#include <algorithm>

namespace camfgp::shapes {
namespace {

/// Returns a point of the unit superellipse. Equal steps of `angle` are densest at its corners, where they are needed.
std::pair<double, double> evaluate_superellipse(double angle, double exponent) {
  const auto apply_exponent = [&](double value) {
    return std::copysign(std::pow(std::abs(value), 2 / exponent), value);
  };
  return {apply_exponent(std::cos(angle)), apply_exponent(std::sin(angle))};
}

/// Returns a closed polygon of (u, v) pairs.
std::vector<std::pair<double, double>> make_outline(const CrossSection& section) {
  std::vector<std::pair<double, double>> outline;
  // The vertices are moved out so that the polygon has about the area of the curve.
  const double scale = 1 + std::pow(kPi / section.side_count, 2) * 2 / (3 * section.exponent);
  for (int index = 0; index < section.side_count; ++index) {
    const auto [u, v] = evaluate_superellipse(kPi * (2 * index + 1) / section.side_count, section.exponent);
    outline.emplace_back(u * scale, v * scale * section.aspect);
  }
  outline.push_back(outline.front());
  return outline;
}

}  // namespace

void add_revolved(const SolidBuilder& solids, const std::vector<Ring>& rings, const CrossSection& section) {
  const auto outline = make_outline(section);
  std::vector<Points> polylines;
  for (const auto& [radius, y] : rings) {
    Points& polyline = polylines.emplace_back();
    for (const auto& [u, v] : outline) polyline.emplace_back(u * radius, y, v * radius);
  }
  solids.add_skinned_surface(polylines);
}

void add_superquadric(const SolidBuilder& solids, const Superquadric& part) {
  const int cap_ring_count = part.cap_exponent > 6 ? 6 : part.section.side_count / 2;
  std::vector<Ring> unit_rings;
  for (int index = 0; index < cap_ring_count; ++index) {
    const auto [y, radius] = evaluate_superellipse(kPi * (index + 0.5) / cap_ring_count, part.cap_exponent);
    // With flat caps the side has no rings, so intermediate rings are inserted for `part.profile`.
    if (part.profile && index > 0) {
      const Ring previous = unit_rings.back();
      const int step_count = static_cast<int>(std::abs(-y - previous.y) / 0.2);
      for (int step = 1; step < step_count; ++step) {
        const double fraction = static_cast<double>(step) / step_count;
        unit_rings.push_back({std::lerp(previous.radius, radius, fraction), std::lerp(previous.y, -y, fraction)});
      }
    }
    unit_rings.push_back({radius, -y});
  }
  std::vector<Ring> rings{{0, -part.half_length}};
  for (const auto& [radius, y] : unit_rings) {
    rings.push_back({part.radius * radius * (part.profile ? part.profile((y + 1) / 2) : 1), y * part.half_length});
  }
  rings.push_back({0, part.half_length});
  add_revolved(solids, rings, part.section);
}

void add_rounded_box(const SolidBuilder& solids, const Point& half_extents, double exponent, int side_count) {
  add_superquadric(
      solids, {half_extents[0], half_extents[1], {half_extents[2] / half_extents[0], exponent, side_count}, exponent});
}

void add_sweep(const SolidBuilder& solids, const Points& path, const Profile& radius, const CrossSection& section) {
  const auto outline = make_outline(section);
  const std::size_t last_index = path.size() - 1;
  std::vector<Points> polylines{Points(outline.size(), path.front())};
  for (std::size_t index = 0; index <= last_index; ++index) {
    const Point tangent = path[std::min(index + 1, last_index)] - path[index > 0 ? index - 1 : 0];
    const Point normal = Point{-tangent[1], tangent[0], 0} / tangent.norm();
    const double scale = radius(static_cast<double>(index) / static_cast<double>(last_index));
    Points& polyline = polylines.emplace_back();
    for (const auto& [u, v] : outline) polyline.push_back(path[index] + (normal * u + Point{0, 0, v}) * scale);
  }
  polylines.emplace_back(outline.size(), path.back());
  solids.add_skinned_surface(polylines);
}

void add_sweep(const SolidBuilder& solids, const Points& path, double radius, const CrossSection& section) {
  add_sweep(solids, path, [radius](double /*position*/) { return radius; }, section);
}

Points make_arc(double x_radius, double y_radius, double first_angle, double last_angle, int segment_count) {
  Points path;
  for (int index = 0; index <= segment_count; ++index) {
    const double angle = std::lerp(first_angle, last_angle, static_cast<double>(index) / segment_count);
    path.emplace_back(x_radius * std::cos(angle), y_radius * std::sin(angle), 0);
  }
  return path;
}

Profile make_wave_profile(double amplitude, double phase, double phase_span) {
  return [=](double position) { return 1 - amplitude * (1 + std::sin(phase + phase_span * position)) / 2; };
}

double compute_smoothstep(double value, double low, double high) {
  const double fraction = std::clamp((value - low) / (high - low), 0.0, 1.0);
  return fraction * fraction * (3 - 2 * fraction);
}

}  // namespace camfgp::shapes
