// Hand tools and utensils, each about 2 units long.
#include <algorithm>

#include "camfgp/data/synthetic/household_families.h"

namespace camfgp::shapes {
namespace {

/// Adds a rounded, contoured part from y = bottom to y = top.
void add_grip(const SolidBuilder& solids, double radius, double bottom, double top, double min_aspect,
              RandomSampler& sampler) {
  const CrossSection section{std::min(1.0, sampler.sample_uniform(min_aspect, 1.15)),
                             sampler.sample_log_uniform(2, 3.5), 16};
  add_superquadric(
      solids.translate({0, (bottom + top) / 2, 0}),
      {radius, (top - bottom) / 2, section, sampler.sample_log_uniform(4, 24), sample_profile(sampler, 0.35)});
}

Profile make_taper(double first_radius, double last_radius) {
  return [=](double position) { return std::lerp(first_radius, last_radius, position); };
}

void add_wrench(const SolidBuilder& solids, RandomSampler& sampler) {
  const double half_width = sampler.sample_uniform(0.07, 0.13), half_thickness = sampler.sample_uniform(0.025, 0.06);
  add_rounded_box(solids, {half_width, 0.8, half_thickness}, sampler.sample_uniform(4, 12));
  for (const double sign : {1.0, -1.0}) {
    if (sign < 0 && sampler.sample_bernoulli(0.5)) continue;
    const double radius = half_width * sampler.sample_uniform(1.1, 1.7), gap = sampler.sample_uniform(0, 0.9);
    const SolidBuilder jaw = solids.scale({1, sign, 1})
                                 .translate({0, 0.75 + radius, 0})
                                 .rotate(kZ, kPi / 2 + sampler.sample_uniform(0, 0.5));
    add_sweep(jaw, make_arc(radius, radius, gap, 2 * kPi - gap), 0.5 * radius, {2.6 * half_thickness / radius, 6, 8});
  }
}

}  // namespace

void add_hammer(const SolidBuilder& solids, RandomSampler& sampler) {
  const double grip_radius = sampler.sample_uniform(0.07, 0.13), grip_top = sampler.sample_uniform(-0.2, 0.9);
  add_grip(solids, grip_radius, -1, grip_top, 0.6, sampler);
  add_sweep(solids, {{0, -0.5, 0}, {0, 0.95, 0}}, grip_radius * sampler.sample_uniform(0.5, 0.75), {0.8, 2.5, 12});
  const double head_radius = sampler.sample_uniform(0.07, 0.16), head_length = sampler.sample_uniform(0.22, 0.45);
  const CrossSection section{sampler.sample_uniform(0.8, 1.1), sampler.sample_bernoulli(0.5) ? 2.0 : 10.0, 16};
  const SolidBuilder head = solids.translate({0, 0.9, 0});
  add_sweep(head, {{-0.1, 0, 0}, {head_length / 2, 0, 0}, {head_length, 0, 0}}, head_radius, section);
  const double tail_drop = sampler.sample_bernoulli(0.5) ? sampler.sample_uniform(0.05, 0.25) : 0;
  const double tail_radius = tail_drop > 0 || sampler.sample_bernoulli(0.5) ? 0.3 * head_radius : head_radius;
  add_sweep(head, make_bezier_curve(Point::Zero(), {-0.6 * head_length, 0, 0}, {-1.1 * head_length, -tail_drop, 0}),
            make_taper(head_radius, tail_radius), section);
}

void add_straight_tool(const SolidBuilder& solids, RandomSampler& sampler) {
  const double style = sampler.sample_uniform(0, 1);
  if (style < 0.2) {
    add_wrench(solids, sampler);
  } else if (style < 0.6) {
    // A screwdriver.
    const double grip_radius = sampler.sample_log_uniform(0.09, 0.22), grip_top = sampler.sample_uniform(-0.25, 0.35);
    add_grip(solids, grip_radius, -1, grip_top, 0.9, sampler);
    const double shaft_radius = sampler.sample_uniform(0.02, 0.05);
    add_revolved(solids, {{shaft_radius, -0.5}, {shaft_radius, 0.9}, {shaft_radius / 2, 1}, {0, 1}}, {1, 2, 12});
  } else {
    // A marker or a flashlight: two coaxial parts.
    const double radius = sampler.sample_log_uniform(0.06, 0.25), joint = sampler.sample_uniform(0.1, 0.7);
    const double cap_radius = radius * sampler.sample_uniform(0.85, 1.35), taper = sampler.sample_uniform(0.7, 1);
    add_revolved(solids,
                 {{0, -1},
                  {0.8 * radius * taper, -1},
                  {radius * taper, -0.97},
                  {radius, -0.6},
                  {radius, joint},
                  {cap_radius, joint + 0.04},
                  {cap_radius * taper, 0.97},
                  {0.8 * cap_radius * taper, 1},
                  {0, 1}},
                 {1, 2, 24});
  }
}

void add_utensil(const SolidBuilder& solids, RandomSampler& sampler) {
  const double joint = sampler.sample_uniform(-0.1, 0.55), half_length = (1 - joint) / 2 + 0.05;
  const double grip_radius = sampler.sample_uniform(0.05, 0.12);
  add_grip(solids, grip_radius, -1, joint + 0.05, 0.3, sampler);
  const SolidBuilder head =
      solids.translate({0, joint, 0}).rotate(kX, sampler.sample_uniform(0, 0.3)).translate({0, half_length - 0.08, 0});
  const double half_width = sampler.sample_log_uniform(0.09, 0.32), style = sampler.sample_uniform(0, 1);
  if (style < 0.3) {
    // A spoon's bowl.
    const double depth = half_width * sampler.sample_uniform(0.3, 0.7), wall = 0.025;
    add_revolved(head.rotate(kX, -kPi / 2).scale({half_width, 1, half_length}),
                 {{0, -depth},
                  {0.5, -0.8 * depth},
                  {0.85, -0.35 * depth},
                  {1, 0},
                  {0.95, wall},
                  {0.8, wall - 0.35 * depth},
                  {0.48, wall - 0.8 * depth},
                  {0, wall - depth}},
                 {1, 2, 20});
  } else if (style < 0.75) {
    // A blade or a spatula.
    const CrossSection section{sampler.sample_uniform(0.012, 0.03) / half_width, 5, 12};
    add_superquadric(
        head, {half_width, half_length, section, sampler.sample_log_uniform(2.5, 20), sample_profile(sampler, 0.4)});
  } else {
    // A brush or a paddle.
    const Point half_extents{half_width, half_length, sampler.sample_uniform(0.04, 0.14)};
    add_rounded_box(head, half_extents, sampler.sample_log_uniform(2.5, 12));
  }
}

void add_hinged_tool(const SolidBuilder& solids, RandomSampler& sampler) {
  const SolidBuilder halves = solids.mirror();
  const double style = sampler.sample_uniform(0, 1);
  if (style < 0.35) {
    // Scissors.
    const SolidBuilder half = halves.rotate(kZ, sampler.sample_bernoulli(0.7) ? 0 : sampler.sample_uniform(0, 0.35));
    const double loop_width = sampler.sample_uniform(0.13, 0.22), loop_length = sampler.sample_uniform(0.2, 0.36);
    const double radius = sampler.sample_uniform(0.035, 0.07), aspect = sampler.sample_uniform(0.9, 1.5);
    add_sweep(half.translate({loop_width + radius, loop_length - 1, 0}),
              make_arc(loop_width, loop_length, 0, 2 * kPi, 16), radius, {aspect, 2.5, 8});
    add_sweep(half, {{0.6 * loop_width + radius, 1.9 * loop_length - 1, 0}, {0.02, -0.05, 0}, {0, 0.05, 0}},
              1.2 * radius, {0.8, 3, 8});
    const double blade_width = sampler.sample_uniform(0.06, 0.1);
    add_sweep(half, {{0, -0.1, 0}, {-0.02, 0.5, 0}, {0, 1, 0}}, make_taper(blade_width, 0.35 * blade_width),
              {0.35, 4, 8});
    return;
  }
  // Pliers, or with thick arms and open jaws, a spring clamp.
  const bool is_clamp = style > 0.6;
  const double radius = is_clamp ? sampler.sample_uniform(0.09, 0.18) : sampler.sample_uniform(0.05, 0.085);
  const CrossSection section{sampler.sample_uniform(0.9, is_clamp ? 2 : 1.4), sampler.sample_uniform(2, 8), 12};
  const double pivot = is_clamp ? sampler.sample_uniform(0, 0.3) : sampler.sample_uniform(0.3, 0.6);
  const double spread = is_clamp ? sampler.sample_uniform(0.4, 0.85) : sampler.sample_uniform(0.2, 0.45);
  const double bow = spread * sampler.sample_uniform(0.35, is_clamp ? 0.8 : 1.3);
  const double jaw_bow = is_clamp ? sampler.sample_uniform(0.25, 0.8) : 0.1,
               joint_offset = radius * (is_clamp ? 1.2 : 0.5);
  add_sweep(halves, make_bezier_curve({joint_offset, pivot, 0}, {bow, pivot - 0.55, 0}, {spread, -1, 0}),
            make_taper(1.2 * radius, 0.75 * radius), section);
  add_sweep(halves,
            make_bezier_curve({joint_offset, pivot - 0.05, 0}, {jaw_bow, (pivot + 1.1) / 2, 0}, {0.4 * radius, 1, 0}),
            make_taper(1.2 * radius, 0.6 * radius), section);
  add_rounded_box(solids.translate({0, pivot, 0}), {2 * radius, 1.7 * radius, 1.2 * radius * section.aspect}, 3);
}

void add_power_tool(const SolidBuilder& solids, RandomSampler& sampler) {
  const double body_radius = sampler.sample_uniform(0.22, 0.36), body_length = sampler.sample_uniform(0.5, 0.8);
  const SolidBuilder barrel = solids.translate({0, 1 - body_radius, 0}).align_y_to_x();
  add_grip(barrel, body_radius, -body_length, body_length, 0.8, sampler);
  const double nose_radius = body_radius * sampler.sample_uniform(0.45, 0.8),
               nose_end = body_length + sampler.sample_uniform(0.15, 0.5);
  add_revolved(barrel, {{nose_radius, 0}, {nose_radius, nose_end - 0.1}, {0.6 * nose_radius, nose_end}, {0, nose_end}},
               {1, 2, 16});
  const double grip_length = sampler.sample_uniform(1, 1.55), slant = sampler.sample_uniform(0, 0.35);
  const SolidBuilder grip =
      solids.translate({-body_length * sampler.sample_uniform(0, 0.6), 1 - body_radius, 0}).rotate(kZ, -slant);
  add_grip(grip, sampler.sample_uniform(0.2, 0.28), -grip_length, 0.1, 0.65, sampler);
  add_rounded_box(grip.translate({0.25, -body_radius - 0.12, 0}), {0.12, 0.12, 0.07}, 4, 8);
  if (sampler.sample_bernoulli(0.7)) {
    const Point half_extents{sampler.sample_uniform(0.35, 0.6), sampler.sample_uniform(0.12, 0.28),
                             sampler.sample_uniform(0.24, 0.4)};
    const SolidBuilder battery = grip.translate({0, -grip_length, 0})
                                     .rotate(kZ, slant)
                                     .translate({half_extents[0] * sampler.sample_uniform(0, 0.5), 0, 0});
    add_rounded_box(battery, half_extents, sampler.sample_uniform(4, 12));
  }
}

}  // namespace camfgp::shapes
