// The primitives from which generated shapes are built. y is up, z is forward, and x = 0 is the plane of symmetry.
#pragma once

#include "camfgp/data/geometry/surface_sampling.h"

namespace camfgp::shapes {

constexpr double kPi = std::numbers::pi;
enum Axis : std::uint8_t { kX, kY, kZ };

/// A circle about the y axis.
struct Ring {
  double radius, y;
};

/// A cross section of a body that extends along z.
struct Section {
  double z, half_width, bottom, top;
};

/// Adds solids to a mesh, once for each of its instance transforms. `solids.mirror().translate(hub).add_box(...)` adds
/// a box whose corners are relative to `hub`, and its mirror image. The transform methods return a new builder.
///
/// A `roundness` is the exponent of a superellipse: 1 is an ellipse, and near 0 is a rectangle.
class SolidBuilder {
 public:
  explicit SolidBuilder(TriangleMesh& surface, bool closes_tubes = false)
      : surface_(&surface), transforms_{Eigen::Affine3d::Identity()}, closes_tubes_(closes_tubes) {}

  SolidBuilder translate(const Point& origin) const;
  /// `angle` is counterclockwise, in radians.
  SolidBuilder rotate(Axis axis, double angle) const;
  SolidBuilder scale(const Point& factors) const;
  /// Maps y to x, the direction of a wheel's axle.
  SolidBuilder align_y_to_x() const { return rotate(kZ, -kPi / 2); }
  /// Maps y to z.
  SolidBuilder align_y_to_z() const { return rotate(kX, kPi / 2); }
  SolidBuilder mirror(Axis axis = kX) const;
  SolidBuilder mirror_xz() const { return mirror(kX).mirror(kZ); }
  /// Makes `copy_count` instances at equal angles about y.
  SolidBuilder repeat_radially(int copy_count) const;
  /// Makes `copy_count` evenly spaced instances from `first` to `last`. A single instance is at the midpoint.
  SolidBuilder repeat_linearly(int copy_count, const Point& first, const Point& last) const;

  /// Adds the surface through `polylines`, which must have equal point counts.
  void add_skinned_surface(const std::vector<Points>& polylines) const;
  /// `outline` must be star-shaped with respect to the center of its bounding box.
  void fill_outline(const Points& outline) const;
  void add_extrusion(Points outline, const Point& offset) const;
  /// `from` and `to` are opposite corners, as in the next two methods.
  void add_box(const Point& from, const Point& to) const;
  /// Adds a box without its face at `to` along `axis`.
  void add_open_box(const Point& from, const Point& to, Axis axis) const;
  void add_superellipsoid(const Point& from, const Point& to, double roundness = 0.3) const;
  void add_ellipsoid(const Point& center, const Point& radii) const {
    add_superellipsoid(center - radii, center + radii, 1);
  }
  void add_sphere(const Point& center, double radius) const { add_ellipsoid(center, {radius, radius, radius}); }
  /// Revolves `rings` about y, with each `radius` measured to the middle of a side. A ring of radius 0 closes an end.
  void add_revolution(const std::vector<Ring>& rings, int side_count = 16) const;
  void add_cylinder(double radius, double bottom, double top, int side_count = 16) const;
  void add_torus(double radius, double thickness) const;
  /// The ends are open unless `closes_tubes`. The radius is interpolated linearly from the first point to the last.
  void add_tube(const Points& path, double first_radius, double last_radius, int side_count) const;
  void add_tube(const Points& path, double radius, int side_count = 6) const {
    add_tube(path, radius, radius, side_count);
  }
  void add_rod(const Point& from, const Point& to, double radius, int side_count = 6) const {
    add_tube({from, to}, radius, side_count);
  }
  /// Both ends are closed.
  void add_loft(const std::vector<Section>& sections, double roundness = 1) const;
  /// The leading edge runs from `root` to `tip`, and the chord extends along -z.
  void add_wing(const Point& root, const Point& tip, double root_chord, double tip_chord) const;

 private:
  void append_transforms(const SolidBuilder& other);

  TriangleMesh* surface_;
  std::vector<Eigen::Affine3d> transforms_;
  bool closes_tubes_;
};

/// Returns a quadratic Bezier curve, which bends toward `control_point`.
Points make_bezier_curve(const Point& from, const Point& control_point, const Point& to);

}  // namespace camfgp::shapes
