#include "camfgp/data/datasets/dataset.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "camfgp/base/filesystem.h"
#include "camfgp/data/datasets/custom_files.h"
#include "camfgp/data/datasets/hold_out.h"
#include "camfgp/data/datasets/pair_detection.h"
#include "camfgp/data/datasets/sample_order.h"
#include "camfgp/data/io/formats.h"

namespace camfgp {
namespace {

/// The first protocol that matches a directory is used. The order matters: Completion3D's layout also matches PCN, and
/// almost any layout matches the last protocol.
constexpr std::array kProtocols{&kProjectedShapeNet, &kShapeNet55,   &kCompletion3d, &kPcn, &kKitti, &kMvp,
                                &kCustomPairs,       &kScannedShapes};
/// The output point count of a network trained on a custom dataset, unless the network's configuration overrides it.
constexpr Index kCustomGroundTruthPointCount = 8192;
constexpr std::array<std::string_view, 3> kSplits{"train", "val", "test"};

const Protocol& find_protocol(const Path& root, std::string_view name) {
  require(is_existing_directory(root), "{}: is not a directory; specify the directory of a dataset", root.string());
  std::string names = "auto", layouts;
  for (const Protocol* protocol : kProtocols) {
    names += std::format(", {}", protocol->name);
    if (name != "auto" && name != protocol->name) continue;
    const bool needs_benchmark_data = name == "auto" && protocol->is_benchmark_data != nullptr;
    if (protocol->matches_layout(root) && (!needs_benchmark_data || protocol->is_benchmark_data(root)))
      return *protocol;
    layouts += std::format("\n  {}: {}", protocol->name, protocol->layout);
  }
  require(!layouts.empty(), "\"{}\" is not a protocol; use one of {}", name, names);
  throw_error("{}: matches no dataset layout; specify the directory that contains{}", root.string(), layouts);
}

/// Ids name the files of saved predictions, so each must be unique. A shape that is listed twice is kept once.
void make_ids_unique(ShapeList& shapes) {
  std::set<std::pair<Path, Index>> sources;
  std::erase_if(shapes, [&](const ShapeFiles& shape) {
    return shape.error_message.empty() && !sources.emplace(shape.complete_path, shape.row_index).second;
  });
  std::set<std::string> ids;
  for (ShapeFiles& shape : shapes) {
    while (shape.error_message.empty() && !ids.insert(to_string(shape.id)).second) shape.id.name += '_';
  }
}

/// A name that different files have in several splits gets its split as a prefix.
ShapeList list_all_shapes(const Protocol& protocol, const Path& root) {
  std::vector<std::pair<std::string_view, ShapeFiles>> split_shapes;
  std::map<std::string, std::set<Path>> files_by_id;
  for (const std::string_view split : kSplits) {
    if (!protocol.has_split(root, split)) continue;
    for (ShapeFiles& shape : protocol.list_shapes(root, split)) {
      files_by_id[to_string(shape.id)].insert(shape.complete_path);
      split_shapes.emplace_back(split, std::move(shape));
    }
  }
  ShapeList shapes;
  shapes.reserve(split_shapes.size());
  for (auto& [split, shape] : split_shapes) {
    if (files_by_id[to_string(shape.id)].size() > 1) shape.id.name = std::format("{}-{}", split, shape.id.name);
    shapes.push_back(std::move(shape));
  }
  return shapes;
}

bool needs_hold_out(const Protocol& protocol, const Path& root) {
  return !protocol.has_split(root, "val") && protocol.has_split(root, "train");
}

ShapeList list_split_shapes(const Protocol& protocol, const Path& root, std::string_view split) {
  ShapeList shapes;
  if (split == "all") {
    shapes = list_all_shapes(protocol, root);
  } else if (protocol.has_split(root, split)) {
    shapes = protocol.list_shapes(root, split);
  } else {
    std::string available_splits;
    for (const std::string_view other_split : kSplits) {
      if (protocol.has_split(root, other_split))
        available_splits += std::format("{}{}", available_splits.empty() ? "" : " and ", other_split);
    }
    throw_error("{}: has no {} split, only {}; add it, or use another ({})", root.string(), split, available_splits,
                protocol.layout);
  }
  require(!shapes.empty(), "{}: the {} split has no shapes; add some ({})", root.string(), split, protocol.layout);
  return shapes;
}

/// Unless the protocol fixes the count, returns the benchmark point count nearest to the median of a few shapes.
Index infer_ground_truth_point_count(const Protocol& protocol, const ShapeList& shapes) {
  if (!protocol.is_benchmark) return kCustomGroundTruthPointCount;
  if (protocol.ground_truth_point_count > 0) return protocol.ground_truth_point_count;
  constexpr Index kSmallPointCount = 8192, kLargePointCount = 16384, kProbeCount = 5;
  std::vector<Index> point_counts;
  for (const Index shape_index : select_evenly_spaced_indices(std::ssize(shapes), kProbeCount)) {
    point_counts.push_back(std::ssize(read_cloud(shapes[shape_index].complete_path).get_points()));
  }
  std::ranges::sort(point_counts);
  return point_counts[point_counts.size() / 2] > (kSmallPointCount + kLargePointCount) / 2 ? kLargePointCount
                                                                                           : kSmallPointCount;
}

/// Returns the shapes that a model was trained or validated on before its evaluation on `split`.
ShapeList list_preceding_shapes(const Protocol& protocol, const Path& root, std::string_view split) {
  ShapeList shapes;
  for (const std::string_view split_name : kSplits) {
    if (split_name == split) break;
    std::ranges::move(protocol.list_shapes(root, split_name), std::back_inserter(shapes));
  }
  return shapes;
}

}  // namespace

std::string to_string(const ShapeId& id) { return id.category + '-' + id.name; }

std::string Dataset::compute_fingerprint() const {
  Random hash = Random(ground_truth_point_count_).derive_stream(get_protocol_name());
  for (const ShapeId& id : ids_) hash = hash.derive_stream(id.category).derive_stream(id.name);
  return std::format("{}-{}-{:016x}", get_protocol_name(), size(), hash.next_bits());
}

std::string parse_protocol_name(const std::string& fingerprint) {
  return fingerprint.substr(0, fingerprint.rfind('-', fingerprint.rfind('-') - 1));
}

bool Dataset::is_benchmark() const {
  return get_protocol_name() != kCustomPairs.name && get_protocol_name() != kScannedShapes.name;
}

std::vector<Path> ShapeFiles::get_all_paths() const {
  std::vector<Path> files{complete_path};
  files.insert(files.end(), scan_paths.begin(), scan_paths.end());
  return files;
}

std::vector<ShapeId> get_shape_ids(const ShapeList& shapes) {
  std::vector<ShapeId> ids;
  ids.reserve(shapes.size());
  for (const ShapeFiles& shape : shapes) ids.push_back(shape.id);
  return ids;
}

void require_no_missing_files(const std::vector<Path>& missing_files, const Path& list_path) {
  if (missing_files.empty()) return;
  throw_error("{}: requires {}, which is missing ({} in all); restore the files, or remove their shapes",
              list_path.string(), missing_files[0].string(), missing_files.size());
}

std::unique_ptr<Dataset> open_dataset(const Path& root, std::string_view split, const DatasetOptions& options) {
  constexpr Index kMaxGeneratedCount = 10'000'000;
  require(split == "all" || std::ranges::count(kSplits, split) == 1,
          "\"{}\" is not a split; use train, val, test or all", split);
  const Protocol& protocol = find_protocol(root, options.protocol);
  require(options.generated_count >= 0 && options.generated_count <= kMaxGeneratedCount,
          "the generated shape count must be in [0, {}]", kMaxGeneratedCount);
  require(&protocol == &kScannedShapes || (options.generated_count == 0 && options.sensor == Sensor::mixed),
          "{}: the {} protocol has its own scans; remove `generated` and `sensor`", root.string(), protocol.name);
  if (&protocol == &kScannedShapes && options.protocol == "auto") require_no_scans(list_dataset_files(root, false));
  const bool uses_training_split = (split == "train" || split == "val") && needs_hold_out(protocol, root);
  ShapeList shapes = list_split_shapes(protocol, root, uses_training_split ? "train" : split);
  for (ShapeFiles& shape : shapes) shape.table = options.table;
  const Index ground_truth_point_count = infer_ground_truth_point_count(protocol, shapes);
  const bool excludes_trained_shapes = options.evaluated_record != nullptr && (split == "val" || split == "test");
  ShapeList preceding_shapes;
  if (uses_training_split) {
    ShapeList validation = options.hold_out ? extract_validation_shapes(protocol, shapes, options) : ShapeList();
    if (split == "val") preceding_shapes = std::exchange(shapes, std::move(validation));
    // Throws if every shape is a training shape.
    if (excludes_trained_shapes && shapes.empty() && options.generated_count == 0)
      remove_trained_shapes(protocol, preceding_shapes, "train", options);
  } else {
    if (excludes_trained_shapes) remove_trained_shapes(protocol, shapes, split, options);
    if (!protocol.is_benchmark && split != "all") preceding_shapes = list_preceding_shapes(protocol, root, split);
    if (protocol.is_benchmark && split == "val" && options.is_stratified && options.evaluated_record == nullptr &&
        protocol.has_split(root, "train"))
      remove_shapes_in_both_lists(shapes, protocol.list_shapes(root, "train"), options);
  }
  if (!protocol.is_benchmark) mark_duplicates(shapes, preceding_shapes);
  if (split != "train") make_ids_unique(shapes);
  DatasetOptions split_options = options;
  split_options.is_training_split = split == "train";
  if (split != "train")
    split_options.generated_count = options.hold_out ? compute_unstratified_count(options.generated_count) : 0;
  auto dataset = protocol.create_dataset(std::move(shapes), ground_truth_point_count, split_options);
  require(dataset->size() > split_options.generated_count || split == "val",
          "{}: every shape of the {} split was skipped or held out; repair those files, or add others", root.string(),
          split);
  return dataset;
}

std::string detect_protocol(const Path& root, const DatasetOptions& options) {
  return std::string(find_protocol(root, options.protocol).name);
}

bool needs_hold_out(const Path& root, const DatasetOptions& options) {
  return needs_hold_out(find_protocol(root, options.protocol), root);
}

std::string select_evaluation_split(const Path& root, const DatasetOptions& options) {
  const Protocol& protocol = find_protocol(root, options.protocol);
  return (protocol.is_benchmark && !protocol.withholds_test_ground_truth) || protocol.has_split(root, "test") ? "test"
                                                                                                              : "val";
}

}  // namespace camfgp
