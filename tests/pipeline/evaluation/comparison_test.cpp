// Meshes are scored by their surfaces.
#include "camfgp/pipeline/evaluation/comparison.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "camfgp/data/geometry/surface_sampling.h"
#include "camfgp/pipeline/evaluation/predictor.h"
#include "camfgp/pipeline/evaluation/surface_distance.h"
#include "data/helpers.h"
#include "support/box.h"

using namespace camfgp;
using doctest::Approx;

namespace {

TriangleMesh make_rectangle_mesh(double width, double z) {
  TriangleMesh mesh;
  mesh.add_quad({0, 0, z}, {width, 0, z}, {width, 1, z}, {0, 1, z});
  return mesh;
}

}  // namespace

TEST_CASE("the distance to a box's surface matches its closed form, also in map coordinates") {
  const Point half_extents{0.5, 0.3, 0.2};
  for (const Point& center : {Point(0, 0, 0), Point(5e5, 4e6, 100)}) {
    TriangleMesh box = make_box_mesh(center - half_extents, center + half_extents);
    box.triangles.insert(box.triangles.end(), {{0, 0, 0}, {0, 1, 1}});  // no area
    Points queries = generate_random_points(500, Random(0));
    for (Point& query : queries) query += center;
    const std::vector<double> squared_distances = compute_squared_surface_distances(queries, box);
    double max_error = 0;
    for (std::size_t i = 0; i < queries.size(); ++i) {
      const Point excess = (queries[i] - center).cwiseAbs() - half_extents;
      const double expected = excess.maxCoeff() > 0 ? excess.cwiseMax(0).norm() : -excess.maxCoeff();
      update_max_error(max_error, std::abs(std::sqrt(squared_distances[i]) - expected));
    }
    CHECK(max_error < 1e-8);
  }
}

TEST_CASE("half of a mesh has a Hausdorff distance of 0 to the truth, and the missing half's from it") {
  const Geometry scan(Points{{0.5, 0.5, 0.25}});
  const Metrics metrics = compare_geometries(make_rectangle_mesh(1, 0), make_rectangle_mesh(2, 0), &scan);
  CHECK(metrics.hausdorff < 1e-12);
  CHECK(metrics.hausdorff_from_truth == Approx(1));
  CHECK(metrics.cd_l1 == Approx(1.0 / 8).scale(0).epsilon(0.02));
  CHECK(metrics.cd_l2 == Approx(1.0 / 6).scale(0).epsilon(0.02));
  CHECK(metrics.input_hausdorff == Approx(0.25));
}

TEST_CASE("a cloud is compared with a mesh's surface, unless most vertices are in no face") {
  TriangleMesh mesh = make_rectangle_mesh(1, 0);
  const Points cloud = sample_faces(make_rectangle_mesh(1, 2), 200, Random(1));
  const Metrics metrics = compare_geometries(cloud, mesh, nullptr, true);
  CHECK(metrics.hausdorff == Approx(2));
  CHECK(metrics.emd_point_count == 200);
  CHECK(metrics.emd == Approx(2).epsilon(0.01));
  mesh.vertices.points.insert(mesh.vertices.points.end(), cloud.begin(), cloud.end());
  CHECK(compare_geometries(cloud, mesh).hausdorff == 0);
}

TEST_CASE("a prediction file that is a mesh is sampled on its surface") {
  const TemporaryDirectory root;
  write_cloud(root / "a.ply", make_rectangle_mesh(1, 0));
  const TestScan scan{.name = "a"};
  const Points prediction = create_file_predictor(root.get_path())({&scan, 1}).at(0);
  CHECK(compute_metrics({{0.5, 0.5, 0}}, prediction).hausdorff < 0.02);
}
