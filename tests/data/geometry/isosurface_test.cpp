// Sampling fields, extracting their isosurfaces and measuring the meshes.
#include "camfgp/data/geometry/implicit/isosurface.h"

#include "camfgp/data/geometry/implicit/grid_components.h"
#include "camfgp/data/geometry/oriented_box.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/geometry/surface_sampling.h"
#include "data/helpers.h"
#include "support/box.h"
#include "support/solids.h"

using namespace camfgp;
using doctest::Approx;
using std::numbers::pi;

namespace {

ScalarGrid create_random_grid(Random random) {
  ScalarGrid grid = ScalarGrid::create({3, -2, 5}, {3.7, -1.4, 5.5}, 0.1);
  const double bias = random.sample_uniform(-0.5, 0.5);
  for (float& value : grid.values) {
    // Exact zeros and huge ratios put vertices at the ends of their edges.
    const double magnitude = random.sample_int(10) == 0 ? 0 : std::exp(random.sample_uniform(-20, 20));
    value = static_cast<float>(magnitude * (random.sample_uniform(-1, 1) + bias));
  }
  grid.close_border();
  return grid;
}

ScalarGrid sample_cube(const ScalarField& field, Index resolution, const Points& seeds = {}) {
  return sample_field(field, {{-1.2, -1.2, -1.2}, {1.2, 1.2, 1.2}, seeds, resolution});
}

}  // namespace

TEST_CASE("extract_isosurface gives a closed outward manifold for random fields, also after a binary STL round trip") {
  const TemporaryDirectory directory;
  for (int seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    const TriangleMesh mesh = extract_isosurface(create_random_grid(Random(seed)));
    REQUIRE(is_closed_manifold(mesh));
    CHECK(compute_mass_properties(mesh).volume > 0);
    write_cloud(directory / "mesh.stl", mesh);
    const TriangleMesh welded_mesh = read_cloud(directory / "mesh.stl").mesh;
    CHECK(welded_mesh.vertices.points.size() == mesh.vertices.points.size());
    CHECK(is_closed_manifold(welded_mesh));
  }
}

TEST_CASE("extract_isosurface is empty where no node is inside") {
  CHECK(extract_isosurface(ScalarGrid::create({0, 0, 0}, {1, 1, 1}, 0.25)).vertices.points.empty());
}

TEST_CASE("a sphere and a torus get their analytic volume, area, center of mass and genus") {
  const Point center{0.1, -0.05, 0.15};
  const TriangleMesh sphere =
      extract_isosurface(sample_cube(make_field([&](const Point& p) { return 1 - (p - center).norm(); }), 0));
  CHECK(compute_mass_properties(sphere).volume == Approx(4 * pi / 3).scale(0).epsilon(0.003));
  CHECK((compute_mass_properties(sphere).center_of_mass - center).norm() < 1e-3);
  CHECK(compute_area(sphere) == Approx(4 * pi).scale(0).epsilon(0.003));
  CHECK(compute_euler_characteristic(sphere) == 2);

  const TriangleMesh torus = extract_isosurface(
      sample_cube(make_field([](const Point& p) { return 0.3 - std::hypot(std::hypot(p[0], p[1]) - 0.8, p[2]); }), 0));
  CHECK(compute_mass_properties(torus).volume == Approx(2 * pi * pi * 0.8 * 0.09).scale(0).epsilon(0.005));
  CHECK(compute_euler_characteristic(torus) == 0);
}

TEST_CASE("sample_field gives the mesh of a dense evaluation with under 70,000 queries") {
  const ScalarField field = make_field(
      [](const Point& p) { return std::tanh(8 * (0.9 + 0.15 * std::sin(5 * p[0]) * std::cos(4 * p[1]) - p.norm())); });
  Index query_count = 0;
  const ScalarGrid sparse_grid = sample_cube(
      [&](const Points& points) {
        query_count += std::ssize(points);
        return field(points);
      },
      0, sample_sphere(2000, 0.9));
  CHECK(query_count < 70'000);
  ScalarGrid dense_grid = sparse_grid;
  dense_grid.for_each_interior_node(
      [&](Index index, const Point& position) { dense_grid.values[index] = field({position})[0]; });
  CHECK(extract_isosurface(sparse_grid).vertices.points == extract_isosurface(dense_grid).vertices.points);
}

TEST_CASE("sample_field follows a rod that is thinner than the coarse cells from a few seeds") {
  const Point direction = Point{3, 2, 1} / std::sqrt(14.0), offset{0, 0.07, -0.14};
  const ScalarField rod = make_field([&](const Point& p) {
    return std::min(0.03 - (p - offset).cross(direction).norm(), 1 - std::abs(p.dot(direction)));
  });
  const TriangleMesh mesh = extract_isosurface(sample_cube(rod, 96, {offset, offset + direction * 0.1}));
  CHECK(compute_euler_characteristic(mesh) == 2);
  CHECK(compute_oriented_box(mesh.vertices.points).half_extents[0] == Approx(1).epsilon(0.02));
}

TEST_CASE("sample_field rejects a field that is not finite") {
  expect_error([] { sample_cube(make_field([](const Point&) { return NAN; }), 16); }, {"not finite"});
}

TEST_CASE("remove_unsupported_components removes a fragment and a void unless scan points lie on them") {
  const Point fragment_center{0.9, 0.9, 0.9};
  const ScalarGrid grid =
      sample_cube(make_field([&](const Point& p) {
                    return std::max(std::min(0.8 - p.norm(), p.norm() - 0.3), 0.15 - (p - fragment_center).norm());
                  }),
                  48, {fragment_center});
  const auto count_components = [&](const Points& extra_points) {
    ScalarGrid cleaned_grid = grid;
    Points scan = sample_sphere(500, 0.8);
    scan.append_range(extra_points);
    remove_unsupported_components(cleaned_grid, scan);
    return compute_euler_characteristic(extract_isosurface(cleaned_grid)) / 2;
  };
  CHECK(compute_euler_characteristic(extract_isosurface(grid)) == 6);
  CHECK(count_components({}) == 1);
  CHECK(count_components(sample_sphere(50, 0.3)) == 2);
  CHECK(count_components(SimilarityTransform{fragment_center}.denormalize_points(sample_sphere(50, 0.15))) == 2);
}

TEST_CASE("compute_oriented_box recovers a box in any pose, whatever its principal axes are") {
  for (int seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Point half_extents =
        seed % 3 == 0 ? Point{1, 1, 1} : Point{1, random.sample_uniform(0.1, 1), random.sample_uniform(0.01, 0.1)};
    const TriangleMesh box = make_box_mesh(half_extents * -1, half_extents);
    Points points = sample_faces(box, 3000, random.derive_stream(1));
    points.append_range(box.vertices.points);
    for (int i = 0; i < 3000; ++i) points.push_back(half_extents * random.sample_uniform(-1, 1));  // along one diagonal
    const SimilarityTransform pose{{4e5, 5e6, 20}, 3, sample_rotation(Rotations::any, random.derive_stream(2))};
    const OrientedBoundingBox result = compute_oriented_box(pose.denormalize_points(points));
    CHECK((result.half_extents - half_extents * 3).norm() < 0.01);
    CHECK((result.center - pose.center).norm() < 0.01);
    const auto [x, y, z] = split_rows(result.axes);
    CHECK(x.dot(y.cross(z)) == Approx(1));
    if (seed % 3 != 0) CHECK(std::abs(z.dot(pose.rotation.row(2))) > 0.9999);
  }
}

TEST_CASE("sample_mesh_evenly spreads the requested count over the surface, with outward normals") {
  const TriangleMesh sphere =
      extract_isosurface(sample_cube(make_field([](const Point& p) { return 1 - p.norm(); }), 48));
  for (const Index point_count : {1, 2000, 70'000}) {
    const PointCloud samples = sample_mesh_evenly(sphere, point_count);
    REQUIRE(std::ssize(samples.points) == point_count);
    double min_radial_component = 1;
    for (Index i = 0; i < point_count; ++i) {
      const auto [x, y, z] = samples.get_attribute(kNormals)[i];
      min_radial_component = std::min(min_radial_component, Point{x, y, z}.dot(samples.points[i]));
    }
    CHECK(min_radial_component > 0.5);
    if (point_count != 2000) continue;
    const std::vector<double> spacings = compute_knn_distances(samples.points, samples.points, 2);
    CHECK(compute_quantile(spacings, 1) < 2.1 * compute_quantile(spacings, 0));
  }
}
