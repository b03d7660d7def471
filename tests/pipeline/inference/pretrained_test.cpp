// The embedded pretrained model, on realistic user scans.
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/synthetic/generated_shapes.h"
#include "camfgp/pipeline/evaluation/comparison.h"
#include "camfgp/pipeline/evaluation/evaluator.h"
#include "camfgp/pipeline/inference/file_completion.h"
#include "camfgp/pipeline/inference/scan_completer.h"
#include "data/helpers.h"
#include "support/box.h"
#include "support/paths.h"
#include "support/skip.h"

using namespace camfgp;
using doctest::Approx;
using doctest::Contains;

namespace {

const Path kTestDataDirectory = get_test_data_directory();
const Point kHalfExtents{0.7, 0.4, 0.3};

const Model& get_pretrained_model() {
  static const Model model = load_model(kPretrainedModelName);
  return model;
}

Points complete_points(const Points& scan) { return Completer(get_pretrained_model())({&scan, 1})[0].points; }

SimilarityTransform sample_random_pose(Random random) {
  return {sample_unit_vector(random.derive_stream("place")) * 4000, std::exp(random.sample_uniform(-7, 7)),
          sample_rotation(Rotations::any, random)};
}

/// Returns a shape from a seed that training does not use, and one view of it.
TrainingPair create_unseen_pair(Index shape_index) {
  const Points ground_truth = generate_shape_points(shape_index, 16384, Random(1000 + shape_index));
  return {compute_visible_points(SampledShape(ground_truth), {sample_unit_vector(Random(shape_index)) * 3}),
          ground_truth};
}

/// Three faces of a box, with colors and intensities, in georeferenced coordinates.
struct BoxScanFixture : TemporaryDirectory {
  SimilarityTransform pose{{836419, 4818050, 50}, 2, sample_rotation(Rotations::any, Random(5))};
  TriangleMesh box = make_box_mesh(kHalfExtents * -1, kHalfExtents);
  PointCloud scan{pose.denormalize_points(compute_visible_points(box, {{2, 1.5, 2}}))};

  BoxScanFixture() {
    std::ranges::fill(scan.ensure_attribute(kColors), Color{200, 10, 10, 255});
    for (std::size_t i = 0; i < scan.points.size(); ++i)
      scan.ensure_attribute(kIntensities)[i] = static_cast<float>(i + 1);
    write_cloud(*this / "scan.ply", scan);
  }

  CompletedFile complete_to_file(const OutputOptions& output, const Path& name = "out.ply") const {
    return complete_files(get_pretrained_model(), {*this / "scan.ply"}, *this / name, {.output = output}).at(0);
  }

  Geometry complete_and_read(const OutputOptions& output) const {
    return read_cloud(complete_to_file(output).output_path);
  }
};

}  // namespace

TEST_CASE("the pretrained model is small, and accepts scans in any frame") {
  CHECK(get_pretrained_model().network->get_parameters().numel() <= 7'500'000);
  CHECK(get_pretrained_model().normalization.rule == FrameRule::aligned);
  CHECK(get_pretrained_model().normalization.rotations == Rotations::any);
  CHECK(get_pretrained_model().scan_distance_threshold > 0);
}

TEST_CASE("in bf16 and int8, the pretrained model measures a box to within 3% of its f32 volume") {
  if (!supports_reduced_matmul_precision()) return mark_test_skipped("the build has no bf16 or int8 kernels");
  const Points scan = compute_visible_points(make_box_mesh(kHalfExtents * -1, kHalfExtents), {{2, 1.5, 2}});
  const auto measure_volume = [&](const char* precision) {
    const LoadedModel model(kPretrainedModelName, "cpu", precision);
    return model.completer(Geometry{scan}, {.output_mesh = true}).measurements->volume;
  };
  const double expected = measure_volume("f32");
  for (const char* precision : {"bf16", "int8"}) {
    const double actual = measure_volume(precision);
    CHECK(actual != expected);
    CHECK(actual == Approx(expected).scale(0).epsilon(0.03));
  }
}

TEST_CASE("the pretrained model reduces the error of unseen shapes, unrotated and rotated by 90 degrees") {
  const SimilarityTransform rotation_90{.rotation = stack_rows({0, -1, 0}, {1, 0, 0}, {0, 0, 1})};
  double input_error = 0, completion_error = 0, rotated_error = 0;
  for (Index shape_index = 0; shape_index < 22; ++shape_index) {
    const auto [scan, ground_truth] = create_unseen_pair(shape_index);
    input_error += compute_metrics(scan, ground_truth).cd_l1;
    completion_error += compute_metrics(complete_points(scan), ground_truth).cd_l1;
    rotated_error +=
        compute_metrics(complete_points(rotation_90.normalize_points(scan)), rotation_90.normalize_points(ground_truth))
            .cd_l1;
  }
  CHECK(completion_error < 0.6 * input_error);
  CHECK(rotated_error == Approx(completion_error).scale(0).epsilon(0.01));
}

TEST_CASE("a completion is equivariant to the scan's units, origin and orientation, and ignores outliers") {
  for (Index shape_index = 0; shape_index < 6; ++shape_index) {
    Points scan = create_unseen_pair(shape_index).scan;
    const Points expected = complete_points(scan);
    const SimilarityTransform pose =
        shape_index == 0 ? SimilarityTransform{{500, -200, 3000}, 1000} : sample_random_pose(Random(shape_index));
    scan.insert(scan.end(), {{0, 2.5, 0}, {-40, 3, 1}, {1e9, 0, 0}});
    CHECK(compute_metrics(pose.normalize_points(complete_points(pose.denormalize_points(scan))), expected).cd_l1 <
          0.002);
  }
}

TEST_CASE("the occluded faces of a box get a proportional fraction of the points") {
  const BoxScanFixture directory;
  const Points completion = directory.pose.normalize_points(directory.complete_and_read({}).get_points());
  CHECK(std::ssize(completion) == get_pretrained_model().network->get_output_point_count());
  CHECK(compute_metrics(completion, sample_faces(directory.box, 16384, Random(0))).cd_l1 < 0.03);
  const std::vector<double> distances =
      compute_knn_distances(completion, directory.pose.normalize_points(directory.scan.points));
  CHECK(std::ranges::count_if(distances, [](double distance) { return distance > 0.05; }) >
        std::ssize(completion) * 3 / 10);
}

TEST_CASE("the output supports any point count, normals, only the missing part, and keeping the scan exactly") {
  const BoxScanFixture directory;
  for (const Index point_count : {1, 500, 50'000})
    CHECK(std::ssize(directory.complete_and_read({.point_count = point_count}).get_points()) == point_count);

  const Geometry cloud_with_normals = directory.complete_and_read({.include_normals = true});
  double outward_count = 0;
  for (std::size_t i = 0; i < cloud_with_normals.get_points().size(); ++i) {
    const auto [x, y, z] = cloud_with_normals.get_cloud().copy_attribute(kNormals).at(i);
    outward_count += Point{x, y, z}.dot(cloud_with_normals.get_points()[i] - directory.pose.center) > 0 ? 1 : 0;
  }
  CHECK(outward_count > 0.9 * static_cast<double>(cloud_with_normals.get_points().size()));

  const Points missing_points = directory.complete_and_read({OutputPart::missing}).get_points();
  CHECK(compute_quantile(compute_knn_distances(missing_points, directory.scan.points), 0) >
        0.01 * directory.pose.radius);

  const Geometry merged_cloud = directory.complete_and_read({OutputPart::scan_and_missing});
  const auto measured_count = std::ssize(directory.scan.points);
  REQUIRE(merged_cloud.get_points().size() == measured_count + missing_points.size());
  CHECK(std::equal(directory.scan.points.begin(), directory.scan.points.end(), merged_cloud.get_points().begin()));
  CHECK(std::ranges::equal(directory.scan.get_attribute(kIntensities),
                           merged_cloud.get_cloud().get_attribute(kIntensities).first(measured_count)));
  CHECK(merged_cloud.get_cloud().copy_attribute(kColors) ==
        std::vector<Color>(merged_cloud.get_points().size(), {200, 10, 10, 255}));
  const auto added_flags = merged_cloud.get_cloud().get_attribute(kAddedFlags);
  CHECK(std::ranges::find(added_flags, 1) - added_flags.begin() == measured_count);
  CHECK(std::ranges::count(added_flags, 1) == std::ssize(missing_points));
  CHECK(directory.complete_to_file({OutputPart::scan_and_missing}).warnings.empty());
  CHECK(directory.complete_to_file({.include_normals = true}, "out.las").warnings.at(0).c_str() == Contains("normals"));
}

TEST_CASE("kept points stay exact where float32 would round them slightly") {
  const TemporaryDirectory directory;
  const Points scan = create_unseen_pair(0).scan;
  write_cloud(directory / "scan.npy",
              PointCloud{scan, {{"added", AttributeArray::create_zeros<std::uint8_t>(std::ssize(scan))}}});
  complete_files(get_pretrained_model(), {directory / "scan.npy"}, directory / "kept.ply",
                 {.output = {OutputPart::scan_and_missing}});
  CHECK(std::equal(scan.begin(), scan.end(), read_cloud(directory / "kept.ply").get_points().begin()));
}

TEST_CASE("ten points, a line, a plane, two positions and a mesh each give a finite result near the scan") {
  Points line, plane, two_positions(500, {1, 2, 3});
  for (int i = 0; i < 400; ++i) {
    line.emplace_back(0.01 * i, 0, 0);
    plane.emplace_back(1e-9 * (i % 20), std::floor(i / 20.0) * 1e-9, 0);
  }
  two_positions.resize(1000, {1, 2, 4});
  const TemporaryDirectory directory;
  for (const Geometry& scan : {Geometry{generate_shape_points(0, 10, Random(0))}, Geometry{line}, Geometry{plane},
                               Geometry{two_positions}, Geometry{make_box_mesh({0, 0, 0}, {3, 2, 1})}}) {
    write_cloud(directory / "odd.ply", scan);
    REQUIRE(complete_files(get_pretrained_model(), {directory / "odd.ply"}, directory / "out.ply",
                           {.output = {.include_normals = true}})[0]
                .error_message == "");
    const Geometry completion = read_cloud(directory / "out.ply");
    const SimilarityTransform frame = compute_box_centered_sphere(scan.get_points());
    CHECK(completion.dropped_count == 0);
    CHECK(compute_quantile(compute_knn_distances(scan.get_points(), completion.get_points()), 0.5) <
          0.2 * frame.radius);
    CHECK(compute_quantile(compute_knn_distances(completion.get_points(), {frame.center}), 0.9) < 4 * frame.radius);
  }
}

TEST_CASE("each box of a LiDAR frame gets a completion and a preview, and an empty box is reported") {
  const TemporaryDirectory directory;
  const Points visible_side =
      compute_visible_points(make_box_mesh(kHalfExtents * -1, kHalfExtents), {{2, 2, 1}, 0, 90, 24});
  Points frame = SimilarityTransform{{10, 0, 0}}.denormalize_points(visible_side);
  for (const Point& point : visible_side) frame.push_back(point + Point{0, 20, 0});
  write_cloud(directory / "frame.npy", {frame});
  const CompleteOptions options{
      .input = {.boxes_path = write_test_file(directory / "boxes.txt",
                                              "10 0 0 2 2 2 0 car\n50 0 0 2 2 2 0 van\n0 20 0 2 2 2 0 car\n")},
      .preview_path = directory / "look.png",
      .render_options = {.panel_width = 128}};
  const auto files = complete_files(get_pretrained_model(), {directory / "frame.npy"}, directory / "objects", options);
  REQUIRE(files.size() == 3);
  CHECK(files[1].error_message.c_str() == Contains("box 1-van: it has 0 points"));
  CHECK(
      (compute_bounding_sphere(read_cloud(directory / "objects/frame-0-car.ply").get_points()).center - Point{10, 0, 0})
          .norm() < 0.3);
  CHECK(
      (compute_bounding_sphere(read_cloud(directory / "objects/frame-2-car.ply").get_points()).center - Point{0, 20, 0})
          .norm() < 0.3);
  CHECK(std::filesystem::exists(directory / "look-2-car.png"));

  for (const char* name : {"frames/a.npy", "frames/b.npy"}) write_cloud(directory / name, {visible_side});
  write_test_file(directory / "some/b.txt", "0 0 0 2 2 2 0\n");
  const auto partial_results = complete_files(get_pretrained_model(), {directory / "frames"}, directory / "more",
                                              {.input = {.boxes_path = directory / "some"}});
  CHECK(!partial_results.at(0).error_message.empty());
  CHECK(partial_results.at(1).error_message.empty());
}

TEST_CASE("public data: the pretrained model halves the error on PCN pairs, in any pose") {
  if (!has_test_data(kTestDataDirectory / "pcn")) return;
  const auto dataset = open_dataset(kTestDataDirectory / "pcn", "test");
  double input_error = 0, completion_error = 0, posed_error = 0;
  for (Index shape_index = 0; shape_index < dataset->size(); ++shape_index) {
    const auto [ground_truth, scans] = dataset->load_test_case(shape_index);
    const SimilarityTransform pose = sample_random_pose(Random(shape_index));
    input_error += compute_metrics(scans[0].points, ground_truth).cd_l1;
    completion_error += compute_metrics(complete_points(scans[0].points), ground_truth).cd_l1;
    posed_error +=
        compute_metrics(pose.normalize_points(complete_points(pose.denormalize_points(scans[0].points))), ground_truth)
            .cd_l1;
  }
  MESSAGE(std::format("CD-L1 x1000: {:.2f} unchanged, {:.2f} completed, {:.2f} in random poses",
                      1000 * input_error / 32, 1000 * completion_error / 32, 1000 * posed_error / 32));
  CHECK(std::max(completion_error, posed_error) < input_error / 2);
}

TEST_CASE("public data: real depth scans are completed, and an entire room gets a warning") {
  if (!has_test_data(kTestDataDirectory / "scans")) return;
  const TemporaryDirectory directory;
  double input_error = 0, completion_error = 0;
  for (const CompletedFile& file :
       complete_files(get_pretrained_model(), {kTestDataDirectory / "scans/redwood/partial"}, directory / "out")) {
    const Path ground_truth = kTestDataDirectory / "scans/redwood/complete" / file.scan_path.filename();
    input_error += compare_files(file.scan_path, ground_truth).cd_l1;
    completion_error += compare_files(file.output_path, ground_truth).cd_l1;
    CHECK(file.warnings.empty());
  }
  CHECK(completion_error < 0.6 * input_error);
  const auto room_results =
      complete_files(get_pretrained_model(), {kTestDataDirectory / "scans/kinect_room.pcd"}, directory / "room.ply");
  CHECK(room_results.at(0).warnings.at(0).c_str() == Contains("one object"));
}
