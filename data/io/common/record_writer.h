// Converts a PointCloud to a table's records.
#pragma once

#include <iosfwd>

#include "camfgp/data/io/common/records.h"
#include "camfgp/data/io/formats.h"

namespace camfgp {

/// How a color is stored after the coordinates: as three bytes, as four (PLY), or as one number 0xAARRGGBB (PCD).
enum class ColorLayout : std::uint8_t { opaque, channels, packed };

struct RecordLayout {
  /// In bytes: 4 or 8.
  Index coordinate_size;
  ColorLayout color_layout;
  Encoding encoding;
  char separator = ' ';
  /// Whether an attribute of several channels is one field, as in PCD, instead of NAME_0, NAME_1 and so on.
  bool has_array_fields = false;
};

/// Selects the smallest coordinate type that meets the precision guarantee of `write_cloud`.
RecordLayout select_record_layout(const PointCloud& cloud, ColorLayout color_layout, Encoding encoding);

/// Returns the maximum change of a coordinate from rounding to float32.
double compute_float32_error(const Points& points);
/// Whether that error is at most 1e-6 of the bounding box diagonal and at most 0.0001.
bool is_float32_sufficient(const Points& points);

bool is_opaque(const PointCloud& cloud);

/// Returns the fields that `write_records` writes: the coordinates, and each attribute that the cloud has.
std::vector<Field> make_record_fields(const PointCloud& cloud, const RecordLayout& layout);

void write_records(std::ostream& out, const PointCloud& cloud, const RecordLayout& layout);

/// Formats a point's coordinates with spaces between them, in the fewest digits that `layout` reads back exactly.
std::string format_coordinates(const Point& point, const RecordLayout& layout);

template <class T>
void append_bytes(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace camfgp
