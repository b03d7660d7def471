#include "camfgp/data/datasets/generated_dataset.h"

#include "camfgp/data/datasets/shapenet.h"
#include "camfgp/data/geometry/implicit/solid_shape.h"

namespace camfgp {
namespace {

Random derive_shape_stream(Index shape_index, std::uint64_t seed) {
  return Random(seed).derive_stream("generated shapes").derive_stream(shape_index);
}

class GeneratedDataset final : public CroppedDataset {
 public:
  GeneratedDataset(std::vector<ShapeId> ids, Index point_count, std::uint64_t seed)
      : CroppedDataset(std::move(ids), point_count), seed_(seed) {}

  bool has_solid(Index /*shape_index*/) const override { return true; }

  std::shared_ptr<const SolidShape> get_solid(Index shape_index) const override {
    const Random random = derive_shape_stream(shape_index, seed_);
    TriangleMesh mesh = merge_duplicate_vertices(generate_surface(shape_index, random, TubeEnds::closed));
    // Uses the same frame as load_complete_cloud.
    mesh.vertices.points =
        compute_bounding_sphere(sample_faces(generate_surface(shape_index, random), get_ground_truth_point_count(),
                                             random.derive_stream("points")))
            .normalize_points(mesh.vertices.points);
    return std::make_shared<SolidShape>(std::move(mesh));
  }

 private:
  Points load_complete_cloud(Index shape_index) const override {
    return generate_seeded_shape(shape_index, get_ground_truth_point_count(), seed_);
  }

  std::uint64_t seed_;
};

}  // namespace

/// The seed is part of the name, so that datasets with different seeds have different fingerprints.
ShapeId make_generated_id(Index shape_index, std::uint64_t seed) {
  return {get_generated_category(shape_index), std::format("{}_{:05}", seed, shape_index)};
}

Points generate_seeded_shape(Index shape_index, Index point_count, std::uint64_t seed) {
  return generate_shape_points(shape_index, point_count, derive_shape_stream(shape_index, seed));
}

std::unique_ptr<Dataset> make_generated_dataset(Index shape_count, Index point_count, std::uint64_t seed) {
  require(shape_count > 0 && point_count > 0, "{} shapes of {} points cannot be generated; both counts must be >= 1",
          shape_count, point_count);
  std::vector<ShapeId> ids(shape_count);
  for (Index shape_index = 0; shape_index < shape_count; ++shape_index)
    ids[shape_index] = make_generated_id(shape_index, seed);
  return std::make_unique<GeneratedDataset>(std::move(ids), point_count, seed);
}

}  // namespace camfgp
