#include "camfgp/data/segmentation/pair_features.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <complex>

namespace camfgp {
namespace {

class FeatureWriter {
 public:
  void add_value(double value) { features_.at(feature_count_++) = static_cast<float>(value); }
  /// Lengths and counts vary over orders of magnitude, and may have either sign.
  void add_magnitude(double value) {
    add_value(std::copysign(std::log(1 + std::abs(static_cast<float>(value))), value) / 2);
  }
  const std::array<float, kPairFeatureCount>& get_features() const { return features_; }

 private:
  std::array<float, kPairFeatureCount> features_{};
  std::size_t feature_count_ = 0;
};

/// The shape of the union of `regions`: its principal extents, how convex it is, and how much its normals vary.
void add_shape(FeatureWriter& writer, std::initializer_list<const Region*> regions) {
  double node_count = 0, offset_sum = 0;
  Point center = Point::Zero(), normal = Point::Zero();
  Eigen::Matrix3d moment = Eigen::Matrix3d::Zero();
  Footprint footprint;
  for (const Region* region : regions) {
    node_count += region->node_count;
    offset_sum += region->offset_sum;
    center += region->position_sum;
    normal += region->normal_sum;
    moment += region->position_moment;
    footprint.add_footprint(region->footprint);
  }
  center /= node_count;
  normal /= node_count;
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver;
  solver.computeDirect(moment / node_count - center * center.transpose(), Eigen::EigenvaluesOnly);
  const Point deviations = solver.eigenvalues().cwiseMax(0).cwiseSqrt();
  for (const double deviation : deviations) writer.add_magnitude(3 * deviation);
  writer.add_value(3 * (offset_sum / node_count - normal.dot(center)) / (deviations.norm() + 1));
  writer.add_value(3 * (1 - normal.norm()));
  writer.add_magnitude(footprint.compute_width());
}

void add_region(FeatureWriter& writer, const Region& region) {
  add_shape(writer, {&region});
  writer.add_magnitude(std::sqrt(region.node_count));
  writer.add_magnitude(region.min_height);
  writer.add_magnitude(region.max_height);
  writer.add_value(region.normal_sum.y() / region.node_count);
  writer.add_value(region.horizontal_sum / region.node_count);
  writer.add_value(4 * region.roughness_sum / region.node_count);
  writer.add_value(2 * std::abs(region.yaw_sum) / (region.yaw_weight_sum + 1));
  writer.add_magnitude(region.part_count);
  writer.add_value(2 * region.max_part_size / region.node_count);
  writer.add_magnitude(10 * region.internal_concavity / std::sqrt(region.node_count));
  writer.add_magnitude(region.external_edge_count / std::sqrt(region.node_count));
  // A separate object is in equilibrium: its center is above its contacts with the support plane, if it has any.
  const Footprint& contacts = region.contact_footprint;
  writer.add_value(!contacts.is_empty());
  writer.add_magnitude(contacts.is_empty() ? 0 : contacts.compute_signed_distance(region.footprint.compute_center()));
}

/// The parts of one object are mostly concentric or aligned, and separate objects only by chance.
void add_alignment(FeatureWriter& writer, const Region& a, const Region& b) {
  using Complex = std::complex<double>;
  // Its argument is twice the yaw of the major horizontal axis, and its magnitude is the elongation, from 0 to 1.
  const auto compute_elongation = [](const Region& region) {
    const Point center = region.compute_center();
    const Eigen::Matrix3d covariance = region.position_moment / region.node_count - center * center.transpose();
    return Complex(covariance(0, 0) - covariance(2, 2), 2 * covariance(0, 2)) /
           (covariance(0, 0) + covariance(2, 2) + 1);
  };
  const auto add_parallelism = [&](Complex first, Complex second) {
    const Complex product = first * std::conj(second);
    writer.add_value(std::sqrt(std::abs(product)) * 2 * std::exp(-3 * std::abs(std::arg(product))));
  };
  const Complex first_elongation = compute_elongation(a), second_elongation = compute_elongation(b);
  const Complex second_yaw = b.yaw_sum / (b.yaw_weight_sum + 1);
  add_parallelism(a.yaw_sum / (a.yaw_weight_sum + 1), second_yaw);
  add_parallelism(first_elongation * first_elongation, second_elongation * second_elongation);
  const Eigen::Vector3f offset = a.footprint.compute_center() - b.footprint.compute_center();
  writer.add_magnitude(30 * offset.norm() / (b.footprint.compute_width() + 1));
  const Complex direction = Complex(offset.x(), offset.z()) / (offset.norm() + 1.0), square = direction * direction;
  add_parallelism(square * square, second_yaw);
  add_parallelism(square * square, second_elongation * second_elongation);
  add_parallelism(square * square, first_elongation * first_elongation);
}

void add_context(FeatureWriter& writer, const Boundary& boundary, const Region& a, const Region& b) {
  for (const double value : b.component_sum) writer.add_value(value / b.node_count);
  for (const int index : {0, 2, 5}) writer.add_value(a.component_sum[index] / a.node_count);
  writer.add_value(std::abs(a.component_sum[0] / a.node_count - b.component_sum[0] / b.node_count) < 0.02);
  for (const Region* region : {&a, &b})
    writer.add_value(2 * boundary.sums[Boundary::kCount] / (region->external_edge_count + 1));
}

void add_arrangement(FeatureWriter& writer, const Region& a, const Region& b) {
  add_shape(writer, {&a, &b});
  writer.add_magnitude(a.min_height - b.max_height);
  writer.add_magnitude(b.min_height - a.max_height);
  writer.add_magnitude(a.max_height - b.max_height);
  writer.add_magnitude(a.footprint.compute_overhang(b.footprint));
  writer.add_magnitude(b.footprint.compute_overhang(a.footprint));
  writer.add_magnitude(a.footprint.compute_separation(b.footprint));
  const Point offset = a.compute_center() - b.compute_center();
  writer.add_magnitude(std::hypot(offset.x(), offset.z()));
  writer.add_value(a.normal_sum.normalized().dot(b.normal_sum.normalized()));
}

void add_boundary(FeatureWriter& writer, const Boundary& boundary, const Region& a, const Region& b) {
  const float edge_count = boundary.sums[Boundary::kCount];
  const decltype(boundary.sums) means = boundary.sums / std::max(1.0F, edge_count);
  writer.add_magnitude(edge_count);
  writer.add_magnitude(edge_count / std::sqrt(a.node_count));
  writer.add_value(5 * means[Boundary::kConvexity]);
  writer.add_value(5 * means[Boundary::kConcavity]);
  writer.add_value(means[Boundary::kLength]);
  writer.add_value(3 * means[Boundary::kRoughness]);
  for (const Region* region : {&a, &b}) {
    const float height_range = region->max_height - region->min_height + 1;
    writer.add_value(
        edge_count > 0 ? std::clamp((means[Boundary::kHeight] - region->min_height) / height_range, -1.0F, 2.0F) : 0);
  }
  for (const auto term :
       {Boundary::kNormalY, Boundary::kOtherNormalY, Boundary::kNormalOffset, Boundary::kOtherNormalOffset})
    writer.add_value(2 * means[term]);
}

/// Two parts of a convex object lie behind each other's tangent planes. Returns the closest pair of samples.
std::pair<Point, Point> add_mutual_convexity(FeatureWriter& writer, const SurfaceGraph& graph, const Region& a,
                                             const Region& b) {
  constexpr int kSampleCount = Region::kMaxSampleCount;
  using Column = Eigen::Array<float, kSampleCount, 1>;
  Eigen::Array<float, kSampleCount, 3> positions, normals;
  for (int i = 0; i < kSampleCount; ++i) {
    const SurfaceNode& node = graph.nodes[b.samples[i % b.samples.size()].second];
    positions.row(i) = node.position;
    normals.row(i) = node.normal;
  }
  const auto clamp_to_unit = [](const Column& values) -> Column { return values.max(0).min(1); };
  Eigen::Array<float, kSampleCount, 6> sums = Eigen::Array<float, kSampleCount, 6>::Zero();
  std::pair<Point, Point> closest_pair{Point::Zero(), Point::Zero()};
  float min_distance = HUGE_VALF;
  for (const auto& [hash, index] : a.samples) {
    const auto& [p, n, roughness] = graph.nodes[index];
    const Column x = positions.col(0) - p.x(), y = positions.col(1) - p.y(), z = positions.col(2) - p.z();
    const Column distances = (x * x + y * y + z * z).sqrt(), scales = (1 + 0.12F * distances).inverse();
    const Column normal_offsets = (x * n.x() + y * n.y() + z * n.z()) * scales;
    const Column other_normal_offsets = -(x * normals.col(0) + y * normals.col(1) + z * normals.col(2)) * scales;
    const Column cosines = normals.col(0) * n.x() + normals.col(1) * n.y() + normals.col(2) * n.z();
    sums.col(0) += clamp_to_unit(normal_offsets - 0.5F);
    sums.col(1) += clamp_to_unit(other_normal_offsets - 0.5F);
    sums.col(2) += clamp_to_unit(normal_offsets.min(other_normal_offsets) - 0.5F);
    sums.col(3) +=
        clamp_to_unit(1.2F - (normal_offsets - other_normal_offsets).abs() / 2);  // on one plane, cylinder or sphere
    sums.col(4) +=
        clamp_to_unit(10 * cosines - 8.7F) * clamp_to_unit(1.5F - (normal_offsets.abs() + other_normal_offsets.abs()));
    sums.col(5) += clamp_to_unit(10 * cosines - 8.7F) + clamp_to_unit(1.5F - 8 * cosines.abs());  // as on one box
    if (distances.minCoeff() >= min_distance) continue;
    Eigen::Index closest_index = 0;
    min_distance = distances.minCoeff(&closest_index);
    closest_pair = {p.cast<double>(), positions.row(closest_index).cast<double>()};
  }
  for (const auto& column : sums.colwise()) writer.add_value(2 * std::sqrt(column.mean() / a.samples.size()));
  writer.add_magnitude(min_distance);
  return closest_pair;
}

/// The space between two parts of one object is mostly hidden, by the object itself or by a neighbor.
void add_visibility(FeatureWriter& writer, const SceneSurface& surface, const Region& a, const Region& b,
                    const std::pair<Point, Point>& closest_pair) {
  constexpr std::size_t kLineCount = 12;
  constexpr double kMaxOffset = 50;
  const ObservedSpace& view = *surface.view;
  const auto get_position = [&](const Region& region, std::size_t index) -> Point {
    return surface.graph.nodes[region.samples[index % region.samples.size()].second].position.cast<double>();
  };
  double free_count = 0, min_offset = kMaxOffset, max_offset = -kMaxOffset, unmeasured_count = 0;
  for (std::size_t i = 0; i < kLineCount; ++i) {
    const double t = 0.15 + 0.7 * static_cast<double>(i) / (kLineCount - 1);
    free_count += view.free_space.compute_depth_offset(get_position(a, i) * t + get_position(b, i) * (1 - t)) < -1.5;
  }
  for (const double t : {0.2, 0.35, 0.5, 0.65, 0.8}) {
    const double offset = view.free_space.compute_depth_offset(closest_pair.first * t + closest_pair.second * (1 - t));
    unmeasured_count += std::isinf(offset);
    min_offset = std::min(min_offset, offset);
    if (!std::isinf(offset)) max_offset = std::max(max_offset, offset);
  }
  const Point direction = (view.viewpoint - b.compute_center()).normalized();
  writer.add_value(1);
  writer.add_value(2 * std::sqrt(free_count / kLineCount));
  writer.add_magnitude(min_offset);
  writer.add_magnitude(max_offset);
  writer.add_value(unmeasured_count / 3);
  writer.add_value(direction.y());
  writer.add_value(direction.dot((a.compute_center() - b.compute_center()).normalized()));
  writer.add_value(direction.dot((closest_pair.first - closest_pair.second).normalized()));
  writer.add_value(direction.dot(a.normal_sum) / a.node_count);
  // A region with only free space below it is attached to another.
  for (const Region* region : {&a, &b}) {
    double free_fraction = 0;
    for (const double t : {0.2, 0.4, 0.6, 0.8}) {
      Point point = region->footprint.compute_center().cast<double>();
      point.y() = t * region->min_height;
      free_fraction += view.free_space.compute_depth_offset(point) < -1 ? 0.25 : 0;
    }
    writer.add_value(2 * free_fraction);
    Point bottom = region->footprint.compute_center().cast<double>();
    bottom.y() = region->min_height - 2;
    writer.add_magnitude(std::min(kMaxOffset, view.free_space.compute_depth_offset(bottom)));
  }
}

}  // namespace

std::array<float, kPairFeatureCount> compute_pair_features(const SceneSurface& surface, const Region& first,
                                                           const Region& second, const Boundary& boundary) {
  if (first.node_count > second.node_count) return compute_pair_features(surface, second, first, boundary.reverse());
  FeatureWriter writer;
  add_region(writer, first);
  add_region(writer, second);
  add_arrangement(writer, first, second);
  add_alignment(writer, first, second);
  add_boundary(writer, boundary, first, second);
  add_context(writer, boundary, first, second);
  const std::pair<Point, Point> closest_pair = add_mutual_convexity(writer, surface.graph, first, second);
  if (surface.view) add_visibility(writer, surface, first, second, closest_pair);
  return writer.get_features();
}

}  // namespace camfgp
