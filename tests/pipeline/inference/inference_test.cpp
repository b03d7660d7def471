// Inference: model files, completion and metrics.
#include <doctest/doctest.h>

#include "camfgp/data/datasets/generated_dataset.h"
#include "camfgp/data/io/formats.h"
#include "camfgp/pipeline/common/network_registry.h"
#include "camfgp/pipeline/diagnostics/doctor.h"
#include "camfgp/pipeline/inference/file_completion.h"
#include "camfgp/pipeline/training/training_config.h"
#include "support/gpu.h"
#include "support/tiny_run.h"

using namespace camfgp;
using doctest::Approx;
using doctest::Contains;

namespace {

Model create_untrained_model(const TrainingFixture& fixture, FrameRule rule = FrameRule::benchmark) {
  Model model{get_network_registry().resolve_architecture((fixture / "tiny.json").string(), 8192).build(), {rule}};
  model.network->get_parameters().initialize(Random(1));
  return model;
}

Points complete_points(const Model& model, const Points& scan) { return Completer(model)({&scan, 1})[0].points; }

const SimilarityTransform kOffsetTransform{{500, -200, 3000}, 1000};

}  // namespace

TEST_CASE("compute_metrics matches hand-computed values") {
  const Metrics disjoint = compute_metrics({{0, 0, 0}}, {{3, 0, 0}});
  CHECK(disjoint.cd_l1 == 3);
  CHECK(disjoint.cd_l2 == 18);
  CHECK(disjoint.f_score == 0);
  const Metrics half_matched_metrics = compute_metrics({{1, -1, 0}, {1, 0, 0}}, {{1, 0, 0}});
  CHECK(half_matched_metrics.cd_l2 == 0.5);
  CHECK(half_matched_metrics.f_score == Approx(2.0 / 3));
  CHECK(half_matched_metrics.hausdorff == 1);
  CHECK(compute_metrics({{1, 0, 0}}, {{1, -1, 0}, {1, 0, 0}}).hausdorff == 0);
  CHECK(compute_metrics({{836419.838, 818050.75, 4}}, {{836419.839, 818050.75, 4}, {836419.839, 818050.75, 4}}).cd_l1 ==
        Approx(0.001).scale(0));
  CHECK_THROWS_WITH(compute_metrics({}, {{1, 0, 0}}), "the prediction has no points to evaluate");
}

TEST_CASE("a model round-trips through its file, and invalid files are rejected with their names") {
  const TrainingFixture fixture;
  const Model model = create_untrained_model(fixture, FrameRule::scan);
  save_model(fixture / "model", model);
  const Points scan = generate_shape_points(0, 3000, Random(0));
  CHECK(complete_points(load_model(fixture / "model"), scan) == complete_points(model, scan));

  const auto load_with_metadata = [&](const char* key, const char* value) {
    Safetensors contents = load_safetensors(fixture / "model");
    contents.metadata[key] = value;
    save_safetensors(fixture / "altered", contents);
    load_model(fixture / "altered");
  };
  CHECK_THROWS_WITH_AS(load_with_metadata("format_version", "5"), Contains("altered: its format version is 5"), Error);
  CHECK_THROWS_WITH_AS(load_with_metadata("format", "camfgp checkpoint"),
                       Contains("a part of the checkpoint is missing"), Error);
  CHECK_THROWS_WITH_AS(load_with_metadata("network", "{}"), Contains("altered: the weights"), Error);
  CHECK_THROWS_WITH_AS(load_with_metadata("provenance", "{"), Contains("altered: metadata key 'provenance'"), Error);
  CHECK_THROWS_WITH_AS(load_with_metadata("reach", "inf"), Contains("altered: metadata key 'reach'"), Error);
  CHECK_THROWS_WITH_AS(TrainingConfig::parse(R"({"steps": 1e300})"), Contains("'steps' must be an integer"), Error);
  CHECK_THROWS_WITH_AS(load_model(fixture / "tiny.json"), Contains("tiny.json: "), Error);
}

TEST_CASE("a scan-frame model is equivariant to the scan's units and origin") {
  const TrainingFixture fixture;
  const Model model = create_untrained_model(fixture, FrameRule::scan);
  const Points scan = generate_shape_points(1, 5000, Random(0));
  CHECK(compute_metrics(
            kOffsetTransform.normalize_points(complete_points(model, kOffsetTransform.denormalize_points(scan))),
            complete_points(model, scan))
            .cd_l1 < 1e-4);
}

TEST_CASE("a benchmark-frame model rejects a scan in other coordinates unless object_transform is set") {
  const TrainingFixture fixture;
  const Model model = create_untrained_model(fixture);
  const Points scan = generate_shape_points(1, 2048, Random(0));
  write_cloud(fixture / "far.npy", {kOffsetTransform.denormalize_points(scan)});
  std::string log_text;
  const ProgressCallbacks callbacks{.log_message = [&](const std::string& message) { log_text += message; }};
  CHECK(complete_files(model, {fixture / "far.npy"}, fixture / "out.ply", {}, callbacks)[0].error_message.c_str() ==
        Contains("far.npy: the scan is not in this model's frame"));
  CHECK(log_text.c_str() == Contains("fixed-pose"));
  CHECK(!model.normalization.is_compatible(
      SimilarityTransform{{0, 0.1, 0}, 0.12}.denormalize_points(scan)));  // a small object, in meters
  CHECK(!std::filesystem::exists(fixture / "out.ply"));
  CHECK(complete_files(model, {fixture / "far.npy"}, fixture / "out.ply", {kOffsetTransform})[0].error_message.empty());
  CHECK(compute_metrics(kOffsetTransform.normalize_points(read_cloud(fixture / "out.ply").get_points()),
                        complete_points(model, scan))
            .cd_l1 < 1e-4);
}

TEST_CASE("degenerate scans give a finite result or an error, and do not stop the other scans") {
  const TrainingFixture fixture;
  Points line(100);
  for (int i = 0; i < 100; ++i) line[i] = {0.01 * i, 0, 0};
  write_cloud(fixture / "in" / "a-one.ply", {Points(1, Point::Zero())});
  write_cloud(fixture / "in" / "b-ten.pcd", {generate_shape_points(0, 10, Random(0))});
  write_cloud(fixture / "in" / "c-copies.npy", {Points(5000, {1, 2, 3})});
  write_cloud(fixture / "in" / "d-line.ply", {line});
  const Model model = create_untrained_model(fixture, FrameRule::scan);
  const auto files = complete_files(model, {fixture / "in"}, fixture / "out");
  REQUIRE(files.size() == 4);
  CHECK(files[0].error_message.c_str() == Contains("a-one.ply: it has 1 points, and a scan needs at least 10"));
  CHECK(files[2].error_message.c_str() == Contains("c-copies.npy: all its points are identical"));
  for (const int valid_index : {1, 3})
    CHECK(std::ssize(read_cloud(files[valid_index].output_path).get_points()) == 384);

  CHECK_THROWS_WITH_AS(complete_files(model, {fixture / "in"}, fixture / "in"), Contains("overwrite a"), Error);
  CHECK_THROWS_WITH_AS(
      complete_files(model, {fixture / "in" / "b-ten.pcd", fixture / "out" / "b-ten.ply"}, fixture / "again"),
      Contains("two scans"), Error);
}

TEST_CASE("an evaluation is deterministic, nearly independent of the batch size, and reproducible from saved files") {
  const TrainingFixture fixture;
  const Model model = create_untrained_model(fixture);
  const auto dataset = make_generated_dataset(5, 8192);
  const auto evaluate_cd_l2 = [&](const Predictor& predictor, Index batch_size, const Path& save_directory = {}) {
    return evaluate_dataset(
               *dataset, predictor,
               {.max_shape_count = 3, .batch_size = batch_size, .single_view = true, .save_directory = save_directory})
        .overall.cd_l2;
  };
  const double expected_cd_l2 = evaluate_cd_l2(create_model_predictor(model), 7, fixture / "saved");
  CHECK(evaluate_cd_l2(create_model_predictor(model), 7) == expected_cd_l2);
  CHECK(evaluate_cd_l2(create_model_predictor(model), 1) == Approx(expected_cd_l2).scale(0).epsilon(1e-4));
  CHECK(evaluate_cd_l2(create_file_predictor(fixture / "saved" / "predictions"), 2) == Approx(expected_cd_l2).scale(0));
  CHECK(evaluate_cd_l2(create_file_predictor(fixture / "saved" / "truth"), 2) < 1e-12);

  const Path emptied_file = list_cloud_files(fixture / "saved" / "predictions")[0];
  write_file(emptied_file, [](std::ostream&) {});
  CHECK_THROWS_WITH_AS(evaluate_cd_l2(create_file_predictor(fixture / "saved" / "predictions"), 2),
                       Contains(emptied_file.c_str()), Error);
}

TEST_CASE("tables average within each class, and then over the classes") {
  // Twelve shapes of eleven families, so the first family has two.
  const auto dataset = make_generated_dataset(12, 8192);
  const Predictor origin_predictor = [](std::span<const TestScan> scans) {
    return std::vector<Points>(scans.size(), Points(1, Point::Zero()));
  };
  double expected = 0;
  for (Index shape_index = 0; shape_index < 12; ++shape_index) {
    expected += compute_metrics(Points(1, Point::Zero()), dataset->load_test_case(shape_index).ground_truth).cd_l2 /
                (shape_index % 11 == 0 ? 22 : 11);
  }
  const Evaluation evaluation = evaluate_dataset(*dataset, origin_predictor, {.single_view = true});
  CHECK(evaluation.classes.size() == 11);
  CHECK(evaluation.scan_count == 36);
  CHECK(evaluation.overall.cd_l2 == Approx(expected).scale(0));
  CHECK(evaluation.levels.at("hard").cd_l2 == Approx(expected).scale(0));
}

TEST_CASE("gpu: a graph-replayed completion matches the CPU for each new scan") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  const TrainingFixture fixture;
  const Model model = create_untrained_model(fixture);
  save_model(fixture / "model", model);
  const Model gpu_model = load_model(fixture / "model", {gpu, DType::f32});
  Completer completer(gpu_model);
  for (Index shape_index = 0; shape_index < 3; ++shape_index) {
    const Points scan = generate_shape_points(shape_index, 2048, Random(0));
    CHECK(compute_metrics(completer({&scan, 1})[0].points, complete_points(model, scan), *gpu).cd_l1 < 1e-4);
  }
}

TEST_CASE("gpu: check_device reports no errors") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  for (const OpCheck& check : check_device(*gpu))
    CHECK_MESSAGE(check.error_message.empty(), check.op_name, ": ", check.error_message);
}

TEST_CASE("outliers far from a georeferenced cloud do not reduce the precision of its metrics") {
  Points ground_truth =
             SimilarityTransform{{5e5, 4.5e6, 100}, 1}.denormalize_points(generate_shape_points(0, 1000, Random(0))),
         prediction = ground_truth;
  for (Point& point : prediction) point[0] += 1e-5;
  for (Points* cloud : {&ground_truth, &prediction}) cloud->resize(2000, Point::Zero());
  CHECK(compute_metrics(prediction, ground_truth).cd_l1 == Approx(0.5e-5).scale(0).epsilon(1e-4));
  CHECK_THROWS_WITH_AS(compute_metrics({{1e200, 0, 0}}, {{0, 0, 0}}), Contains("too large"), Error);
}

TEST_CASE("evaluate_dataset rejects a benchmark-frame model on data in another frame") {
  const TrainingFixture fixture;
  Model model = create_untrained_model(fixture);
  model.normalization.max_radius = 0.5;
  CHECK_THROWS_WITH_AS(evaluate_dataset(*make_generated_dataset(2, 8192), model), Contains("maximum radius of 0.5"),
                       Error);
}
