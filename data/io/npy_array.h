// Parses NumPy's format: a magic string, a version, a Python dictionary of 'descr', 'fortran_order' and 'shape', and
// the values.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "camfgp/data/geometry/geometry.h"
#include "camfgp/data/io/common/records.h"

namespace camfgp {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// Views of the bytes of an NPY file.
struct NpyArray {
  explicit NpyArray(std::string_view bytes);

  /// Whether its elements are records with named fields.
  bool is_structured() const { return description.starts_with('['); }
  /// Throws unless its elements are numbers or booleans.
  ScalarType get_scalar_type() const;

  std::string_view description, shape_text, body;
  bool is_fortran_order = false;
  std::vector<Index> shape;
};

/// An array as one record for each row.
struct NpyTable {
  Table table;
  /// The records, and any bytes that follow them in the file.
  std::string_view records;
  /// Owns the records if they had to be reordered.
  std::unique_ptr<std::string> storage;
  /// As in FileMetadata.
  Index grid_width = 0, grid_height = 0;
};

/// Returns the array as points with named fields. Throws unless it is unambiguously one cloud.
NpyTable make_point_table(const NpyArray& array);

/// Returns `row_count` rows of unnamed fields, or nothing unless the array is numeric, and its leading dimensions have
/// that many elements.
std::optional<NpyTable> make_value_table(const NpyArray& array, Index row_count);

}  // namespace camfgp
