// Closed, smooth parts for household shapes.
#pragma once

#include <functional>

#include "camfgp/data/synthetic/solid_builder.h"

namespace camfgp::shapes {

/// The superellipse |u|^exponent + |v / aspect|^exponent = 1. An exponent of 2 is an ellipse, and 40 nearly a
/// rectangle.
struct CrossSection {
  double aspect = 1, exponent = 2;
  int side_count = 32;
};

/// A scale for each position in [0, 1] along a part.
using Profile = std::function<double(double)>;

/// Sweeps the section along y, scaled by each ring's radius, with u along x. A radius of 0 closes an end.
void add_revolved(const SolidBuilder& solids, const std::vector<Ring>& rings, const CrossSection& section = {});

/// A closed part along y from -half_length to half_length, of half width `radius` along x.
struct Superquadric {
  double radius = 1, half_length = 1;
  CrossSection section;
  /// 2 gives an ellipsoid's ends, and 40 flat ones.
  double cap_exponent = 2;
  Profile profile;
};

void add_superquadric(const SolidBuilder& solids, const Superquadric& part);

/// A box about the origin. `exponent` rounds its edges as in CrossSection.
void add_rounded_box(const SolidBuilder& solids, const Point& half_extents, double exponent, int side_count = 16);

/// Sweeps the section along a path in the xy plane, with v along z, and closes both ends.
void add_sweep(const SolidBuilder& solids, const Points& path, const Profile& radius, const CrossSection& section);
void add_sweep(const SolidBuilder& solids, const Points& path, double radius, const CrossSection& section);

/// Returns a path on the ellipse with these radii in the xy plane. Angles are counterclockwise from x, in radians.
Points make_arc(double x_radius, double y_radius, double first_angle, double last_angle, int segment_count = 12);

/// Returns 1 at most, with a sinusoidal dip of `amplitude` that goes through `phase_span` radians.
Profile make_wave_profile(double amplitude, double phase, double phase_span);

/// Returns 0 up to `low`, 1 from `high`, and a cubic between them.
double compute_smoothstep(double value, double low, double high);

}  // namespace camfgp::shapes
