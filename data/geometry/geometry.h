#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "camfgp/data/geometry/scan_priors.h"
#include "camfgp/data/geometry/triangle_mesh.h"

namespace camfgp {

/// What a file states about its points as a whole. A writer stores each entry, or reports it as lost.
struct FileMetadata {
  /// The sensor's rotation as the quaternion w, x, y, z, unless it is the identity. Its position is in ScanPriors.
  std::optional<std::array<double, 4>> sensor_orientation;
  /// The size of an organized cloud, whose points are the pixels of an image in row-major order. Otherwise 0.
  Index grid_width = 0, grid_height = 0;
  /// The number of points that were omitted because the file flags them as withheld.
  Index withheld_count = 0;
  /// Data that only one format interprets, such as LAS's coordinate system, by the name that reports give it.
  std::map<std::string, std::string, std::less<>> records;
  /// The names of the data that the file has and the reader omitted, such as "textures".
  std::vector<std::string> unread_names;
};

/// The content of a file: a point cloud or a triangle mesh, with its metadata. Each converts to it implicitly.
struct Geometry {
  Geometry() = default;
  Geometry(Points points) : mesh{{std::move(points)}} {}
  Geometry(PointCloud cloud) : mesh{std::move(cloud)} {}
  Geometry(TriangleMesh triangle_mesh) : mesh(std::move(triangle_mesh)) {}

  bool is_mesh() const { return !mesh.triangles.empty(); }

  /// The point cloud, or the mesh's vertices.
  PointCloud& get_cloud() { return mesh.vertices; }
  const PointCloud& get_cloud() const { return mesh.vertices; }
  Points& get_points() { return mesh.vertices.points; }
  const Points& get_points() const { return mesh.vertices.points; }

  /// It has no triangles unless is_mesh().
  TriangleMesh mesh;
  /// The number of points that were removed for not being finite, such as the holes of a depth image.
  Index dropped_count = 0;
  /// The file's metadata on the sensor and the object. Its viewpoint has not been checked against the points.
  ScanPriors priors;
  FileMetadata metadata;
};

/// Removes and counts the points that are not finite, with their attributes and the triangles that use them.
inline void remove_non_finite_points(Geometry& geometry) {
  const Points& points = geometry.get_points();
  if (std::ranges::all_of(points, is_finite)) return;
  std::vector<bool> mask(points.size());
  for (std::size_t i = 0; i < points.size(); ++i) mask[i] = is_finite(points[i]);
  filter_vertices(geometry.mesh, mask);
  geometry.dropped_count += std::ssize(mask) - std::ssize(points);
}

}  // namespace camfgp
