#include "camfgp/data/synthetic/arrangement.h"

#include <algorithm>

#include "camfgp/data/geometry/random_sampler.h"
#include "camfgp/data/geometry/rasterizer.h"
#include "camfgp/data/segmentation/footprint.h"

namespace camfgp {
namespace {

constexpr float kCellSize = 0.003F;
constexpr int kTableCellCount = 320;
using Cell = Eigen::Vector2i;

/// A posed mesh, centered on the y axis and resting on y = 0, with its lowest and highest point above each cell.
struct PosedObject {
  PosedObject(const SolidShape& shape, const Eigen::Matrix3d& transform) : mesh(shape.get_mesh()) {
    Points& vertices = mesh.vertices.points;
    vertices = rotate_points(transform, vertices);
    const auto [low, high] = compute_bounding_box(vertices);
    for (Point& vertex : vertices) vertex -= Point((low.x() + high.x()) / 2, low.y(), (low.z() + high.z()) / 2);
    const int radius = static_cast<int>(std::max(high.x() - low.x(), high.z() - low.z()) / 2 / kCellSize) + 1;
    const int side = 2 * radius + 1;
    std::vector<Column> grid(side * side);
    const auto project = [&](std::uint32_t index) {
      const Eigen::Vector3f vertex = vertices[index].cast<float>();
      return RasterVertex{vertex.x() / kCellSize + radius, vertex.z() / kCellSize + radius, vertex.y()};
    };
    for (const Face& face : mesh.triangles) {
      rasterize_triangle(project(face[0]), project(face[1]), project(face[2]), side, side, [&](int index, float y) {
        grid[index] = {Cell(index % side - radius, index / side - radius), std::min(grid[index].bottom, y),
                       std::max(grid[index].top, y)};
      });
    }
    std::ranges::copy_if(grid, std::back_inserter(columns), [](const Column& column) { return column.top >= 0; });
  }

  struct Column {
    Cell cell = Cell::Zero();
    float bottom = HUGE_VALF, top = -1;
  };
  TriangleMesh mesh;
  std::vector<Column> columns;
};

/// The height of what has been placed so far.
class HeightMap {
 public:
  /// The height at which the object comes to rest if it is lowered at `position`.
  float compute_drop_height(const PosedObject& object, const Cell& position) const {
    float height = 0;
    for (const auto& column : object.columns)
      height = std::max(height, heights_[get_index(position + column.cell)] - column.bottom);
    return height;
  }

  /// Whether the points of contact surround the object's center.
  bool is_stable(const PosedObject& object, const Cell& position, float height) const {
    Footprint contacts;
    for (const auto& [cell, bottom, top] : object.columns) {
      if (height + bottom - heights_[get_index(position + cell)] < 0.003F)
        contacts.add_point(Eigen::Vector3i(cell.x(), 0, cell.y()).cast<float>());
    }
    return contacts.compute_signed_distance(Eigen::Vector3f::Zero()) < 1;
  }

  void add_object(const PosedObject& object, const Cell& position, float height) {
    for (const auto& [cell, bottom, top] : object.columns) {
      float& value = heights_[get_index(position + cell)];
      value = std::max(value, height + top);
    }
  }

 private:
  static int get_index(const Cell& cell) {
    const Cell clamped_cell = (cell.array() + kTableCellCount / 2).max(0).min(kTableCellCount - 1);
    return clamped_cell.y() * kTableCellCount + clamped_cell.x();
  }

  std::vector<float> heights_ = std::vector<float>(kTableCellCount * kTableCellCount);
};

enum class Placement : std::uint8_t { apart, touching, stacked, leaning };

Cell sample_cell(RandomSampler& sampler, double max_distance) {
  const int limit = static_cast<int>(max_distance / kCellSize);
  return {sampler.sample_int(-limit, limit), sampler.sample_int(-limit, limit)};
}

Eigen::Matrix3d sample_pose(const SolidShape& shape, Placement placement, double yaw, RandomSampler& sampler) {
  const Points& up_directions = shape.get_up_directions();
  const Point up =
      up_directions.empty() ? Point(0, 1, 0) : up_directions[sampler.sample_int(0, std::ssize(up_directions) - 1)];
  // The shortest rotation keeps a box's sides along the axes, so that boxes of equal yaw are parallel.
  const Eigen::Quaterniond resting_pose = Eigen::Quaterniond::FromTwoVectors(up, Point::UnitY());
  const double tilt = placement == Placement::leaning ? sampler.sample_uniform(-0.7, 0.7) : 0;
  const Point tilt_axis = sampler.sample_bernoulli(0.5) ? Point::UnitX() : Point::UnitZ();
  const double radius =
      sampler.sample_bernoulli(0.75) ? sampler.sample_uniform(0.055, 0.19) : sampler.sample_uniform(0.025, 0.08);
  return (Eigen::AngleAxisd(yaw, Point::UnitY()) * Eigen::AngleAxisd(tilt, tilt_axis) * resting_pose)
             .toRotationMatrix() *
         radius;
}

/// Returns where the object can be placed in this way, near the object at `anchor`.
std::optional<Cell> find_position(const HeightMap& table, const PosedObject& object, Placement placement,
                                  const Cell& anchor, double max_stack_offset, RandomSampler& sampler) {
  if (placement == Placement::touching) {
    const Eigen::Vector2d direction = Eigen::Rotation2Dd(sampler.sample_uniform(0, 7)) * Eigen::Vector2d::UnitX();
    for (int step = 8; step < 90; ++step) {
      Cell position = anchor + (direction * step).cast<int>();
      if (table.compute_drop_height(object, position) == 0) return position;
    }
    return {};
  }
  for (int attempt = 0; attempt < 12; ++attempt) {
    Cell position =
        placement == Placement::apart
            ? sample_cell(sampler, 0.22)
            : Cell(anchor + sample_cell(sampler, placement == Placement::stacked ? max_stack_offset : 0.15));
    const float height = table.compute_drop_height(object, position);
    if (placement == Placement::apart     ? height == 0
        : placement == Placement::stacked ? height > 0 && height < 0.22F && table.is_stable(object, position, height)
                                          : height > 0 && height < 0.025F)
      return position;
  }
  return {};
}

}  // namespace

std::vector<TriangleMesh> arrange_objects(std::span<const SolidShape* const> shapes, Index object_count,
                                          double contact_probability, Random random) {
  RandomSampler sampler(random);
  const double common_yaw = sampler.sample_uniform(0, 7);
  // Boxes that a person has stacked are parallel and nearly concentric.
  const bool is_aligned = sampler.sample_bernoulli(0.4);
  HeightMap table;
  std::vector<Cell> positions;
  std::vector<TriangleMesh> meshes;
  for (Index attempt = 0; attempt < 3 * object_count && std::ssize(meshes) < object_count; ++attempt) {
    constexpr std::array kContacts{Placement::touching, Placement::touching, Placement::stacked,
                                   Placement::stacked,  Placement::stacked,  Placement::leaning};
    const bool has_contact = !meshes.empty() && sampler.sample_bernoulli(contact_probability);
    const Placement placement = has_contact ? kContacts[sampler.sample_int(0, kContacts.size() - 1)] : Placement::apart;
    const SolidShape& shape = *shapes[sampler.sample_int(0, std::ssize(shapes) - 1)];
    const double yaw = common_yaw + (sampler.sample_bernoulli(is_aligned ? 0.9 : 0.1) ? sampler.sample_normal(0.05)
                                                                                      : sampler.sample_uniform(0, 7));
    PosedObject object(shape, sample_pose(shape, placement, yaw, sampler));
    const Cell anchor = has_contact ? positions[sampler.sample_int(0, std::ssize(positions) - 1)] : Cell::Zero();
    const std::optional<Cell> position =
        find_position(table, object, placement, anchor, is_aligned ? 0.015 : 0.04, sampler);
    if (!position) continue;
    const float height = table.compute_drop_height(object, *position);
    table.add_object(object, *position, height);
    for (Point& vertex : object.mesh.vertices.points)
      vertex += Point(position->x() * kCellSize, height, position->y() * kCellSize);
    positions.push_back(*position);
    meshes.push_back(std::move(object.mesh));
  }
  return meshes;
}

}  // namespace camfgp
