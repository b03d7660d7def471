// The pretrained model's solids, through the command line and the C interface.
#include <camfgp.h>

#include <cstring>

#include "camfgp/data/io/formats.h"
#include "camfgp/data/sensors/virtual_scanner.h"
#include "program.h"
#include "support/box.h"
#include "support/solids.h"

using namespace camfgp;
using doctest::Approx;
using doctest::Contains;
using nlohmann::json;

namespace {

const Point kHalfExtents{0.7, 0.4, 0.3}, kViewpoint{-2, 1.5, 2};
constexpr double kBoxVolume = 8 * 0.7 * 0.4 * 0.3;
constexpr Color kScanColor{200, 10, 10, 255};

/// Three faces of a box, in "scan.ply". The coordinates are exact in float32.
struct BoxScanDirectory : TemporaryDirectory {
  Points scan = compute_visible_points(make_box_mesh(kHalfExtents * -1, kHalfExtents), {kViewpoint});

  BoxScanDirectory() {
    PointCloud cloud{scan};
    cloud.set_attribute(kColors, std::vector(scan.size(), kScanColor));
    write_cloud(*this / "scan.ply", cloud);
    scan = read_cloud(*this / "scan.ply").get_points();
  }

  json run_complete(const std::string& arguments) const {
    return expect_success(*this, "complete scan.ply " + arguments)["completed"][0];
  }
};

}  // namespace

TEST_CASE("complete writes a watertight STL of a box's corner, and reports the box's measurements") {
  const BoxScanDirectory directory;
  const json report = directory.run_complete("-o box.stl");
  const TriangleMesh mesh = read_cloud(directory / "box.stl").mesh;
  CHECK(is_closed_manifold(mesh));
  CHECK(report["faces"] == mesh.triangles.size());
  CHECK(report["warnings"].empty());
  CHECK(report["viewpoint"].is_null());
  CHECK(report["volume"] == Approx(compute_mass_properties(mesh).volume));
  CHECK(report["volume"] == Approx(kBoxVolume).scale(0).epsilon(0.1));
  CHECK(report["volume_range"][0] < report["volume"]);
  CHECK(report["volume_range"][1] > report["volume"]);
  CHECK((Point(report["center_of_mass"].get<std::array<double, 3>>().data())).norm() < 0.05);
  CHECK((Point(report["oriented_bounding_box"]["extents"].get<std::array<double, 3>>().data()) - kHalfExtents * 2)
            .norm() < 0.1);
  CHECK(std::abs(report["oriented_bounding_box"]["axes"][0][0].get<double>()) > 0.99);
  CHECK(report["confidence"] > 0.7);
}

TEST_CASE("complete writes colors and attributes to PLY, and to plain tables only on request") {
  const BoxScanDirectory directory;
  for (const std::string arguments :
       {"a.ply", "b.ply --mesh --resolution 24", "c.npy --attributes", "d.npy", "e.xyz"}) {
    CAPTURE(arguments);
    const json report = directory.run_complete("-o " + arguments);
    const Geometry cloud = read_cloud(directory / report["output"].get<std::string>());
    const std::size_t attribute_count =
        arguments.contains(' ') || arguments.contains("ply") ? cloud.get_points().size() : 0;
    CHECK(cloud.get_cloud().copy_attribute(kColors) == std::vector(attribute_count, kScanColor));
    CHECK(cloud.get_cloud().copy_attribute(kAddedFlags).size() == attribute_count);
    CHECK(cloud.get_cloud().copy_attribute(kConfidences).size() == attribute_count);
    CHECK(!cloud.is_mesh() != arguments.contains("--mesh"));
  }
}

TEST_CASE("complete takes priors as options, and the C interface gives the same mesh") {
  const BoxScanDirectory directory;
  const json report = directory.run_complete(
      "-o box.ply --mesh --device cpu --viewpoint -2,1.5,2 --support-plane 0,1,0,0.4 "
      "--bounding-box 0,0,0,1.4,0.8,0.6,0");
  const Geometry expected = read_cloud(directory / "box.ply");
  CHECK(Point(report["viewpoint"].get<std::array<double, 3>>().data()) == kViewpoint);
  CHECK(report["volume"] < kBoxVolume);
  CHECK(report["volume"] > 0.9 * kBoxVolume);

  camfgp_model* model = nullptr;
  REQUIRE(camfgp_load(nullptr, "cpu", nullptr, &model) == CAMFGP_OK);
  const camfgp_scan scan{directory.scan.data(), directory.scan.size(), 0, CAMFGP_FLOAT64};
  const double plane[] = {0, 1, 0, 0.4}, box[] = {0, 0, 0, 1.4, 0.8, 0.6, 1, 0, 0, 0, 1, 0, 0, 0, 1};
  camfgp_solid_options options{.mesh = 1, .viewpoint = kViewpoint.data(), .support_plane = plane, .bounding_box = box};
  camfgp_completion* solid = nullptr;
  REQUIRE(camfgp_complete_solid(model, &scan, nullptr, &options, &solid) == CAMFGP_OK);
  REQUIRE(solid->face_count == expected.mesh.triangles.size());
  CHECK(std::memcmp(solid->faces, expected.mesh.triangles.data(), solid->face_count * sizeof(Face)) == 0);
  CHECK(std::ranges::equal(std::span(solid->confidences, solid->count),
                           expected.get_cloud().copy_attribute(kConfidences)));
  CHECK(report["volume_range"][1] == solid->measurements->volume_range[1]);
  CHECK(report["oriented_bounding_box"]["axes"][2][1] == solid->measurements->box_axes[2][1]);
  camfgp_free_completion(solid);
  options.resolution = 1;
  CHECK(camfgp_complete_solid(model, &scan, nullptr, &options, &solid) == CAMFGP_REFUSED);
  CHECK(camfgp_message() == Contains("resolution"));
  camfgp_free_model(model);
}

TEST_CASE("complete gives degenerate scans a valid mesh with a low confidence") {
  Points line, two_points(30, {1, 2, 3});
  for (int i = 0; i < 400; ++i) line.emplace_back(0.01 * i, 0, 0);
  two_points.resize(60, {1, 2, 4});
  const TemporaryDirectory directory;
  for (const Points& scan : {sample_sphere(10), line, two_points}) {
    write_cloud(directory / "scan.ply", {scan});
    const json report = expect_success(directory, "complete scan.ply -o out.stl")["completed"][0];
    CHECK(is_closed_manifold(read_cloud(directory / "out.stl").mesh));
    CHECK(report["confidence"] < 0.32);
    CHECK(report["volume_range"][1].get<double>() > 9 * report["volume_range"][0].get<double>());
  }
}
