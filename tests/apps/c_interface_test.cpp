// Tests of the shared library, through camfgp.h only.
#include <camfgp.h>
#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <future>

#include "camfgp/pipeline/inference/file_completion.h"
#include "support/max_error.h"
#include "support/temporary_directory.h"
#include "support/tiny_network.h"

using namespace camfgp;
using doctest::Contains;

namespace {

using ModelHandle = std::unique_ptr<camfgp_model, decltype(&camfgp_free_model)>;

ModelHandle load_model_handle(const char* path) {
  camfgp_model* model = nullptr;
  REQUIRE(camfgp_load(path, "cpu", nullptr, &model) == CAMFGP_OK);
  return {model, camfgp_free_model};
}

ModelHandle load_tiny_model(const TemporaryDirectory& directory,
                            const NormalizationConfig& normalization = {FrameRule::aligned, Rotations::any}) {
  Model model{Architecture(make_tiny_config()).build(), normalization};
  model.network->get_parameters().initialize(Random(1));
  save_model(directory / "tiny.safetensors", model);
  return load_model_handle((directory / "tiny.safetensors").c_str());
}

/// Returns half of an ellipsoid, with coordinates that are exact in float32.
Points make_dome(Index point_count, std::uint64_t seed) {
  Points points(point_count);
  for (Index i = 0; i < point_count; ++i) {
    const Point direction = sample_unit_vector(Random(seed).derive_stream(i));
    points[i] = {std::round(900 * direction[0]), std::round(500 * std::abs(direction[1])),
                 std::round(700 * direction[2])};
  }
  return points;
}

camfgp_scan make_scan(const Points& points) { return {points.data(), points.size(), 0, CAMFGP_FLOAT64}; }

struct CompletionResult {
  camfgp_status status;
  std::string message;
  Geometry cloud;
  double scan_distance = 0;
  std::size_t outlier_count = 0;
};

CompletionResult run_completion(const ModelHandle& model, const camfgp_scan& scan, const camfgp_options& options = {}) {
  camfgp_completion* completion = nullptr;
  CompletionResult result{camfgp_complete(model.get(), &scan, &options, &completion), camfgp_message()};
  if (completion == nullptr) return result;
  const auto copy_array = [&](auto& destination, const void* source) {
    if (source == nullptr) return;
    destination.resize(completion->count);
    std::memcpy(static_cast<void*>(destination.data()), source, completion->count * sizeof destination[0]);
  };
  copy_array(result.cloud.get_points(), completion->points);
  std::vector<Normal> normals;
  std::vector<std::uint8_t> added_flags;
  copy_array(normals, completion->normals);
  copy_array(added_flags, completion->added);
  result.cloud.get_cloud().set_attribute(kNormals, normals);
  result.cloud.get_cloud().set_attribute(kAddedFlags, added_flags);
  result.cloud.dropped_count = static_cast<Index>(completion->dropped);
  result.scan_distance = completion->gap;
  result.outlier_count = completion->outliers;
  camfgp_free_completion(completion);
  return result;
}

}  // namespace

TEST_CASE("C: completing a buffer matches completing a file with the same points") {
  const TemporaryDirectory directory;
  // A dome could be a complete bowl, so it is extended to an ellipsoid with a hole.
  Points points = make_dome(3000, 1);
  for (std::size_t i = 0; i < points.size(); i += 2) {
    if (points[i][1] < 420) points[i][1] *= -1;
  }
  write_cloud(directory / "scan.ply", {points});
  const CompleteOptions options{.output = {OutputPart::scan_and_missing, 500, true}};
  const CompletedFile file =
      complete_files(load_model(kPretrainedModelName), {directory / "scan.ply"}, directory / "whole.ply", options)
          .at(0);
  const Geometry expected = read_cloud(directory / "whole.ply");

  points.insert(points.begin() + 7, {1, NAN, 1});
  const ModelHandle model = load_model_handle(nullptr);
  const CompletionResult result =
      run_completion(model, make_scan(points), {.part = CAMFGP_KEEP, .normals = 1, .points = 500});
  REQUIRE(result.cloud.get_points().size() == 3500);
  CHECK(result.message.empty());
  CHECK(result.cloud.dropped_count == 1);
  CHECK(result.scan_distance == file.scan_distance);
  CHECK(result.cloud.get_cloud().copy_attribute(kAddedFlags) == expected.get_cloud().copy_attribute(kAddedFlags));
  CHECK(result.cloud.get_cloud().copy_attribute(kNormals) == expected.get_cloud().copy_attribute(kNormals));
  double max_distance = 0;
  for (Index i = 0; i < 3500; ++i)
    update_max_error(max_distance, (result.cloud.get_points()[i] - expected.get_points()[i]).norm());
  CHECK(max_distance < 2e-4);
  CHECK(camfgp_pose(model.get()) == nullptr);
}

TEST_CASE("C: a completion counts the outliers that it ignores") {
  Points points = make_dome(500, 1);
  points.insert(points.end(), {{9e4, 0, 0}, {0, -8e4, 0}});
  CHECK(run_completion(load_model_handle(nullptr), make_scan(points)).outlier_count == 2);
}

TEST_CASE("C: unaligned, strided float32 input is read as the same points") {
  const TemporaryDirectory directory;
  const ModelHandle model = load_tiny_model(directory);
  const Points points = make_dome(200, 2);
  constexpr std::size_t kStride = 17;
  std::vector<char> bytes(1 + kStride * points.size());
  for (std::size_t i = 0; i < 3 * points.size(); ++i) {
    const auto value = static_cast<float>(points[i / 3][i % 3]);
    std::memcpy(&bytes[1 + i / 3 * kStride + i % 3 * sizeof value], &value, sizeof value);
  }
  const CompletionResult result = run_completion(model, {&bytes[1], points.size(), kStride, CAMFGP_FLOAT32});
  REQUIRE(result.status == CAMFGP_OK);
  CHECK(result.cloud.get_points() == run_completion(model, make_scan(points)).cloud.get_points());
  CHECK(!result.cloud.get_cloud().has_attribute(kNormals));
  CHECK(!result.cloud.get_cloud().has_attribute(kAddedFlags));
}

TEST_CASE("C: each invalid argument returns an error status and a message") {
  const TemporaryDirectory directory;
  const ModelHandle model = load_tiny_model(directory);
  const Points points = make_dome(100, 3), nan_points(100, {NAN, 0, 0}), coincident_points(100, {1, 2, 3});
  const auto get_error_message = [&](const camfgp_scan& scan, const camfgp_options& options = {}) {
    const CompletionResult result = run_completion(model, scan, options);
    CHECK(result.status == CAMFGP_REFUSED);
    CHECK(result.cloud.get_points().empty());
    return doctest::String(result.message.c_str());
  };
  CHECK(get_error_message({}) == Contains("it has 0 points"));
  CHECK(get_error_message(make_scan(nan_points)) == Contains("it has 0 points"));
  CHECK(get_error_message(make_scan(coincident_points)) == Contains("are identical"));
  CHECK(get_error_message({nullptr, 100}) == Contains("is null"));
  CHECK(get_error_message({points.data(), SIZE_MAX}) == Contains("the limit is"));
  CHECK(get_error_message({points.data(), 100, 3}) == Contains("stride"));
  CHECK(get_error_message({points.data(), 100, 0, 7}) == Contains("type"));
  CHECK(get_error_message(make_scan(points), {.part = 3}) == Contains("part"));
  CHECK(get_error_message(make_scan(points), {.points = -1}) == Contains("points must be"));
  CHECK(get_error_message(make_scan(points), {.scale = NAN}) == Contains("scale"));

  camfgp_completion* completion = nullptr;
  CHECK(camfgp_complete(nullptr, nullptr, nullptr, &completion) == CAMFGP_REFUSED);
  CHECK(camfgp_complete(model.get(), nullptr, nullptr, &completion) == CAMFGP_REFUSED);
  CHECK(camfgp_complete(model.get(), nullptr, nullptr, nullptr) == CAMFGP_REFUSED);
  CHECK(camfgp_set_threads(0) == CAMFGP_REFUSED);
  CHECK(camfgp_load(nullptr, nullptr, nullptr, nullptr) == CAMFGP_REFUSED);
  camfgp_model* other_model = model.get();
  CHECK(camfgp_load(nullptr, "tpu", nullptr, &other_model) == CAMFGP_REFUSED);
  CHECK(other_model == nullptr);
  CHECK(camfgp_load((directory / "absent").c_str(), "cpu", nullptr, &other_model) == CAMFGP_REFUSED);
  CHECK(camfgp_message() == Contains("absent"));
  CHECK(std::string_view(camfgp_error_kind()) == "filesystem");
  CHECK(run_completion(model, make_scan(points)).message.empty());
}

TEST_CASE("C: a benchmark-frame model reports its pose and accepts a center and a scale") {
  const TemporaryDirectory directory;
  const ModelHandle model = load_tiny_model(directory, {});
  CHECK(camfgp_pose(model.get()) == Contains("fixed-pose"));
  const Points points = make_dome(100, 4);
  CHECK(run_completion(model, make_scan(points)).status == CAMFGP_REFUSED);
  CHECK(run_completion(model, make_scan(points), {.centre = {0, 10, 0}, .scale = 1000}).status == CAMFGP_OK);
}

TEST_CASE("C: any input is rejected or gives finite points, and does not affect the next call") {
  const TemporaryDirectory directory;
  const Points valid_points = make_dome(150, 5);
  constexpr std::array kExtremeValues{0.0,   5e-324,  1e-170,           1e-30,      1.0, 1e30,
                                      1e160, 1.7e308, double{INFINITY}, double{NAN}};
  for (const FrameRule rule : {FrameRule::aligned, FrameRule::scan, FrameRule::benchmark}) {
    const ModelHandle model = load_tiny_model(directory, {rule, Rotations::any, 1000});
    const Points expected_points = run_completion(model, make_scan(valid_points)).cloud.get_points();
    for (Index trial_index = 0; trial_index < 200; ++trial_index) {
      Random random = Random(6).derive_stream(trial_index);
      Points frame = make_dome(random.sample_int(300), trial_index);
      const double extreme_value = kExtremeValues[random.sample_int(kExtremeValues.size())],
                   corrupt_fraction = std::pow(random.sample_uniform(), 3) * 2;
      const Index corruption_kind = random.sample_int(4);
      for (Point& point : frame) {
        if (random.sample_uniform() > corrupt_fraction) continue;
        if (corruption_kind == 0) point = point / 900 * extreme_value;
        if (corruption_kind == 1) point = {point[0], extreme_value, point[2]};
        if (corruption_kind == 2) point = {point[0], extreme_value, -extreme_value};
        if (corruption_kind == 3) {
          for (double& coordinate : point) coordinate = std::bit_cast<double>(random.next_bits());
        }
      }
      const CompletionResult result =
          run_completion(model, make_scan(frame), {.part = static_cast<int>(trial_index % 3), .normals = 1});
      INFO(to_string(rule), " ", trial_index, ": ", result.message);
      CHECK(result.status == (result.cloud.get_points().empty() ? CAMFGP_REFUSED : CAMFGP_OK));
      CHECK(std::ranges::all_of(result.cloud.get_points(), is_finite));
      CHECK(std::isfinite(result.scan_distance));
    }
    CHECK(!expected_points.empty());
    CHECK(run_completion(model, make_scan(valid_points)).cloud.get_points() == expected_points);
  }
}

TEST_CASE("C: threads share a model, and each has a thread-local message") {
  const TemporaryDirectory directory;
  const ModelHandle model = load_tiny_model(directory);
  const auto run_completions = [&](Index thread_index) {
    std::vector<std::pair<std::string, Points>> results;
    for (Index call_index = 0; call_index < 30; ++call_index) {
      if (thread_index == 0) camfgp_set_threads(static_cast<int>(1 + call_index % 3));
      const CompletionResult result = run_completion(
          model, make_scan(make_dome(call_index % 3 == 0 ? thread_index : 400, 30 * thread_index + call_index)));
      results.emplace_back(result.message, result.cloud.get_points());
    }
    return results;
  };
  std::array<std::future<decltype(run_completions(0))>, 4> futures;
  for (Index thread_index = 0; thread_index < 4; ++thread_index)
    futures[thread_index] = std::async(std::launch::async, run_completions, thread_index);
  for (const auto& future : futures) future.wait();
  for (Index thread_index = 0; thread_index < 4; ++thread_index)
    CHECK(futures[thread_index].get() == run_completions(thread_index));
}
