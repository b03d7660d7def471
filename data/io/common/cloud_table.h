// Converts a table's records to a point cloud by mapping its fields to coordinates and attributes.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "camfgp/data/geometry/geometry.h"
#include "camfgp/data/io/common/colors.h"
#include "camfgp/data/io/common/limits.h"
#include "camfgp/data/io/common/mapped_file.h"
#include "camfgp/data/io/common/records.h"

namespace camfgp {

void require_point_count_within_limit(double point_count);

/// Whether a field with this name maps to a coordinate or a standard attribute.
bool is_cloud_field(std::string_view name);

/// Returns a float field for each of the space-separated `names`.
std::vector<Field> make_float_fields(std::string_view names);

/// How a CloudBuilder receives its records, which determines the dtypes of the named attributes.
enum class RecordSource : std::uint8_t {
  untyped_values,  // as doubles; an attribute is i32 if that holds its values, and otherwise f64
  typed_values,    // as doubles; an attribute has its field's type if that holds its values
  bytes,           // as fixed-size binary records; an attribute has its field's type
};

/// Accumulates a table's points, including non-finite ones, with their attributes. Each field that maps to no standard
/// attribute becomes a named attribute, unless its name is empty.
class CloudBuilder {
 public:
  /// Reserves memory for `expected_count` points, so the caller must have checked that count against the file size.
  CloudBuilder(const Table& table, Index expected_count, RecordSource source = RecordSource::untyped_values);

  /// Has the signature of a RecordVisitor.
  void add_records(std::span<const double> records);
  /// Has the signature of a BlockVisitor.
  void add_binary_records(std::string_view records);
  Geometry take_cloud();

 private:
  enum class Role : std::uint8_t { named, color_channel, packed_color, normal, intensity, added, confidence };

  /// The fields that one array is read from.
  struct Column {
    Role role;
    std::vector<Index> field_indices;
    AttributeArray values;
  };

  void add_column(Role role, std::vector<Index> field_indices, AttributeDType dtype);
  void add_standard_columns();
  void add_named_columns();
  /// Returns the type of the field in the records that add_binary_records receives.
  ScalarType get_record_type(Index field_index) const;
  void flush_pending_values();
  void store_column(Column& column, Geometry& geometry) const;

  Table table_;
  RecordSource source_;
  /// The byte offset of each field in a record, followed by the record size.
  std::vector<Index> offsets_{0};
  std::array<Index, 3> coordinate_indices_;
  std::vector<Column> columns_;
  Points points_;
  /// Text arrives one record at a time, and is converted in blocks.
  std::vector<double> pending_values_;
};

/// Receives consecutive fixed-size records, few enough to stay in the cache.
using BlockVisitor = std::function<void(std::string_view)>;

/// Visits the table's fixed-size records at the front of `bytes`, which the caller has checked to contain them, and
/// releases their pages.
void read_record_blocks(const MappedFile& source, std::string_view bytes, const Table& table,
                        const BlockVisitor& visitor);

/// Reads the table's points from the next lines, or from the front of `bytes`, and advances past them.
Geometry read_text_cloud(LineTokenizer& lines, const Table& table);
Geometry read_binary_cloud(const MappedFile& source, std::string_view& bytes, const Table& table);

}  // namespace camfgp
