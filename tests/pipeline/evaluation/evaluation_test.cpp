// The metrics against brute force, and the contents of an evaluation report.
#include <bit>
#include <set>

#include "camfgp/autograd/launch.h"
#include "camfgp/data/datasets/generated_dataset.h"
#include "camfgp/data/synthetic/generated_shapes.h"
#include "camfgp/pipeline/evaluation/emd.h"
#include "camfgp/pipeline/evaluation/evaluator.h"
#include "camfgp/pipeline/evaluation/metric_tables.h"
#include "camfgp/pipeline/evaluation/report.h"
#include "camfgp/tensor/kernels/points/auction.h"
#include "data/helpers.h"
#include "support/gpu.h"

namespace camfgp {
namespace {

using doctest::Approx;
using doctest::Contains;

Approx approx_relative(double value, double tolerance = 1e-6) { return Approx(value).scale(0).epsilon(tolerance); }

Points translate_and_scale(Points points, const Point& offset, double scale = 1) {
  for (Point& point : points) point = point * scale + offset;
  return points;
}

/// Dynamic programming over the best assignment of the first k points of `a` to each subset of `b`.
double compute_exact_emd(const Points& a, const Points& b) {
  std::vector<double> min_costs(1U << b.size(), INFINITY);
  min_costs[0] = 0;
  for (unsigned used_mask = 0; used_mask + 1 < min_costs.size(); ++used_mask) {
    for (unsigned j = 0; j < b.size(); ++j) {
      double& extended_cost = min_costs[used_mask | 1U << j];
      if ((used_mask >> j & 1U) == 0)
        extended_cost = std::min(extended_cost, min_costs[used_mask] + (a[std::popcount(used_mask)] - b[j]).norm());
    }
  }
  return min_costs.back() / static_cast<double>(a.size());
}

void expect_emd_bounds(const Points& a, const Points& b, double expected, Device& device = cpu()) {
  const EmdResult actual = compute_emd(a, b, device);
  CHECK(actual.mean_distance >= expected * (1 - 1e-9));
  CHECK(actual.mean_distance - actual.duality_gap <= expected * (1 + 1e-9));
  CHECK(actual.duality_gap <= kEmdTolerance * expected);
}

std::vector<double> compute_brute_force_distances(const Points& queries, const Points& targets) {
  std::vector<double> distances(queries.size(), INFINITY);
  for (std::size_t i = 0; i < queries.size(); ++i) {
    for (const Point& point : targets) distances[i] = std::min(distances[i], (queries[i] - point).norm());
  }
  return distances;
}

double compute_mean_power(const std::vector<double>& distances, int power) {
  double sum = 0;
  for (const double distance : distances) sum += std::pow(distance, power);
  return sum / static_cast<double>(distances.size());
}

/// Covers uniform clouds, a tight cluster, an outlier, and duplicates.
void expect_small_emd_bounds(Device& device, Index stride) {
  for (Index seed = 0; seed < 72; seed += stride) {
    const Index point_count = 1 + seed % 18;
    Points a = generate_random_points(point_count, Random(seed).derive_stream("a")),
           b = generate_random_points(point_count, Random(seed).derive_stream("b"));
    if (seed / 18 == 1) a = translate_and_scale(a, {0.2, 0, 0}, 0.01);
    if (seed / 18 == 2) b[0] = {1000, 0, 0};
    if (seed / 18 == 3) std::fill_n(a.begin(), point_count / 2, b[0]);
    expect_emd_bounds(a, b, compute_exact_emd(a, b), device);
  }
}

Points create_line_cloud() {
  Points line;
  for (int i = 0; i < 20; ++i) line.emplace_back(0.05 * i, 0, 0);
  return line;
}

TEST_CASE("EMD and its duality gap bound the exact optimum") { expect_small_emd_bounds(cpu(), 1); }

TEST_CASE("the EMD of a translated copy is the length of the translation") {
  const Points line = create_line_cloud();
  for (const Points& cloud : {line, generate_random_points(257, Random(1)), generate_random_points(1000, Random(2)),
                              Points(300, Point::Zero())}) {
    for (const double offset : {0.0, 1e-6, 0.1, 5.0})
      expect_emd_bounds(cloud, translate_and_scale(cloud, {0, offset, 0}), offset);
  }
  expect_emd_bounds(line, translate_and_scale(line, {0.125, 0, 0}), 0.125);
  const Points georeferenced = translate_and_scale(generate_random_points(100, Random(3)), {836419, 818050, 4});
  expect_emd_bounds(georeferenced, translate_and_scale(georeferenced, {0, 0, 0x1p-10}), 0x1p-10);
}

TEST_CASE("EMD subsamples the larger cloud, is independent of point order, and has a size limit") {
  const Points smaller_cloud = generate_random_points(200, Random(1));
  Points larger_cloud = generate_random_points(900, Random(2));
  const EmdResult actual = compute_emd(smaller_cloud, larger_cloud);
  CHECK(actual.pair_count == 200);
  std::ranges::sort(larger_cloud, PointLess());
  CHECK(compute_emd(smaller_cloud, larger_cloud).mean_distance == actual.mean_distance);
  Points duplicated_cloud = smaller_cloud;
  duplicated_cloud.insert(duplicated_cloud.end(), smaller_cloud.begin(), smaller_cloud.end());
  CHECK(compute_emd(duplicated_cloud, smaller_cloud).mean_distance == 0);
  const Points oversized_cloud(kMaxEmdPointCount + 1, Point::Zero());
  expect_error([&] { compute_emd(oversized_cloud, oversized_cloud); }, {"65536", "subsample one"});
  expect_error([&] { compute_emd(smaller_cloud, {}); }, {"a point"});
  expect_error([&] { compute_emd(smaller_cloud, translate_and_scale(smaller_cloud, Point::Zero(), 1e200)); },
               {"too large"});
}

TEST_CASE("gpu: EMD and its duality gap bound the exact optimum") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  expect_small_emd_bounds(*gpu, 5);
  const Points line = create_line_cloud(), georeferenced = translate_and_scale(line, {836419, 818050, 4});
  for (const double offset : {0.0, 0.1, 5.0})
    expect_emd_bounds(line, translate_and_scale(line, {0, offset, 0}), offset, *gpu);
  expect_emd_bounds(georeferenced, translate_and_scale(georeferenced, {0, 0, 0x1p-10}), 0x1p-10, *gpu);
  expect_emd_bounds(Points(300, Point::Zero()), translate_and_scale(Points(300, Point::Zero()), {0, 0.1, 0}), 0.1,
                    *gpu);
}

// The CPU finishes and certifies every auction, which would mask a GPU kernel that bids wrongly or not at all.
TEST_CASE("gpu: parallel bidding assigns most objects, each within epsilon of its bidder's minimum cost") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  constexpr Index kPointCount = 300;  // more than a block's threads
  constexpr double kEpsilon = 0.03;
  const Points bidders = generate_random_points(kPointCount, Random(1));
  for (const double object_scale : {1.0, 0.05, 0.0}) {
    const Points objects =
        translate_and_scale(generate_random_points(kPointCount, Random(2)), Point::Zero(), object_scale);
    std::vector<double> initial_prices(kPointCount);
    for (Random random(3); double& price : initial_prices) price = 0.1 * object_scale * random.sample_uniform();
    const auto run_bidding = [&] {
      const kernel::ParallelBidding bids{to_float64_tensor(bidders).to(*gpu), to_float64_tensor(objects).to(*gpu),
                                         kEpsilon, Tensor::from_vector(initial_prices, {kPointCount}, *gpu),
                                         Tensor::full({kPointCount}, kernel::kUnassigned, DType::i32, *gpu)};
      launch(bids);
      return std::pair(bids.prices.to_vector<double>(), bids.owners.to_vector<std::int32_t>());
    };
    const auto result = run_bidding();
    CHECK(run_bidding() == result);
    const auto& [prices, assignment] = result;
    std::set<Index> assigned_bidders;
    for (Index object_index = 0; object_index < kPointCount; ++object_index) {
      if (assignment[object_index] == kernel::kUnassigned) {
        CHECK(prices[object_index] == initial_prices[object_index]);
        continue;
      }
      CHECK(assigned_bidders.insert(assignment[object_index]).second);
      CHECK(prices[object_index] >= initial_prices[object_index] + kEpsilon);
      const std::vector<double> distances =
          compute_brute_force_distances(objects, {bidders.at(assignment[object_index])});
      double min_cost = INFINITY;
      for (Index other_index = 0; other_index < kPointCount; ++other_index)
        min_cost = std::min(min_cost, distances[other_index] + prices[other_index]);
      CHECK(distances[object_index] + prices[object_index] <= min_cost + kEpsilon + 1e-12);
    }
    CHECK(std::ssize(assigned_bidders) > kPointCount - 16);
  }
}

TEST_CASE("gpu: an evaluation runs its searches on the GPU, and matches the CPU") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  const TemporaryDirectory root;
  const Points ground_truth = generate_random_points(100, Random(0));
  write_cloud(root / "data/test/complete/03001627/b.pcd", {ground_truth});
  write_cloud(root / "data/test/partial/03001627/b/00.pcd", {generate_random_points(2048, Random(1))});
  write_cloud(root / "predictions/03001627-b.ply", {generate_random_points(100, Random(2))});
  DirectoryEvalOptions options;
  options.data_directory = root / "data";
  options.predictions_directory = root / "predictions";
  options.measure_emd = true;
  const Metrics expected = evaluate_directory(options, {}).overall;

  struct DeviceRecorder : Observer {
    void on_launch_begin(const LaunchRecord& launch) override {
      devices_by_kernel[launch.name].insert(&launch.outputs[0].device());
    }
    std::map<std::string_view, std::set<Device*>> devices_by_kernel;
  } recorder;
  const Metrics actual = evaluate_directory(options, {gpu}).overall;
  CHECK(recorder.devices_by_kernel["nearest_points"] == std::set{gpu});
  CHECK(recorder.devices_by_kernel["parallel_bidding"] == std::set{gpu});
  for (const auto metric : {&Metrics::cd_l1, &Metrics::cd_l2, &Metrics::hausdorff, &Metrics::input_hausdorff}) {
    CHECK(actual.*metric == approx_relative(expected.*metric));
  }
  CHECK(actual.emd - actual.emd_duality_gap <= expected.emd);
  CHECK(expected.emd - expected.emd_duality_gap <= actual.emd);
  CHECK(actual.emd_duality_gap <= kEmdTolerance * actual.emd);
  const auto create_car = [&](Index index) { return translate_and_scale(ground_truth, {0, 0, 1.0 - index}); };
  const Points cloud = generate_random_points(50, Random(3));
  CHECK(create_mmd_function(3, create_car, *gpu)(cloud) == approx_relative(compute_metrics(cloud, ground_truth).cd_l2));
}

void expect_brute_force_metrics(const Points& prediction, const Points& ground_truth) {
  const std::vector<double> a = compute_brute_force_distances(prediction, ground_truth),
                            b = compute_brute_force_distances(ground_truth, prediction);
  const auto compute_inlier_fraction = [](const std::vector<double>& distances) {
    return 1.0 * std::ranges::count_if(distances, [](double distance) { return distance < 0.01; }) / distances.size();
  };
  const Metrics metrics = compute_metrics(prediction, ground_truth);
  CHECK(metrics.cd_l1 == approx_relative((compute_mean_power(a, 1) + compute_mean_power(b, 1)) / 2));
  CHECK(metrics.cd_l2 == approx_relative(compute_mean_power(a, 2) + compute_mean_power(b, 2)));
  CHECK(metrics.f_score == Approx(2 / (1 / compute_inlier_fraction(a) + 1 / compute_inlier_fraction(b))));
  CHECK(metrics.hausdorff == approx_relative(std::ranges::max(a)));
  CHECK(metrics.hausdorff_from_truth == approx_relative(std::ranges::max(b)));
  CHECK(compute_scan_distances(ground_truth, prediction).max_distance == approx_relative(std::ranges::max(b)));
}

Points create_small_cloud(Index point_count, Random random) {
  return translate_and_scale(generate_random_points(point_count, random), Point::Zero(), 0.05);
}

TEST_CASE("the nearest-point metrics equal brute force") {
  for (const Index point_count : {1, 255, 256, 257})
    expect_brute_force_metrics(create_small_cloud(point_count, Random(point_count)),
                               create_small_cloud(300, Random(0)));
}

TEST_CASE("the metrics equal brute force at any distance between a cloud's clusters") {
  const auto concatenate_points = [](Points points, const Points& extra_points) {
    points.insert(points.end(), extra_points.begin(), extra_points.end());
    return points;
  };
  for (const double outlier_distance : {1.0, 10.0, 50.0, 150.0, 1e3, 1e5, 1e8, 1e30}) {
    CAPTURE(outlier_distance);
    const Points a = create_small_cloud(300, Random(1)), b = create_small_cloud(300, Random(2));
    const Points outliers{{outlier_distance, 0, 0}, {-outlier_distance, 0, 0}};
    expect_brute_force_metrics(concatenate_points(a, outliers), concatenate_points(b, outliers));
    expect_brute_force_metrics(a, concatenate_points(b, {outliers[0]}));
    for (const Index point_count : {10, 300}) {
      expect_brute_force_metrics(
          concatenate_points(a, translate_and_scale(create_small_cloud(point_count, Random(3)), outliers[0])),
          concatenate_points(b, translate_and_scale(create_small_cloud(point_count, Random(4)), outliers[0])));
    }
  }
}

TEST_CASE("noise affects only the scans, and is independent of the batch size and the shape limit") {
  const TemporaryDirectory root;
  const auto dataset = make_generated_dataset(3, 2048);
  const Evaluation clean_evaluation =
      evaluate_dataset(*dataset, copy_scan_points, {.single_view = true, .save_directory = root / "clean"});
  const Evaluation noisy_evaluation = evaluate_dataset(
      *dataset, copy_scan_points, {.single_view = true, .save_directory = root / "noisy", .noise_stddev = 0.05});
  const Evaluation part = evaluate_dataset(
      *dataset, copy_scan_points, {.max_shape_count = 2, .batch_size = 1, .single_view = true, .noise_stddev = 0.05});
  CHECK(noisy_evaluation.protocol_deviations.size() == clean_evaluation.protocol_deviations.size() + 1);
  CHECK(noisy_evaluation.protocol_deviations.back() == "noise of 0.05 was added to the scans");
  for (const SampleResult& sample : part.samples) {
    CHECK(std::ranges::find(noisy_evaluation.samples, sample.name, &SampleResult::name)->metrics.cd_l1 ==
          sample.metrics.cd_l1);
  }

  // In any point order, noise adds its variance on each axis to the mean squared length.
  double added_variance = 0;
  for (const SampleResult& sample : noisy_evaluation.samples) {
    const auto read_saved_points = [&](const char* directory) {
      return read_cloud(root / directory / (sample.name + ".ply")).get_points();
    };
    CHECK(read_saved_points("noisy/truth") == read_saved_points("clean/truth"));
    CHECK(read_saved_points("noisy/scans") == read_saved_points("noisy/predictions"));
    added_variance +=
        compute_mean_power(compute_brute_force_distances(read_saved_points("noisy/scans"), Points(1, Point::Zero())),
                           2) -
        compute_mean_power(compute_brute_force_distances(read_saved_points("clean/scans"), Points(1, Point::Zero())),
                           2);
  }
  CHECK(added_variance / noisy_evaluation.scan_count == approx_relative(3 * 0.05 * 0.05, 0.25));
  for (const double noise : {-0.01, 2.0, std::nan("")}) {
    expect_error([&] { evaluate_dataset(*dataset, copy_scan_points, {.noise_stddev = noise}); }, {"in [0, 1]"});
  }
}

TEST_CASE("KITTI is evaluated by fidelity, MMD and consistency") {
  const TemporaryDirectory root;
  // In PCN's frame the scan is the origin, and its prediction is one point at (x, 0, 0).
  for (const auto& [name, x] : {std::pair<std::string, double>("frame_1_car_0", 0),
                                {"frame_2_car_0", 1},
                                {"frame_3_car_0", 2},
                                {"frame_5_car_0", 4},
                                {"frame_6_car_1", 1},
                                {"frame_7_car_1", 4}}) {
    write_cloud(root / "kitti/cars" / (name + ".pcd"), {{{1, 1, 1}}});
    write_test_file(root / "kitti/bboxes" / (name + ".txt"),
                    "0 0 0\n0 2 0\n2 2 0\n2 0 0\n0 0 2\n0 2 2\n2 2 2\n2 0 2\n");
    write_cloud(root / "predictions" / (name + ".ply"), {{{x, 0, 0}}});
  }
  for (const auto& [shape, x] :
       {std::pair<std::string, double>("02958343/a", 1), {"02958343/b", 4}, {"03001627/c", 2}}) {
    write_cloud(root / "pcn/test/complete" / (shape + ".pcd"), {{{x, 0, 0}}});
    write_cloud(root / "pcn/test/partial" / shape / "00.pcd", {{{x, 0, 0}}});
  }
  DirectoryEvalOptions options;
  options.data_directory = root / "kitti";
  options.predictions_directory = root / "predictions";
  options.pcn_directory = root / "pcn";
  for (const Index batch_size : {1, 4}) {
    options.batch_size = batch_size;
    options.report_directory = root / std::format("report-{}", batch_size);
    const Evaluation result = evaluate_directory(options, {});
    CHECK(result.overall.fidelity == approx_relative(38.0 / 6));
    CHECK(result.overall.mmd == approx_relative(4.0 / 6));
    CHECK(result.overall.consistency == approx_relative((2.0 + 18) / 2));
    CHECK(result.protocol_deviations.back() == "MMD is to 2 cars, not PCN's 5927");
    CHECK(serialize_json(result).find("cd_l1") == std::string::npos);
  }
  options.report_directory.clear();
  options.measure_emd = true;
  expect_error([&] { evaluate_directory(options, {}); }, {"remove `emd`"});
}

TEST_CASE("MVP's overall mean is over the scans, and other protocols' over the classes") {
  Evaluation evaluation{
      .protocol = "mvp",
      .samples = {{"1", "a", "all", "", {1}, {2}}, {"2", "a", "all", "", {1}, {2}}, {"3", "b", "all", "", {4}, {8}}}};
  aggregate_metrics(evaluation);
  CHECK(evaluation.overall.cd_l1 == 2);
  CHECK(evaluation.input_baseline.cd_l1 == 4);
  CHECK(evaluation.per_class_mean.cd_l1 == 2.5);
  evaluation.protocol = "pcn";
  aggregate_metrics(evaluation);
  CHECK(evaluation.overall.cd_l1 == 2.5);
}

TEST_CASE("every skipped file is named in the JSON and in the report") {
  const TemporaryDirectory root;
  const Points cloud = generate_shape_points(0, 300, Random(0));
  for (const char* name : {"data/test/complete/a.ply", "data/test/partial/a.ply", "data/test/partial/torn.ply",
                           "predictions/other-a-0.ply"})
    write_cloud(root / name, {cloud});
  write_test_file(root / "data/test/complete/torn.ply", "ply\n");
  write_test_file(root / "data/test/complete/c.step", "ISO-10303-21;\n");
  write_test_file(root / "data/test/README.md", "Test shapes.\n");
  DirectoryEvalOptions options;
  options.data_directory = root / "data";
  options.predictions_directory = root / "predictions";
  options.report_directory = root / "report";
  CHECK(evaluate_directory(options, {}).skipped_files.size() == 2);
  for (const char* file : {"scores.json", "scores.md", "scores.tex", "cases.html"})
    CHECK(read_file(root / "report" / file).contains("torn"));
}

TEST_CASE("TextTable escapes its title, cells and notes in every format") {
  TextTable table{
      .title = "1. 50% <b>",
      .header = {"Method", "=CD L1", "f_score"},
      .rows = {{"-5", "-1.5e-07", ""}, {}, {"é--\"www.a\"\n", "-1+2", "0.5"}},
      .notes = {"  - a_b: :x:"},
  };
  CHECK(table.to_plain_text() ==
        "1. 50% <b>\n\n"
        "Method         =CD L1  f_score\n"
        "-5           -1.5e-07        -\n\n"
        "é--\"www.a\"       -1+2      0.5\n\n"
        "  - a_b: :x:\n");
  CHECK(table.to_markdown() == R"(1\. 50% \<b\>

| Method | =CD L1 | f\_score |
| --- | ---: | ---: |
| -5 | -1.5e-07 | - |
| é--"www\.a"  | -1+2 | 0.5 |

- \- a\_b: \:x:
)");
  CHECK(table.to_csv() == R"(Method,"'=CD L1",f_score
"'-5",-1.5e-07,
"é--""www.a"" ","'-1+2",0.5
)");
  for (const char* part : {R"(\caption{1. 50\% \textless{}b\textgreater{}})", R"(\normalsize)", "{lrr}",
                           R"({=CD}\\{L1}} & {f\_score})", "- \\\\\n\\hline\n{é-{}-\\texttt{\"}", R"({  - a\_b)"}) {
    CHECK(table.to_latex().c_str() == Contains(part));
  }

  table.rows.assign(31, {std::string(70, 'a'), "1", "2"});
  table.rows.back()[1] = "last";
  for (const char* part : {"(continued)", "\\tiny", "{last}"}) CHECK(table.to_latex().c_str() == Contains(part));
  table.rows.push_back({"short"});
  expect_error([&] { table.to_plain_text(); }, {"1 cells", "3 columns"});
}

TEST_CASE("a report ranks its cases, names the classes, and escapes user text") {
  const TemporaryDirectory root;
  const std::string special_characters = "=1+\"x\",<b>|_\\%\n";
  const Points ground_truth = generate_random_points(64, Random(0));
  for (int i = 0; i < 6; ++i) {
    const std::string category = i == 0 ? special_characters : "03001627", name = std::to_string(i);
    write_cloud(root / "data/test/complete" / category / (name + ".pcd"), {ground_truth});
    write_cloud(root / "data/test/partial" / category / name / "00.pcd", {{ground_truth[0]}});
    write_cloud(root / "predictions" / std::format("{}-{}.ply", category, name),
                {translate_and_scale(ground_truth, {0.001 * (i + 1), 0, 0})});
  }
  DirectoryEvalOptions options;
  options.data_directory = root / "data";
  options.predictions_directory = root / "predictions";
  options.report_directory = root / "report";
  options.measure_emd = true;
  const Evaluation result = evaluate_directory(options, {});
  CHECK(result.overall.emd == approx_relative(0.0025, 1e-3));
  CHECK(result.per_scan_mean.input_hausdorff == approx_relative(0.0035, 1e-3));
  REQUIRE(result.worst_cases.size() == 4);
  CHECK(result.worst_cases[0].title == "03001627-5");
  CHECK(result.best_cases[1].title == "03001627-1");

  const auto report_contains = [&](const char* file, const std::string& expected_text) {
    return read_file(options.report_directory / file).contains(expected_text);
  };
  CHECK(create_metric_table(result).to_plain_text().c_str() == Contains("Not the benchmark: these 6 shapes"));
  CHECK(create_metric_table(result).to_plain_text().c_str() == Contains("CD-L2: mean a^2 + mean b^2"));
  CHECK(report_contains("scores.md", "| chair | 4.00 |"));
  CHECK(report_contains("scores.md", R"(| =1+"x",\<b\>\|\_\\%  |)"));
  CHECK(report_contains("scores.tex", R"(,\textless{}b\textgreater{}\textbar{}\_\textbackslash{}\% } & {1.00})"));
  CHECK(report_contains("scores.csv", R"("not the benchmark","class","'=1+""x"",<b>|_\% ",0.00)"));
  CHECK(report_contains("scores.json", R"("benchmark":null)"));
  CHECK(report_contains("samples.csv", "\n\"'=1+"));
  CHECK(report_contains("samples.json", R"("name":"03001627-5")"));
  CHECK(report_contains("cases.html", "Best 1: =1+"));
  CHECK(report_contains("cases.html", "Worst 1: 03001627-5 (CD-L1 6.00)"));
  CHECK(!report_contains("cases.html", "<b>"));
  expect_error([&] { evaluate_directory(options, {}); }, {"report", "not empty"});
}

}  // namespace
}  // namespace camfgp
