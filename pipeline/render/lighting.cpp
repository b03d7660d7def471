#include "camfgp/pipeline/render/lighting.h"

#include <algorithm>

#include "camfgp/pipeline/render/camera.h"

namespace camfgp::render {
namespace {

constexpr int kAmbientDirectionCount = 48;
constexpr double kGoldenAngle = 137.508 * kDegree;
constexpr float kTranslucency = 0.7F;

/// Above and to the left of the camera.
const Point kLightDirection{-0.4, 0.66, 0.636};
constexpr double kSphereNormalWeight = 0.24;

}  // namespace

void compute_ambient_occlusion(Splats& splats) {
  std::vector<std::array<float, 2>> total_light(splats.size(), {1e-6F, 1e-6F}), unoccluded_light = total_light;
  for (int direction_index = 0; direction_index < kAmbientDirectionCount; ++direction_index) {
    // A Fibonacci spiral covers the sphere evenly.
    const double height = 1 - (2 * direction_index + 1.0) / kAmbientDirectionCount, intensity = 1 + 0.6 * height;
    const Camera light_camera{direction_index * kGoldenAngle, std::asin(height)};
    const DepthMap depth_map(splats, light_camera);
    const Point toward_light = light_camera.compute_axes().row(2);
    for (std::size_t i = 0; i < splats.size(); ++i) {
      const double cosine = splats[i].normal.dot(toward_light);
      const float light = intensity * std::abs(cosine);
      total_light[i][cosine < 0] += light;
      unoccluded_light[i][cosine < 0] += light * depth_map.is_visible(splats[i]);
    }
  }
  for (std::size_t i = 0; i < splats.size(); ++i) {
    const float front = unoccluded_light[i][0] / total_light[i][0], back = unoccluded_light[i][1] / total_light[i][1];
    // A splat's back side is visible at silhouettes and through holes, where it must not be black.
    splats[i].ambient_occlusion = {std::max(front, kTranslucency * back), std::max(back, kTranslucency * front)};
  }
}

double compute_brightness(const Splat& splat, const Point& sphere_normal) {
  // From 1 on the hemisphere that the normal points to, to -1 on the opposite one.
  const double side = std::clamp(3 * splat.normal.dot(sphere_normal) + splat.normal[2], -1.0, 1.0);
  const double ambient = (splat.ambient_occlusion[0] * (1 + side) + splat.ambient_occlusion[1] * (1 - side)) / 2;
  const Point normal = splat.normal * (side * (1 - kSphereNormalWeight)) + sphere_normal * kSphereNormalWeight;
  const double diffuse = std::max(0.0, normal.dot(kLightDirection) / normal.norm());
  // The square root is the gamma correction.
  return std::sqrt((0.17 + 0.83 * ambient) * (0.38 + 0.78 * diffuse));
}

}  // namespace camfgp::render
