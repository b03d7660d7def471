#include "camfgp/data/io/common/records.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <type_traits>
#include <utility>

#include "camfgp/base/threads.h"
#include "camfgp/data/io/common/limits.h"

namespace camfgp {
namespace {

static_assert(std::endian::native == std::endian::little, "the readers and writers assume a little-endian processor");

template <class T>
T load_scalar(const char* bytes, bool big_endian) {
  std::array<char, sizeof(T)> buffer{};
  std::memcpy(buffer.data(), bytes, sizeof(T));
  if (big_endian) std::reverse(buffer.begin(), buffer.end());
  return std::bit_cast<T>(buffer);
}

/// Calls `function` with a zero of the C++ type that `type` describes.
template <class Function>
auto dispatch_scalar_type(ScalarType type, const Function& function) {
  const bool is_float = type.kind == 'f', is_signed = type.kind == 'i';
  switch (type.size) {
    case 1: return is_signed ? function(std::int8_t{}) : function(std::uint8_t{});
    case 2:
      if (is_float) return function(_Float16{});
      return is_signed ? function(std::int16_t{}) : function(std::uint16_t{});
    case 4:
      if (is_float) return function(float{});
      return is_signed ? function(std::int32_t{}) : function(std::uint32_t{});
    default:
      if (is_float) return function(double{});
      return is_signed ? function(std::int64_t{}) : function(std::uint64_t{});
  }
}

double load_scalar(const char* bytes, ScalarType type) {
  return dispatch_scalar_type(
      type, [&](auto zero) { return static_cast<double>(load_scalar<decltype(zero)>(bytes, type.big_endian)); });
}

/// Converts fixed-size records one column at a time, in blocks that fit in the cache.
void read_fixed_size_records(std::string_view& bytes, const Table& table, const RecordVisitor& visitor) {
  const Index value_count = table.get_value_count(), record_size = table.get_record_size(),
              block_row_count = compute_rows_per_task(4 * value_count);
  std::vector<double> records;
  for (Index first_row = 0; first_row < table.row_count; first_row += block_row_count) {
    const Index row_count = std::min(block_row_count, table.row_count - first_row);
    records.resize(row_count * value_count);
    const char* input = bytes.data();
    double* output = records.data();
    for (const Field& field : table.fields) {
      for (Index i = 0; i < field.value_count; ++i, input += field.type.size)
        load_column(input, field.type, record_size, row_count, output++, value_count);
    }
    visitor(records);
    bytes.remove_prefix(row_count * record_size);
  }
}

}  // namespace

void throw_truncated_error(const Table& table, Index available_count) {
  throw_error(
      "the header declares {} {}, but there is data for only {}; the file is truncated, so copy or export it again",
      table.row_count, table.name, available_count);
}

bool ScalarType::is_supported() const {
  const bool is_integer = kind == 'i' || kind == 'u';
  return size == 2 || size == 4 || size == 8 ? is_integer || kind == 'f' : is_integer && size == 1;
}

void Table::add_field(Field field) {
  require(std::ssize(fields) < limit::kMaxFieldCount, "the header has more than {} fields; export fewer",
          limit::kMaxFieldCount);
  require(field.value_count >= 1 && field.value_count <= limit::kMaxValueCount,
          "the field {} holds {} numbers, where 1 to {} can be read; export the file without it",
          format_excerpt(field.name), field.value_count, limit::kMaxValueCount);
  fields.push_back(std::move(field));
}

Index Table::get_record_size() const {
  Index size = 0;
  for (const Field& field : fields)
    size += field.list_length_type ? field.list_length_type->size : field.value_count * field.type.size;
  return size;
}

Index Table::get_value_count() const {
  Index value_count = 0;
  for (const Field& field : fields) value_count += field.value_count;
  return value_count;
}

bool Table::has_lists() const {
  return std::ranges::any_of(fields, [](const Field& field) { return field.list_length_type.has_value(); });
}

void read_text_records(LineTokenizer& lines, const Table& table, const RecordVisitor& visitor,
                       const ListReader& list_reader) {
  if (table.fields.empty()) return;
  require_at_most(limit::kMaxValueCount, static_cast<double>(table.get_value_count()), "numbers in a record");
  std::vector<double> record(table.get_value_count()), items;
  for (Index row = 0; row < table.row_count; ++row) {
    if (!lines.read_next_line()) throw_truncated_error(table, row);
    std::size_t token_index = 0, value_index = 0;
    for (std::size_t i = 0; i < table.fields.size(); ++i) {
      const Field& field = table.fields[i];
      const Index value_count = field.list_length_type ? lines.parse_count(token_index++) : field.value_count;
      for (Index j = 0; j < field.value_count; ++j) {
        const bool is_present = j < value_count && token_index + j < lines.get_tokens().size();
        record[value_index++] = is_present ? lines.parse_double(token_index + j) : 0;
      }
      if (static_cast<Index>(i) == list_reader.field_index) {
        items.clear();
        for (Index item_index = 0; item_index < value_count; ++item_index)
          items.push_back(lines.parse_double(token_index + item_index));
        list_reader.visitor(items);
      }
      token_index += value_count;
    }
    if (token_index != lines.get_tokens().size())
      lines.reject_line(std::format("the {} numbers of one of the {}", token_index, table.name));
    visitor(record);
  }
}

void read_binary_records(std::string_view& bytes, const Table& table, const RecordVisitor& visitor,
                         const ListReader& list_reader) {
  if (table.fields.empty()) return;
  require_table_bytes(bytes, table);
  if (!table.has_lists()) return read_fixed_size_records(bytes, table, visitor);
  std::vector<double> record(table.fields.size()), items;
  for (Index row = 0; row < table.row_count; ++row) {
    for (std::size_t i = 0; i < record.size(); ++i) {
      const Field& field = table.fields[i];
      if (field.list_length_type && std::ssize(bytes) < field.list_length_type->size) throw_truncated_error(table, row);
      const Index value_count = field.list_length_type
                                    ? static_cast<Index>(consume_number(bytes, *field.list_length_type))
                                    : field.value_count;
      if (value_count < 0 || value_count * field.type.size > std::ssize(bytes)) throw_truncated_error(table, row);
      record[i] = value_count > 0 ? load_scalar(bytes.data(), field.type) : 0;
      if (static_cast<Index>(i) == list_reader.field_index) {
        items.resize(value_count);
        load_column(bytes.data(), field.type, field.type.size, value_count, items.data(), 1);
        list_reader.visitor(items);
      }
      bytes.remove_prefix(value_count * field.type.size);
    }
    visitor(record);
  }
}

void require_end_of_data(LineTokenizer& lines) {
  if (lines.read_next_line()) {
    throw_error(
        "line {}, {}, is beyond the rows that the header declares; correct the header's count, or remove the line",
        lines.get_line_number(), format_excerpt(lines.get_line()));
  }
}

void require_end_of_data(std::string_view bytes) {
  // PCL pads its files with zeros, and some writers append a newline.
  require(bytes.find_first_not_of(std::string_view("\0\r\n", 3)) == std::string_view::npos,
          "there are {} bytes more than the header describes; export the file again, and copy it as binary, not text",
          bytes.size());
}

void require_table_bytes(std::string_view bytes, const Table& table) {
  const Index available_count = std::ssize(bytes) / std::max<Index>(1, table.get_record_size());
  if (available_count < table.row_count) throw_truncated_error(table, available_count);
}

std::string interleave_columns(std::string_view bytes, const Table& table) {
  require_table_bytes(bytes, table);
  const Index record_size = table.get_record_size();
  std::string records(table.row_count * record_size, '\0');
  Index offset = 0;
  for (const Field& field : table.fields) {
    const Index field_size = field.value_count * field.type.size;
    const char* column = bytes.data() + offset * table.row_count;
    for (Index row = 0; row < table.row_count; ++row) {
      std::memcpy(&records[row * record_size + offset], column + row * field_size, field_size);
    }
    offset += field_size;
  }
  return records.append(bytes.substr(records.size()));
}

template <class Value>
void load_column(const char* bytes, ScalarType type, Index input_stride, Index value_count, Value* values,
                 Index output_stride) {
  const auto load_values = [&]<class Stored>(Stored /*zero*/) {
    const auto load_in_order = [=](auto is_big_endian) {
      for (Index i = 0; i < value_count; ++i)
        values[i * output_stride] = static_cast<Value>(load_scalar<Stored>(bytes + i * input_stride, is_big_endian));
    };
    type.big_endian ? load_in_order(std::true_type()) : load_in_order(std::false_type());
  };
  if constexpr (std::is_floating_point_v<Value>) {
    dispatch_scalar_type(type, load_values);
  } else {
    load_values(Value{});
  }
}

template void load_column(const char*, ScalarType, Index, Index, std::int8_t*, Index);
template void load_column(const char*, ScalarType, Index, Index, std::uint8_t*, Index);
template void load_column(const char*, ScalarType, Index, Index, std::int16_t*, Index);
template void load_column(const char*, ScalarType, Index, Index, std::uint16_t*, Index);
template void load_column(const char*, ScalarType, Index, Index, std::int32_t*, Index);
template void load_column(const char*, ScalarType, Index, Index, std::uint32_t*, Index);
template void load_column(const char*, ScalarType, Index, Index, std::int64_t*, Index);
template void load_column(const char*, ScalarType, Index, Index, std::uint64_t*, Index);
template void load_column(const char*, ScalarType, Index, Index, float*, Index);
template void load_column(const char*, ScalarType, Index, Index, double*, Index);

double consume_number(std::string_view& bytes, ScalarType type) {
  require(std::ssize(bytes) >= type.size, "the file is truncated; copy or export it again");
  const double value = load_scalar(bytes.data(), type);
  bytes.remove_prefix(type.size);
  return value;
}

}  // namespace camfgp
