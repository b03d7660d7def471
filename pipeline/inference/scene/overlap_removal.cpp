#include "camfgp/pipeline/inference/scene/overlap_removal.h"

#include <algorithm>

#include "camfgp/base/threads.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/geometry/search_index.h"

namespace camfgp {
namespace {

/// Logits below this affect neither a surface nor its uncertainty. A constraint changes the logit by kSlope per cell.
constexpr float kNegligibleLogit = -4;
constexpr double kSlope = 8;
/// In logits. It keeps two surfaces apart although each is interpolated on its own grid.
constexpr double kMargin = 2;

/// A field with its bounds and the search index of its scan, in the scene's coordinates.
struct Neighbor {
  explicit Neighbor(const SolidField& solid_field) : field(&solid_field) {
    const ScalarGrid& grid = field->logits;
    Eigen::AlignedBox3d local_bounds;
    grid.for_each_interior_node([&](Index index, const Point& position) {
      if (grid.values[index] > kNegligibleLogit) local_bounds.extend(position);
    });
    if (local_bounds.isEmpty()) return;
    for (int corner = 0; corner < 8; ++corner)
      bounds.extend(
          field->denormalize_point(local_bounds.corner(static_cast<Eigen::AlignedBox3d::CornerType>(corner))));
    Points points = subsample_points(field->inputs.scan, 4096);
    for (Point& point : points) point = field->denormalize_point(point);
    scan = SearchIndex(std::move(points));
  }

  double get_logit(const Point& point) const {
    return bounds.contains(point) ? field->logits.interpolate(field->normalize_point(point)) : -HUGE_VAL;
  }

  const SolidField* field;
  Eigen::AlignedBox3d bounds;
  SearchIndex scan;
};

/// For each point in the coordinates of `owner`, the upper bound that `other` sets on its logit.
std::vector<double> compute_limits(const Neighbor& owner, const Neighbor& other, const Points& points) {
  std::vector<double> limits(points.size(), HUGE_VAL);
  std::vector<std::size_t> overlap_indices;
  Points overlap_points;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const Point point = owner.field->denormalize_point(points[i]);
    const double logit = other.get_logit(point);
    if (logit <= kNegligibleLogit) continue;
    limits[i] = -logit;
    overlap_indices.push_back(i);
    overlap_points.push_back(point);
  }
  if (overlap_points.empty()) return limits;
  const std::vector<double> distances = owner.scan.compute_distances(overlap_points),
                            other_distances = other.scan.compute_distances(overlap_points);
  const double cell_size = owner.field->logits.cell_size * owner.field->get_scale();
  for (std::size_t i = 0; i < overlap_indices.size(); ++i) {
    double& limit = limits[overlap_indices[i]];
    limit = std::max(limit, kSlope * (other_distances[i] - distances[i]) / (2 * cell_size)) - kMargin;
  }
  return limits;
}

struct FieldUpdate {
  std::vector<std::pair<Index, float>> logits;
  Points predicted_points;
};

FieldUpdate compute_update(const Neighbor& owner, const std::vector<Neighbor>& neighbors) {
  const ScalarGrid& grid = owner.field->logits;
  FieldUpdate update{.predicted_points = owner.field->inputs.predicted_points};
  std::vector<Index> node_indices;
  Points nodes;
  for (const Neighbor& other : neighbors) {
    if (&other == &owner || !owner.bounds.intersects(other.bounds)) continue;
    if (nodes.empty()) {
      grid.for_each_interior_node([&](Index index, const Point& position) {
        if (grid.values[index] <= kNegligibleLogit) return;
        node_indices.push_back(index);
        nodes.push_back(position);
      });
    }
    const std::vector<double> limits = compute_limits(owner, other, nodes);
    for (std::size_t i = 0; i < limits.size(); ++i) {
      if (limits[i] < grid.values[node_indices[i]]) update.logits.emplace_back(node_indices[i], limits[i]);
    }
    const std::vector<double> point_limits = compute_limits(owner, other, update.predicted_points);
    update.predicted_points =
        filter_points(update.predicted_points, [&](std::size_t i) { return point_limits[i] > 0; });
  }
  return update;
}

}  // namespace

void remove_overlaps(std::span<SolidField* const> fields) {
  if (fields.size() < 2) return;
  std::vector<Neighbor> neighbors;
  for (const SolidField* field : fields) neighbors.emplace_back(*field);
  // Every update is computed from the original fields, so the result does not depend on the objects' order.
  std::vector<FieldUpdate> updates(fields.size());
  parallel_for(std::ssize(fields), [&](Index i) { updates[i] = compute_update(neighbors[i], neighbors); });
  for (std::size_t i = 0; i < fields.size(); ++i) {
    std::vector<float>& values = fields[i]->logits.values;
    for (const auto& [index, logit] : updates[i].logits) values[index] = std::min(values[index], logit);
    fields[i]->inputs.predicted_points = std::move(updates[i].predicted_points);
  }
}

}  // namespace camfgp
