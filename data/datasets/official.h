// Metadata of the official releases, to distinguish benchmark results from results on other data in the same layout.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "camfgp/data/datasets/dataset.h"

namespace camfgp {

/// ShapeNet's class id for cars, and the number of cars in all splits of PCN.
constexpr std::string_view kCarClass = "02958343";
constexpr Index kPcnCarCount = 5927;

/// The distinct point counts encountered during evaluation.
struct CloudSizes {
  std::set<Index> prediction_point_counts, ground_truth_point_counts;
};

struct BenchmarkCompliance {
  /// The benchmark's name, such as "ShapeNet-55", if the shapes match its official list.
  std::string benchmark;
  /// The reasons why the metrics are not comparable with published results.
  std::vector<std::string> protocol_deviations;
};

/// Whether `ids`, in any order, are one of the protocol's official lists.
bool is_official_list(std::string_view protocol_name, const std::vector<ShapeId>& ids);

/// Checks an evaluation of `evaluated_count` shapes of `dataset` against the official protocol.
BenchmarkCompliance check_benchmark_compliance(const Dataset& dataset, Index evaluated_count,
                                               const CloudSizes& sizes = {});

/// Throws if the model's training set, identified by `training_fingerprint`, contains shapes of `dataset`. Overlap is
/// detected for the other lists in the same directory as `root` in the ShapeNet-55 layout, and between the official
/// ShapeNet-55 and Unseen-21.
void require_no_training_overlap(const Dataset& dataset, const Path& root, const std::string& training_fingerprint,
                                 const Path& model_path);

/// Returns the name of a ShapeNet class id, such as "chair" for 03001627. Any other category is returned unchanged.
std::string get_class_name(const std::string& category);

}  // namespace camfgp
