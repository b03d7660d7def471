#include "camfgp/data/geometry/implicit/solid_shape.h"

#include <algorithm>

#include "camfgp/data/geometry/surface_sampling.h"

namespace camfgp {
namespace {

constexpr double kQuantizationScale = INT16_MAX;

struct OrientedPoint {
  Point position, normal;
};

/// Returns one random point from each of `point_count` equal parts of the mesh's area.
std::vector<OrientedPoint> sample_stratified(const TriangleMesh& mesh, double area, Index point_count, Random random) {
  std::vector<OrientedPoint> samples;
  samples.reserve(point_count + 1);
  const double area_per_point = area / static_cast<double>(point_count);
  double remaining_area = random.sample_uniform(0, area_per_point);
  for (const Face& face : mesh.triangles) {
    const Triangle triangle = mesh.get_triangle(face);
    const Point area_vector = (triangle[1] - triangle[0]).cross(triangle[2] - triangle[0]);
    const double twice_area = area_vector.norm();
    remaining_area -= twice_area / 2;
    while (remaining_area < 0) {
      samples.push_back({sample_triangle_point(triangle, random), area_vector / twice_area});
      remaining_area += area_per_point;
    }
  }
  return samples;
}

}  // namespace

SolidShape::SolidShape(TriangleMesh mesh) : SolidShape(std::move(mesh), {{0, 1, 0}}) { is_household_ = false; }

SolidShape::SolidShape(TriangleMesh mesh, Points up_directions)
    : mesh_(std::move(mesh)), up_directions_(std::move(up_directions)), hull_(mesh_) {
  find_surface_points();
  hull_.thicken_thin_parts(mesh_);
}

void SolidShape::find_surface_points() {
  // If the faces are nearly all interior, fewer points are kept, and they are repeated.
  constexpr Index kMaxRoundCount = 16;
  const double area = compute_area(mesh_);
  require(area > 0, "SolidShape: the mesh's area must be > 0, got {}", area);
  const auto add_point = [&](const Point& point) {
    QuantizedPoint& quantized_point = surface_points_.emplace_back();
    for (int axis = 0; axis < 3; ++axis) {
      quantized_point[axis] =
          static_cast<std::int16_t>(std::rint(std::clamp(point[axis], -1.0, 1.0) * kQuantizationScale));
    }
  };
  Random random(0);
  Index round_count = 0;
  constexpr Index kRoundSize = kSurfacePointCount * 3 / 4;
  while (std::ssize(surface_points_) < kSurfacePointCount && round_count < kMaxRoundCount) {
    for (const auto& [position, normal] :
         sample_stratified(mesh_, area, kRoundSize, random.derive_stream(round_count++))) {
      if (hull_.is_exterior(position, normal)) add_point(position);
    }
  }
  if (surface_points_.empty()) add_point(mesh_.vertices.points[mesh_.triangles[0][0]]);
  surface_area_ = area * static_cast<double>(surface_points_.size()) / static_cast<double>(round_count * kRoundSize);
  for (Index remaining_count = std::ssize(surface_points_); remaining_count > 1; --remaining_count) {
    std::swap(surface_points_[remaining_count - 1], surface_points_[random.sample_int(remaining_count)]);
  }
  surface_points_.resize(std::min(std::ssize(surface_points_), kSurfacePointCount));
  surface_points_.shrink_to_fit();
}

Points SolidShape::sample_surface(Index point_count, Random random) const {
  Points points(point_count);
  Index index = random.sample_int(std::ssize(surface_points_));
  for (Point& point : points) {
    for (int axis = 0; axis < 3; ++axis) point[axis] = surface_points_[index][axis] * (1 / kQuantizationScale);
    if (++index == std::ssize(surface_points_)) index = 0;
  }
  return points;
}

std::size_t SolidShape::get_byte_count() const {
  return mesh_.vertices.points.size() * sizeof(Point) + mesh_.triangles.size() * sizeof(Face) + hull_.get_byte_count() +
         surface_points_.size() * sizeof(QuantizedPoint);
}

}  // namespace camfgp
