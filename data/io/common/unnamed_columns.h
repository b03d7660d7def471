// Names the columns of a file without column names, from their values or from the `columns` option.
#pragma once

#include "camfgp/data/io/common/records.h"
#include "camfgp/data/io/common/table_header.h"

namespace camfgp {

/// The number of records that are inspected to infer a file's layout.
constexpr Index kProbeRecordCount = 1000;

/// Names the fields x, y and z, and the others from the values in the sample `records`. A field that is not recognized
/// stays unnamed. Returns false if four fields could be an intensity and a color in either order, which
/// `intensity_first` resolves.
bool infer_column_names(std::span<Field> fields, std::span<const double> records, bool intensity_first = false);

/// Returns "column_1" for index 0.
std::string make_column_name(std::size_t column_index);

/// Parses the `columns` option: names between commas or spaces, which include x, y and z. A skipped column, written as
/// _, has no identifier.
ColumnHeadings parse_columns_option(std::string_view columns);

/// Returns a distinct field name for each heading. It is empty for a heading without an identifier.
std::vector<std::string> make_field_names(const ColumnHeadings& headings);

/// Returns the first records of a binary table, stored contiguously.
std::vector<double> read_first_records(std::string_view bytes, Table table);

}  // namespace camfgp
