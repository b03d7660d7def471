#include "camfgp/data/synthetic/families.h"

namespace camfgp::shapes {
namespace {

/// Returns a smooth outline from y = 0 to `height`: a cubic Bezier curve with the four `radii` as evenly spaced control
/// values.
std::vector<Ring> make_bezier_profile(const std::array<double, 4>& radii, double height) {
  constexpr int kSegmentCount = 9;
  std::vector<Ring> rings;
  for (int i = 0; i <= kSegmentCount; ++i) {
    const double t = static_cast<double>(i) / kSegmentCount, u = 1 - t;
    rings.push_back(
        {u * u * (u * radii[0] + 3 * t * radii[1]) + t * t * (3 * u * radii[2] + t * radii[3]), t * height});
  }
  return rings;
}

void add_vessel(const SolidBuilder& solids, const std::array<double, 4>& radii, double height, int side_count = 16) {
  std::vector<Ring> rings = make_bezier_profile(radii, height);
  rings.insert(rings.begin(), {0, 0});
  solids.add_revolution(rings, side_count);
}

/// Adds a lamp shade that hangs from the origin: a drum, a cone, a dome, a bell or a globe.
void add_shade(const SolidBuilder& solids, ParameterSampler& sampler, double radius, int side_count) {
  const double height = radius * sampler(0.7, 2), top_radius = radius * sampler(0.3, 0.8);
  const int style = sampler.sample_int(0, 5);
  const SolidBuilder rim = solids.translate({0, -height, 0});
  if (style == 0) return solids.add_sphere({0, -0.8 * radius, 0}, 0.85 * radius);
  if (style == 1) rim.add_revolution({{radius, 0}, {radius, height}}, side_count);
  if (style == 2 || style == 3) rim.add_revolution({{radius, 0}, {top_radius, height}}, side_count);
  if (style == 4)
    rim.add_revolution({{radius, 0}, {0.9 * radius, 0.45 * height}, {0.55 * radius, 0.85 * height}, {0, height}},
                       side_count);
  if (style == 5)
    rim.add_revolution({{radius, 0}, {0.55 * radius, 0.35 * height}, {0.3 * radius, 0.9 * height}, {0, height}},
                       side_count);
  if (style < 4)
    solids.repeat_radially(3).add_rod(Point::Zero(), {0, 0, style == 1 ? radius : top_radius}, 0.015 * radius, 4);
  if (sampler.sample_bernoulli(0.6))
    solids.add_revolution(
        {{0.08 * radius, 0}, {0.1 * radius, -0.3 * height}, {0.24 * radius, -0.55 * height}, {0, -0.75 * height}}, 8);
}

void add_table_lamp(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double height = sampler(0.2, 0.45), shade_radius = sampler(0.12, 0.24), base_radius = sampler(0.06, 0.12);
  const int side_count = sampler.sample_choice({4, 16, 16, 16});
  solids.add_cylinder(base_radius, 0, sampler(0.01, 0.04), side_count);
  if (sampler.sample_bernoulli(0.65))
    add_vessel(solids, {sampler(0.02, 0.07), sampler(0, 0.2), sampler(0, 0.1), 0.012}, height, side_count);
  solids.add_rod(Point::Zero(), {0, height + 1.2 * shade_radius, 0}, 0.009);
  add_shade(solids.translate({0, height + 1.2 * shade_radius, 0}), sampler, shade_radius, side_count);
}

void add_floor_lamp(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double height = sampler(1.2, 1.8), shade_radius = sampler(0.12, 0.27), base_radius = sampler(0.12, 0.2),
               pole_radius = sampler(0.009, 0.022);
  const int style = sampler.sample_int(0, 4);
  const Point top{0, height, style == 0 ? sampler(0.3, 1) : 0};
  if (style == 1) {
    solids.repeat_radially(3).add_rod({0, 0, 1.8 * base_radius}, {0, 0.85 * height, 0}, pole_radius);
    solids.add_rod({0, 0.85 * height, 0}, top, pole_radius);
  } else {
    solids.add_cylinder(base_radius, 0, sampler(0.015, 0.05));
    solids.add_tube(
        style == 0 ? make_bezier_curve(Point::Zero(), {0, 1.45 * height, -0.1}, top) : Points{Point::Zero(), top},
        pole_radius);
  }
  add_shade(solids.translate(top).scale({1, style == 2 ? -0.7 : 1, 1}), sampler, shade_radius, 16);
}

void add_pendant(const SolidBuilder& solids, ParameterSampler& sampler) {
  const int lamp_count = sampler.sample_choice({1, 1, 1, 1, 2, 3});
  const double cord_length = sampler(0.2, 1.1), shade_radius = sampler(0.1, 0.3) / std::sqrt(lamp_count),
               half_span = 1.4 * shade_radius * (lamp_count - 1);
  const SolidBuilder cords = solids.repeat_linearly(lamp_count, {-half_span, 0, 0}, {half_span, 0, 0});
  solids.scale({1 + half_span / 0.06, 1, 1}).add_cylinder(0.06, cord_length, cord_length + 0.025);
  cords.add_rod(Point::Zero(), {0, cord_length, 0}, sampler(0.003, 0.01));
  add_shade(cords, sampler, shade_radius, 16);
}

void add_desk_lamp(const SolidBuilder& solids, ParameterSampler& sampler) {
  const Point elbow{0, sampler(0.22, 0.42), sampler(-0.18, 0.02)}, head{0, sampler(0.4, 0.6), sampler(0.1, 0.32)};
  const double shade_radius = sampler(0.055, 0.1), tilt = sampler(0, 0.8);
  solids.add_cylinder(sampler(0.07, 0.11), 0, 0.025);
  solids.add_tube(sampler.sample_bernoulli(0.6) ? Points{Point::Zero(), elbow, head}
                                                : make_bezier_curve(Point::Zero(), elbow * 1.7, head),
                  0.009);
  add_shade(solids.translate(head).rotate(kX, -tilt), sampler, shade_radius, 14);
}

void add_wall_lamp(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double plate_radius = sampler(0.04, 0.08), shade_radius = sampler(0.06, 0.12),
               direction_sign = sampler.sample_choice({-1.0, 1.0});
  const Point head{0, sampler(0.03, 0.18), shade_radius + sampler(0.03, 0.2)};
  const SolidBuilder lamp = solids.scale({1, direction_sign, 1});
  solids.scale({1, sampler(1, 2), 1}).align_y_to_z().add_cylinder(plate_radius, -0.02, 0, direction_sign > 0 ? 16 : 4);
  lamp.add_tube(make_bezier_curve(Point::Zero(), {0, head[1] + 0.15, 0.6 * head[2]}, head), 0.008);
  add_shade(lamp.translate(head), sampler, shade_radius, 14);
}

void add_street_lamp(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double height = sampler(1.5, 2.4), arm_length = sampler(0.2, 0.6), shade_radius = sampler(0.07, 0.14);
  const int arm_count = sampler.sample_choice({0, 1, 1, 2, 4});
  solids.add_revolution({{0, 0}, {sampler(0.05, 0.1), 0}, {0.045, sampler(0.1, 0.4)}, {0.028, 0.45}, {0.018, height}},
                        8);
  if (arm_count == 0)
    return add_shade(solids.translate({0, height, 0}).scale({1, -1, 1}), sampler, 1.3 * shade_radius, 12);
  solids.repeat_radially(arm_count).add_tube(
      make_bezier_curve({0, height - 0.1, 0}, {0, height + 0.25, arm_length / 3}, {0, height + 0.05, arm_length}),
      0.013);
  add_shade(solids.repeat_radially(arm_count).translate({0, height + 0.05, arm_length}), sampler, shade_radius, 12);
}

void add_chandelier(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double arm_length = sampler(0.22, 0.45), cord_length = sampler(0.35, 0.9), shade_radius = sampler(0.04, 0.085);
  const SolidBuilder arms = solids.repeat_radially(sampler.sample_int(3, 8));
  add_vessel(solids, {0.01, sampler(0.03, 0.14), 0.01, 0.008}, 0.3, 8);
  solids.add_rod({0, 0.3, 0}, {0, cord_length, 0}, 0.007);
  solids.add_cylinder(0.06, cord_length, cord_length + 0.025, 12);
  arms.add_tube(make_bezier_curve({0, 0.08, 0}, {0, sampler(-0.2, 0.05), arm_length}, {0, 0.1, arm_length}), 0.008);
  add_shade(arms.translate({0, 0.1, arm_length}).scale({1, sampler.sample_choice({-1.0, -1.0, 1.0}), 1}), sampler,
            shade_radius, 10);
  if (sampler.sample_bernoulli(0.3)) solids.translate({0, 0.08, 0}).add_torus(arm_length, 0.01);
}

void add_bottle(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double body_radius = sampler(0.11, 0.27), neck_radius = body_radius * sampler(0.25, 0.6),
               shoulder_height = sampler(0.45, 0.72), shoulder_length = sampler(0.08, 0.2);
  solids.scale({1, 1, sampler.sample_bernoulli(0.25) ? sampler(0.5, 0.8) : 1})
      .add_revolution({{0, 0},
                       {0.9 * body_radius, 0},
                       {body_radius, 0.03},
                       {body_radius * sampler(0.88, 1), shoulder_height / 2},
                       {body_radius, shoulder_height},
                       {0.8 * body_radius, shoulder_height + shoulder_length / 2},
                       {neck_radius, shoulder_height + shoulder_length},
                       {neck_radius, 0.94},
                       {1.15 * neck_radius, 0.94},
                       {1.15 * neck_radius, 1},
                       {0, 1}});
}

void add_vase(const SolidBuilder& solids, ParameterSampler& sampler) {
  add_vessel(solids, {sampler(0.1, 0.25), sampler(0.2, 0.75), sampler(0, 0.4), sampler(0.08, 0.3)}, 1);
}

void add_mug(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double rim_radius = sampler(0.35, 0.6), base_radius = rim_radius * sampler(0.7, 1),
               handle_extent = sampler(0.45, 0.8);
  solids.add_revolution(
      {{0, 0}, {base_radius, 0}, {rim_radius, 1}, {rim_radius - 0.04, 1}, {base_radius - 0.04, 0.06}, {0, 0.06}});
  solids.add_tube(
      make_bezier_curve({0, 0.85, std::lerp(base_radius, rim_radius, 0.85)}, {0, 0.7, rim_radius + handle_extent},
                        {0, 0.2, std::lerp(base_radius, rim_radius, 0.2)}),
      0.045);
}

void add_bowl(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double height = sampler(0.12, 0.55);
  add_vessel(solids, {sampler(0.15, 0.35), sampler(0.35, 0.5), 0.48, 0.5}, height, 20);
}

/// Adds a bucket with a handle, a planter with soil, or the plain vessel.
void add_bucket(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double rim_radius = sampler(0.35, 0.7), base_radius = rim_radius * sampler(0.6, 0.95);
  const int side_count = sampler.sample_choice({4, 16, 16}), style = sampler.sample_int(0, 2);
  solids.add_revolution({{0, 0}, {base_radius, 0}, {rim_radius, 1}, {rim_radius + 0.04, 1}, {rim_radius + 0.04, 0.93}},
                        side_count);
  if (style == 0)
    solids.add_tube(make_bezier_curve({-rim_radius, 0.95, 0}, {0, 1 + 2 * rim_radius, 0}, {rim_radius, 0.95, 0}),
                    0.015);
  if (style == 1) solids.add_revolution({{0, 0.85}, {std::lerp(base_radius, rim_radius, 0.85), 0.85}}, side_count);
}

void add_bin(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double depth = sampler(0.26, 0.38), x_scale = sampler(0.8, 1.6), width = depth * x_scale,
               base = sampler(0.72, 0.92);
  solids.scale({x_scale, 1, 1})
      .add_revolution({{0, 0.03},
                       {base * depth, 0.03},
                       {depth, 0.92},
                       {depth + 0.03, 0.92},
                       {depth + 0.03, 0.98},
                       {0.7 * depth, 1.03},
                       {0, 1.04}},
                      4);
  solids.add_rod({-0.8 * width, 0.97, -depth - 0.07}, {0.8 * width, 0.97, -depth - 0.07}, 0.015);
  solids.mirror().translate({base * width, 0.1, -base * depth}).align_y_to_x().add_cylinder(0.1, 0, 0.06, 12);
}

void add_crate(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double width = sampler(0.3, 0.7), depth = sampler(0.2, 0.5), height = sampler(0.2, 0.9),
               slat_height = height / 6;
  const int style = sampler.sample_int(0, 2);
  if (style == 0) return add_vessel(solids.scale({width, 1, depth}), {1, 1, 1, 1}, height, 4);
  if (style == 1) return solids.add_superellipsoid({-width, 0, -depth}, {width, height, depth}, sampler(0.02, 0.2));
  const SolidBuilder slats = solids.repeat_linearly(4, Point::Zero(), {0, height - slat_height, 0});
  solids.add_box({-width, 0, -depth}, {width, 0.02, depth});
  solids.mirror_xz().add_rod({width - 0.02, 0, depth - 0.02}, {width - 0.02, height, depth - 0.02}, 0.02, 4);
  slats.mirror().add_box({width, 0, -depth}, {width + 0.015, slat_height, depth});
  slats.mirror(kZ).add_box({-width, 0, depth}, {width, slat_height, depth + 0.015});
}

void add_can(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double radius = sampler(0.22, 0.7), end_radius = radius * sampler(0.8, 1), bevel = sampler(0.04, 0.35);
  solids.add_revolution({{0, 0.02},
                         {end_radius, 0},
                         {radius, bevel},
                         {radius, 1 - bevel},
                         {end_radius, 1},
                         {0.95 * end_radius, 0.97},
                         {0, 0.97}},
                        20);
}

void add_gear_wheel(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double thickness = sampler(0.04, 0.2), bore_radius = sampler(0.06, 0.25),
               hub_half_height = thickness + sampler(0, 0.12);
  const int tooth_count = sampler.sample_int(8, 28);
  solids.mirror(kY).add_revolution({{bore_radius, 0},
                                    {bore_radius, hub_half_height},
                                    {bore_radius + 0.08, hub_half_height},
                                    {bore_radius + 0.08, thickness},
                                    {0.5, thickness},
                                    {0.5, 0}});
  solids.repeat_radially(tooth_count)
      .add_open_box({-0.8 / tooth_count, -thickness, 0.51 + 1.4 / tooth_count}, {0.8 / tooth_count, thickness, 0.49},
                    kZ);
}

void add_flange(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double bore_radius = sampler(0.1, 0.25), plate_thickness = sampler(0.04, 0.12),
               neck_height = sampler(0.18, 0.8), outer_radius = bore_radius + sampler(0.03, 0.08);
  solids.add_revolution({{bore_radius, 0},
                         {0.5, 0},
                         {0.5, plate_thickness},
                         {outer_radius, plate_thickness},
                         {outer_radius, neck_height},
                         {bore_radius, neck_height},
                         {bore_radius, 0}});
  solids.repeat_radially(sampler.sample_int(4, 8))
      .translate({0, 0, 0.41})
      .add_cylinder(0.035, plate_thickness, plate_thickness + 0.04, 6);
}

void add_bracket(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double width = sampler(0.12, 0.5), height = sampler(0.3, 1), depth = sampler(0.3, 0.8),
               plate_thickness = sampler(0.03, 0.1);
  const SolidBuilder half = sampler.sample_bernoulli(0.4) ? solids.mirror(kZ) : solids;
  half.add_box({-width, 0, -depth}, {width, plate_thickness, 0});
  half.add_box({-width, plate_thickness, -depth}, {width, height, plate_thickness - depth});
  if (sampler.sample_bernoulli(0.6))
    solids.add_extrusion({{-0.02, plate_thickness, -depth}, {-0.02, 0.8 * height, -depth}, {-0.02, plate_thickness, 0}},
                         {0.04, 0, 0});
}

void add_elbow(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double radius = sampler(0.08, 0.22), vertical_length = sampler(0.5, 1), horizontal_length = sampler(0.5, 1);
  solids.add_tube(make_bezier_curve(Point::Zero(), {0, vertical_length, 0}, {0, vertical_length, horizontal_length}),
                  radius, 14);
  for (const SolidBuilder& end : {solids, solids.translate({0, vertical_length, horizontal_length}).align_y_to_z()}) {
    end.mirror(kY).add_revolution({{radius, 0.03}, {1.5 * radius, 0.03}, {1.5 * radius, 0}});
  }
}

void add_bolt(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double radius = sampler(0.06, 0.18);
  solids.add_revolution({{0, 0}, {0.8 * radius, 0}, {radius, 0.03}, {radius, 1}}, 12);
  solids.add_cylinder(1.7 * radius, 1, 1 + 1.2 * radius, sampler.sample_choice({6, 16}));
  if (sampler.sample_bernoulli(0.4))
    solids.translate({0, sampler(0.1, 0.5), 0}).add_cylinder(1.7 * radius, 0, radius, 6);
}

void add_shaft(const SolidBuilder& solids, ParameterSampler& sampler) {
  std::vector<Ring> rings{{0, 0}};
  for (int step_count = sampler.sample_int(3, 6); step_count > 0; --step_count) {
    const double radius = sampler(0.05, 0.22), y = rings.back().y;
    rings.insert(rings.end(), {{radius, y}, {radius, y + sampler(0.06, 0.4)}});
  }
  rings.push_back({0, rings.back().y});
  solids.align_y_to_z().add_revolution(rings);
}

void add_housing(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double radius = sampler(0.2, 0.35), half_length = sampler(0.12, 0.5), bore_radius = radius * sampler(0.3, 0.75),
               base_half_width = radius * sampler(1.1, 1.8);
  solids.align_y_to_z().mirror(kY).add_revolution(
      {{bore_radius, 0}, {bore_radius, half_length}, {radius, half_length}, {radius, 0}});
  solids.add_box({-base_half_width, -radius - 0.06, -half_length}, {base_half_width, 0.02 - radius, half_length});
  if (sampler.sample_bernoulli(0.5)) solids.add_open_box({-0.1, radius + 0.12, -0.1}, {0.1, radius - 0.02, 0.1}, kY);
}

void add_animal(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double body_radius = sampler(0.14, 0.3), leg_length = sampler(0.25, 0.8),
               leg_radius = body_radius * sampler(0.25, 0.45), head_radius = sampler(0.09, 0.18);
  const Point head{0, sampler(0.05, 0.55), sampler(0.6, 0.8)};
  solids.add_superellipsoid({-0.85 * body_radius, -body_radius, -0.52}, {0.85 * body_radius, body_radius, 0.52},
                            sampler(0.65, 1));
  solids.add_tube({{0, 0.03, 0.38}, head}, 0.6 * body_radius, 0.6 * head_radius, 8);
  solids.add_ellipsoid(head, {0.8 * head_radius, 0.85 * head_radius, head_radius * sampler(1, 1.8)});
  solids.mirror().translate(head).add_tube(
      {{0.4 * head_radius, 0.5 * head_radius, 0}, {head_radius, head_radius * sampler(1.2, 2.2), -0.04}}, 0.035, 0.008,
      6);
  solids.add_tube(make_bezier_curve({0, 0.05, -0.48}, {0, 0.1, -0.7}, {0, sampler(-0.4, 0.35), sampler(-0.95, -0.65)}),
                  0.035, 0.012, 6);
  for (const double z : {-0.34, 0.34}) {
    const double x = 0.55 * body_radius;
    solids.mirror().add_tube({{x, -0.4 * body_radius, z},
                              {x, -(body_radius + leg_length) / 2, z + sampler(-0.08, 0.05)},
                              {x, -body_radius - leg_length + 0.1, z}},
                             leg_radius, 0.5 * leg_radius, 8);
  }
}

void add_person(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double body_scale = sampler(0.85, 1.4), hip_height = sampler(0.6, 0.92), head_radius = sampler(0.1, 0.17),
               neck_height = hip_height + 0.6;
  const SolidBuilder body = solids.scale({body_scale, 1, body_scale});
  body.add_superellipsoid({-0.18, hip_height - 0.08, -0.11}, {0.18, neck_height, 0.11}, 0.65);
  solids.add_ellipsoid({0, neck_height + head_radius, 0.01}, {0.85 * head_radius, 1.15 * head_radius, head_radius});
  for (const double side : {-1.0, 1.0}) {
    const Point shoulder{0.17 * side, neck_height - 0.09, 0},
        foot{side * sampler(0.08, 0.22), 0.04, sampler(-0.22, 0.22)};
    const Point elbow = shoulder + Point{side * sampler(0.06, 0.22), sampler(-0.28, -0.1), sampler(-0.1, 0.1)};
    body.add_tube({shoulder, elbow, elbow + Point{side * sampler(0, 0.15), sampler(-0.3, 0.05), sampler(0.08, 0.25)}},
                  0.055, 0.03, 8);
    body.add_tube({{0.09 * side, hip_height, 0}, {foot[0], hip_height / 2, foot[2] / 2 + 0.05}, foot}, 0.085, 0.04, 8);
    body.add_ellipsoid(foot + Point{0, 0, 0.05}, {0.05, 0.04, 0.12});
  }
}

/// Adds a sphere with low-frequency radial displacement, like a fruit or a stone.
void add_blob(const SolidBuilder& solids, ParameterSampler& sampler) {
  constexpr int kRowCount = 12, kColumnCount = 20;
  Points waves(4);
  for (Point& wave : waves) wave = {sampler(-3, 3), sampler(-3, 3), sampler(-3, 3)};
  const double amplitude = sampler(0.02, 0.15), phase = sampler(0, 2 * kPi);
  std::vector<Points> polylines(kRowCount + 1);
  for (int row = 0; row <= kRowCount; ++row) {
    for (int column = 0; column <= kColumnCount; ++column) {
      const double polar_angle = kPi * row / kRowCount, azimuth = 2 * kPi * column / kColumnCount;
      const Point direction{std::sin(polar_angle) * std::cos(azimuth), std::cos(polar_angle),
                            std::sin(polar_angle) * std::sin(azimuth)};
      double radius = 1;
      for (const Point& wave : waves) radius += amplitude * std::sin(wave.dot(direction) + phase);
      polylines[row].push_back(direction * radius);
    }
  }
  solids.scale({sampler(0.3, 0.7), sampler(0.3, 0.7), sampler(0.3, 0.7)}).add_skinned_surface(polylines);
}

}  // namespace

void add_lamp(const SolidBuilder& solids, ParameterSampler& sampler) {
  sampler.sample_choice<ShapeGenerator>({add_table_lamp, add_table_lamp, add_table_lamp, add_floor_lamp, add_floor_lamp,
                                         add_pendant, add_pendant, add_desk_lamp, add_wall_lamp, add_street_lamp,
                                         add_chandelier})(solids, sampler);
}

void add_container(const SolidBuilder& solids, ParameterSampler& sampler) {
  sampler.sample_choice<ShapeGenerator>(
      {add_bottle, add_vase, add_mug, add_bowl, add_bucket, add_bin, add_crate, add_can})(solids, sampler);
}

void add_part(const SolidBuilder& solids, ParameterSampler& sampler) {
  sampler.sample_choice<ShapeGenerator>(
      {add_gear_wheel, add_flange, add_bracket, add_elbow, add_bolt, add_shaft, add_housing})(solids, sampler);
}

void add_figure(const SolidBuilder& solids, ParameterSampler& sampler) {
  sampler.sample_choice<ShapeGenerator>({add_animal, add_animal, add_person, add_person, add_blob})(solids, sampler);
}

}  // namespace camfgp::shapes
