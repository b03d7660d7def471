// Packages, bottles and tableware.
#include <algorithm>

#include "camfgp/data/synthetic/household_families.h"

namespace camfgp::shapes {
namespace {

/// Returns rings from y = 0 to `height` with radius(y / height). They are densest at the base, where bowls curve most.
std::vector<Ring> sample_rings(const Profile& radius, double height, int segment_count) {
  std::vector<Ring> rings;
  for (int index = 0; index <= segment_count; ++index) {
    const double position = std::pow(static_cast<double>(index) / segment_count, 1.5);
    rings.push_back({radius(position), position * height});
  }
  return rings;
}

/// Adds a vessel that is open at the top. Its inner wall is the outer one, offset along its normal.
void add_open_vessel(const SolidBuilder& solids, const std::vector<Ring>& outer_rings, double wall_thickness,
                     double floor_thickness, const CrossSection& section) {
  std::vector<Ring> rings{{0, 0}};
  rings.insert(rings.end(), outer_rings.begin(), outer_rings.end());
  for (std::size_t index = outer_rings.size(); index-- > 0;) {
    const Ring &below = outer_rings[index > 0 ? index - 1 : 0],
               &above = outer_rings[std::min(index + 1, outer_rings.size() - 1)];
    const double scale = wall_thickness / std::hypot(above.radius - below.radius, above.y - below.y);
    rings.push_back({std::max(0.02, outer_rings[index].radius - (above.y - below.y) * scale),
                     std::max(floor_thickness, outer_rings[index].y + (above.radius - below.radius) * scale)});
  }
  rings.push_back({0, rings.back().y});
  add_revolved(solids, rings, section);
}

/// Adds a loop on the +x side of a wall, between two of its rings.
void add_loop_handle(const SolidBuilder& solids, const Ring& bottom, const Ring& top, RandomSampler& sampler) {
  const double half_height = (top.y - bottom.y) / 2,
               width = std::min(half_height, 0.8) * sampler.sample_uniform(0.7, 1.4);
  const double radius = sampler.sample_uniform(0.05, 0.12), exponent = sampler.sample_uniform(2, 3.5);
  Points path = make_arc(1, 1, -kPi / 2, kPi / 2);
  for (Point& point : path) {
    const double x = std::pow(std::abs(point[0]), 2 / exponent);
    const double y = std::copysign(std::pow(std::abs(point[1]), 2 / exponent), point[1]);
    point = {std::lerp(bottom.radius, top.radius, (y + 1) / 2) - 0.02 + x * (width + radius),
             bottom.y + (y + 1) * half_height, 0};
  }
  add_sweep(solids, path, radius, {sampler.sample_uniform(1, 2.2), sampler.sample_uniform(2, 4), 12});
}

CrossSection sample_section(RandomSampler& sampler, double oblong_probability, double min_aspect, double max_exponent) {
  if (!sampler.sample_bernoulli(oblong_probability)) return {};
  return {std::min(1.0, sampler.sample_uniform(min_aspect, 1.05)), sampler.sample_log_uniform(2, max_exponent)};
}

void add_spray_head(const SolidBuilder& solids, double neck_radius, RandomSampler& sampler) {
  const Point half_extents{neck_radius * sampler.sample_uniform(1.6, 3.2),
                           neck_radius * sampler.sample_uniform(0.4, 1.1),
                           neck_radius * sampler.sample_uniform(0.6, 1)};
  const SolidBuilder head =
      solids.translate({half_extents[0] * sampler.sample_uniform(0.1, 0.6), half_extents[1] / 2, 0});
  add_rounded_box(head, half_extents, sampler.sample_uniform(3, 6));
  if (sampler.sample_bernoulli(0.6)) {
    const Points trigger =
        make_bezier_curve({0.5 * half_extents[0], 0, 0}, {0.4 * half_extents[0], -2 * neck_radius, 0},
                          {0.9 * half_extents[0], -3 * neck_radius, 0});
    add_sweep(head, trigger, 0.2 * neck_radius, {2, 3, 8});
  }
}

}  // namespace

void add_carton(const SolidBuilder& solids, RandomSampler& sampler) {
  const double width = std::min(1.0, sampler.sample_uniform(0.25, 1.1));
  const double depth = sampler.sample_bernoulli(0.15) ? width : width * sampler.sample_log_uniform(0.14, 1);
  const Point half_extents{width, 1, depth};
  if (sampler.sample_bernoulli(0.3)) {
    solids.add_box(half_extents * -1, half_extents);
  } else if (sampler.sample_bernoulli(0.85)) {
    add_superquadric(
        solids,
        {width, 1, {depth / width, sampler.sample_log_uniform(10, 60), 24}, sampler.sample_log_uniform(16, 80)});
  } else {
    // A sponge, a bar of soap or a filled bag.
    add_superquadric(solids, {width,
                              1,
                              {depth / width, sampler.sample_uniform(2.5, 8), 24},
                              sampler.sample_uniform(4, 12),
                              sample_profile(sampler, 0.15)});
  }
}

void add_tin(const SolidBuilder& solids, RandomSampler& sampler) {
  const CrossSection section = sample_section(sampler, 0.25, 0.45, 8);
  const double height =
      sampler.sample_bernoulli(0.6) ? sampler.sample_uniform(1.5, 3.8) : sampler.sample_log_uniform(0.4, 8);
  const double base_radius = sampler.sample_bernoulli(0.15) ? sampler.sample_uniform(0.7, 1) : 1;
  const double bevel = sampler.sample_log_uniform(0.015, 0.12);
  const double recess = sampler.sample_bernoulli(0.5) ? sampler.sample_uniform(0.02, 0.1) : 0;
  const double lid_radius = sampler.sample_bernoulli(0.35) ? sampler.sample_uniform(0.9, 1.07) : 1;
  const double lid_bottom = height - bevel - std::min(0.25 * height, sampler.sample_uniform(0.05, 0.4));
  add_revolved(solids,
               {{0, recess / 2},
                {0.85 * (base_radius - bevel), recess / 2},
                {0.93 * (base_radius - bevel), 0},
                {base_radius - bevel, 0},
                {base_radius, bevel},
                {1, lid_bottom - 0.02},
                {lid_radius, lid_bottom},
                {lid_radius, height - bevel},
                {lid_radius - bevel, height},
                {0.94 * (lid_radius - bevel), height},
                {0.88 * (lid_radius - bevel), height - recess},
                {0, height - recess}},
               section);
}

void add_closed_bottle(const SolidBuilder& solids, RandomSampler& sampler) {
  constexpr int kSegmentCount = 16;
  const CrossSection section = sample_section(sampler, 0.55, 0.42, 6);
  const double height = sampler.sample_log_uniform(2.2, 6.5), shoulder = sampler.sample_uniform(0.45, 0.88);
  const double neck_start = std::min(1.0, shoulder + sampler.sample_uniform(0.1, 0.5));
  const double neck_radius = std::min(sampler.sample_log_uniform(0.22, 0.85), 0.9 * section.aspect);
  const double neck_offset = section.aspect < 0.8 && sampler.sample_bernoulli(0.3) ? sampler.sample_uniform(0, 0.5) : 0;
  const double bevel = sampler.sample_uniform(0.04, 0.25);
  const Profile waist = sample_profile(sampler, sampler.sample_bernoulli(0.5) ? 0.25 : 0);

  // Towards the neck the section becomes a circle, so each ring is a blend of two outlines.
  std::vector<Points> polylines;
  const auto add_ring = [&](double y, double body_scale, double neck_scale, double blend) {
    Points& polyline = polylines.emplace_back();
    for (int index = 0; index <= section.side_count; ++index) {
      const double angle = 2 * kPi * (index % section.side_count) / section.side_count;
      const double cosine = std::cos(angle), sine = std::sin(angle);
      const double norm =
          std::pow(std::pow(std::abs(cosine), section.exponent) + std::pow(std::abs(sine), section.exponent),
                   1 / section.exponent);
      const Point body = Point{cosine, 0, sine * section.aspect} * (body_scale / norm);
      const Point neck = Point{cosine, 0, sine} * (neck_scale * neck_radius) + Point{neck_offset, 0, 0};
      polyline.push_back(body * (1 - blend) + neck * blend + Point{0, y, 0});
    }
  };
  add_ring(0, 0, 0, 0);
  add_ring(0, waist(0) - bevel, 0, 0);
  const double shoulder_power = sampler.sample_log_uniform(0.8, 2.5);
  for (int index = 0; index <= kSegmentCount; ++index) {
    const double fraction = 2.0 * index / kSegmentCount;
    const double position =
        fraction < 1 ? std::lerp(bevel / height, shoulder, fraction) : std::lerp(shoulder, neck_start, fraction - 1);
    add_ring(position * height, waist(position), 1,
             std::pow(compute_smoothstep(position, shoulder, neck_start), shoulder_power));
  }
  const double cap_scale = sampler.sample_uniform(1, 1.2), top = height + sampler.sample_uniform(0.2, 0.7);
  add_ring(height + 0.02, 0, 1, 1);
  add_ring(height + 0.04, 0, cap_scale, 1);
  add_ring(top, 0, cap_scale * sampler.sample_uniform(0.85, 1), 1);
  add_ring(top, 0, 0, 1);
  solids.add_skinned_surface(polylines);

  const SolidBuilder cap = solids.translate({neck_offset, top, 0});
  const double style = sampler.sample_uniform(0, 1);
  if (style < 0.17 && neck_radius < 0.5) {
    add_spray_head(cap, neck_radius, sampler);
  } else if (style < 0.32) {
    const double tip_height = sampler.sample_uniform(0.2, 0.7);
    add_revolved(cap, {{0.55 * neck_radius, -0.05}, {0.2 * neck_radius, tip_height}, {0, tip_height}}, {1, 2, 12});
  } else if (style < 0.38) {
    add_loop_handle(solids, {waist(0.4), 0.4 * shoulder * height}, {waist(shoulder), 0.95 * shoulder * height},
                    sampler);
  }
}

void add_cup(const SolidBuilder& solids, RandomSampler& sampler) {
  const bool has_handle = sampler.sample_bernoulli(0.5);
  const double height = has_handle ? sampler.sample_uniform(1.4, 2.8) : sampler.sample_log_uniform(1.3, 4);
  const double base_radius = std::min(1.0, sampler.sample_uniform(0.6, has_handle ? 1.3 : 1.05));
  const double power = sampler.sample_bernoulli(0.6) ? 1 : sampler.sample_uniform(1, 4);
  const double lip = sampler.sample_bernoulli(0.3) ? sampler.sample_uniform(0, 0.1) : 0;
  const double bevel = sampler.sample_uniform(0, 0.2);
  const Profile radius = [=](double position) {
    return 1 - (1 - base_radius) * std::pow(1 - position, power) + lip * compute_smoothstep(position, 0.8, 1) -
           bevel * std::pow(1 - position, 24);
  };
  const double wall_thickness = sampler.sample_log_uniform(0.04, 0.17);
  const double floor_thickness = wall_thickness * sampler.sample_uniform(1, 2);
  add_open_vessel(solids, sample_rings(radius, height, 8), wall_thickness, floor_thickness,
                  has_handle ? CrossSection() : sample_section(sampler, 0.1, 0.6, 12));
  if (!has_handle) return;
  const double bottom = sampler.sample_uniform(0.15, 0.35), top = sampler.sample_uniform(0.75, 0.9);
  add_loop_handle(solids, {radius(bottom), bottom * height}, {radius(top), top * height}, sampler);
}

void add_dish(const SolidBuilder& solids, RandomSampler& sampler) {
  const double style = sampler.sample_uniform(0, 1);
  const bool is_plate = style < 0.25, is_pan = style > 0.8;
  const double height = is_plate ? sampler.sample_uniform(0.1, 0.28) : sampler.sample_log_uniform(0.35, 1.15);
  const double base_radius =
      is_pan ? sampler.sample_uniform(0.75, 1) : sampler.sample_uniform(is_plate ? 0.5 : 0.35, 0.7);
  const double power = sampler.sample_uniform(1, is_plate ? 1.6 : 3);
  const double lip = sampler.sample_bernoulli(0.4) ? sampler.sample_uniform(0, 0.12) : 0;
  const Profile radius = [=](double position) {
    return 1 - (1 - base_radius) * std::pow(1 - position, power) + lip * compute_smoothstep(position, 0.75, 1);
  };
  const double wall_thickness = sampler.sample_log_uniform(0.028, is_plate ? 0.06 : 0.09);
  const double floor_thickness = wall_thickness * sampler.sample_uniform(1, 1.6);
  add_open_vessel(solids, sample_rings(radius, height, 8), wall_thickness, floor_thickness,
                  sample_section(sampler, is_pan ? 0.4 : 0.1, 0.55, 14));
  if (is_pan && sampler.sample_bernoulli(0.5)) {
    const Point tip{sampler.sample_uniform(1.8, 2.8), height + sampler.sample_uniform(0, 0.3), 0};
    add_sweep(solids, {{radius(0.8) - 0.02, 0.8 * height, 0}, tip}, 0.05, {sampler.sample_uniform(1.5, 2.8), 3, 12});
  }
}

void add_pitcher(const SolidBuilder& solids, RandomSampler& sampler) {
  const double height = sampler.sample_uniform(1.4, 3.8);
  const Profile radius = sample_profile(sampler, 0.45);
  std::vector<Ring> rings = sample_rings(radius, height, 10);
  if (sampler.sample_bernoulli(0.55)) {
    const double wall_thickness = sampler.sample_log_uniform(0.045, 0.13);
    add_open_vessel(solids, rings, wall_thickness, 1.5 * wall_thickness, {});
  } else {
    const double lid_top = height + sampler.sample_uniform(0, 0.35);
    rings.insert(rings.begin(), {0, 0});
    rings.insert(rings.end(), {{0.6 * radius(1), std::lerp(height, lid_top, 0.7)}, {0, lid_top}});
    add_revolved(solids, rings);
    if (sampler.sample_bernoulli(0.6))
      add_rounded_box(solids.translate({0, lid_top + 0.08, 0}), {0.15, 0.15, 0.15}, 2, 12);
    if (sampler.sample_bernoulli(0.6)) {
      const Points spout =
          make_bezier_curve({-0.7 * radius(0.4), 0.4 * height, 0}, {-1.4, 0.45 * height, 0}, {-1.65, 0.9 * height, 0});
      add_sweep(solids, spout, [](double position) { return 0.22 - 0.13 * position; }, {1, 2, 12});
    }
  }
  if (sampler.sample_bernoulli(0.75))
    add_loop_handle(solids, {radius(0.3), 0.3 * height}, {radius(0.88), 0.88 * height}, sampler);
}

}  // namespace camfgp::shapes
