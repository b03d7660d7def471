// Discovers the shapes in a custom dataset directory, which follows no benchmark's layout.
#pragma once

#include <atomic>

#include "camfgp/base/threads.h"
#include "camfgp/data/datasets/file_roles.h"
#include "camfgp/data/datasets/protocols.h"
#include "camfgp/data/geometry/geometry.h"
#include "camfgp/data/geometry/transform.h"

namespace camfgp {

/// Whether `list_dataset_files` would return a file, optionally of this `split`. Much faster than listing them.
bool has_dataset_file(const Path& root, std::string_view split = "");

/// Returns the meshes and clouds under `root`, and throws if there are none. Among files with the same name, the
/// preferred format comes first.
std::vector<DatasetFile> list_dataset_files(const Path& root, bool as_pairs);

/// Returns the shapes among `files` that belong to `split`. A file is in "train" unless a directory in its path names
/// another split. The first other directory is the class. A second file with the same name gets an `error_message`.
ShapeList make_shape_list(const std::vector<DatasetFile>& files, std::string_view split);

/// Sets `error_message` on each shape whose complete file is bytewise identical to one in `preceding_shapes`.
void mark_duplicates(ShapeList& shapes, const ShapeList& preceding_shapes);

/// Returns, for each shape, whether another one has a bytewise identical complete file.
std::vector<bool> find_copied_shapes(const ShapeList& shapes);

/// Reads each shape, and removes those for which `reader` throws, passing each error to `options.on_file_skipped`.
template <class Shape, class Reader>
std::vector<Shape> read_or_skip(ShapeList& shapes, const DatasetOptions& options, const Reader& reader) {
  std::vector<Shape> results(shapes.size()), valid_results;
  parallel_for(std::ssize(shapes), [&](Index i) {
    try {
      if (shapes[i].error_message.empty()) results[i] = reader(shapes[i]);
    } catch (const Error& error) {
      shapes[i].error_message = error.what();
    }
  });
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    if (shapes[i].error_message.empty()) {
      valid_results.push_back(std::move(results[i]));
    } else {
      options.on_file_skipped(shapes[i].error_message);
    }
  }
  std::erase_if(shapes, [](const ShapeFiles& shape) { return !shape.error_message.empty(); });
  return valid_results;
}

/// A complete object from a file, normalized to the unit sphere: a mesh or, if it has no faces, surface points.
struct CompleteShape {
  Geometry cloud;
  /// The transform between the file's coordinates and the unit sphere.
  SimilarityTransform frame;

  /// Throws if the file cannot represent a complete object.
  static CompleteShape read_from_file(const Path& file, const ReadOptions& options = {});

  /// Returns exactly `point_count` points, uniform by area on a mesh.
  Points sample_points(Index point_count, Random random) const;
  /// Returns the points that predictions are evaluated against.
  Points get_ground_truth() const;
};

/// Limits the file data that is cached in memory to a few gigabytes. The remaining files are read on demand.
class MemoryBudget {
 public:
  bool try_reserve(const Points& points, const std::vector<Face>& faces = {}) {
    return (used_byte_count_ += points.size() * sizeof(Point) + faces.size() * sizeof(Face)) <= kMaxByteCount;
  }

 private:
  static constexpr std::size_t kMaxByteCount = std::size_t{4} << 30;
  std::atomic<std::size_t> used_byte_count_ = 0;
};

}  // namespace camfgp
