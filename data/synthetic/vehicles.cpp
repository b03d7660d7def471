#include <algorithm>

#include "camfgp/data/synthetic/families.h"

namespace camfgp::shapes {
namespace {

void add_wheel(const SolidBuilder& solids, double radius, double width) {
  solids.align_y_to_x().mirror(kY).add_revolution(
      {{0, 0.6 * width}, {0.6 * radius, 0.6 * width}, {0.7 * radius, width}, {radius, 0.8 * width}, {radius, 0}}, 14);
}

/// Extends from z = 1 to -1, with the full `radius` between `shoulder` and `waist`. The tail rises by `lift` radii.
void add_fuselage(const SolidBuilder& solids, double radius, double shoulder, double waist, double tail, double lift) {
  const auto make_section = [&](double z, double size, double rise) {
    return Section{z, size * radius, (rise - size) * radius, (rise + size) * radius};
  };
  solids.add_loft({make_section(1, 0.08, -0.2), make_section(std::lerp(1, shoulder, 0.2), 0.5, -0.15),
                   make_section(std::lerp(1, shoulder, 0.55), 0.83, -0.06), make_section(shoulder, 1, 0),
                   make_section(waist, 1, 0), make_section((waist - 1) / 2, 0.55 + 0.4 * tail, 0.45 * lift),
                   make_section(-1, tail, lift)});
}

void add_pod(const SolidBuilder& solids, double radius, double half_length) {
  solids.align_y_to_z().add_revolution({{0, 0.8 * half_length},
                                        {0.8 * radius, half_length},
                                        {radius, 0.4 * half_length},
                                        {0.85 * radius, -0.5 * half_length},
                                        {0, -1.2 * half_length}},
                                       10);
}

void add_blades(const SolidBuilder& solids, int blade_count, double radius, double chord) {
  solids.repeat_radially(blade_count).add_box({-chord, 0, 0}, {chord, 0.006, radius});
}

void add_tail(const SolidBuilder& solids, ParameterSampler& sampler, double y, double span, double sweep) {
  const double chord = sampler(0.22, 0.34), height = sampler(0.2, 0.36);
  const Point root{0, y, chord - 0.98}, tip = root + Point{0, height, -height * sweep - 0.05};
  const Point mount = sampler.sample_bernoulli(0.2) ? tip : root - Point{0, 0, 0.06};
  solids.add_wing(root, tip, chord, 0.45 * chord);
  solids.mirror().add_wing(mount, mount + Point{span, 0.02, -0.7 * span * sweep}, 0.7 * chord, 0.35 * chord);
}

void add_landing_gear(const SolidBuilder& solids, double strut_length, double track, double main_gear_z,
                      double nose_gear_z) {
  for (const SolidBuilder& leg : {solids.mirror().translate({track, -strut_length, main_gear_z}),
                                  solids.translate({0, -strut_length, nose_gear_z})}) {
    leg.add_rod({0, 0, 0}, {0, 0.8 * strut_length, 0}, 0.008, 4);
    leg.align_y_to_x().add_cylinder(0.17 * strut_length, -0.015, 0.015, 8);
  }
}

void add_airliner(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double radius = sampler(0.075, 0.125), span = sampler(0.8, 1.1), chord = sampler(0.34, 0.52),
               sweep = sampler(0.2, 0.75);
  const double wing_height_ratio = sampler.sample_bernoulli(0.8) ? -0.5 : 0.7, shoulder = sampler(0.62, 0.78),
               engine_radius = sampler(0.036, 0.058);
  const Point root{0.7 * radius, wing_height_ratio * radius, sampler(0.2, 0.38)};
  const Point tip = root + Point{span, sampler(0, 0.11), -span * sweep}, kink = root + (tip - root) * 0.3;
  const SolidBuilder mirrored_pair = solids.mirror();
  add_fuselage(solids, radius, shoulder, sampler(-0.5, -0.25), 0.18, 0.55);
  mirrored_pair.add_wing(root, kink, chord, 0.6 * chord);
  mirrored_pair.add_wing(kink, tip, 0.6 * chord, 0.2 * chord);
  if (sampler.sample_bernoulli(0.35)) mirrored_pair.add_wing(tip, tip + Point{0.02, 0.07, -0.06}, 0.2 * chord, 0.04);
  add_tail(solids, sampler, 0.6 * radius, 0.35 * span, sweep + 0.25);
  const int engine_count = sampler.sample_choice({0, 1, 1, 1, 2, 2});
  if (engine_count == 0)
    add_pod(mirrored_pair.translate({radius + engine_radius, 0.5 * radius, -0.5}), engine_radius, 0.12);
  for (int i = 0; i < engine_count; ++i)
    add_pod(mirrored_pair.translate(root + (tip - root) * (0.27 + 0.28 * i) - Point{0, engine_radius, -0.02}),
            engine_radius, 0.11);
  if (sampler.sample_bernoulli(0.4)) add_landing_gear(solids, radius + 0.08, 0.16, -0.08, 0.75);
}

void add_fighter(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double radius = sampler(0.07, 0.11), span = sampler(0.48, 0.78), front = sampler(0, 0.45),
               fin = sampler(0.25, 0.4);
  const bool is_delta = sampler.sample_bernoulli(0.4), has_twin_fins = sampler.sample_bernoulli(0.5);
  const double rear = is_delta ? -0.85 : sampler(-0.6, -0.45), tip_chord = sampler(0.04, 0.2);
  const Point tip{span, sampler(-0.04, 0.02), rear + tip_chord + sampler(-0.12, 0.08)};
  const SolidBuilder mirrored_pair = solids.mirror();
  add_fuselage(solids.scale({sampler(1, 1.6), 1, 1}), radius, 0.25, -0.5, 0.6, 0);
  solids.add_ellipsoid({0, 0.7 * radius, 0.48}, {0.05, 0.065, 0.2});
  mirrored_pair.add_wing({radius, 0, front}, tip, front - rear, tip_chord);
  if (!is_delta) mirrored_pair.add_wing({0.05, 0, -0.62}, {0.55 * span, 0, -0.92}, 0.33, 0.12);
  if (is_delta && sampler.sample_bernoulli(0.5))
    mirrored_pair.add_wing({0.05, 0.02, 0.6}, {0.28, 0.02, 0.42}, 0.2, 0.06);
  const double offset = has_twin_fins ? radius : 0;
  (has_twin_fins ? mirrored_pair : solids)
      .add_wing({offset, 0.04, -0.5}, {offset * sampler(1, 2.2), fin, -0.85}, 0.42, 0.13);
  if (sampler.sample_bernoulli(0.6))
    mirrored_pair.translate({1.2 * radius, -0.03, -0.3}).align_y_to_z().add_cylinder(0.055, -0.6, 0.5, 8);
  if (sampler.sample_bernoulli(0.5))
    add_pod(mirrored_pair.repeat_linearly(2, {0.45 * span, -0.04, rear + 0.3}, {0.8 * span, -0.04, rear + 0.2}), 0.016,
            0.17);
  if (sampler.sample_bernoulli(0.3)) add_landing_gear(solids, radius + 0.11, 0.17, -0.3, 0.5);
}

void add_light_plane(const SolidBuilder& solids, ParameterSampler& sampler) {
  const int style = sampler.sample_int(0, 5);
  const bool is_glider = style == 0, is_biplane = style == 1, is_twin = style == 2;
  const double radius = is_glider ? sampler(0.06, 0.09) : sampler(0.1, 0.16),
               span = is_glider ? sampler(1.6, 2.1) : sampler(1.05, 1.45);
  const double chord = is_glider ? sampler(0.2, 0.28) : sampler(0.34, 0.5), taper = is_biplane ? 1 : sampler(0.4, 1);
  const Point root{0, radius * (is_biplane ? -0.7 : sampler.sample_choice({-0.6, -0.6, 0.9})), sampler(0.45, 0.6)};
  const Point tip = root + Point{span, sampler(0, 0.12), -0.35 * chord * (1 - taper)}, gap{0, 0.36, 0.05};
  add_fuselage(solids.scale({0.85, 1, 1}), radius, 0.72, 0.25, 0.15, 0.3);
  solids.add_ellipsoid({0, 0.7 * radius, 0.35}, {0.55 * radius, 0.7 * radius, 0.25});
  solids.mirror().add_wing(root, tip, chord, chord * taper);
  add_tail(solids, sampler, 0.3 * radius, 0.4, 0.2);
  if (is_glider) return;
  if (is_biplane) {
    solids.mirror().add_wing(root + gap, tip + gap, chord, chord);
    solids.mirror()
        .translate(root + (tip - root) * 0.7)
        .repeat_linearly(2, {0, 0, -0.05}, {0, 0, -0.28})
        .add_rod(Point::Zero(), gap, 0.008);
  }
  const SolidBuilder engine =
      is_twin ? solids.mirror().translate(root + Point{0.42, 0.02, 0.18}) : solids.translate({0, -0.02, 0.98});
  if (is_twin) add_pod(engine.translate({0, 0, -0.24}), 0.07, 0.24);
  add_blades(engine.align_y_to_z().rotate(kY, kPi), sampler.sample_int(2, 4), 0.26, 0.018);
  if (sampler.sample_bernoulli(0.6)) add_landing_gear(solids, radius + 0.17, 0.25, 0.35, 0.8);
}

void add_helicopter(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double width = sampler(0.13, 0.22), height = sampler(0.17, 0.25), nose = sampler(0.55, 0.8),
               rotor_radius = sampler(0.85, 1.15);
  solids.add_loft({{nose, 0.03, -0.1, -0.04},
                   {nose - 0.15, 0.75 * width, -0.9 * height, 0.4 * height},
                   {0.25, width, -height, height},
                   {-0.1, width, -height, height},
                   {-0.35, 0.06, 0, 0.15},
                   {-1.1, 0.02, 0.08, 0.13}},
                  sampler(0.6, 1));
  solids.add_cylinder(0.025, height, height + 0.12, 6);
  add_blades(solids.translate({0, height + 0.11, 0}), sampler.sample_int(2, 5), rotor_radius, 0.03);
  solids.add_wing({0, 0.1, -0.95}, {0, 0.36, -1.1}, 0.16, 0.08);
  solids.mirror().add_wing({0, 0.1, -0.75}, {0.2, 0.1, -0.77}, 0.1, 0.07);
  const SolidBuilder skid = solids.mirror().translate({1.2 * width, -height - 0.1, 0.1});
  skid.add_tube({{0, 0, -0.35}, {0, 0, 0.35}, {0, 0.05, 0.45}}, 0.012);
  skid.mirror(kZ).add_rod({0, 0, 0.18}, {-0.08, 0.16, 0.18}, 0.01);
}

/// Positions along a car range from 0 at the rear to 1 at the front.
struct Car {
  double half_length, width, beltline_height, roof_height, wheel_radius;
  /// The positions of the bottom and top of the rear window, and then of the top and bottom of the windshield.
  std::array<double, 4> cabin;
  /// The start and end positions of an open cargo bed or cockpit.
  std::array<double, 2> open_section{};
};

constexpr Car kSedan{2.3, 0.9, 0.92, 1.42, 0.33, {0.14, 0.29, 0.56, 0.73}};
constexpr Car kHatchback{1.95, 0.86, 0.92, 1.48, 0.31, {0.02, 0.15, 0.56, 0.76}};
constexpr Car kSuv{2.3, 0.95, 1.13, 1.78, 0.4, {0.01, 0.08, 0.58, 0.72}};
constexpr Car kSports{2.2, 0.95, 0.8, 1.18, 0.33, {0.08, 0.34, 0.52, 0.71}};
constexpr Car kConvertible{2.15, 0.9, 0.85, 1.2, 0.33, {0.58, 0.6, 0.62, 0.7}, {0.25, 0.58}};
constexpr Car kVan{2.45, 0.97, 1.15, 2.05, 0.35, {0, 0.03, 0.74, 0.88}};
constexpr Car kPickup{2.65, 0.97, 1.15, 1.8, 0.41, {0.37, 0.41, 0.62, 0.74}, {0.03, 0.37}};
constexpr Car kBus{5, 1.25, 1.5, 3.05, 0.5, {0, 0.02, 0.96, 1}};
constexpr Car kTruck{3.6, 1.15, 1.15, 2.6, 0.5, {0.71, 0.74, 0.92, 0.99}};

void add_car_body(const SolidBuilder& solids, ParameterSampler& sampler, const Car& car, double axle) {
  constexpr int kSectionCount = 36;
  const double floor = car.wheel_radius * sampler(0.5, 0.85), droop = sampler(0.05, 0.28),
               end_taper = sampler(0.05, 0.3);
  const double roof_width = car.roof_height > 2 ? sampler(0.86, 0.95) : sampler(0.68, 0.82);
  const auto [rear, rear_top, front_top, front] = car.cabin;
  std::vector<Points> polylines;
  for (int i = 0; i <= kSectionCount; ++i) {
    const double t = static_cast<double>(i) / kSectionCount, u = 2 * t - 1, z = u * car.half_length;
    const double end = std::pow(u, 8), width = car.width * (1 - end_taper * end), bottom = floor + 0.1 * end;
    const double beltline_height =
        car.beltline_height * (1 - droop * (u > 0 ? 0.6 * u * u * u + 0.7 * end : 0.4 * end));
    const double cabin =
        std::clamp(std::min((t - rear) / (rear_top - rear), (front - t) / (front - front_top)), 0.0, 1.0);
    const bool is_open_section = t > car.open_section[0] && t < car.open_section[1];
    const double top = is_open_section
                           ? 0.6 * beltline_height
                           : std::lerp(beltline_height + 0.03, car.roof_height, cabin * (1.3 - 0.3 * cabin));
    const double axle_distance = std::abs(z) - axle,
                 squared_arch_height = 1.3 * car.wheel_radius * car.wheel_radius - axle_distance * axle_distance;
    const double arch = squared_arch_height > 0
                            ? std::min(car.wheel_radius + std::sqrt(squared_arch_height), beltline_height - 0.06)
                            : bottom;
    const double eave = width * std::lerp(0.88, roof_width, cabin), inner = width - 0.28;
    polylines.push_back({{0, bottom, z},
                         {inner, bottom, z},
                         {inner, arch, z},
                         {0.98 * width, arch, z},
                         {width, std::max(arch, 0.7 * beltline_height), z},
                         {0.94 * width, beltline_height, z},
                         {eave, std::max(beltline_height, top - 0.07), z},
                         {0.82 * eave, top - 0.01, z},
                         {0, top + 0.02, z}});
  }
  Points rear_cap = polylines.front(), front_cap = polylines.back();
  for (Point& point : rear_cap) point[0] = 0;
  for (Point& point : front_cap) point[0] = 0;
  polylines.insert(polylines.begin(), std::move(rear_cap));
  polylines.push_back(std::move(front_cap));
  solids.mirror().add_skinned_surface(polylines);
}

void add_car_interior(const SolidBuilder& solids, const Car& car) {
  const double dashboard = car.half_length * (2 * car.cabin[3] - 1) - 0.15, width = 0.85 * car.width;
  const int row_count = car.cabin[2] - car.cabin[1] > 0.24 ? 2 : 1;
  solids.add_box({-width, car.beltline_height - 0.28, dashboard - 0.3}, {width, car.beltline_height - 0.03, dashboard});
  for (int row = 0; row < row_count; ++row) {
    const SolidBuilder seat =
        solids.mirror().translate({width / 2, 0.45 * car.beltline_height, dashboard - 1.15 - 0.85 * row});
    seat.add_box({-0.27, 0, 0}, {0.27, 0.15, 0.52});
    seat.rotate(kX, -0.25).add_box({-0.26, 0.05, -0.06}, {0.26, 0.68, 0.08});
  }
}

struct Hull {
  double beam, depth, deck;
};

/// Extends from the stern at z = -1 to the bow at z = 1, with the waterline at y = 0.
void add_hull(const SolidBuilder& solids, ParameterSampler& sampler, const Hull& hull, bool is_open) {
  const double stern = sampler(0.45, 0.95), max_beam_z = sampler(-0.2, 0.5), sheer = sampler(0, 0.06),
               rake = sampler(0.05, 0.25);
  const double bilge = sampler(0.55, 0.9), bulwark = is_open ? 0.8 * (hull.deck + hull.depth) : sampler(0, 0.025);
  std::vector<Points> polylines;
  for (const double z : {-1.0, -0.75, -0.45, -0.1, 0.2, 0.45, 0.65, 0.8, 0.92, 1.0}) {
    const double bow = std::max(0.0, (z - max_beam_z) / (1 - max_beam_z)), aft = std::max(0.0, -z);
    const double x = hull.beam * (1 - bow * bow) * (1 - (1 - stern) * aft * aft), top = hull.deck + sheer * bow * bow;
    const double keel = -hull.depth * (1 - 0.5 * aft * aft), low = z - rake * bow,
                 floor = top - bulwark * (1 - bow * bow);
    polylines.push_back({{0, keel, low},
                         {bilge * x * 0.8, keel * bilge, low},
                         {0.92 * x, 0, (z + low) / 2},
                         {x, top, z},
                         {0.92 * x, top, z},
                         {(is_open ? 0.6 : 0.9) * x, floor, z},
                         {0, floor, z}});
  }
  solids.mirror().add_skinned_surface(polylines);
  const Points& end = polylines.front();
  solids.mirror().fill_outline({end[0], end[1], end[2], end[3], {0, hull.deck, -1}});
}

/// Adds stacked cabins of decreasing size. Returns the height of the top roof.
double add_decks(const SolidBuilder& solids, ParameterSampler& sampler, int deck_count, double width,
                 double half_length, double story_height) {
  const double slope = story_height * sampler(0, 1.8), shrink_factor = sampler(0.55, 0.85);
  for (int i = 0; i < deck_count; ++i) {
    const double y = i * story_height, front = half_length - std::min(slope, half_length), x = 0.88 * width,
                 top = y + story_height;
    const Points roof{
        {x, top, -half_length}, {x, top, front}, {-x, top, front}, {-x, top, -half_length}, {x, top, -half_length}};
    solids.add_skinned_surface({{{width, y, -half_length},
                                 {width, y, half_length},
                                 {-width, y, half_length},
                                 {-width, y, -half_length},
                                 {width, y, -half_length}},
                                roof});
    solids.fill_outline(roof);
    width *= 0.82;
    half_length = std::max(0.04, std::min(front, half_length * shrink_factor));
  }
  return deck_count * story_height;
}

void add_sailboat(const SolidBuilder& solids, ParameterSampler& sampler) {
  const Hull hull{sampler(0.18, 0.32), sampler(0.06, 0.14), sampler(0.08, 0.16)};
  const int mast_count = sampler.sample_choice({1, 1, 1, 2, 3});
  const double height = mast_count == 1 ? sampler(1.4, 2.4) : sampler(0.9, 1.4), boom_length = 0.95 / mast_count,
               foremast_z = mast_count == 1 ? 0.2 : 0.5;
  const bool has_sails = sampler.sample_bernoulli(0.7), is_square = mast_count > 1 && sampler.sample_bernoulli(0.6);
  add_hull(solids, sampler, hull, false);
  add_decks(solids.translate({0, hull.deck - 0.02, -0.15}), sampler, 1, 0.55 * hull.beam, 0.3, 0.08);
  if (sampler.sample_bernoulli(0.6))
    solids.add_wing({0, -hull.depth, 0.2}, {0, -hull.depth - sampler(0.1, 0.3), 0.05}, 0.4, 0.22);
  const SolidBuilder rig = solids.repeat_linearly(mast_count, {0, hull.deck, foremast_z},
                                                  {0, hull.deck, mast_count == 1 ? foremast_z : -0.5});
  rig.add_rod(Point::Zero(), {0, height, 0}, 0.013);
  if (is_square) {
    const SolidBuilder yard = rig.repeat_linearly(2, {0, 0.55 * height, 0}, {0, 0.92 * height, 0});
    const double drop = -0.33 * height;
    yard.add_rod({-0.3, 0, 0}, {0.3, 0, 0}, 0.008);
    if (has_sails)
      yard.mirror().add_skinned_surface({make_bezier_curve(Point::Zero(), {0, drop / 2, 0.15}, {0, drop, 0.03}),
                                         make_bezier_curve({0.28, 0, 0}, {0.3, drop / 2, 0.1}, {0.32, drop, 0})});
  } else {
    rig.add_rod({0, 0.15, 0}, {0, 0.15, -boom_length}, 0.011);
    if (has_sails)
      rig.add_skinned_surface({{{0, 0.17, 0}, {0, 0.17, -boom_length}}, {{0, height, 0}, {0, height, -0.05}}});
  }
  const Point head{0, hull.deck + 0.9 * height, foremast_z}, bow{0, hull.deck + 0.03, 1};
  solids.add_rod(head, bow, 0.004, 4);
  if (has_sails) solids.add_skinned_surface({{head, head}, {bow, {0, hull.deck + 0.12, foremast_z + 0.08}}});
}

void add_yacht(const SolidBuilder& solids, ParameterSampler& sampler) {
  const Hull hull{sampler(0.18, 0.34), sampler(0.05, 0.12), sampler(0.08, 0.18)};
  const double cabin_half_length = sampler(0.25, 0.58), story_height = sampler(0.07, 0.14);
  const int deck_count = sampler.sample_int(1, 3);
  add_hull(solids, sampler, hull, false);
  const SolidBuilder cabin = solids.translate({0, hull.deck - 0.02, sampler(-0.3, -0.05)});
  const double top = add_decks(cabin, sampler, deck_count, 0.72 * hull.beam, cabin_half_length, story_height);
  if (sampler.sample_bernoulli(0.6)) cabin.add_rod({0, top, 0}, {0, top + sampler(0.08, 0.3), -0.04}, 0.009);
  if (sampler.sample_bernoulli(0.4))
    solids.mirror()
        .translate({0, hull.deck + 0.06, 0})
        .add_tube(make_bezier_curve({0.9 * hull.beam, -0.05, 0}, {hull.beam, 0.02, 0.7}, {0, 0.03, 1}), 0.005, 4);
}

void add_open_boat(const SolidBuilder& solids, ParameterSampler& sampler) {
  const Hull hull{sampler(0.16, 0.4), sampler(0.07, 0.14), sampler(0.08, 0.16)};
  add_hull(solids, sampler, hull, true);
  solids.repeat_linearly(sampler.sample_int(1, 3), {0, 0.04, -0.6}, {0, 0.04, 0.3})
      .add_box({-0.8 * hull.beam, 0, -0.07}, {0.8 * hull.beam, 0.02, 0.07});
  if (sampler.sample_bernoulli(0.3))
    solids.add_superellipsoid({-0.06, -0.1, -1.15}, {0.06, hull.deck + 0.12, -0.98}, 0.5);
}

void add_ship(const SolidBuilder& solids, ParameterSampler& sampler) {
  const Hull hull{sampler(0.1, 0.19), sampler(0.03, 0.08), sampler(0.04, 0.09)};
  const bool is_cargo = sampler.sample_bernoulli(0.4);
  const double story_height = sampler(0.035, 0.06), cabin_half_length = is_cargo ? 0.12 : sampler(0.25, 0.55),
               x = 0.72 * hull.beam;
  const int deck_count = sampler.sample_int(2, 4);
  add_hull(solids, sampler, hull, false);
  const SolidBuilder deck = solids.translate({0, hull.deck - 0.015, 0}),
                     bridge = deck.translate({0, 0, is_cargo ? -0.72 : -0.05});
  const double top = add_decks(bridge, sampler, deck_count, x, cabin_half_length, story_height);
  bridge.add_rod({0, top, 0}, {0, top + sampler(0.1, 0.25), 0}, 0.008);
  bridge.add_rod({-0.07, top + 0.08, 0}, {0.07, top + 0.08, 0}, 0.005, 4);
  bridge.translate({0, 0, -0.6 * cabin_half_length}).scale({1, 1, 1.5}).add_cylinder(0.03, story_height, top + 0.05, 8);
  if (is_cargo)
    return deck.repeat_linearly(4, {0, 0, -0.42}, {0, 0, 0.36})
        .add_open_box({-x, sampler(0.03, 0.14), -0.115}, {x, 0, 0.115}, kY);
  const SolidBuilder turret = deck.mirror(kZ).translate({0, 0, cabin_half_length + 0.15});
  turret.add_cylinder(0.045, 0, 0.06, 8);
  turret.add_rod({0, 0.04, 0}, {0, 0.07, 0.16}, 0.007);
}

void add_submarine(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double radius = sampler(0.08, 0.15), tower = sampler(0.1, 0.45), top = radius + sampler(0.1, 0.18);
  add_fuselage(solids, radius, 0.75, -0.4, 0.1, 0);
  solids.add_superellipsoid({-0.035, 0.6 * radius, tower - 0.13}, {0.035, top, tower + 0.13}, 0.45);
  solids.add_rod({0, top, tower}, {0, top + 0.08, tower}, 0.006);
  solids.mirror().add_wing({0, top - 0.06, tower + 0.05}, {0.15, top - 0.06, tower + 0.03}, 0.08, 0.05);
  for (int i = 0; i < 4; ++i)
    solids.rotate(kZ, i * kPi / 2).add_wing({0, 0, -0.75}, {1.4 * radius, 0, -0.84}, 0.18, 0.09);
}

}  // namespace

void add_aircraft(const SolidBuilder& solids, ParameterSampler& sampler) {
  sampler.sample_choice<ShapeGenerator>({add_airliner, add_airliner, add_airliner, add_airliner, add_airliner,
                                         add_fighter, add_fighter, add_fighter, add_light_plane, add_light_plane,
                                         add_light_plane, add_helicopter})(solids, sampler);
}

void add_boat(const SolidBuilder& solids, ParameterSampler& sampler) {
  sampler.sample_choice<ShapeGenerator>({add_sailboat, add_sailboat, add_yacht, add_yacht, add_yacht, add_open_boat,
                                         add_ship, add_ship, add_submarine})(solids, sampler);
}

void add_car(const SolidBuilder& solids, ParameterSampler& sampler) {
  Car car = sampler.sample_choice({kSedan, kSedan, kSedan, kSedan, kHatchback, kHatchback, kSuv, kSuv, kSports, kSports,
                                   kSports, kConvertible, kVan, kPickup, kBus, kTruck});
  const bool is_truck = car.half_length == kTruck.half_length;
  for (double* size : {&car.half_length, &car.width, &car.beltline_height, &car.roof_height, &car.wheel_radius})
    *size *= sampler(0.93, 1.07);
  const double shift = sampler(-0.04, 0.02), axle = car.half_length * sampler(0.56, 0.65),
               tire_half_width = sampler(0.1, 0.14);
  for (int i = 1; i < 4; ++i) car.cabin[i] += car.cabin[1] - car.cabin[0] > 0.1 ? shift : 0;
  add_car_body(solids, sampler, car, axle);
  add_wheel(solids.mirror_xz().translate({car.width - tire_half_width, car.wheel_radius, axle}), car.wheel_radius,
            tire_half_width);
  if (sampler.sample_bernoulli(0.6)) add_car_interior(solids, car);
  const SolidBuilder mirror = solids.mirror().translate(
      {0.93 * car.width, car.beltline_height, car.half_length * (2 * car.cabin[3] - 1) - 0.3});
  if (sampler.sample_bernoulli(0.7)) mirror.add_box(Point::Zero(), {0.2, 0.12, 0.07});
  if (is_truck)
    solids.add_open_box({-car.width, sampler(1.6, 3.3), -car.half_length},
                        {car.width, car.beltline_height, 0.38 * car.half_length}, kY);
  if (car.roof_height < 1.3 && sampler.sample_bernoulli(0.3)) {
    const SolidBuilder spoiler = solids.translate({0, car.beltline_height + 0.18, 0.1 - car.half_length});
    spoiler.add_box({-0.75, 0, 0}, {0.75, 0.03, 0.25});
    spoiler.mirror().add_rod({0.5, -0.25, 0.15}, {0.5, 0, 0.12}, 0.03, 4);
  }
}

void add_cycle(const SolidBuilder& solids, ParameterSampler& sampler) {
  const int style = sampler.sample_int(0, 2);
  const bool is_bicycle = style == 0, is_scooter = style == 1;
  const double wheel_radius = is_scooter ? sampler(0.2, 0.26) : sampler(0.29, 0.35),
               axle = is_bicycle ? sampler(0.5, 0.58) : sampler(0.62, 0.8);
  const double tube_radius = is_bicycle ? 0.015 : 0.025, handlebar_half_width = sampler(0.25, 0.38);
  const Point head{0, sampler(0.9, 1.1), axle - sampler(0.18, 0.35)}, saddle{0, sampler(0.72, 0.9), -0.25},
      crank{0, 0.28, -0.08};
  const SolidBuilder wheels = solids.mirror(kZ).translate({0, wheel_radius, axle});
  solids.mirror().add_rod({0.06, wheel_radius, axle}, head, tube_radius);
  solids.mirror().add_tube(
      make_bezier_curve(head, head + Point{0.1, 0.1, 0}, head + Point{handlebar_half_width, 0.08, -0.1}), 0.015);
  solids.mirror().add_tube({crank, {0.07, wheel_radius, -axle}, saddle}, tube_radius);
  if (is_bicycle) {
    wheels.align_y_to_x().add_torus(wheel_radius - 0.02, sampler(0.015, 0.03));
    wheels.align_y_to_x().repeat_radially(12).add_rod(Point::Zero(), {0, 0, wheel_radius}, 0.002, 4);
    solids.add_tube({saddle, crank, head - Point{0, 0.15, -0.04}, saddle - Point{0, 0.08, 0}}, 0.018);
    return solids.add_ellipsoid(saddle, {0.08, 0.03, 0.14});
  }
  add_wheel(wheels, wheel_radius, sampler(0.05, 0.09));
  solids.translate(saddle).add_superellipsoid({-0.15, -0.08, -0.5}, {0.15, 0.04, 0.25}, 0.5);
  solids.add_sphere(head + Point{0, -0.05, 0.1}, 0.1);
  if (is_scooter) {
    solids.add_superellipsoid({-0.19, 0.3, -axle - 0.15}, {0.19, saddle[1] - 0.04, 0}, 0.6);
    solids.add_box({-0.2, 0.17, -0.2}, {0.2, 0.25, axle - 0.28});
    return solids.add_superellipsoid({-0.22, 0.2, axle - 0.36}, {0.22, head[1] - 0.08, axle - 0.2}, 0.5);
  }
  solids.add_ellipsoid({0, saddle[1] + 0.02, 0.17}, {0.17, 0.14, 0.3});
  solids.add_superellipsoid({-0.17, 0.2, -0.28}, {0.17, saddle[1] - 0.1, 0.33}, 0.5);
  solids.mirror().add_rod({0.17, 0.27, 0}, {0.19, 0.42, -axle - 0.2}, 0.045);
}

}  // namespace camfgp::shapes
