// Depth frames of boxes and spheres on a table, ray cast analytically and so independently of the library's renderer.
#pragma once

#include <numbers>

#include "camfgp/base/random.h"
#include "camfgp/data/sensors/depth.h"

namespace camfgp {

/// In the table's coordinates, in meters, with z up. A sphere is inscribed in its bounds.
struct TableObject {
  Eigen::AlignedBox3d bounds;
  bool is_sphere = false;

  double compute_volume() const { return bounds.volume() * (is_sphere ? std::numbers::pi / 6 : 1); }

  /// Returns the ray's parameter at its first intersection, or infinity.
  double intersect_ray(const Point& origin, const Point& ray) const {
    if (is_sphere) {
      const Point offset = bounds.center() - origin;
      const double middle = offset.dot(ray) / ray.squaredNorm();
      const double squared_half_chord = std::pow(bounds.sizes().x() / 2, 2) - (offset - middle * ray).squaredNorm();
      return squared_half_chord > 0 ? middle - std::sqrt(squared_half_chord) / ray.norm() : HUGE_VAL;
    }
    const Point first = (bounds.min() - origin).cwiseQuotient(ray), second = (bounds.max() - origin).cwiseQuotient(ray);
    const double entry = first.cwiseMin(second).maxCoeff();
    return entry < first.cwiseMax(second).minCoeff() ? entry : HUGE_VAL;
  }
};

/// Two boxes of which one stands on the other, a tall box, and a ball that touches it.
inline std::vector<TableObject> make_table_objects() {
  return {{{Point(-0.24, -0.1, 0), Point(-0.04, 0.08, 0.07)}},
          {{Point(-0.19, -0.05, 0.07), Point(-0.09, 0.04, 0.15)}},
          {{Point(0.08, 0.02, 0), Point(0.2, 0.09, 0.18)}},
          {{Point(0.1, -0.08, 0), Point(0.2, 0.02, 0.1)}, true}};
}

struct TableScene {
  /// With 1 mm of noise. The mask has each object's index plus 1.
  explicit TableScene(const std::vector<TableObject>& objects = make_table_objects(), Index width = 320)
      : frame{{width, width * 3 / 4}, {1.0 * width, 1.0 * width, (width - 1) / 2.0, (width * 0.75 - 1) / 2}},
        mask{frame.image.width, frame.image.height} {
    Random random(5);
    for (Index i = 0; i < width * frame.image.height; ++i) {
      const Index row = i / width;
      const Point origin = camera_pose.translation(),
                  ray = camera_pose.linear() * frame.camera.compute_ray(i % width, row);
      double depth = -origin.z() / ray.z();
      mask.labels.push_back(0);
      for (std::int32_t label = 1; const TableObject& object : objects) {
        if (object.intersect_ray(origin, ray) < depth) mask.labels.back() = label;
        depth = std::min(depth, object.intersect_ray(origin, ray));
        ++label;
      }
      frame.image.depths.push_back(static_cast<float>(depth + 0.001 * random.sample_normal()));
    }
  }

  /// From the camera's coordinates to the table's.
  Eigen::Isometry3d camera_pose = Eigen::AngleAxisd(0.4, Point::UnitZ()) * Eigen::AngleAxisd(-2.3, Point::UnitX()) *
                                  Eigen::Translation3d(0, -0.03, -0.8);
  DepthFrame frame;
  LabelImage mask;
};

}  // namespace camfgp
