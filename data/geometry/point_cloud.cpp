#include "camfgp/data/geometry/point_cloud.h"

#include <algorithm>

namespace camfgp {
namespace {

constexpr std::array kStandardNames{kColors.name, kIntensities.name, kNormals.name, kAddedFlags.name,
                                    kConfidences.name};

template <class Transform>
Tensor make_tensor(const Points& points, const Shape& shape, const Transform& transform) {
  Tensor tensor = Tensor::empty(shape);
  auto* output = tensor.data<float>();
  for (const Point& point : points) {
    for (const double value : transform(point)) *output++ = static_cast<float>(value);
  }
  return tensor;
}

}  // namespace

bool is_standard_attribute(std::string_view name) { return std::ranges::contains(kStandardNames, name); }

bool AttributeOrder::operator()(std::string_view a, std::string_view b) const {
  return std::pair(std::ranges::find(kStandardNames, a), a) < std::pair(std::ranges::find(kStandardNames, b), b);
}

void PointCloud::set_attribute(std::string_view name, AttributeArray values) {
  if (values.size() == 0) {
    attributes.erase(std::string(name));
  } else {
    attributes.insert_or_assign(std::string(name), std::move(values));
  }
}

void filter_points(PointCloud& cloud, const std::vector<bool>& mask) {
  require(mask.size() == cloud.points.size(), "filter_points: the mask has {} entries for {} points", mask.size(),
          cloud.points.size());
  for (auto& [name, values] : cloud.attributes) values.filter_rows(mask);
  std::size_t point_count = 0;
  for (std::size_t i = 0; i < mask.size(); ++i) {
    if (mask[i]) cloud.points[point_count++] = cloud.points[i];
  }
  cloud.points.resize(point_count);
  if (point_count == 0) cloud.attributes.clear();
}

void append_cloud(PointCloud& target, const PointCloud& source) {
  if (target.points.empty()) {
    target = source;
    return;
  }
  target.points.append_range(source.points);
  for (auto& [name, values] : target.attributes) {
    if (const auto entry = source.attributes.find(name); entry != source.attributes.end())
      values.append_rows(entry->second);
    values.resize(std::ssize(target.points));
  }
}

PointCloud select_by_index(const PointCloud& cloud, const std::vector<Index>& indices) {
  PointCloud result{gather_values(cloud.points, indices)};
  for (const auto& [name, values] : cloud.attributes) result.set_attribute(name, values.gather_rows(indices));
  return result;
}

std::pair<Point, Point> compute_bounding_box(const Points& points) {
  Point low = points.front(), high = low;
  for (const Point& point : points) {
    for (int axis = 0; axis < 3; ++axis) {
      low[axis] = std::min(low[axis], point[axis]);
      high[axis] = std::max(high[axis], point[axis]);
    }
  }
  return {low, high};
}

Tensor to_tensor(const Points& points) { return make_tensor(points, {std::ssize(points), 3}, std::identity()); }

Tensor make_normalized_batch(const SimilarityTransform& frame, const Points& points) {
  return make_tensor(points, {1, std::ssize(points), 3},
                     [&](const Point& point) { return frame.normalize_point(point); });
}

Points to_points(const Tensor& tensor) {
  require(tensor.dim() >= 2 && tensor.size(-1) == 3 && tensor.numel() == 3 * tensor.size(-2),
          "to_points: {} is not one cloud; give [N, 3] or [1, N, 3]", tensor);
  const std::vector<double> values = tensor.to_vector<double>();
  Points points(values.size() / 3);
  for (std::size_t i = 0; i < points.size(); ++i) points[i] = {values[3 * i], values[3 * i + 1], values[3 * i + 2]};
  return points;
}

}  // namespace camfgp
