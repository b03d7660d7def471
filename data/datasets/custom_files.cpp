#include "camfgp/data/datasets/custom_files.h"

#include <map>
#include <set>
#include <unordered_map>

#include "camfgp/base/file_checksum.h"
#include "camfgp/base/filesystem.h"
#include "camfgp/data/geometry/outliers.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/geometry/surface_sampling.h"
#include "camfgp/data/io/formats.h"

namespace camfgp {
namespace {

constexpr Index kMinPointCount = 256, kMaxPointCount = 65536, kEvaluationPointCount = 16384;
constexpr std::size_t kMaxFaceCount = 50'000;

/// Removes unreferenced vertices, and merges those for which `get_key` returns the same key.
template <class KeyFunction>
TriangleMesh merge_vertices(const TriangleMesh& mesh, const KeyFunction& get_key) {
  TriangleMesh result;
  std::unordered_map<std::uint64_t, std::uint32_t> new_indices;
  for (Face face : mesh.triangles) {
    for (std::uint32_t& vertex_index : face) {
      const auto [entry, is_new] = new_indices.try_emplace(get_key(vertex_index), result.vertices.points.size());
      if (is_new) result.vertices.points.push_back(mesh.vertices.points[vertex_index]);
      vertex_index = entry->second;
    }
    if (face[0] != face[1] && face[1] != face[2] && face[0] != face[2]) result.triangles.push_back(face);
  }
  return result;
}

/// Scan time grows with the face count, and detail much finer than the ray spacing is not resolved. So the vertices in
/// each grid cell are merged (vertex clustering; Rossignac and Borrel, 1993).
TriangleMesh simplify_mesh(const TriangleMesh& mesh) {
  constexpr double kCellsPerRadius = 64;
  return merge_vertices(mesh, [&](std::uint32_t vertex) {
    std::uint64_t cell = 0;
    for (const double value : mesh.vertices.points[vertex])
      cell = (cell << 16) + std::lround((value + 1) * kCellsPerRadius);
    return cell;
  });
}

std::uintmax_t get_complete_file_size(const ShapeFiles& shape) {
  std::error_code ignored_error;
  return std::filesystem::file_size(shape.complete_path, ignored_error);
}

/// Only a file with the same size as one of `other_shapes` can be a duplicate, so the rest are not read and get
/// kUnreadableChecksum.
std::vector<std::uint64_t> compute_checksums(const ShapeList& shapes, const ShapeList& other_shapes) {
  std::set<std::uintmax_t> sizes;
  for (const ShapeFiles& other : other_shapes) sizes.insert(get_complete_file_size(other));
  std::vector<std::uint64_t> checksums(shapes.size(), kUnreadableChecksum);
  parallel_for(std::ssize(shapes), [&](Index i) {
    if (shapes[i].error_message.empty() && sizes.contains(get_complete_file_size(shapes[i])))
      checksums[i] = compute_file_checksum({&shapes[i].complete_path, 1});
  });
  return checksums;
}

}  // namespace

bool has_dataset_file(const Path& root, std::string_view split) {
  Path rejected_directory;  // all files in a directory have the same split
  return std::ranges::any_of(list_files_recursively(root), [&](const Path& path) {
    if (path.parent_path().native() == rejected_directory.native()) return false;
    if (split.empty() || get_split({.name = path.lexically_relative(root)}) == split) return is_cloud_file(path);
    rejected_directory = path.parent_path();
    return false;
  });
}

std::vector<DatasetFile> list_dataset_files(const Path& root, bool as_pairs) {
  std::vector<Path> shadowed_files, paths = list_cloud_files(root, &shadowed_files);
  paths.insert(paths.end(), shadowed_files.begin(), shadowed_files.end());
  return classify_files(root, paths, as_pairs);
}

ShapeList make_shape_list(const std::vector<DatasetFile>& files, std::string_view split) {
  ShapeList shapes;
  std::map<Path, Path> first_file_by_name;
  std::set<std::string> ids;
  for (const DatasetFile& file : files) {
    if (get_split(file) != split) continue;
    ShapeFiles shape{{}, file.path};
    for (const Path& component : file.name.parent_path()) {
      if (!parse_split_name(component).empty()) continue;
      if (shape.id.category.empty()) {
        shape.id.category = component.string();
      } else {
        shape.id.name += component.string() + '-';
      }
    }
    if (shape.id.category.empty()) shape.id.category = "other";
    shape.id.name += file.name.filename().string();
    while (!ids.insert(to_string(shape.id)).second) shape.id.name += '_';
    // One object in two formats must not appear in two different splits.
    const auto [entry, is_new] = first_file_by_name.try_emplace(file.name, file.path);
    if (!is_new)
      shape.error_message = std::format("{}: is treated as a copy of {}", file.path.string(), entry->second.string());
    shapes.push_back(std::move(shape));
  }
  return shapes;
}

void mark_duplicates(ShapeList& shapes, const ShapeList& preceding_shapes) {
  if (preceding_shapes.empty()) return;
  const std::vector<std::uint64_t> preceding_checksums = compute_checksums(preceding_shapes, shapes),
                                   checksums = compute_checksums(shapes, preceding_shapes);
  std::map<std::uint64_t, const Path*> originals;
  for (std::size_t i = 0; i < preceding_shapes.size(); ++i)
    originals.emplace(preceding_checksums[i], &preceding_shapes[i].complete_path);
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    if (checksums[i] == kUnreadableChecksum || !originals.contains(checksums[i])) continue;
    shapes[i].error_message = std::format("{}: is a copy of {}, which is used in training, so it is not scored",
                                          shapes[i].complete_path.string(), originals[checksums[i]]->string());
  }
}

std::vector<bool> find_copied_shapes(const ShapeList& shapes) {
  std::map<std::uintmax_t, Index> counts_by_size;
  for (const ShapeFiles& shape : shapes) ++counts_by_size[get_complete_file_size(shape)];
  ShapeList same_size_shapes = shapes;
  std::erase_if(same_size_shapes,
                [&](const ShapeFiles& shape) { return counts_by_size[get_complete_file_size(shape)] == 1; });
  const std::vector<std::uint64_t> checksums = compute_checksums(shapes, same_size_shapes);
  std::map<std::uint64_t, Index> counts_by_checksum;
  for (const std::uint64_t checksum : checksums) ++counts_by_checksum[checksum];
  std::vector<bool> has_copy(shapes.size());
  for (std::size_t i = 0; i < shapes.size(); ++i)
    has_copy[i] = checksums[i] != kUnreadableChecksum && counts_by_checksum[checksums[i]] > 1;
  return has_copy;
}

CompleteShape CompleteShape::read_from_file(const Path& file, const ReadOptions& options) {
  Geometry cloud = read_cloud(file, options);
  if (!cloud.is_mesh()) {
    // A single outlier would determine the shape's scale.
    cloud = remove_outliers(cloud.get_points(), kMaxPointCount);
    require(std::ssize(cloud.get_points()) >= kMinPointCount,
            "{}: has {} points and no faces; a complete shape needs {} or more", file.string(),
            cloud.get_points().size(), kMinPointCount);
  } else {
    cloud = merge_vertices(cloud.mesh, std::identity());
    require(compute_area(cloud.mesh) > 0, "{}: its faces have no area", file.string());
  }
  const SimilarityTransform frame = compute_box_centered_sphere(cloud.get_points());
  require(frame.radius > 0 && std::isfinite(frame.radius), "{}: has no size, or one beyond 1e150", file.string());
  cloud.get_points() = frame.normalize_points(cloud.get_points());
  if (cloud.mesh.triangles.size() > kMaxFaceCount) {
    // Simplification would erase a shape that consists only of thin wires.
    TriangleMesh simplified_mesh = simplify_mesh(cloud.mesh);
    if (compute_area(simplified_mesh) > 0.8 * compute_area(cloud.mesh)) cloud = std::move(simplified_mesh);
  }
  return {std::move(cloud), frame};
}

Points CompleteShape::sample_points(Index point_count, Random random) const {
  return !cloud.is_mesh() ? subsample_or_repeat_points(cloud.get_points(), point_count, random)
                          : sample_faces(cloud.mesh, point_count, random);
}

Points CompleteShape::get_ground_truth() const {
  return !cloud.is_mesh() ? cloud.get_points() : sample_points(kEvaluationPointCount, Random(0));
}

}  // namespace camfgp
