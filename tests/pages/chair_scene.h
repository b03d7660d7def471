#pragma once

#include <algorithm>

#include "../support/box.h"
#include "camfgp/data/geometry/surface_sampling.h"
#include "camfgp/pipeline/render/scene.h"

namespace camfgp {

/// Returns a chair that stands on y = 0 and faces +z. The scan is the half with x < 0.
inline Scene make_chair_scene(Index point_count = 4000) {
  TriangleMesh chair;
  const auto add_box = [&](const Point& min_corner, const Point& max_corner) {
    append_mesh(chair, make_box_mesh(min_corner, max_corner));
  };
  add_box({-0.5, 0.8, -0.5}, {0.5, 0.9, 0.5});
  add_box({-0.5, 0.9, -0.5}, {0.5, 1.8, -0.4});
  for (const double x : {-0.42, 0.42}) {
    for (const double z : {-0.42, 0.42}) add_box({x - 0.04, 0, z - 0.04}, {x + 0.04, 0.8, z + 0.04});
  }
  Scene scene{.completion = sample_faces(chair, point_count, Random(1)),
              .ground_truth = sample_faces(chair, point_count, Random(2))};
  std::ranges::copy_if(scene.ground_truth, std::back_inserter(scene.scan),
                       [](const Point& point) { return point[0] < 0; });
  return scene;
}

}  // namespace camfgp
