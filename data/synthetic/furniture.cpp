#include <algorithm>

#include "camfgp/data/synthetic/families.h"

namespace camfgp::shapes {
namespace {

/// Adds four legs from `top` and its mirror images to the floor: square or round, and straight, tapered or bowed.
void add_legs(const SolidBuilder& solids, ParameterSampler& sampler, const Point& top, double radius,
              double bracing_probability) {
  const auto [x, y, z] = to_array(top);
  const int side_count = sampler.sample_choice({4, 4, 8});
  const double splay = sampler.sample_bernoulli(0.35) ? y * sampler(0.04, 0.2) : 0,
               taper = sampler.sample_bernoulli(0.5) ? sampler(0.5, 0.9) : 1;
  const double bow = sampler.sample_bernoulli(0.15) ? y * sampler(-0.12, 0.12) : 0;
  const Point foot{x + splay, 0, z + splay};
  solids.mirror_xz().add_tube(
      bow == 0 ? Points{top, foot} : make_bezier_curve(top, (top + foot) / 2 + Point{bow, 0, bow}, foot), radius,
      radius * taper, side_count);
  if (!sampler.sample_bernoulli(bracing_probability)) return;
  const Point joint = foot + (top - foot) * sampler(0.2, 0.5);
  solids.mirror_xz().add_rod(joint, {joint[0], joint[1], 0}, 0.6 * radius, 4);
  const double offset = sampler.sample_bernoulli(0.6) ? joint[2] : 0;
  (offset > 0 ? solids.mirror_xz() : solids.mirror())
      .add_rod({joint[0], joint[1], offset}, {0, joint[1], offset}, 0.6 * radius, 4);
}

void add_star_base(const SolidBuilder& solids, ParameterSampler& sampler, double height, double radius, int arm_count) {
  const double hub_height = height * sampler(0.15, 0.3);
  solids.add_rod({0, hub_height - 0.02, 0}, {0, height, 0}, sampler(0.02, 0.04), 8);
  solids.repeat_radially(arm_count).add_tube(
      make_bezier_curve({0, hub_height, 0}, {0, hub_height, 0.6 * radius}, {0, 0.05, radius}), sampler(0.012, 0.022),
      4);
  solids.repeat_radially(arm_count).translate({0, 0.025, radius}).align_y_to_x().add_cylinder(0.025, -0.018, 0.018, 6);
}

void add_pedestal(const SolidBuilder& solids, ParameterSampler& sampler, double height, double foot_radius) {
  const double stem_radius = foot_radius * sampler(0.08, 0.3), flare = height * sampler(0.05, 0.3);
  solids.add_revolution({{0, 0},
                         {foot_radius, 0},
                         {foot_radius, 0.02},
                         {1.5 * stem_radius, 0.02 + flare / 3},
                         {stem_radius, 0.02 + flare},
                         {stem_radius, height}},
                        sampler.sample_choice({4, 16, 16}));
}

/// Adds a box with sharp edges if `roundness` < 0.15, and a superellipsoid otherwise.
void add_block(const SolidBuilder& solids, const Point& from, const Point& to, double roundness) {
  if (roundness < 0.15) return solids.add_box(from, to);
  solids.add_superellipsoid(from, to, roundness);
}

/// Adds a backrest panel that curves around the seat.
void add_back_panel(const SolidBuilder& solids, double width, double bottom, double top, double curvature,
                    double thickness) {
  std::vector<Points> polylines;
  for (const double t : {-1.0, -0.7, -0.35, 0.0, 0.35, 0.7, 1.0}) {
    const double x = t * width, z = curvature * (t * t - 1), crest = top - curvature * t * t / 2;
    polylines.push_back(
        {{x, bottom, z}, {x, crest, z}, {x, crest, z - thickness}, {x, bottom, z - thickness}, {x, bottom, z}});
  }
  solids.add_skinned_surface(polylines);
  solids.mirror().fill_outline(polylines.front());
}

void add_back(const SolidBuilder& solids, ParameterSampler& sampler, double width, double height) {
  const double post_radius = sampler(0.012, 0.025), curvature = sampler(0, 0.06), gap = height * sampler(0.1, 0.55);
  const int style = sampler.sample_int(0, 5), slat_count = sampler.sample_int(3, 7),
            rail_count = sampler.sample_int(2, 4);
  if (style == 0) return add_back_panel(solids, width, 0, height, curvature, sampler(0.015, 0.07));
  solids.mirror().add_rod({width - post_radius, 0, 0}, {width - post_radius, height, 0}, post_radius,
                          sampler.sample_choice({4, 8}));
  if (style == 1) return solids.add_superellipsoid({-width, gap, -0.02}, {width, height + 0.02, 0.04});
  if (style == 2) return add_back_panel(solids, width, gap, height, curvature, 0.02);
  if (style == 3)
    return add_back_panel(solids.repeat_linearly(rail_count, {0, 0.25 * height, 0}, {0, height, 0}), width, -0.06, 0,
                          curvature / 2, 0.015);
  const double half_span = width * sampler(0.3, 0.7), slat_half_width = half_span / slat_count * sampler(0.25, 0.7),
               foot = sampler.sample_choice({0.0, 0.1});
  solids.add_box({-width, height - sampler(0.04, 0.12), -0.012}, {width, height, 0.012});
  solids.add_rod({-width, foot, 0}, {width, foot, 0}, 0.013, 4);
  solids.repeat_linearly(slat_count, {-half_span, 0, 0}, {half_span, 0, 0})
      .add_box({-slat_half_width, foot, -0.007}, {slat_half_width, height - 0.04, 0.007});
}

/// The origin is the center of the seat.
void add_arms(const SolidBuilder& solids, ParameterSampler& sampler, double width, double depth) {
  const double height = sampler(0.17, 0.26), front = depth * sampler(0.4, 0.95), pad = sampler(0.015, 0.04);
  const SolidBuilder arm = solids.mirror().translate({width, 0, 0});
  const int style = sampler.sample_int(0, 3);
  if (style == 0) return arm.add_box({-pad, 0, -depth}, {pad, height, front});
  if (style == 1)
    return arm.add_tube(make_bezier_curve({0, height, -depth}, {0.03, 1.3 * height, 1.3 * front}, {0, 0, front}),
                        0.016);
  arm.add_box({-pad, height, -depth - 0.03}, {pad, height + 0.025, front + 0.03});
  arm.add_rod({0, 0, front}, {0, height, front}, 0.016, 4);
}

void add_seat(const SolidBuilder& solids, ParameterSampler& sampler, double width, double depth, double back_height,
              double arm_probability) {
  const double thickness = sampler(0.025, 0.11), lean_angle = sampler(0, 0.28), roundness = sampler(0, 0.5);
  add_block(solids, {-width, -0.01, -depth}, {width, thickness, depth}, roundness);
  add_back(solids.translate({0, thickness / 2, 0.02 - depth}).rotate(kX, -lean_angle), sampler, width, back_height);
  if (sampler.sample_bernoulli(arm_probability))
    add_arms(solids.translate({0, thickness / 2, 0}), sampler, width, depth);
}

void add_dining_chair(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double width = sampler(0.19, 0.3), depth = sampler(0.19, 0.28), leg_radius = sampler(0.011, 0.028);
  const double height = sampler.sample_bernoulli(0.1) ? sampler(0.6, 0.75) : sampler(0.32, 0.47),
               back_height = sampler(0.33, 0.68);
  add_legs(solids, sampler, {width - 0.03, height, depth - 0.03}, leg_radius, 0.4);
  add_seat(solids.translate({0, height, 0}), sampler, width, depth, back_height, 0.35);
}

void add_bench(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double width = sampler(0.5, 1), depth = sampler(0.18, 0.28), height = sampler(0.35, 0.45),
               back_height = sampler(0.35, 0.5);
  add_legs(solids, sampler, {0.9 * width, height, depth - 0.03}, 0.028, 0.5);
  if (sampler.sample_bernoulli(0.7))
    return add_seat(solids.translate({0, height, 0}), sampler, width, depth, back_height, 0.5);
  solids.repeat_linearly(4, {0, height, -depth}, {0, height, depth})
      .add_box({-width, 0, -depth / 4}, {width, 0.035, depth / 4});
}

void add_cantilever_chair(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double width = sampler(0.21, 0.3), depth = sampler(0.2, 0.28), height = sampler(0.35, 0.46),
               back_height = sampler(0.35, 0.55);
  Points frame{{0, 0, -depth}, {width, 0, -depth}, {width, 0, depth}, {width, height, depth}, {width, height, -depth}};
  if (sampler.sample_bernoulli(0.4)) frame = {{width, height, -0.8 * depth}, {width, 0, -depth}, frame[2], frame[3]};
  solids.mirror().add_tube(frame, sampler(0.01, 0.02));
  add_seat(solids.translate({0, height, 0}), sampler, width, depth, back_height, 0.4);
}

void add_office_chair(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double width = sampler(0.22, 0.3), depth = sampler(0.22, 0.28), height = sampler(0.35, 0.5),
               back_height = sampler(0.4, 0.8);
  const double gap = sampler(0, 0.15), padding = sampler(0.04, 0.11), roundness = sampler(0.25, 0.6);
  if (sampler.sample_bernoulli(0.75)) {
    add_star_base(solids, sampler, height, 1.2 * width, 5);
  } else {
    add_pedestal(solids, sampler, height, width);
  }
  const SolidBuilder seat = solids.translate({0, height, 0}),
                     backrest = seat.translate({0, 0.04, -depth}).rotate(kX, -sampler(0.03, 0.25));
  seat.add_superellipsoid({-width, 0, -depth}, {width, padding, depth}, roundness);
  backrest.add_superellipsoid({-0.92 * width, gap, -padding / 2}, {0.92 * width, back_height, padding / 2}, roundness);
  backrest.add_rod({0, 0, 0}, {0, gap + 0.04, 0}, 0.025, 4);
  if (sampler.sample_bernoulli(0.7)) add_arms(seat.translate({0, 0.03, 0}), sampler, width, depth);
}

void add_stool(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double radius = sampler(0.15, 0.22), height = sampler(0.35, 0.8);
  solids.add_cylinder(radius, height, height + sampler(0.03, 0.09));
  if (sampler.sample_bernoulli(0.6)) return add_legs(solids, sampler, {0.6 * radius, height, 0.6 * radius}, 0.017, 0.8);
  add_pedestal(solids, sampler, height, radius);
  solids.translate({0, 0.4 * height, 0}).add_torus(0.8 * radius, 0.01);
}

void add_lounge_chair(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double width = sampler(0.26, 0.36), depth = sampler(0.28, 0.65), height = sampler(0.2, 0.35),
               padding = sampler(0.03, 0.12);
  const SolidBuilder backrest = solids.translate({0, height, -depth}).rotate(kX, -sampler(0.3, 0.8));
  add_legs(solids, sampler, {width - 0.03, height, 0.85 * depth}, 0.02, 0.3);
  solids.add_superellipsoid({-width, height - 0.01, -depth}, {width, height + padding, depth}, 0.2);
  add_back_panel(backrest.translate({0, 0, padding}), width, 0, sampler(0.55, 0.8), 0.06, padding);
  if (sampler.sample_bernoulli(0.5)) add_arms(solids.translate({0, height, 0}), sampler, width, depth);
}

void add_tub_chair(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double radius = sampler(0.28, 0.4), floor = sampler(0.05, 0.38), seat_height = sampler(0.42, 0.47),
               back_height = sampler(0.3, 0.55);
  const double wall_thickness = sampler(0.02, 0.1), flare = sampler(1, 1.2), dip = sampler(0, 0.7);
  std::vector<Points> polylines;
  for (int i = -6; i <= 6; ++i) {
    const double top = seat_height + back_height * (1 - dip * i * i / 36);
    const auto get_wall_point = [&](double r, double y) {
      return Point{r * std::sin(i * 0.35), y, -r * std::cos(i * 0.35)};
    };
    polylines.push_back({get_wall_point(radius, seat_height), get_wall_point(radius * flare, top),
                         get_wall_point(radius * flare + wall_thickness, top),
                         get_wall_point(radius + wall_thickness, floor), get_wall_point(radius, floor)});
  }
  solids.add_skinned_surface(polylines);
  solids.mirror().fill_outline(polylines.front());
  solids.add_cylinder(radius, floor, seat_height);
  add_legs(solids, sampler, {0.65 * radius, floor, 0.65 * radius}, 0.018, 0);
}

void add_upholstery(const SolidBuilder& solids, ParameterSampler& sampler, int seat_count, bool has_corner) {
  const double seat_half_width = sampler(0.25, 0.38), width = seat_count * seat_half_width, depth = sampler(0.33, 0.48);
  const double floor = sampler.sample_bernoulli(0.3) ? 0 : sampler(0.03, 0.2), deck_height = sampler(0.26, 0.34),
               seat_height = deck_height + sampler(0.08, 0.17);
  const double top = sampler(0.62, seat_count == 1 ? 1.1 : 0.92), back_thickness = sampler(0.08, 0.22),
               arm_width = sampler(0.06, 0.25);
  const double armrest_height = std::min(top, seat_height + sampler(0.1, 0.35)), roundness = sampler(0, 0.36),
               lean_angle = sampler(0, 0.2);
  const bool has_arms = sampler.sample_bernoulli(0.85);
  const int cushion_count = sampler.sample_bernoulli(0.3) ? 1 : seat_count;
  const double cushion_half_width = width / cushion_count, outer = width + (has_arms ? arm_width : 0);
  const SolidBuilder cushions =
      solids.repeat_linearly(cushion_count, {cushion_half_width - width, 0, 0}, {width - cushion_half_width, 0, 0});
  solids.add_open_box({-width, floor, -depth}, {width, deck_height, depth}, kY);
  // A cushion's underside is hidden, so it is omitted.
  const std::vector<Ring> pad{{1, deck_height}, {1, seat_height - 0.03}, {0.9, seat_height}, {0, seat_height + 0.015}};
  cushions.scale({cushion_half_width, 1, depth}).add_revolution(pad, 4);
  add_block(solids.translate({0, floor, -depth}).rotate(kX, -lean_angle / 2), {-outer, 0, -back_thickness},
            {outer, top - floor, 0.02}, 0.7 * roundness);
  if (sampler.sample_bernoulli(0.55)) {
    cushions.translate({0, seat_height, -depth})
        .rotate(kX, -lean_angle)
        .add_superellipsoid({-cushion_half_width, 0, 0}, {cushion_half_width, top - seat_height + 0.06, 0.17}, 0.35);
  }
  if (has_arms) add_block(solids.mirror(), {width - 0.01, floor, -depth}, {outer, armrest_height, depth}, roundness);
  if (has_arms && sampler.sample_bernoulli(0.25)) {
    solids.mirror()
        .translate({outer - 0.3 * arm_width, armrest_height - 0.02, 0})
        .align_y_to_z()
        .add_cylinder(0.65 * arm_width, -depth, depth, 10);
  }
  if (floor > 0) add_legs(solids, sampler, {outer - 0.06, floor + 0.02, depth - 0.05}, 0.025, 0);
  if (!has_corner) return;
  const SolidBuilder side = solids.scale({sampler.sample_choice({-1.0, 1.0}), 1, 1});
  const double end = depth + sampler(0.5, 1.4);
  add_block(side, {width - 2 * seat_half_width, floor, depth}, {width, seat_height, end}, roundness / 2);
  if (sampler.sample_bernoulli(0.5))
    add_block(side, {width, floor, depth}, {width + arm_width, armrest_height, end}, roundness);
}

void add_club_chair(const SolidBuilder& solids, ParameterSampler& sampler) {
  add_upholstery(solids, sampler, 1, false);
}

/// Adds drawer or door fronts with handles to the face of a cabinet body at z = 0.
void add_fronts(const SolidBuilder& solids, ParameterSampler& sampler, double width, double height, int column_count,
                int row_count) {
  const double panel_half_width = width / column_count, panel_half_height = height / row_count / 2,
               handle_half_width = sampler(0.015, 0.08);
  const SolidBuilder fronts =
      solids.repeat_linearly(column_count, {panel_half_width - width, 0, 0}, {width - panel_half_width, 0, 0})
          .repeat_linearly(row_count, {0, panel_half_height, 0}, {0, height - panel_half_height, 0});
  fronts.add_open_box({0.008 - panel_half_width, 0.008 - panel_half_height, 0.018},
                      {panel_half_width - 0.008, panel_half_height - 0.008, 0}, kZ);
  if (sampler.sample_bernoulli(0.8))
    fronts.add_box({-handle_half_width, -0.01, 0.018}, {handle_half_width, 0.01, 0.045});
}

void add_legged_table(const SolidBuilder& solids, ParameterSampler& sampler, const Point& corner) {
  const double leg_radius = sampler(0.014, 0.045), inset = leg_radius + sampler(0, 0.09),
               apron_height = sampler(0.04, 0.16);
  const double x = corner[0] - inset, y = corner[1], z = corner[2] - inset;
  add_legs(solids, sampler, {x, y, z}, leg_radius, 0.25);
  if (sampler.sample_bernoulli(0.55)) {
    solids.mirror(kZ).add_box({-x, y - apron_height, z - 0.01}, {x, y, z + 0.01});
    solids.mirror().add_box({x - 0.01, y - apron_height, -z}, {x + 0.01, y, z});
  }
  if (sampler.sample_bernoulli(y < 0.55 ? 0.45 : 0.12))
    solids.translate({0, y * sampler(0.2, 0.55), 0}).add_box({-x, 0, -z}, {x, 0.02, z});
}

void add_trestle_table(const SolidBuilder& solids, ParameterSampler& sampler, const Point& corner) {
  const double x = corner[0] * sampler(0.65, 0.95), y = corner[1], z = 0.85 * corner[2],
               bar_radius = sampler(0.012, 0.035);
  const int style = sampler.sample_int(0, 2);
  if (style == 0) solids.mirror_xz().add_rod({x, y, z}, {x, 0, -z}, bar_radius, 4);
  if (style == 1) solids.mirror_xz().add_rod({x, y, z}, {x, 0, z}, bar_radius, 4);
  if (style == 2) solids.mirror().add_box({x - bar_radius, 0, -0.3 * z}, {x + bar_radius, y, 0.3 * z});
  if (style > 0) solids.mirror().add_box({x - bar_radius, 0, -z}, {x + bar_radius, 2 * bar_radius, z});
  if (style != 1) solids.add_rod({-x, y / 2, 0}, {x, y / 2, 0}, bar_radius, 4);
}

void add_desk(const SolidBuilder& solids, ParameterSampler& sampler, const Point& corner) {
  const auto [x, y, z] = to_array(corner);
  const double drawer_half_width = x * sampler(0.2, 0.3), floor = y * sampler.sample_choice({0.0, 0.05, 0.55});
  solids.mirror().add_box({x - sampler(0.02, 0.06), 0, -z}, corner);
  if (sampler.sample_bernoulli(0.5)) solids.add_box({-x, y * sampler(0, 0.65), -z}, {x, y, 0.02 - z});
  if (sampler.sample_bernoulli(0.4)) return;
  const SolidBuilder side =
      sampler.sample_bernoulli(0.5) ? solids.mirror() : solids.scale({sampler.sample_choice({-1.0, 1.0}), 1, 1});
  side.add_open_box({x - 2 * drawer_half_width, floor, -z}, {x - 0.02, y, z}, kY);
  side.translate({x - drawer_half_width, 0, z})
      .repeat_linearly(3, {0, floor + 0.06, 0}, {0, y - 0.08, 0})
      .add_box({-0.05, 0, 0}, {0.05, 0.02, 0.03});
}

void add_round_table(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double radius = sampler(0.25, 0.65), height = sampler(0.35, 0.8),
               x_scale = sampler.sample_bernoulli(0.3) ? sampler(1.2, 1.9) : 1;
  solids.scale({x_scale, 1, 1}).add_cylinder(radius, height, height + sampler(0.015, 0.06), 24);
  const int style = sampler.sample_int(0, 2);
  if (style == 0) add_pedestal(solids, sampler, height, 0.6 * radius);
  if (style == 1) add_star_base(solids, sampler, height, 0.75 * radius, 4);
  if (style == 2) add_legs(solids, sampler, {0.58 * radius * x_scale, height, 0.58 * radius}, 0.022, 0.4);
}

}  // namespace

void add_chair(const SolidBuilder& solids, ParameterSampler& sampler) {
  sampler.sample_choice<ShapeGenerator>({add_dining_chair, add_dining_chair, add_dining_chair, add_dining_chair,
                                         add_dining_chair, add_club_chair, add_club_chair, add_office_chair,
                                         add_office_chair, add_cantilever_chair, add_stool, add_bench, add_lounge_chair,
                                         add_tub_chair})(solids, sampler);
}

void add_sofa(const SolidBuilder& solids, ParameterSampler& sampler) {
  const int seat_count = sampler.sample_choice({2, 2, 3, 3, 3, 4});
  const bool has_corner = seat_count > 2 && sampler.sample_bernoulli(0.25);
  add_upholstery(solids, sampler, seat_count, has_corner);
}

void add_table(const SolidBuilder& solids, ParameterSampler& sampler) {
  if (sampler.sample_bernoulli(0.2)) return add_round_table(solids, sampler);
  const double depth = sampler(0.22, 0.5), width = depth * sampler(1, 2.5);
  const double height = sampler.sample_bernoulli(0.35) ? sampler(0.28, 0.5) : sampler(0.6, 0.8);
  solids.add_box({-width, height, -depth}, {width, height + sampler(0.015, 0.07), depth});
  if (sampler.sample_bernoulli(0.08)) return add_pedestal(solids, sampler, height, 0.75 * depth);
  const auto add_base =
      sampler.sample_choice({add_legged_table, add_legged_table, add_legged_table, add_trestle_table, add_desk});
  add_base(solids, sampler, {width, height, depth});
}

void add_cabinet(const SolidBuilder& solids, ParameterSampler& sampler) {
  // A bedside cabinet, a chest, a sideboard and a wardrobe.
  const auto size =
      sampler.sample_choice<Point>({{0.27, 0.55, 0.22}, {0.45, 0.9, 0.24}, {0.8, 0.62, 0.23}, {0.5, 1.8, 0.25}});
  const double width = size[0] * sampler(0.65, 1.35), height = size[1] * sampler(0.7, 1.25),
               depth = size[2] * sampler(0.7, 1.3);
  const double floor = sampler.sample_bernoulli(0.45) ? sampler(0.04, 0.25) : 0,
               board_thickness = sampler(0.015, 0.035);
  const int column_count = sampler.sample_int(1, width > 0.5 ? 4 : 2),
            row_count = sampler.sample_int(2, height > 1 ? 6 : 3);
  const int style = sampler.sample_int(0, 5);
  const bool is_open = style < 2;
  const SolidBuilder body = solids.translate({0, floor, 0});
  if (floor > 0) add_legs(solids, sampler, {width - 0.04, floor, depth - 0.04}, 0.022, 0);
  body.add_open_box({-width, 0, -depth}, {width, height, depth}, kZ);
  if (sampler.sample_bernoulli(0.4))
    body.add_open_box({-width - board_thickness, height + board_thickness, -depth},
                      {width + board_thickness, height, depth + board_thickness}, kY);
  if (is_open || sampler.sample_bernoulli(0.3)) {
    body.repeat_linearly(row_count - 1, {0, height / row_count, 0}, {0, height - height / row_count, 0})
        .add_box({-width, 0, -depth}, {width, board_thickness, depth});
    if (column_count > 1) body.add_box({-board_thickness / 2, 0, -depth}, {board_thickness / 2, height, depth});
  }
  if (style == 1) add_fronts(body.translate({0, 0, depth}), sampler, width, height / row_count, column_count, 1);
  if (!is_open)
    add_fronts(body.translate({0, 0, depth}), sampler, width, height, column_count, style < 4 ? row_count : 1);
}

void add_bed(const SolidBuilder& solids, ParameterSampler& sampler) {
  const double width = sampler(0.45, 0.95), half_length = sampler(0.95, 1.08), floor = sampler(0.03, 0.25),
               top = floor + sampler(0.2, 0.38);
  const bool is_bunk = width < 0.65 && sampler.sample_bernoulli(0.4);
  const SolidBuilder bunks = is_bunk ? solids.repeat_linearly(2, {0, 0, 0}, {0, 1.05, 0}) : solids;
  const int pillow_count = width > 0.65 ? 2 : 1;
  bunks.add_superellipsoid({-width, floor, -half_length}, {width, top, half_length}, sampler(0.1, 0.22));
  bunks.repeat_linearly(pillow_count, {-width / 2, top, 0.3 - half_length}, {width / 2, top, 0.3 - half_length})
      .add_superellipsoid({-0.3, 0, -0.2}, {0.3, 0.12, 0.2}, 0.6);
  solids.mirror_xz().add_rod({width, 0, half_length}, {width, is_bunk ? top + 1.3 : top, half_length}, 0.03, 4);
  if (is_bunk)
    return solids.repeat_linearly(5, {width, 0.3, 0}, {width, 1.4, 0}).add_rod({0, 0, 0.6}, {0, 0, half_length}, 0.02);
  add_back(solids.translate({0, floor, -half_length}), sampler, width, top + 0.4);
  if (sampler.sample_bernoulli(0.4))
    solids.add_box({-width, floor, half_length}, {width, top + sampler(0, 0.25), half_length + 0.04});
}

}  // namespace camfgp::shapes
