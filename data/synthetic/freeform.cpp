// Fruit, toys, and parts that belong to no class.
#include <algorithm>

#include "camfgp/data/synthetic/household_families.h"

namespace camfgp::shapes {
namespace {

/// Adds the surface of the points `deform(direction)`, over all unit directions.
void add_deformed_sphere(const SolidBuilder& solids, const std::function<Point(const Point&)>& deform) {
  constexpr int kRingCount = 18, kSideCount = 32;
  std::vector<Points> polylines;
  for (int ring = 0; ring <= kRingCount; ++ring) {
    const double latitude = kPi * ring / kRingCount, radius = ring % kRingCount == 0 ? 0 : std::sin(latitude);
    Points& polyline = polylines.emplace_back();
    for (int side = 0; side <= kSideCount; ++side) {
      const double longitude = 2 * kPi * (side % kSideCount) / kSideCount;
      polyline.push_back(deform({radius * std::cos(longitude), -std::cos(latitude), radius * std::sin(longitude)}));
    }
  }
  solids.add_skinned_surface(polylines);
}

/// A smooth random function of a direction, with a mean near 1.
class RadialNoise {
 public:
  RadialNoise(RandomSampler& sampler, double amplitude) {
    for (Wave& wave : waves_) {
      const double frequency = sampler.sample_uniform(1.5, 5);
      wave = {sampler.sample_direction() * frequency, sampler.sample_uniform(0, 2 * kPi), amplitude / frequency};
    }
  }

  double evaluate(const Point& direction) const {
    double value = 1;
    for (const Wave& wave : waves_) value += wave.amplitude * std::sin(wave.vector.dot(direction) + wave.phase);
    return std::max(value, 0.3);
  }

 private:
  struct Wave {
    Point vector;
    double phase, amplitude;
  };

  std::array<Wave, 5> waves_{};
};

/// Returns `solids` with y rotated to a random axis, which is sometimes tilted within the xy plane.
SolidBuilder sample_orientation(const SolidBuilder& solids, RandomSampler& sampler) {
  const SolidBuilder tilted_builder =
      solids.rotate(kZ, sampler.sample_bernoulli(0.35) ? sampler.sample_normal(0.5) : 0);
  const int axis = sampler.sample_int(0, 4);
  return axis < 4 ? tilted_builder.rotate(kZ, axis * kPi / 2) : tilted_builder.rotate(kX, kPi / 2);
}

}  // namespace

void add_fruit(const SolidBuilder& solids, RandomSampler& sampler) {
  if (sampler.sample_bernoulli(0.25)) {
    add_deformed_sphere(solids, [](const Point& direction) { return direction; });
    return;
  }
  const double style = sampler.sample_uniform(0, 1);
  const bool is_round = style < 0.5, is_pear = style > 0.8;
  const double half_length = is_round ? sampler.sample_uniform(0.8, 1.08) : sampler.sample_uniform(1.05, 1.6);
  const double taper = is_round ? sampler.sample_uniform(-0.12, 0.12) : sampler.sample_uniform(0, 0.3);
  const double neck = is_pear ? sampler.sample_uniform(0.1, 0.4) : 0;
  // Apples have dimples at the poles, and lemons have tips.
  const double pole_offset = is_round  ? -sampler.sample_uniform(0, 0.25)
                             : is_pear ? 0
                                       : sampler.sample_uniform(-0.03, 0.15);
  const double aspect = sampler.sample_uniform(0.92, 1);
  const RadialNoise noise(sampler, sampler.sample_uniform(0, 0.06));
  add_deformed_sphere(solids, [&](const Point& direction) -> Point {
    const double y = direction[1], width = (1 - taper * y) * (1 - neck * compute_smoothstep(y, -0.3, 0.6));
    const double height = half_length * y * (1 + pole_offset * std::exp(-9 * (1 - y * y)));
    return Point{direction[0] * width, height, direction[2] * width * aspect} * noise.evaluate(direction);
  });
}

void add_long_fruit(const SolidBuilder& solids, RandomSampler& sampler) {
  const double half_angle = sampler.sample_uniform(0.05, 1.1), radius = sampler.sample_log_uniform(0.12, 0.3);
  const double end_exponent = sampler.sample_uniform(2.5, 7), tip_radius = sampler.sample_uniform(0.15, 0.35);
  const double taper = sampler.sample_bernoulli(0.3) ? sampler.sample_uniform(0, 0.6) : 0;
  const Profile profile = [=](double position) {
    const double body = std::pow(std::max(0.0, 1 - std::pow(std::abs(2 * position - 1), end_exponent)), 0.7);
    return radius * std::max(body, tip_radius) * (1 - taper * position);
  };
  add_sweep(solids, make_arc(1 / half_angle, 1 / half_angle, -half_angle, half_angle, 24), profile,
            {sampler.sample_uniform(0.85, 1.1), sampler.sample_uniform(2, 2.5), 16});
}

void add_lump(const SolidBuilder& solids, RandomSampler& sampler) {
  const Point radii{sampler.sample_uniform(0.45, 1), 1, sampler.sample_uniform(0.3, 0.9)};
  const double exponent = sampler.sample_log_uniform(2, 5);
  const double floor = sampler.sample_bernoulli(0.4) ? -sampler.sample_uniform(0.2, 0.8) : -2;
  const RadialNoise noise(sampler, sampler.sample_log_uniform(0.06, 0.5));
  add_deformed_sphere(solids, [&](const Point& direction) -> Point {
    double norm = 0;
    for (const double value : direction) norm += std::pow(std::abs(value), exponent);
    const Point point = direction * (noise.evaluate(direction) / std::pow(norm, 1 / exponent));
    return Point{point[0] * radii[0], point[1], std::max(point[2], floor) * radii[2]};
  });
}

void add_bent_part(const SolidBuilder& solids, RandomSampler& sampler) {
  const double radius = sampler.sample_log_uniform(0.06, 0.3);
  const CrossSection section{sampler.sample_bernoulli(0.4) ? 1 : sampler.sample_log_uniform(0.5, 4),
                             sampler.sample_bernoulli(0.5) ? 2 : sampler.sample_log_uniform(3, 30), 16};
  const double style = sampler.sample_uniform(0, 1);
  if (style < 0.4) {
    // A ring, a roll of tape or a hook.
    const double width = sampler.sample_bernoulli(0.6) ? 1 : sampler.sample_uniform(0.5, 1);
    const double angle = sampler.sample_bernoulli(0.6) ? 2 * kPi : sampler.sample_uniform(2, 5.5);
    add_sweep(solids, make_arc(width, 1, 0, angle, 32), radius, section);
    return;
  }
  // Straight segments joined by bends: an L, a U or a Z.
  Points path{Point::Zero()};
  double heading = 0;
  const auto advance = [&](double distance) {
    path.push_back(path.back() + Point{std::cos(heading), std::sin(heading), 0} * distance);
  };
  advance(sampler.sample_uniform(0.5, 1.6));
  for (int bend_count = sampler.sample_int(1, 3); bend_count > 0; --bend_count) {
    constexpr int kStepCount = 5;
    const double magnitude = sampler.sample_bernoulli(0.6) ? kPi / 2 : sampler.sample_uniform(0.4, 2);
    const double angle = sampler.sample_bernoulli(0.75) ? magnitude : -magnitude;
    const double step_length = radius * sampler.sample_uniform(1.2, 3) * magnitude / kStepCount;
    advance(step_length);
    for (int step = 0; step < kStepCount; ++step) {
      heading += angle / kStepCount;
      advance(step_length);
    }
    advance(sampler.sample_uniform(0.2, 1.4));
  }
  add_sweep(solids, path, radius, section);
}

void add_block(const SolidBuilder& solids, RandomSampler& sampler) {
  const double style = sampler.sample_uniform(0, 1);
  if (style < 0.35) {
    // A building brick with studs.
    const int column_count = sampler.sample_int(1, 4), row_count = sampler.sample_int(1, 2);
    const double height = sampler.sample_uniform(0.5, 1.5), stud_height = sampler.sample_uniform(0.15, 0.35);
    solids.add_box({-0.5 * column_count, 0, -0.5 * row_count}, {0.5 * column_count, height, 0.5 * row_count});
    const Point x_end{0.5 * (column_count - 1), 0, 0}, z_end{0, 0, 0.5 * (row_count - 1)};
    solids.repeat_linearly(column_count, x_end * -1, x_end)
        .repeat_linearly(row_count, z_end * -1, z_end)
        .add_cylinder(0.3, 0.1, height + stud_height, 12);
  } else if (style < 0.75) {
    // A prism, a pyramid or a cone.
    const int side_count = sampler.sample_bernoulli(0.3) ? 32 : sampler.sample_int(3, 8);
    const double height = sampler.sample_log_uniform(0.5, 4),
                 top_radius = std::clamp(sampler.sample_uniform(-0.3, 2), 0.0, 1.0);
    solids.add_revolution({{0, 0}, {1, 0}, {top_radius, height}, {0, height}}, side_count);
  } else {
    // A wedge or a gable.
    const double height = sampler.sample_uniform(0.6, 3), depth = sampler.sample_uniform(0.5, 2.5);
    const double eave = height * sampler.sample_uniform(0.05, 0.8), ridge = sampler.sample_bernoulli(0.5) ? 0 : 0.95;
    solids.add_extrusion({{-1, 0, 0}, {1, 0, 0}, {1, ridge > 0 ? height : eave, 0}, {ridge, height, 0}, {-1, eave, 0}},
                         {0, 0, depth});
  }
}

void add_toy_animal(const SolidBuilder& solids, RandomSampler& sampler) {
  const bool is_upright = sampler.sample_bernoulli(0.5);
  const double body_radius = sampler.sample_uniform(0.35, 0.65), exponent = sampler.sample_uniform(2, 3);
  const Point body{is_upright ? body_radius : 0.8, is_upright ? 0.7 : body_radius,
                   body_radius * sampler.sample_uniform(0.8, 1.1)};
  add_rounded_box(solids, body, exponent, 20);
  const double head_radius = sampler.sample_uniform(0.25, 0.55);
  const SolidBuilder head =
      solids.translate({is_upright ? 0.05 : 0.75, body[1] + head_radius * sampler.sample_uniform(-0.2, 0.7), 0});
  add_rounded_box(head, {head_radius * sampler.sample_uniform(0.9, 1.3), head_radius, head_radius}, exponent);
  if (sampler.sample_bernoulli(0.6))
    add_rounded_box(head.translate({head_radius, -0.2 * head_radius, 0}), Point{0.6, 0.3, 0.45} * head_radius, 2, 12);
  if (sampler.sample_bernoulli(0.6)) {
    const Point ear = Point{0.15, sampler.sample_uniform(0.3, 0.8), 0.3} * head_radius;
    add_rounded_box(head.mirror(kZ).translate(Point{0, 0.9, 0.6} * head_radius), ear, 2, 12);
  }
  if (sampler.sample_bernoulli(0.2)) return;
  const double limb_radius = sampler.sample_uniform(0.1, 0.22), limb_length = sampler.sample_uniform(0.3, 0.55);
  const SolidBuilder sides = solids.mirror(kZ);
  for (const double sign : {-1.0, 1.0}) {
    const Point joint =
        is_upright ? Point{0, 0.45 * sign, 0.6 * body[2]} : Point{0.5 * sign, -0.4 * body[1], 0.55 * body[2]};
    const double spread_angle = is_upright && sign > 0 ? sampler.sample_uniform(0.5, 1.6) : 0;
    const SolidBuilder limb = sides.translate(joint).rotate(kX, -spread_angle).translate({0, -0.7 * limb_length, 0});
    add_superquadric(limb, {limb_radius, limb_length, {1, 2, 12}, 3});
  }
}

void add_assembly(const SolidBuilder& solids, RandomSampler& sampler) {
  struct Part {
    SolidBuilder part_builder;
    Point half_extents;
  };
  const bool is_symmetric = sampler.sample_bernoulli(0.65);
  std::vector<Part> parts;
  for (int part_count = sampler.sample_int(2, 5); part_count > 0; --part_count) {
    const double scale = parts.empty() ? 1 : sampler.sample_uniform(0.35, 1);
    const double radius = std::max(0.04, scale * sampler.sample_log_uniform(0.12, 0.75));
    const bool is_round = sampler.sample_bernoulli(0.4);
    const Point half_extents{radius, scale * sampler.sample_uniform(0.4, 1),
                             is_round ? radius : std::max(0.04, scale * sampler.sample_log_uniform(0.08, 0.5))};
    SolidBuilder part_builder = is_symmetric ? solids.mirror(kZ) : solids;
    if (!parts.empty()) {
      const Part& parent = parts[sampler.sample_int(0, static_cast<int>(parts.size()) - 1)];
      Point joint = Point::Zero();
      for (int axis = 0; axis < 3; ++axis) {
        if (sampler.sample_bernoulli(axis == kY ? 0.85 : 0.4))
          joint[axis] = parent.half_extents[axis] * sampler.sample_uniform(-0.7, 0.7);
      }
      const SolidBuilder oriented_builder = sample_orientation(parent.part_builder.translate(joint), sampler);
      part_builder = oriented_builder.translate({0, half_extents[1] * sampler.sample_uniform(0.1, 0.9), 0});
    }
    const CrossSection section{half_extents[2] / radius, is_round ? 2 : sampler.sample_log_uniform(2, 40),
                               is_round ? 20 : 16};
    // The first part is its own mirror image.
    add_superquadric(parts.empty() ? solids : part_builder,
                     {radius, half_extents[1], section, sampler.sample_log_uniform(2, 50),
                      sampler.sample_bernoulli(0.35) ? sample_profile(sampler, 0.45) : Profile()});
    parts.push_back({part_builder, half_extents});
  }
}

}  // namespace camfgp::shapes
