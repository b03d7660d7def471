// Which shapes a model was trained and validated on, so that an evaluation never scores a training shape as held out.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "camfgp/data/datasets/protocols.h"

namespace camfgp {

/// In order of preference for a validation split.
enum class ShapeUsage : std::uint8_t { validation, unseen, training };

/// The attributes by which a shape is identified.
struct ShapeMatching {
  bool by_name = true, by_content = true;
};

/// Hashes of shapes' names and of their complete files' bytes. It takes 14 bytes per shape in a file.
class SplitRecord {
 public:
  /// `usage` is training or validation. Generated shapes are ignored.
  void add_shapes(const Dataset& dataset, ShapeUsage usage, ShapeMatching matching = {});
  /// Adds the training shapes of an earlier run of the same weights.
  void add_training_shapes(const SplitRecord& earlier_record);
  /// Returns a record with only the validation shapes' names, so that find_usages reads no file.
  SplitRecord copy_validation_names() const;

  bool empty() const { return *this == SplitRecord(); }
  bool operator==(const SplitRecord&) const = default;

  /// A match by content takes precedence over one by name, and training over validation.
  std::vector<ShapeUsage> find_usages(const ShapeList& shapes, ShapeMatching matching = {}) const;

  /// Returns printable ASCII, which is empty for an empty record.
  std::string serialize() const;
  static SplitRecord parse(std::string_view text);

 private:
  using HashSet = std::set<std::uint64_t>;

  HashSet training_names_, training_contents_, validation_names_, validation_contents_;
};

/// Returns the id and the complete file of each shape in `shape_indices` that is not generated.
ShapeList list_complete_files(const Dataset& dataset, const std::vector<Index>& shape_indices);

}  // namespace camfgp
