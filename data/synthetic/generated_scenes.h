// Depth frames of generated objects on a table, with the object that each point belongs to.
#pragma once

#include "camfgp/data/geometry/implicit/solid_shape.h"

namespace camfgp {

/// In the camera's coordinates, in meters.
struct GeneratedScene {
  Points points;
  /// For each point, 0 for the table, or 1 plus the index of its mesh.
  std::vector<std::int32_t> labels;
  std::vector<TriangleMesh> meshes;
};

class SceneGenerator {
 public:
  /// Scenes draw their objects from `shape_count` generated shapes, and from `meshes`, which stand with y up.
  SceneGenerator(Index shape_count, Random random, std::vector<TriangleMesh> meshes = {});

  /// The objects, their arrangement, the camera and its defects are all random.
  GeneratedScene generate_scene(Random random) const;

 private:
  std::vector<SolidShape> shapes_;
  /// All household shapes, those of them that stack well, and the shapes of many parts: furniture, vehicles and the
  /// meshes.
  std::array<std::vector<const SolidShape*>, 3> shape_sets_;
};

}  // namespace camfgp
