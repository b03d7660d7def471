#include "camfgp/data/datasets/hold_out.h"

#include <algorithm>
#include <format>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "camfgp/data/datasets/custom_files.h"
#include "camfgp/data/datasets/official.h"
#include "camfgp/data/datasets/sample_order.h"
#include "camfgp/data/datasets/split_record.h"

namespace camfgp {
namespace {

constexpr Index kMaxValidationCount = 200;

/// One flag per shape of a list.
using ShapeMask = std::vector<bool>;

ShapeList extract_shapes(ShapeList& shapes, const ShapeMask& mask) {
  ShapeList selected_shapes, remaining_shapes;
  for (std::size_t i = 0; i < shapes.size(); ++i)
    (mask[i] ? selected_shapes : remaining_shapes).push_back(std::move(shapes[i]));
  shapes = std::move(remaining_shapes);
  return selected_shapes;
}

ShapeMask select_by_usage(const ShapeList& shapes, const std::vector<ShapeUsage>& usages, ShapeUsage usage) {
  ShapeMask mask(shapes.size());
  for (std::size_t i = 0; i < shapes.size(); ++i) mask[i] = usages[i] == usage && shapes[i].error_message.empty();
  return mask;
}

/// A benchmark's shapes are loaded lazily and are never skipped.
bool is_usable(const Protocol& protocol, const ShapeFiles& shape) {
  return protocol.is_benchmark || protocol.create_dataset({shape}, 1, {std::string(protocol.name)})->size() == 1;
}

ShapeMask select_evenly_spaced_shapes(const Protocol& protocol, const ShapeList& shapes) {
  const Index shape_count = std::ranges::count(shapes, "", &ShapeFiles::error_message);
  ShapeMask mask(shapes.size());
  if (compute_unstratified_count(shape_count) == 0) return mask;
  const std::vector<Index> indices = select_evenly_spaced_indices(shape_count, compute_unstratified_count(shape_count));
  auto next_index = indices.begin();
  for (Index i = 0, valid_index = 0; i < std::ssize(shapes) && next_index != indices.end(); ++i) {
    // If the selected shape would be skipped, the next one is selected instead.
    mask[i] = shapes[i].error_message.empty() && *next_index <= valid_index++ && is_usable(protocol, shapes[i]);
    if (mask[i]) ++next_index;
  }
  return mask;
}

/// A tenth of the shapes, and up to a fifth where that gives 8 shapes or one of each class.
Index compute_stratified_count(Index shape_count, Index class_count) {
  constexpr Index kMinCount = 8;
  if (shape_count < 2) return 0;
  const Index count = std::max(shape_count / 10, std::min(shape_count / 5, std::max(kMinCount, class_count)));
  return std::clamp<Index>(count, 1, kMaxValidationCount);
}

/// Takes the first shape of each class, and then shapes in proportion to the classes' sizes, in the order of their
/// names' hashes. That order does not depend on list positions, so adding a shape changes at most a few others' split.
ShapeMask select_stratified_shapes(const Protocol& protocol, const ShapeList& shapes,
                                   const std::vector<ShapeUsage>& usages, Index requested_count) {
  // Above the fraction that is held out, so that a class keeps its only shape unless there are no others.
  constexpr double kSingletonQuantile = 0.25;
  std::map<std::string, std::vector<std::pair<std::uint64_t, Index>>> members_by_class;
  for (Index i = 0; i < std::ssize(shapes); ++i) {
    if (!shapes[i].error_message.empty()) continue;
    members_by_class[shapes[i].id.category].emplace_back(Random(0).derive_stream(shapes[i].id.name).next_bits(), i);
  }
  std::vector<std::tuple<ShapeUsage, double, std::uint64_t, Index>> candidates;
  for (auto& [category, members] : members_by_class) {
    std::sort(members.begin() + 1, members.end());
    for (Index rank = 0; const auto& [hash, i] : members) {
      const double quantile = members.size() == 1 ? kSingletonQuantile : 1.0 * rank++ / std::ssize(members);
      candidates.emplace_back(usages[i], quantile, hash, i);
    }
  }
  std::ranges::sort(candidates);
  const ShapeMask has_copy = protocol.is_benchmark ? ShapeMask(shapes.size()) : find_copied_shapes(shapes);
  ShapeMask mask(shapes.size());
  require(requested_count == 0 || requested_count < std::ssize(candidates),
          "`validation_size` must be less than the {} shapes of the dataset, got {}", candidates.size(),
          requested_count);
  for (Index missing_count = requested_count > 0
                                 ? requested_count
                                 : compute_stratified_count(std::ssize(candidates), std::ssize(members_by_class));
       const auto& [usage, quantile, hash, i] : candidates) {
    if (missing_count == 0) break;
    mask[i] = !has_copy[i] && is_usable(protocol, shapes[i]);
    if (mask[i]) --missing_count;
  }
  return mask;
}

[[noreturn]] void reject_trained_shapes(const ShapeList& trained_shapes, std::string_view consequence) {
  throw_error("{}: the model was trained on this shape{}, {}; evaluate it on other shapes, or set `split` to all",
              trained_shapes.at(0).complete_path.string(),
              trained_shapes.size() > 1 ? std::format(" and on {} more", trained_shapes.size() - 1) : "", consequence);
}

}  // namespace

Index compute_unstratified_count(Index shape_count) {
  return shape_count < 2 ? 0 : std::clamp<Index>(shape_count / 50, 1, kMaxValidationCount);
}

ShapeList extract_validation_shapes(const Protocol& protocol, ShapeList& training, const DatasetOptions& options) {
  if (options.evaluated_record != nullptr) {
    const std::vector<ShapeUsage> usages = options.evaluated_record->find_usages(training);
    const auto has_usage = [&](ShapeUsage usage) { return std::ranges::count(usages, usage) > 0; };
    if (has_usage(ShapeUsage::validation))
      return extract_shapes(training, select_by_usage(training, usages, ShapeUsage::validation));
    if (has_usage(ShapeUsage::training))
      return extract_shapes(training, select_by_usage(training, usages, ShapeUsage::unseen));
  }
  if (!options.is_stratified) return extract_shapes(training, select_evenly_spaced_shapes(protocol, training));
  const std::vector<ShapeUsage> usages = options.preferred_record != nullptr
                                             ? options.preferred_record->find_usages(training)
                                             : std::vector(training.size(), ShapeUsage::unseen);
  return extract_shapes(training, select_stratified_shapes(protocol, training, usages, options.validation_count));
}

void remove_trained_shapes(const Protocol& protocol, ShapeList& shapes, std::string_view split,
                           const DatasetOptions& options) {
  // A custom dataset's split directories may reuse names, and an official list is scored whole, with any duplicates.
  const bool is_official = is_official_list(protocol.name, get_shape_ids(shapes));
  const std::vector<ShapeUsage> usages = options.evaluated_record->find_usages(
      shapes, {.by_name = protocol.is_benchmark || split == "train", .by_content = !is_official});
  const ShapeList trained_shapes = extract_shapes(shapes, select_by_usage(shapes, usages, ShapeUsage::training));
  if (trained_shapes.empty()) return;
  if (is_official) reject_trained_shapes(trained_shapes, "which the benchmark requires to be held out");
  if (std::ranges::count(shapes, "", &ShapeFiles::error_message) == 0)
    reject_trained_shapes(trained_shapes, "and no held-out shape remains");
  for (const ShapeFiles& shape : trained_shapes)
    options.on_file_skipped(
        std::format("{}: the model was trained on this shape, so it is not scored", shape.complete_path.string()));
}

void remove_shapes_in_both_lists(ShapeList& shapes, const ShapeList& training, const DatasetOptions& options) {
  std::set<Path> training_paths;
  for (const ShapeFiles& shape : training) training_paths.insert(shape.complete_path);
  std::erase_if(shapes, [&](const ShapeFiles& shape) {
    if (!training_paths.contains(shape.complete_path)) return false;
    options.on_file_skipped(
        std::format("{}: is also in the training list, so it is not scored", shape.complete_path.string()));
    return true;
  });
}

}  // namespace camfgp
