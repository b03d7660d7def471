#include "camfgp/pipeline/render/splat.h"

#include <algorithm>

#include "camfgp/pipeline/render/local_geometry.h"

namespace camfgp::render {
namespace {

/// Randomly sampled points leave holes, so the splats must overlap.
constexpr double kRadiusPerSpacing = 0.97;
/// A splat of kMinRadius is still visible, and kMaxRadius keeps the splats of a sparse cloud from merging.
constexpr double kMinRadius = 0.003, kMaxRadius = 0.025;
/// Beyond this normalized distance from the origin, even a dense cluster counts as outliers.
constexpr double kOutlierRadius = 2;
/// Points with a smaller spacing are a sparse part of the object and not outliers, however dense the rest is.
constexpr double kMinOutlierSpacing = 0.06;

}  // namespace

Splats create_splats(const Points& points) {
  if (points.empty()) return {};
  const std::vector<SurfacePatch> patches = estimate_patches(points);
  std::vector<double> spacings(points.size());
  std::ranges::transform(patches, spacings.begin(), &SurfacePatch::spacing);
  const double median_spacing = compute_quantile(spacings, 0.5), sparse_spacing = compute_quantile(spacings, 0.9);
  Splats splats(points.size());
  std::ranges::transform(points, patches, splats.begin(), [&](const Point& point, const SurfacePatch& patch) {
    const bool is_outlier =
        patch.spacing > std::max(4 * sparse_spacing, kMinOutlierSpacing) || point.norm() > kOutlierRadius;
    const double spacing = is_outlier ? median_spacing : std::min(patch.spacing, 1.25 * sparse_spacing);
    return Splat{.center = point,
                 .normal = patch.normal,
                 .radius = std::clamp(kRadiusPerSpacing * spacing, kMinRadius, kMaxRadius),
                 .is_outlier = is_outlier};
  });
  return splats;
}

void rotate_splats(Splats& splats, const Eigen::Matrix3d& axes) {
  for (Splat& splat : splats) {
    splat.center = axes * splat.center;
    splat.normal = axes * splat.normal;
  }
}

}  // namespace camfgp::render
