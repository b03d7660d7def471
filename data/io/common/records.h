// Most formats consist of a header that describes a table, followed by the table's records as text or binary. Each
// format's source file parses its header; the records are read here.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "camfgp/data/io/common/line_tokenizer.h"

namespace camfgp {

/// The encoding of a scalar in a file: its kind, its size in bytes and its byte order.
struct ScalarType {
  /// 'i' for a signed integer, 'u' for an unsigned integer, or 'f' for floating point, as in NumPy and PCD.
  char kind = 'f';
  Index size = 4;
  bool big_endian = false;

  /// Whether it is an integer of 1, 2, 4 or 8 bytes, or a float of 2, 4 or 8.
  bool is_supported() const;
};

struct Field {
  /// In lower case. Empty for padding, and for any other field that is skipped.
  std::string name;
  ScalarType type;
  /// The number of values, unless the field is a list, whose length precedes its values in each record.
  Index value_count = 1;
  std::optional<ScalarType> list_length_type;
  /// The name as the file spells it, if that differs from `name`. A named attribute keeps it.
  std::string original_name;

  const std::string& get_original_name() const { return original_name.empty() ? name : original_name; }
};

struct Table {
  /// The name of the records in error messages.
  std::string name = "points";
  Index row_count = 0;
  std::vector<Field> fields;

  /// Throws if the field count or the field's value count exceeds its limit.
  void add_field(Field field);
  /// Returns the byte size of a binary record whose lists are empty.
  Index get_record_size() const;
  /// Returns the number of values in a record, counting one for each list.
  Index get_value_count() const;
  bool has_lists() const;
};

/// Receives one or more consecutive records, each as the values of its fields. A list has only its first value.
using RecordVisitor = std::function<void(std::span<const double>)>;

/// Receives the values of one list field, one record at a time.
struct ListReader {
  Index field_index = -1;
  RecordVisitor visitor;
};

/// Reads a record from each of the next lines.
void read_text_records(LineTokenizer& lines, const Table& table, const RecordVisitor& visitor,
                       const ListReader& list_reader = {});
/// Reads records from the front of `bytes`, and advances `bytes` past them.
void read_binary_records(std::string_view& bytes, const Table& table, const RecordVisitor& visitor,
                         const ListReader& list_reader = {});

/// Throws if data follows the last record: the header is then incorrect, so the records read are unreliable.
void require_end_of_data(LineTokenizer& lines);
void require_end_of_data(std::string_view bytes);

[[noreturn]] void throw_truncated_error(const Table& table, Index available_count);

/// Throws if `bytes` is too short for the table.
void require_table_bytes(std::string_view bytes, const Table& table);

/// Converts a body stored field by field into one stored record by record.
std::string interleave_columns(std::string_view bytes, const Table& table);

/// Reads `value_count` numbers, `input_stride` bytes apart, into elements `output_stride` apart. The caller checks the
/// sizes. `Value` is float, double, or the integer type that `type` describes.
template <class Value>
void load_column(const char* bytes, ScalarType type, Index input_stride, Index value_count, Value* values,
                 Index output_stride);

/// Reads one number from the front of `bytes`, and advances `bytes` past it.
double consume_number(std::string_view& bytes, ScalarType type);

}  // namespace camfgp
