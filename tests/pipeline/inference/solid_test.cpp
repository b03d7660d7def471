// Solid reconstruction from analytic occupancy fields, and its output clouds and meshes.
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/geometry/surface_sampling.h"
#include "camfgp/pipeline/inference/file_completion.h"
#include "camfgp/pipeline/inference/solid/solid_output.h"
#include "data/helpers.h"
#include "support/solids.h"
#include "support/tiny_network.h"

using namespace camfgp;
using doctest::Approx;
using std::numbers::pi;

namespace {

constexpr double kSphereVolume = 4 * pi / 3;
constexpr Index kDefaultPointCount = 4096;

Points select_points(Points points, const auto& predicate) {
  std::erase_if(points, std::not_fn(predicate));
  return points;
}

Points sample_upper_hemisphere() {
  return select_points(sample_sphere(16000), [](const Point& p) { return p[2] > 0.1; });
}

Solid reconstruct_solid(const SolidInputs& inputs) { return extract_solid(inputs, sample_solid_logits(inputs)); }

/// A network that predicts a sphere of `radius`.
SolidInputs create_sphere_inputs(Points scan, double radius = 1, double slope = 100) {
  return {.compute_logits = make_field([=](const Point& p) { return radius - p.norm(); }, slope),
          .predicted_points = sample_sphere(2000, radius),
          .scan = std::move(scan),
          .resolution = 48};
}

/// The unit sphere, with a bulge toward -z that the scan does not have.
Solid reconstruct_with_bulge(const Points& scan) {
  SolidInputs inputs = create_sphere_inputs(scan, 1.3);
  inputs.compute_logits =
      make_field([](const Point& p) { return std::max(1 - p.norm(), 0.3 - (p - Point{0, 0, -1}).norm()); });
  return reconstruct_solid(inputs);
}

bool is_outside_hole(const Point& point) { return (point - Point{0, 0, 1}).norm() > 0.4; }

Model create_untrained_model(Index occupancy_width) {
  CamFgpConfig config = make_tiny_config();
  config.occupancy_channel_count = occupancy_width;
  Model model{Architecture(config).build(), {FrameRule::aligned, Rotations::any}};
  model.network->get_parameters().initialize(Random(1));
  return model;
}

}  // namespace

TEST_CASE("reconstruct_solid measures a sphere, and flags its unseen half as added") {
  const Solid solid = reconstruct_solid(create_sphere_inputs(sample_upper_hemisphere()));
  const SolidMeasurements& measurements = solid.measurements;
  CHECK(is_closed_manifold(solid.mesh));
  CHECK(measurements.volume == Approx(kSphereVolume).scale(0).epsilon(0.01));
  CHECK(measurements.surface_area == Approx(4 * pi).scale(0).epsilon(0.01));
  CHECK(measurements.center_of_mass.norm() < 0.01);
  CHECK((measurements.oriented_bounding_box.half_extents - Point{1, 1, 1}).norm() < 0.02);
  CHECK(measurements.volume_range[0] < kSphereVolume);
  CHECK(measurements.volume_range[1] > kSphereVolume);
  Index mislabeled_count = 0;
  for (std::size_t i = 0; i < solid.mesh.vertices.points.size(); ++i) {
    const double z = solid.mesh.vertices.points[i][2];
    mislabeled_count += std::abs(z) > 0.15 && (z < 0) != (solid.mesh.vertices.get_attribute(kAddedFlags)[i] == 1);
  }
  CHECK(mislabeled_count < std::ssize(solid.mesh.vertices.points) / 500);
}

TEST_CASE("a flatter field gives a wider volume range and lower confidences") {
  const Solid sharp_field_solid = reconstruct_solid(create_sphere_inputs(sample_upper_hemisphere(), 1, 200));
  const Solid flat_field_solid = reconstruct_solid(create_sphere_inputs(sample_upper_hemisphere(), 1, 10));
  CHECK(flat_field_solid.measurements.volume_range[0] < sharp_field_solid.measurements.volume_range[0]);
  CHECK(flat_field_solid.measurements.volume_range[1] > sharp_field_solid.measurements.volume_range[1]);
  CHECK(sharp_field_solid.measurements.confidence > 0.95);
  CHECK(flat_field_solid.measurements.confidence < 0.8);
  CHECK(std::ranges::min(sharp_field_solid.mesh.vertices.copy_attribute(kConfidences)) > 0.9);
  CHECK(std::ranges::min(flat_field_solid.mesh.vertices.copy_attribute(kConfidences)) < 0.4);
}

TEST_CASE("the mesh passes through the scan where the field is too large, too small or empty") {
  Points scan = sample_upper_hemisphere();
  for (Random random(3); Point& point : scan) point = point * (1 + 0.01 * random.sample_normal());
  for (const double radius : {1.05, 0.95, 0.5}) {
    CAPTURE(radius);
    const Solid solid = reconstruct_solid(create_sphere_inputs(scan, radius));
    CHECK(is_closed_manifold(solid.mesh));
    const Points surface = sample_mesh_evenly(solid.mesh, 200'000).points;
    CHECK(compute_quantile(compute_knn_distances(sample_upper_hemisphere(), surface), 0.9) <
          (radius > 0.9 ? 0.012 : 0.03));
  }
}

TEST_CASE("free space, the support plane and the bounding box are hard constraints") {
  SolidInputs inputs = create_sphere_inputs(sample_upper_hemisphere(), 1.4);
  inputs.priors = {Point{0, 0, 50}, Plane{{0, 0, 1}, 0.5}, OrientedBoundingBox{.half_extents = {1.1, 1.2, 2}}};
  const Solid solid = reconstruct_solid(inputs);
  CHECK(is_closed_manifold(solid.mesh));
  const auto [min_bound, max_bound] = compute_bounding_box(solid.mesh.vertices.points);
  CHECK(min_bound[2] >= -0.5);
  CHECK(min_bound[2] < -0.48);
  CHECK(max_bound[0] <= 1.1);
  CHECK(max_bound[1] <= 1.2);
  CHECK(std::ranges::none_of(solid.mesh.vertices.points, [](const Point& p) {
    return std::hypot(p[0], p[1]) < 0.7 && p[2] > 0 && p.norm() > 1.08;
  }));

  inputs.priors = {.bounding_box = OrientedBoundingBox{.center = {9, 9, 9}, .half_extents = {1, 1, 1}}};
  expect_error([&] { reconstruct_solid(inputs); }, {"empty", "bounding box"});
}

TEST_CASE("few points and a line get a low confidence and a wide range, however sharp the field is") {
  Points line;
  for (int i = 0; i < 500; ++i) line.emplace_back(0.004 * i - 1, 0, 0);
  for (const Points& scan : {sample_sphere(10), line}) {
    const Solid solid = reconstruct_solid(create_sphere_inputs(scan));
    CHECK(is_closed_manifold(solid.mesh));
    CHECK(solid.measurements.confidence < 0.35);
    CHECK(solid.measurements.volume_range[1] > 9 * solid.measurements.volume_range[0]);
  }
}

TEST_CASE("denormalize keeps the mesh oriented outward and its measurements correct under a reflection") {
  Solid solid = reconstruct_solid(create_sphere_inputs(sample_upper_hemisphere()));
  solid.denormalize({{100, 200, 300}, 2, stack_rows({0, 1, 0}, {1, 0, 0}, {0, 0, 1})});
  const auto [volume, center_of_mass] = compute_mass_properties(solid.mesh);
  CHECK(volume == Approx(solid.measurements.volume));
  CHECK(volume == Approx(8 * kSphereVolume).epsilon(0.01));
  CHECK((center_of_mass - solid.measurements.center_of_mass).norm() < 1e-9);
  CHECK((solid.measurements.oriented_bounding_box.center - Point{100, 200, 300}).norm() < 0.02);
}

TEST_CASE("keeping a scan fills its hole at its density, and adds nothing where the field merely deviates") {
  const OutputOptions keep_scan_options{.part = OutputPart::scan_and_missing, .include_attributes = true};
  const Points complete_scan = sample_sphere(16000), scan = select_points(complete_scan, is_outside_hole);
  const Geometry filled_cloud =
      create_solid_output({scan}, scan, reconstruct_with_bulge(scan), kDefaultPointCount, keep_scan_options);
  const Points added_points(filled_cloud.get_points().begin() + std::ssize(scan), filled_cloud.get_points().end());
  CHECK(std::ranges::equal(scan, std::span(filled_cloud.get_points()).first(scan.size())));
  CHECK(added_points.size() == Approx(complete_scan.size() - scan.size()).epsilon(0.2));
  CHECK(std::ranges::count_if(added_points, is_outside_hole) < std::ssize(added_points) / 20);
  CHECK(std::ranges::count(filled_cloud.get_cloud().copy_attribute(kAddedFlags), 1) == std::ssize(added_points));
  CHECK(filled_cloud.get_cloud().copy_attribute(kConfidences).size() == filled_cloud.get_points().size());

  const Solid solid = reconstruct_with_bulge(complete_scan);
  CHECK(
      create_solid_output({complete_scan}, complete_scan, solid, kDefaultPointCount, keep_scan_options).get_points() ==
      complete_scan);
  expect_error([&] { create_solid_output({complete_scan}, complete_scan, solid, 100, {OutputPart::missing}); },
               {"nothing missing"});
}

TEST_CASE("keeping a scan fills a hole through a thin wall, even if the field makes that wall too thick") {
  Points complete_scan = sample_sphere(12000, 0.96);
  complete_scan.append_range(sample_sphere(13000));
  const auto is_outside_wide_hole = [](const Point& p) { return (p - Point{0, 0, 1}).norm() > 0.6; };
  for (const double inner_radius : {0.93, 0.8}) {
    CAPTURE(inner_radius);
    const auto find_added_points = [&](const Points& scan) {
      SolidInputs inputs = create_sphere_inputs(scan);
      inputs.compute_logits =
          make_field([&](const Point& p) { return std::min(1 - p.norm(), p.norm() - inner_radius); }, 300);
      const Points output =
          create_solid_output({scan}, scan, reconstruct_solid(inputs), 100, {OutputPart::scan_and_missing})
              .get_points();
      return Points(output.begin() + std::ssize(scan), output.end());
    };
    CHECK(find_added_points(complete_scan).empty());
    const Points added_points = find_added_points(select_points(complete_scan, is_outside_wide_hole));
    REQUIRE(added_points.size() > 500);
    CHECK(std::ranges::count_if(added_points, is_outside_wide_hole) < std::ssize(added_points) / 10);
    const Points removed_points = select_points(complete_scan, std::not_fn(is_outside_wide_hole));
    CHECK(compute_quantile(compute_knn_distances(removed_points, added_points), 0.9) < 0.08);
  }
}

TEST_CASE("a scene's wall bounds the solid") {
  SolidInputs inputs = create_sphere_inputs(sample_upper_hemisphere());
  inputs.scene = SceneContext{.walls = {Plane{{0, 0, 1}, 0.3}}};
  CHECK(compute_bounding_box(reconstruct_solid(inputs).mesh.vertices.points).first[2] == Approx(-0.29).epsilon(0.008));
}

TEST_CASE("points cover a large predicted part that a confident mesh omits") {
  SolidInputs inputs = create_sphere_inputs(sample_upper_hemisphere(), 1, 200);
  for (int i = 0; i < 200; ++i) inputs.predicted_points.emplace_back(0, 0, -1.1 - 0.003 * i);
  const Solid solid = reconstruct_solid(inputs);
  CHECK(solid.measurements.confidence > 0.9);
  const Points points = create_solid_output({}, inputs.scan, solid, kDefaultPointCount, {}).get_points();
  CHECK(compute_bounding_box(points).first[2] < -1.6);
}

TEST_CASE("points stay on a confident mesh, and also cover a predicted part that an uncertain mesh omits") {
  for (const double slope : {200.0, 4.0}) {
    SolidInputs inputs = create_sphere_inputs(sample_upper_hemisphere(), 1, slope);
    inputs.predicted_points = sample_sphere(8000);
    for (int i = 0; i < 200; ++i) inputs.predicted_points.emplace_back(0, 0, -1.1 - 0.003 * i);  // a thin leg
    inputs.priors.support_plane = Plane{{0, 0, 1}, 1.5};
    const Geometry cloud = create_solid_output({}, inputs.scan, reconstruct_solid(inputs), kDefaultPointCount,
                                               {.include_normals = true, .include_attributes = true});
    REQUIRE(std::ssize(cloud.get_points()) == kDefaultPointCount);
    CHECK(cloud.get_cloud().copy_attribute(kNormals).size() == cloud.get_points().size());
    const Index leg_point_count =
        std::ranges::count_if(cloud.get_points(), [](const Point& p) { return p.norm() > 1.05; });
    CHECK((leg_point_count > 0) == (slope < 10));
    CHECK(std::ranges::count(cloud.get_cloud().copy_attribute(kConfidences), 0) >= leg_point_count);
    CHECK(compute_bounding_box(cloud.get_points()).first[2] > -1.5);
  }
}

TEST_CASE("keeping a mesh keeps its faces, and closes its large and its small holes") {
  const OutputOptions keep_scan_options{.part = OutputPart::scan_and_missing, .output_mesh = true};
  const TriangleMesh sphere = reconstruct_solid(create_sphere_inputs(sample_sphere(8000))).mesh;
  for (const double max_z : {2.0, 0.9, -0.3}) {
    CAPTURE(max_z);
    std::vector<Face> faces = sphere.triangles;
    std::erase_if(faces, [&](const Face& face) { return sphere.vertices.points[face[0]][2] > max_z; });
    if (max_z < 1) faces.erase(faces.begin() + 100);
    TriangleMesh scan = extract_submesh(sphere, faces);
    scan.vertices.attributes.clear();
    const Points measured_points = sample_mesh_evenly(scan, 8000).points;
    const Geometry result = create_solid_output(
        scan, measured_points, reconstruct_solid(create_sphere_inputs(measured_points)), 100, keep_scan_options);
    CHECK(std::ranges::equal(scan.triangles, std::span(result.mesh.triangles).first(scan.triangles.size())));
    CHECK((result.mesh.triangles.size() == scan.triangles.size()) == (max_z > 1));
    CHECK(find_boundary_edges(result.mesh.triangles).empty());
    CHECK(compute_mass_properties(result.mesh).volume == Approx(kSphereVolume).scale(0).epsilon(0.01));
  }
}

TEST_CASE("create_priors validates its numbers, and resolve_priors orients the plane toward the scan") {
  const auto parse_priors = [](const char* viewpoint, const char* plane, const char* box) {
    return create_priors(parse_number_list(viewpoint), parse_number_list(plane), parse_number_list(box));
  };
  const ScanPriors priors =
      resolve_priors(sample_sphere(100), {}, {parse_priors("1,2,-3", "0,0,-2,-4", "0,0,0,4,2,1,1.5707963")});
  REQUIRE((priors.support_plane && priors.bounding_box));
  CHECK(priors.viewpoint == Point{1, 2, -3});
  CHECK(priors.support_plane.value_or(Plane{}).compute_signed_distance({0, 0, 1}) == 3);
  CHECK((priors.bounding_box.value_or(OrientedBoundingBox{}).axes.row(0).transpose() - Point{0, 1, 0}).norm() < 1e-6);
  expect_error([&] { parse_priors("1,2", "", ""); }, {"viewpoint needs 3"});
  expect_error([&] { parse_priors("1,2,x", "", ""); }, {"expected numbers"});
  expect_error([&] { parse_priors("1,2,nan", "", ""); }, {"finite"});
  expect_error([&] { parse_priors("", "0,0,0,1", ""); }, {"must not be zero"});
  expect_error([&] { parse_priors("", "", "0,0,0,1,0,1,0"); }, {"> 0"});
  expect_error([&] { parse_priors("", "", "0,0,0,1,1,1,1,0,0,1,0,0,0,0,1"); }, {"perpendicular"});
}

TEST_CASE("an untrained occupancy model still gives a valid mesh, and a point model rejects the request") {
  const TemporaryDirectory directory;
  write_cloud(directory / "scan.ply", {sample_upper_hemisphere()});
  const auto complete_to = [&](const Model& model, const char* name, const OutputOptions& output) {
    return complete_files(model, {directory / "scan.ply"}, directory / name, {.output = output}).at(0);
  };
  const Model solid_model = create_untrained_model(16), point_model = create_untrained_model(0);
  const CompletedFile file = complete_to(solid_model, "out.stl", {.resolution = 16});
  REQUIRE(file.error_message == "");
  const TriangleMesh mesh = read_cloud(file.output_path).mesh;
  CHECK(is_closed_manifold(mesh));
  CHECK(compute_mass_properties(mesh).volume ==
        Approx(file.measurements.value_or(SolidMeasurements{}).volume).scale(0).epsilon(1e-4));
  expect_error([&] { complete_to(solid_model, "out.npy", {.output_mesh = true}); }, {"out.npy", "cannot hold a mesh"});
  expect_error([&] { complete_to(point_model, "out.stl", {}); }, {"a mesh needs a model with an occupancy head"});
  CHECK(!complete_to(point_model, "out.ply", {}).measurements);
  CHECK(!read_cloud(directory / "out.ply").get_cloud().has_attribute(kAddedFlags));
}
