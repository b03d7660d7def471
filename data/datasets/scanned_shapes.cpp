// A directory of complete shapes, as meshes or clouds, which the virtual scanner scans again for every sample.
#include <optional>

#include "camfgp/data/datasets/custom_files.h"
#include "camfgp/data/geometry/implicit/solid_cache.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/synthetic/generated_shapes.h"
#include "camfgp/data/synthetic/generated_solids.h"

namespace camfgp {
namespace {

constexpr Index kTestViewCount = 4;

struct LoadedShape {
  CompleteShape complete_shape;
  std::optional<SampledShape> sampled_shape;  // for a cloud

  explicit LoadedShape(CompleteShape input_shape) : complete_shape(std::move(input_shape)) {
    if (!complete_shape.cloud.is_mesh()) sampled_shape.emplace(complete_shape.cloud.get_points());
  }
};

using SharedShape = std::shared_ptr<const LoadedShape>;

struct LoadedFile {
  SharedShape loaded_shape;  // null if it did not fit in the memory budget
  bool is_mesh = false;
};

/// With probability 0.5, scales each axis by a factor in [0.75, 1], to augment a small dataset.
Points apply_random_scaling(Points points, Random random) {
  if (random.sample_int(2) == 0) return points;
  const Point factors{random.sample_uniform(0.75, 1), random.sample_uniform(0.75, 1), random.sample_uniform(0.75, 1)};
  for (Point& point : points) point = {point[0] * factors[0], point[1] * factors[1], point[2] * factors[2]};
  return points;
}

CompleteShape generate_complete_shape(Index generated_index, Random random) {
  TriangleMesh mesh = generate_surface(generated_index, random);
  const SimilarityTransform frame = compute_box_centered_sphere(mesh.vertices.points);
  mesh.vertices.points = frame.normalize_points(mesh.vertices.points);
  return {std::move(mesh), frame};
}

/// The shapes from files come first, followed by any generated shapes.
class ScannedDataset final : public Dataset {
 public:
  ScannedDataset(std::vector<ShapeId> ids, ShapeList files, std::vector<LoadedFile> loaded_files,
                 Index ground_truth_point_count, const DatasetOptions& options)
      : Dataset(std::move(ids), ground_truth_point_count),
        files_(std::move(files)),
        loaded_files_(std::move(loaded_files)),
        sensor_(options.sensor),
        generates_solids_(options.generates_solids),
        solid_stream_(Random(0).derive_stream(options.is_training_split ? "training solids" : "held-out solids")),
        solid_cache_(generates_solids_ ? size() : std::ssize(files_)) {}

  std::string get_protocol_name() const override { return std::string(kScannedShapes.name); }
  std::vector<Path> get_files(Index shape_index) const override {
    return shape_index < std::ssize(files_) ? files_[shape_index].get_all_paths() : std::vector<Path>();
  }

  TrainingPair sample_training_pair(Index shape_index, Random random) const override {
    const SharedShape loaded_shape = load_shape(shape_index, random.derive_stream("generated"));
    const CompleteShape& complete_shape = loaded_shape->complete_shape;
    if (loaded_shape->sampled_shape) {
      return {scan_shape(*loaded_shape->sampled_shape, random.derive_stream("scan")),
              complete_shape.sample_points(get_ground_truth_point_count(), random.derive_stream("truth"))};
    }
    const TriangleMesh surface{
        {apply_random_scaling(complete_shape.cloud.get_points(), random.derive_stream("stretch"))},
        complete_shape.cloud.mesh.triangles};
    return {scan_shape(surface, random.derive_stream("scan")),
            sample_faces(surface, get_ground_truth_point_count(), random.derive_stream("truth"))};
  }

  TestCase load_test_case(Index shape_index) const override {
    const Random random = Random(0).derive_stream(to_string(get_id(shape_index)));
    const SharedShape loaded_shape = load_shape(shape_index, random);
    const TriangleMesh& surface = loaded_shape->complete_shape.cloud.mesh;
    const bool is_generated_solid = generates_solids_ && shape_index >= std::ssize(files_);
    // A generated solid's parts overlap, and its interior faces are not part of its surface.
    TestCase result{is_generated_solid ? get_solid(shape_index)->sample_surface(SolidShape::kSurfacePointCount, random)
                                       : loaded_shape->complete_shape.get_ground_truth()};
    for (Index view_index = 0; view_index < kTestViewCount; ++view_index) {
      result.scans.push_back({std::format("{}-{}", to_string(get_id(shape_index)), view_index), "all",
                              loaded_shape->sampled_shape
                                  ? scan_shape(*loaded_shape->sampled_shape, random.derive_stream(view_index))
                                  : scan_shape(surface, random.derive_stream(view_index))});
    }
    return result;
  }

  bool has_solid(Index shape_index) const override {
    return shape_index < std::ssize(files_) ? loaded_files_[shape_index].is_mesh : generates_solids_;
  }

  std::shared_ptr<const SolidShape> get_solid(Index shape_index) const override {
    if (!has_solid(shape_index)) return nullptr;
    return solid_cache_.get_or_build(shape_index, [&] {
      const Index generated_index = shape_index - std::ssize(files_);
      if (generated_index >= 0) return generate_solid(generated_index, solid_stream_.derive_stream(generated_index));
      return SolidShape(load_file(shape_index)->complete_shape.cloud.mesh);
    });
  }

  Index get_generated_count() const override { return size() - std::ssize(files_); }

 private:
  SharedShape load_file(Index shape_index) const {
    const SharedShape& loaded_shape = loaded_files_.at(shape_index).loaded_shape;
    return loaded_shape ? loaded_shape
                        : std::make_shared<LoadedShape>(CompleteShape::read_from_file(files_[shape_index].complete_path,
                                                                                      files_[shape_index].table));
  }

  SharedShape load_shape(Index shape_index, Random random) const {
    const Index generated_index = shape_index - std::ssize(files_);
    if (generated_index < 0) return load_file(shape_index);
    return std::make_shared<LoadedShape>(generates_solids_ ? CompleteShape{get_solid(shape_index)->get_mesh()}
                                                           : generate_complete_shape(generated_index, random));
  }

  Points scan_shape(const TriangleMesh& surface, Random random) const {
    const Points visible_scan =
        sample_scan([&](const SensorView& view) { return compute_visible_points(surface, view); }, sensor_, random);
    return visible_scan.empty() ? sample_faces(surface, kFallbackPointCount, random) : visible_scan;
  }

  Points scan_shape(const SampledShape& sampled_shape, Random random) const {
    return sample_scan([&](const SensorView& view) { return compute_visible_points(sampled_shape, view); }, sensor_,
                       random);
  }

  /// The point count of the surface sample that replaces the scan of a shape so thin that every ray misses it.
  static constexpr Index kFallbackPointCount = 64;

  ShapeList files_;
  std::vector<LoadedFile> loaded_files_;
  Sensor sensor_;
  bool generates_solids_;
  Random solid_stream_;
  mutable SolidCache solid_cache_;
};

bool matches_layout(const Path& root) { return has_dataset_file(root); }

ShapeList list_shapes(const Path& root, std::string_view split) {
  return make_shape_list(list_dataset_files(root, false), split);
}

bool has_split(const Path& root, std::string_view split) { return has_dataset_file(root, split); }

std::unique_ptr<Dataset> create_dataset(ShapeList shapes, Index ground_truth_point_count,
                                        const DatasetOptions& options) {
  MemoryBudget budget;
  auto loaded_files = read_or_skip<LoadedFile>(shapes, options, [&](const ShapeFiles& files) {
    const SharedShape loaded_shape =
        std::make_shared<LoadedShape>(CompleteShape::read_from_file(files.complete_path, files.table));
    const Geometry& cloud = loaded_shape->complete_shape.cloud;
    return LoadedFile{budget.try_reserve(cloud.get_points(), cloud.mesh.triangles) ? loaded_shape : nullptr,
                      cloud.is_mesh()};
  });
  std::vector<ShapeId> ids = get_shape_ids(shapes);
  for (Index generated_index = 0; generated_index < options.generated_count; ++generated_index) {
    const std::string category =
        options.generates_solids ? get_solid_category(generated_index) : get_generated_category(generated_index);
    ids.push_back({"generated_" + category, std::to_string(generated_index)});
  }
  return std::make_unique<ScannedDataset>(std::move(ids), std::move(shapes), std::move(loaded_files),
                                          ground_truth_point_count, options);
}

}  // namespace

constexpr Protocol kScannedShapes{"shapes",      "meshes, or clouds of complete objects, in any directories",
                                  false,         matches_layout,
                                  has_split,     list_shapes,
                                  create_dataset};

}  // namespace camfgp
