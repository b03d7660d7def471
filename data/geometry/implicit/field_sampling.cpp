#include "camfgp/data/geometry/implicit/field_sampling.h"

#include <cstdint>
#include <utility>

#include "camfgp/base/error.h"
#include "camfgp/base/threads.h"

namespace camfgp {
namespace {

/// Cell counts along the longest side: the densely evaluated grid's, and the bounds of the automatic resolution.
constexpr double kDenseResolution = 12, kMinAutomaticResolution = 32, kMaxAutomaticResolution = 144;
/// A thin part may continue diagonally from an inside node with at most this many of its 6 neighbors inside.
constexpr Index kThinNeighborCount = 2;

/// Evaluates the field at the nodes of one grid, tracking the isosurface from its known crossings.
class SurfaceTracker {
 public:
  SurfaceTracker(const ScalarField& field, ScalarGrid& grid)
      : field_(field), grid_(grid), is_final_(grid.values.size(), 1) {
    grid.for_each_interior_node([&](Index index, const Point&) { is_final_[index] = 0; });
    grid.close_border();
  }

  void evaluate_all() {
    grid_.for_each_interior_node([&](Index index, const Point&) { enqueue(index); });
    evaluate_queue();
  }

  void track_crossings() {
    const GridCoordinates strides = grid_.get_strides();
    grid_.for_each_interior_node([&](Index index, const Point&) {
      if (!grid_.is_inside(index)) return;
      for (const Index stride : strides) {
        enqueue_if_crossing(index, index - stride);
        enqueue_if_crossing(index, index + stride);
      }
    });
    track_queue();
  }

  /// Probes each seed whose cell has no crossing, and tracks the surfaces that this reveals.
  void track_seeds(const Points& seeds) {
    const std::array<Index, 8> corner_offsets = grid_.get_corner_offsets();
    for (const Point& seed : seeds) {
      const Index cell_index = grid_.get_index(grid_.find_cell(seed));
      const auto is_inside = [&](Index offset) { return grid_.is_inside(cell_index + offset); };
      if (std::ranges::count_if(corner_offsets, is_inside) % 8 != 0) continue;
      // Probes both ends of one cell diagonal, because a thin sheet through the cell likely contains one end.
      const std::size_t corner = static_cast<std::size_t>(cell_index) % 4;
      enqueue(cell_index + corner_offsets[corner]);
      enqueue(cell_index + corner_offsets[7 - corner]);
    }
    track_queue();
  }

 private:
  void enqueue(Index index) {
    if (std::exchange(is_final_[index], 1) == 0) queue_.push_back(index);
  }

  void enqueue_if_crossing(Index first, Index second) {
    if (grid_.is_inside(first) == grid_.is_inside(second)) return;
    enqueue(first);
    enqueue(second);
  }

  /// Evaluates the queued nodes, and returns those that changed between inside and outside.
  std::vector<Index> evaluate_queue() {
    const std::vector<Index> indices = std::exchange(queue_, {});
    Points queries(indices.size());
    std::ranges::transform(indices, queries.begin(),
                           [&](Index index) { return grid_.get_position(grid_.get_coordinates(index)); });
    const std::vector<float> values = field_(queries);
    require(values.size() == queries.size(), "the field returned {} values for {} points", values.size(),
            queries.size());
    std::vector<Index> flipped_indices;
    for (std::size_t i = 0; i < indices.size(); ++i) {
      require(std::isfinite(values[i]), "the field returned a value that is not finite; check the model's weights");
      if (grid_.is_inside(indices[i]) != (values[i] > 0)) flipped_indices.push_back(indices[i]);
      grid_.values[indices[i]] = values[i];
    }
    return flipped_indices;
  }

  void track_queue() {
    const std::vector<Index> face_offsets = grid_.get_neighbor_offsets(1), edge_offsets = grid_.get_neighbor_offsets(2);
    while (!queue_.empty()) {
      for (const Index index : evaluate_queue()) {
        for (const Index offset : face_offsets) enqueue_if_crossing(index, index + offset);
        const auto is_inside = [&](Index offset) { return grid_.is_inside(index + offset); };
        if (!is_inside(0) || std::ranges::count_if(face_offsets, is_inside) > kThinNeighborCount) continue;
        for (const Index offset : edge_offsets) enqueue_if_crossing(index, index + offset);
      }
    }
  }

  const ScalarField& field_;
  ScalarGrid& grid_;
  /// 1 for a node that is evaluated, queued or on the border.
  std::vector<std::uint8_t> is_final_;
  std::vector<Index> queue_;
};

/// Trilinear interpolation by rows: blends four rows of `coarse`, and then resamples the result along x.
void interpolate_grid(const ScalarGrid& coarse, ScalarGrid& fine) {
  const auto locate_node = [&](int axis, Index node) {
    const double position = (fine.origin[axis] + node * fine.cell_size - coarse.origin[axis]) / coarse.cell_size;
    const auto cell = static_cast<Index>(std::clamp(position, 0.0, coarse.shape[axis] - 2.0));
    return std::pair(cell, static_cast<float>(std::clamp(position - cell, 0.0, 1.0)));
  };
  const auto interpolate_pair = [](const float* pair, Index stride, float fraction) {
    return pair[0] + (pair[stride] - pair[0]) * fraction;
  };
  std::vector<std::pair<Index, float>> columns(fine.shape[0]);
  for (Index x = 0; x < fine.shape[0]; ++x) columns[x] = locate_node(0, x);
  const GridCoordinates strides = coarse.get_strides();
  parallel_for(fine.shape[2], [&](Index z) {
    std::vector<float> row(coarse.shape[0]);
    const auto [cell_z, fraction_z] = locate_node(2, z);
    for (Index y = 0; y < fine.shape[1]; ++y) {
      const auto [cell_y, fraction_y] = locate_node(1, y);
      for (Index x = 0; x < coarse.shape[0]; ++x) {
        const float* first = &coarse.values[coarse.get_index({x, cell_y, cell_z})];
        const float pair[] = {interpolate_pair(first, strides[1], fraction_y),
                              interpolate_pair(first + strides[2], strides[1], fraction_y)};
        row[x] = interpolate_pair(pair, 1, fraction_z);
      }
      std::ranges::transform(columns, fine.values.begin() + fine.get_index({0, y, z}), [&](const auto& column) {
        return interpolate_pair(&row[column.first], 1, column.second);
      });
    }
  });
}

ScalarGrid refine_grid(const ScalarField& field, const ScalarGrid& coarse, double cell_size,
                       const FieldSamplingOptions& options) {
  ScalarGrid fine = ScalarGrid::create(options.min_corner, options.max_corner, cell_size);
  interpolate_grid(coarse, fine);
  SurfaceTracker tracker(field, fine);
  tracker.track_crossings();
  tracker.track_seeds(options.seeds);
  return fine;
}

/// A surface crosses 1.5 grid edges per squared cell size, averaged over its orientations.
double estimate_area(const ScalarGrid& grid) {
  const std::vector<Index> offsets = grid.get_neighbor_offsets(1);
  Index crossing_count = 0;
  grid.for_each_interior_node([&](Index index, const Point&) {
    if (!grid.is_inside(index)) return;
    crossing_count += std::ranges::count_if(offsets, [&](Index offset) { return !grid.is_inside(index + offset); });
  });
  return static_cast<double>(crossing_count) / 1.5 * grid.cell_size * grid.cell_size;
}

}  // namespace

ScalarGrid sample_field(const ScalarField& field, const FieldSamplingOptions& options) {
  const double side = (options.max_corner - options.min_corner).maxCoeff();
  require(std::isfinite(side) && side > 0, "the sampled box must have a finite size > 0, got {}", side);
  ScalarGrid grid = ScalarGrid::create(options.min_corner, options.max_corner, side / kDenseResolution);
  SurfaceTracker(field, grid).evaluate_all();
  grid = refine_grid(field, grid, grid.cell_size / 2, options);
  const auto select_cell_size = [&] {
    if (options.resolution > 0) return side / static_cast<double>(options.resolution);
    return std::clamp(std::sqrt(estimate_area(grid) / options.target_area), side / kMaxAutomaticResolution,
                      side / kMinAutomaticResolution);
  };
  // Each finer grid reveals more thin parts, so the automatic size is selected again.
  double cell_size = select_cell_size();
  while (grid.cell_size > 2.5 * cell_size) {
    grid = refine_grid(field, grid, std::max(2 * cell_size, grid.cell_size / 2.5), options);
    cell_size = select_cell_size();
  }
  return refine_grid(field, grid, cell_size, options);
}

}  // namespace camfgp
