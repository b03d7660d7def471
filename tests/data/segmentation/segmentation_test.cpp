#include "camfgp/data/segmentation/scene_segmenter.h"

#include <doctest/doctest.h>

#include <ranges>

#include "camfgp/base/threads.h"
#include "camfgp/data/segmentation/label_trimming.h"
#include "camfgp/data/synthetic/generated_scenes.h"
#include "camfgp/data/synthetic/generated_solids.h"
#include "support/segmentation_scores.h"
#include "support/table_scene.h"

using namespace camfgp;

namespace {

const ScanPriors kCameraPriors{.viewpoint = Point::Zero()};

Points get_points(const TableScene& scene) { return back_project_depths(scene.frame.image, scene.frame.camera); }

Segmentation segment_scene(const Points& points, const ScanPriors& priors) {
  return SceneSegmenter(points, priors).get_segmentation();
}

bool is_scene(const Points& points, const ScanPriors& priors) { return SceneSegmenter(points, priors).is_scene(); }

Segmentation trim_scene_labels(const Points& points, const std::vector<std::int32_t>& labels) {
  SceneSegmenter segmenter(points, kCameraPriors);
  return trim_labels(segmenter, labels);
}

void expect_exact_objects(const Segmentation& actual, const std::vector<std::int32_t>& expected_labels) {
  SegmentationScores scores;
  scores.add_scene(actual.labels, expected_labels);
  CHECK(scores.get_recall() == 1);
  CHECK(scores.get_false_positive_rate() == 0);
}

}  // namespace

TEST_CASE("SceneSegmenter separates stacked and touching objects, and finds the table's plane") {
  const TableScene scene;
  const Segmentation segmentation = segment_scene(get_points(scene), kCameraPriors);
  expect_exact_objects(segmentation, scene.mask.labels);
  REQUIRE(segmentation.support_plane);
  CHECK((scene.camera_pose.linear() * segmentation.support_plane->normal).z() > std::cos(0.005));
  CHECK(segmentation.support_plane->offset == doctest::Approx(scene.camera_pose.translation().z()).epsilon(0.001));
}

TEST_CASE("SceneSegmenter needs no viewpoint, and accepts any pose and units") {
  const TableScene scene;
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    const SimilarityTransform transform{Point(5e5, 4e6, 100), std::pow(100.0, seed),
                                        sample_rotation(Rotations::any, Random(seed))};
    expect_exact_objects(segment_scene(transform.denormalize_points(get_points(scene)), {}), scene.mask.labels);
  }
}

TEST_CASE("SceneSegmenter ignores invalid pixels that are stored as zeros") {
  TableScene scene;
  Points points = get_points(scene);
  points.resize(3 * points.size(), Point::Zero());
  scene.mask.labels.resize(points.size());
  expect_exact_objects(segment_scene(points, kCameraPriors), scene.mask.labels);
}

TEST_CASE("SceneSegmenter gives the same labels at any thread count") {
  const Points points = get_points(TableScene());
  const int thread_count = get_thread_count();
  set_thread_count(1);
  const std::vector<std::int32_t> expected = segment_scene(points, kCameraPriors).labels;
  set_thread_count(3);
  CHECK(segment_scene(points, kCameraPriors).labels == expected);
  set_thread_count(thread_count);
}

TEST_CASE("SceneSegmenter joins the two ends of an occluded box") {
  const TableScene scene(
      {{{Point(-0.16, 0.05, 0), Point(0.16, 0.12, 0.07)}}, {{Point(0, -0.08, 0), Point(0.05, -0.03, 0.24)}}});
  expect_exact_objects(segment_scene(get_points(scene), kCameraPriors), scene.mask.labels);
}

TEST_CASE("SceneSegmenter takes the floor as the support, and skips a larger wall") {
  TableScene scene({{{Point(-0.1, -0.2, 0), Point(0.05, -0.1, 0.12)}}, {{Point(-3, -0.03, 0), Point(3, 1, 3)}}});
  std::ranges::replace(scene.mask.labels, 2, 0);
  const Segmentation segmentation = segment_scene(get_points(scene), kCameraPriors);
  expect_exact_objects(segmentation, scene.mask.labels);
  CHECK(segmentation.walls.size() == 1);
  CHECK(std::ranges::contains(segmentation.skipped_segments, "a wall", &SkippedSegment::reason));
}

TEST_CASE("SceneSegmenter detects most objects of generated scenes that training did not use") {
  const SceneGenerator generator(45, Random(2));
  SegmentationScores scores;
  for (Index i = 0; i < 16; ++i) {
    const GeneratedScene scene = generator.generate_scene(Random(2).derive_stream(i));
    scores.add_scene(segment_scene(scene.points, kCameraPriors).labels, scene.labels);
  }
  CHECK(scores.get_recall() > 0.8);
  CHECK(scores.get_false_positive_rate() < 0.3);
}

TEST_CASE("is_scene recognizes frames, and no single object") {
  const TableScene scene;
  CHECK(is_scene(get_points(scene), kCameraPriors));
  CHECK(is_scene(get_points(scene), {}));
  const Points empty_table = get_points(TableScene({}));
  CHECK(is_scene(empty_table, kCameraPriors));
  CHECK(segment_scene(empty_table, kCameraPriors).object_count == 0);
  CHECK_FALSE(is_scene(empty_table, {}));  // a flat plate
  for (Index i = 0; i < 60; ++i) {
    INFO(get_solid_category(i));
    CHECK_FALSE(is_scene(generate_solid(i, Random(i)).sample_surface(6000, Random(0)), {}));
  }
}

TEST_CASE("is_scene rejects a close view of one flat face, with or without studs") {
  const std::vector<TableObject> parts{{{Point(-0.25, -0.2, 0), Point(0.25, 0.2, 0.15)}},
                                       {{Point(-0.15, -0.05, 0.15), Point(-0.05, 0.05, 0.19)}},
                                       {{Point(0.05, -0.05, 0.15), Point(0.15, 0.05, 0.19)}}};
  for (const Index part_count : {1, 3}) {
    const TableScene scene({parts.begin(), parts.begin() + part_count});
    const Points points = filter_points(get_points(scene), [&](std::size_t i) { return scene.mask.labels[i] > 0; });
    CHECK_FALSE(is_scene(points, kCameraPriors));
    CHECK_FALSE(is_scene(points, {}));
  }
  Points disc;  // of 0.5 steradians
  for (int row = -60; row <= 60; ++row) {
    for (int column = -60; column <= 60; ++column) {
      if (std::hypot(row, column) < 60) disc.emplace_back(row / 140.0, column / 140.0, 1);
    }
  }
  CHECK_FALSE(is_scene(disc, kCameraPriors));
}

TEST_CASE("SceneSegmenter separates two boxes that are stacked concentrically") {
  for (const double width : {0.1, 0.14}) {
    CAPTURE(width);
    const TableScene scene({{{Point(-0.11, -0.09, 0), Point(0.11, 0.09, 0.06)}},
                            {{Point(-width / 2, -0.05, 0.06), Point(width / 2, 0.05, 0.13)}}});
    expect_exact_objects(segment_scene(get_points(scene), kCameraPriors), scene.mask.labels);
  }
}

TEST_CASE("SceneSegmenter accepts degenerate points") {
  Points line;
  for (int i = 0; i < 5000; ++i) line.emplace_back(i, 0, 1);
  for (const Points& points : {Points{Point(1, 2, 3)}, Points(5000, Point(1, 2, 3)), line}) {
    for (const ScanPriors& priors : {kCameraPriors, ScanPriors{}})
      CHECK(segment_scene(points, priors).object_count <= 1);
  }
}

TEST_CASE("trim_labels removes the table and the neighbors from dilated labels, and keeps their values") {
  const TableScene scene;
  std::vector<std::int32_t> labels = scene.mask.labels;
  for (Index i = 0; i + 2 * scene.mask.width < std::ssize(labels); ++i) {
    const std::int32_t label_below = scene.mask.labels[i + 2 * scene.mask.width];
    labels[i] = 10 * (label_below > 0 ? label_below : labels[i]);
  }
  const auto count_leaks = [&](const std::vector<std::int32_t>& actual) {
    return std::ranges::count_if(std::views::zip(actual, scene.mask.labels), [](const auto& pair) {
      return std::get<0>(pair) > 0 && std::get<0>(pair) != 10 * std::get<1>(pair);
    });
  };
  const Segmentation segmentation = trim_scene_labels(get_points(scene), labels);
  CHECK(count_leaks(labels) > 300);
  CHECK(count_leaks(segmentation.labels) < count_leaks(labels) / 5);
  expect_exact_objects(segmentation, scene.mask.labels);
  CHECK(segmentation.support_plane);
}

TEST_CASE("trim_labels drops the label of the table, and keeps that of a flat object") {
  TableScene scene({{{Point(-0.2, 0, 0), Point(-0.1, 0.1, 0.1)}}, {{Point(0.1, 0, 0), Point(0.2, 0.1, 0.001)}}});
  std::vector<std::int32_t> labels = scene.mask.labels;
  std::ranges::replace(labels, 0, 7);
  const Segmentation segmentation = trim_scene_labels(get_points(scene), labels);
  CHECK(segmentation.object_count == 2);
  expect_exact_objects(segmentation, scene.mask.labels);
}
