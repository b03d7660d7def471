// Training and evaluation of a network with an occupancy head.
#include <doctest/doctest.h>

#include <algorithm>

#include "camfgp/autograd/gradient_check.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/io/formats.h"
#include "camfgp/debug/trace.h"
#include "camfgp/models/camfgp/priors.h"
#include "camfgp/pipeline/evaluation/volume_metrics.h"
#include "camfgp/pipeline/inference/occupancy_field.h"
#include "camfgp/pipeline/inference/prior_encoding.h"
#include "camfgp/pipeline/training/data_loader.h"
#include "camfgp/pipeline/training/solid_sample.h"
#include "camfgp/tensor/view.h"
#include "support/box.h"
#include "support/gpu.h"
#include "support/paths.h"
#include "support/tiny_run.h"

using namespace camfgp;

namespace {

CamFgpConfig make_tiny_solid_config() {
  CamFgpConfig config = make_tiny_config();
  config.occupancy_channel_count = 16;
  return config;
}

TrainingConfig make_solid_training_config() {
  return {.architecture = make_tiny_solid_config(),
          .batch_size = 3,
          .use_hotn = false,
          .frame_rule = FrameRule::aligned,
          .rotations = Rotations::any,
          .mirror_axes = "x"};
}

/// A directory with box meshes in "meshes", and a tiny network with an occupancy head in "solid.json".
struct SolidRun : TemporaryDirectory {
  SolidRun() {
    for (int index = 0; index < 4; ++index) {
      write_cloud(*this / "meshes" / std::format("box{}.ply", index),
                  make_box_mesh(Point::Zero(), {1, 0.9 - 0.1 * index, 0.5 + 0.05 * index}));
    }
    write_file(*this / "solid.json", make_tiny_solid_config().to_json());
  }

  TrainOptions make_options(const std::string& run_name, Index step_count) const {
    return {.data_directory = *this / "meshes",
            .run_directory = *this / run_name,
            .architecture = (*this / "solid.json").string(),
            .overrides = {{&TrainingConfig::step_count, step_count}, {&TrainingConfig::batch_size, 2}}};
  }
};

void expect_bitwise_resume(const TensorOptions& tensor_options) {
  const SolidRun directory;
  TrainOptions options = directory.make_options("uninterrupted", 3);
  options.overrides.set(&TrainingConfig::generated_shape_count, 12);
  options.overrides.set(&TrainingConfig::use_validation,
                        tensor_options.device->is_cpu());  // its many queries are slow on the GPU emulator
  const TrainResult expected = train_model(options, tensor_options);
  options.run_directory = directory / "resumed";
  options.pause_after_steps = 2;
  REQUIRE_FALSE(train_model(options, tensor_options).is_finished);
  const TrainResult actual =
      train_model({.data_directory = options.data_directory, .run_directory = options.run_directory, .resume = true},
                  tensor_options);
  CHECK(read_file(actual.model_path) == read_file(expected.model_path));
  CHECK(actual.occupancy_loss == expected.occupancy_loss);
  CHECK(actual.validation_iou == expected.validation_iou);
  CHECK(actual.initial_iou == expected.initial_iou);
}

/// A dataset whose shape 1 cannot be read.
class FailingDataset final : public Dataset {
 public:
  FailingDataset() : Dataset(std::vector<ShapeId>(6), 8) {}
  std::string get_protocol_name() const override { return "pairs"; }
  TestCase load_test_case(Index /*shape_index*/) const override { return {}; }

  TrainingPair sample_training_pair(Index shape_index, Random /*random*/) const override {
    require(shape_index != 1, "shape 1 is corrupt");
    const Points vertices = make_box_mesh(Point::Zero(), {1, 1, 1}).vertices.points;
    return {vertices, vertices};
  }
};

}  // namespace

TEST_CASE("encode_priors gives the height above the plane, and the depth behind the scan along a ray") {
  const Point viewpoint{2, -1, 2}, scan_point{0.2, 0.1, -0.3},
      ray = (scan_point - viewpoint) / (scan_point - viewpoint).norm();
  const Plane plane{sample_unit_vector(Random(1)), 0.3};
  const Tensor priors = encode_priors({viewpoint, plane});
  const auto make_batch = [](const Points& points) { return view::reshape(to_tensor(points), {1, -1, 3}); };
  const Point query_point = scan_point + ray * 0.25;
  const Tensor queries = make_batch({query_point});
  CHECK(compute_affine_features(priors, queries).to_vector<double>()[1] ==
        doctest::Approx(std::tanh(0.5 * plane.compute_signed_distance(query_point))));

  // The other scan point is nearer to the query in space, but not in the image.
  const Tensor scan = make_batch({query_point + Point{0, 0.1, 0}, scan_point});
  const auto features = compute_ray_features(priors, project_to_camera(priors, scan), queries).to_vector<double>();
  CHECK(features[0] == doctest::Approx(std::tanh(0.7 * 0.25 * ray.dot(viewpoint / -3))));
  CHECK(std::abs(features[1]) < 1e-6);
  const Tensor no_priors = encode_priors({});
  CHECK(sum(abs(compute_ray_features(no_priors, project_to_camera(no_priors, scan), queries))).item() == 0);
}

TEST_CASE("encode_priors does not depend on the order or the signs of a box's axes") {
  const Eigen::Matrix3d axes = sample_rotation(Rotations::any, Random(2));
  const OrientedBoundingBox box{{0.1, 0.2, 0.3}, axes, {0.3, 0.5, 0.7}};
  const OrientedBoundingBox permuted_box{
      box.center, stack_rows(axes.row(2) * -1, axes.row(0), axes.row(1) * -1), {0.7, 0.3, 0.5}};
  CHECK(encode_priors({.bounding_box = box}).to_vector<float>() ==
        encode_priors({.bounding_box = permuted_box}).to_vector<float>());
}

TEST_CASE("a solid sample's scan, ground truth and labels are in one frame") {
  // For a convex shape, a point is inside if it is on the center's side of its nearest surface point.
  const SolidShape solid(make_box_mesh({-0.7, -0.5, -0.4}, {0.7, 0.5, 0.4}));
  for (int seed = 0; seed < 12; ++seed) {
    const SolidSample sample = make_solid_sample(solid, sample_rotation(Rotations::any, Random(seed)),
                                                 make_solid_training_config(), Random(seed));
    const SimilarityTransform sphere = compute_bounding_sphere(sample.ground_truth);
    CHECK(compute_quantile(compute_knn_distances(sample.scan.input, sample.ground_truth), 0.5) < 0.05 * sphere.radius);
    const std::vector<double> distances = compute_knn_distances(sample.query_points, sample.ground_truth);
    const NeighborIndices nearest = SearchIndex(sample.ground_truth).find_neighbors(sample.query_points, 1);
    Index mismatch_count = 0, inside_count = 0;
    for (Index index = 0; index < SolidSample::kQueryCount; ++index) {
      if (distances[index] < 0.12 * sphere.radius) continue;
      const Point& surface_point = sample.ground_truth[nearest[index][0]];
      const bool is_inside = (sample.query_points[index] - surface_point).dot(sphere.center - surface_point) > 0;
      inside_count += is_inside ? 1 : 0;
      mismatch_count += is_inside != (sample.occupancy_labels[index] == 1) ? 1 : 0;
    }
    CHECK(inside_count > 10);
    CHECK(mismatch_count == 0);
  }
}

TEST_CASE("compare_occupancy on low-discrepancy points gives the IoU and volume error of two boxes") {
  std::vector<bool> prediction, ground_truth;
  for (const Point& point : sample_low_discrepancy({0, 0, 0}, {4, 2, 2}, 16384)) {
    ground_truth.push_back(point[0] < 2 && point[1] < 1);
    prediction.push_back(point[0] > 1 && point[1] < 1);
  }
  const VolumeMetrics metrics = compare_occupancy(prediction, ground_truth);
  CHECK(metrics.iou == doctest::Approx(0.25).epsilon(0.005));
  CHECK(metrics.volume_error == doctest::Approx(0.5).epsilon(0.005));
}

TEST_CASE("DataLoader returns the batches of BatchSampler::create_batch at any worker count") {
  const SolidRun directory;
  const auto dataset = open_dataset(directory / "meshes", "train", {.generated_count = 30, .generates_solids = true});
  const BatchSampler batch_sampler{*dataset, make_solid_training_config()};
  for (const int worker_count : {0, 1, 5}) {
    DataLoader loader(batch_sampler, 7, worker_count);
    for (Index step = 7; step < 11; ++step) {
      const Batch actual = loader.get_next_batch(), expected = batch_sampler.create_batch(step);
      CHECK(actual.step.item() == step);
      for (const auto member : {&Batch::scans, &Batch::ground_truths, &Batch::scales, &Batch::priors,
                                &Batch::query_points, &Batch::occupancy_labels}) {
        CHECK((actual.*member).to_vector<float>() == (expected.*member).to_vector<float>());
      }
    }
  }
  // Samples 0 and 4 are from the files, although those are 3 of 33 shapes.
  CHECK(batch_sampler.format_shape_names(0).starts_with("other-box"));
  CHECK(batch_sampler.format_shape_names(1).contains(", other-box"));
}

TEST_CASE("DataLoader throws a sample's error at that sample's step, and not before") {
  const FailingDataset dataset;
  const BatchSampler batch_sampler{dataset, {.architecture = make_tiny_config(), .batch_size = 1, .use_hotn = false}};
  DataLoader loader(batch_sampler, 0, 3);
  int error_count = 0;
  for (Index step = 0; step < 12; ++step) {
    try {
      batch_sampler.create_batch(step);
    } catch (const Error&) {
      ++error_count;
      CHECK_THROWS_WITH_AS(loader.get_next_batch(), "shape 1 is corrupt", Error);
      continue;
    }
    CHECK(loader.get_next_batch().step.item() == step);
  }
  CHECK(error_count == 2);
}

TEST_CASE("the training and validation splits have different generated solids") {
  const SolidRun directory;
  const auto get_first_generated_vertices = [&](std::string_view split) {
    const auto dataset = open_dataset(directory / "meshes", split, {.generated_count = 4, .generates_solids = true});
    return dataset->get_solid(dataset->size() - dataset->get_generated_count())->get_mesh().vertices.points;
  };
  CHECK(get_first_generated_vertices("train") == get_first_generated_vertices("train"));
  CHECK(get_first_generated_vertices("train") != get_first_generated_vertices("val"));
}

TEST_CASE("training raises the IoU, which the log, eval and OccupancyField agree on") {
  const SolidRun directory;
  TrainOptions options = directory.make_options("run", 80);
  options.overrides.set(&TrainingConfig::learning_rate, 0.01);
  const TrainResult result = train_model(options);
  CHECK(result.occupancy_loss.value() < 0.6);
  CHECK(result.validation_iou.value() > std::max(0.4, result.initial_iou.value()));
  CHECK(read_file(directory / "run/log.csv")
            .starts_with("step,seconds,rate,loss,validation_cd_l1,occupancy_loss,validation_iou,gradient_norm,"));

  const Evaluation evaluation = evaluate_directory({{}, options.data_directory, {}, "val", result.model_path}, {});
  CHECK(std::abs(evaluation.overall.iou - result.validation_iou.value()) < 0.25);
  CHECK(evaluation.overall.volume_error < 1);

  // More queries than one chunk holds give the logits of a single call.
  const Model model = load_model(result.model_path);
  const NormalizedScan scan =
      model.normalization.normalize_scan(sample_faces(make_box_mesh(Point::Zero(), {1, 0.8, 0.5}), 500, Random(0)), 96);
  const Points query_points = sample_low_discrepancy({-1, -1, -1}, {1, 1, 1}, 2500);
  const Prediction prediction = (*model.network)(view::reshape(to_tensor(scan.input), {1, -1, 3}));
  const Tensor expected =
      model.network->compute_occupancy_logits(prediction, view::reshape(to_tensor(query_points), {1, -1, 3}));
  const Tensor actual =
      Tensor::from_vector(OccupancyField(*model.network, scan).compute_logits(query_points), {1, 2500});
  CHECK(sum(abs(actual - expected)).item() < 1e-5 * sum(abs(expected)).item());

  const TrainResult fine_tuning_result =
      train_model({.data_directory = options.data_directory,
                   .run_directory = directory / "fine_tuned",
                   .initial_model = result.model_path.string(),
                   .overrides = {{&TrainingConfig::step_count, 1}, {&TrainingConfig::batch_size, 2}}});
  CHECK(fine_tuning_result.initial_iou.value() == result.validation_iou.value());
}

TEST_CASE("a network with an occupancy head keeps the value names that inspect walk reads") {
  const auto network = Architecture(make_tiny_solid_config()).build();
  network->get_parameters().initialize(Random(0));
  const Tensor scans = view::reshape(to_tensor(sample_low_discrepancy({-1, -1, -1}, {1, 1, 1}, 96)), {1, -1, 3});
  const Trace trace = trace_of([&] { (*network)(scans); }, &network->get_parameters(), {.keep = true});
  CHECK(trace.at("encoder/compute_covariance_features").value.shape() == Shape{1, 96, kCovarianceChannelCount});
  CHECK(trace.at("encoder/gather_rows").value.shape() == scans.shape());
}

TEST_CASE("a resumed run with an occupancy head is bitwise identical to an uninterrupted one") {
  expect_bitwise_resume({});
}

TEST_CASE("gpu: a resumed run with an occupancy head is bitwise identical to an uninterrupted one") {
  if (Device* gpu = get_gpu_or_skip()) expect_bitwise_resume({gpu, DType::bf16});
}

TEST_CASE("a format 4 model gives its stored logits for every prior, and its checkpoint resumes") {
  const Path fixtures = get_test_directory() / "pipeline/format-4";
  const Model model = load_model(fixtures / "model.safetensors");
  const Points scan = read_cloud(fixtures / "../format-1/scan.npy").get_points();
  const ScanPriors priors{Point{1, 2, 3}, Plane{{0, 0.6, 0.8}, 0.9},
                          OrientedBoundingBox{{0.1, 0, 0}, Eigen::Matrix3d::Identity(), {0.9, 0.8, 0.7}}};
  const OccupancyField field(*model.network,
                             model.normalization.normalize_scan(scan, model.network->get_input_point_count(), priors));
  const std::vector<float> actual = field.compute_logits(sample_low_discrepancy({-1, -1, -1}, {1, 1, 1}, 8));
  const std::vector<double> expected{-0.38507, -0.44385, -0.29440, -0.45657, -0.55042, -0.32568, -0.41977, -0.57897};
  for (std::size_t index = 0; index < expected.size(); ++index) CHECK(std::abs(actual[index] - expected[index]) < 1e-3);

  const SolidRun directory;
  std::filesystem::create_directory(directory / "run");
  std::filesystem::copy(fixtures / "checkpoint.safetensors", directory / "run");
  const TrainResult result = train_model({.data_directory = directory / "meshes",
                                          .run_directory = directory / "run",
                                          .resume = true,
                                          .allow_changed_files = true});
  CHECK(result.is_finished);
  CHECK(result.initial_iou.has_value());
}

TEST_CASE("training an occupancy head rejects point clouds, and fine-tuning on them removes the head") {
  const SolidRun directory;
  const Path solid_model = train_model(directory.make_options("solid", 1)).model_path;
  write_cloud(directory / "meshes/z_cloud.ply",
              {sample_faces(make_box_mesh(Point::Zero(), {1, 1, 1}), 500, Random(0))});
  CHECK_THROWS_WITH_AS(train_model(directory.make_options("run", 1)),
                       doctest::Contains("z_cloud.ply: a network with an occupancy head trains only on"), Error);
  const TrainResult result = train_model({.data_directory = directory / "meshes",
                                          .run_directory = directory / "tuned",
                                          .initial_model = solid_model.string(),
                                          .overrides = {{&TrainingConfig::step_count, 1},
                                                        {&TrainingConfig::batch_size, 2},
                                                        {&TrainingConfig::generated_shape_count, 3}}});
  CHECK(load_model(result.model_path).network->get_architecture() == Architecture(make_tiny_config()));
}

TEST_CASE("an occupancy head that is added to a trained model leaves its points unchanged at first") {
  const SolidRun directory;
  write_file(directory / "points.json", make_tiny_config().to_json());
  TrainOptions options = directory.make_options("points", 2);
  options.architecture = (directory / "points.json").string();
  const Path point_model = train_model(options).model_path;

  options = {.data_directory = options.data_directory,
             .run_directory = directory / "solid",
             .overrides = {{&TrainingConfig::step_count, 1},
                           {&TrainingConfig::batch_size, 2},
                           {&TrainingConfig::learning_rate, 1e-9}},
             .adds_occupancy_head = true};
  CHECK_THROWS_WITH_AS(train_model(options), doctest::Contains("adds a head to the model of `from`"), Error);
  options.initial_model = point_model.string();
  const Model point_only_model = load_model(point_model),
              fine_tuned_model = load_model(train_model(options).model_path);
  CHECK(fine_tuned_model.network->has_occupancy());
  const Tensor scans =
      make_random_tensor({1, point_only_model.network->get_input_point_count(), 3}, Random(0), 1, DType::f32);
  CHECK(compute_relative_error((*fine_tuned_model.network)(scans).clouds.back(),
                               (*point_only_model.network)(scans).clouds.back()) < 1e-5);
}
