// The Point Cloud Library's format: lines of a keyword and its values, ending with DATA, and then the points.
#include <lzf.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <ostream>

#include "camfgp/data/io/codecs.h"

namespace camfgp {
namespace {

/// The header's lines by keyword. Each is a tokenizer positioned on that line, so that an error can name it.
using Header = std::map<std::string, LineTokenizer, std::less<>>;

Header read_header(LineTokenizer& lines) {
  constexpr std::string_view kKeywords = "version fields size type count width height viewpoint points data";
  Header header;
  while (!header.contains("data")) {
    require(lines.read_next_line(),
            "the header has no DATA line; the file is truncated or is not PCD, so export it again");
    std::string keyword = to_lower_case(lines.get_tokens()[0]);
    if (keyword == "columns") keyword = "fields";  // the keyword before version 0.6
    if (!is_in_list(keyword, kKeywords) || !header.emplace(keyword, lines).second) {
      lines.reject_line("a new line of a PCD header, such as FIELDS x y z in ASCII or UTF-8,");
    }
  }
  return header;
}

const LineTokenizer* find_header_line(const Header& header, std::string_view keyword) {
  const auto match = header.find(keyword);
  return match == header.end() ? nullptr : &match->second;
}

Index read_point_count(const Header& header) {
  const LineTokenizer *points_line = find_header_line(header, "points"),
                      *width_line = find_header_line(header, "width"),
                      *height_line = find_header_line(header, "height");
  if (!points_line && !width_line) throw_error("the header has neither a POINTS nor a WIDTH line; add one");
  const auto get_count = [](const LineTokenizer* line) { return line ? static_cast<double>(line->parse_count(1)) : 1; };
  const double total_point_count =
      points_line ? get_count(points_line) : get_count(width_line) * get_count(height_line);
  require_point_count_within_limit(total_point_count);
  return static_cast<Index>(total_point_count);
}

Table make_table(const Header& header) {
  const LineTokenizer *names = find_header_line(header, "fields"), *sizes = find_header_line(header, "size"),
                      *types = find_header_line(header, "type"), *counts = find_header_line(header, "count");
  if (!names || !sizes || !types) throw_error("the header lacks a FIELDS, SIZE or TYPE line; add it");
  for (const LineTokenizer* line : {sizes, types, counts}) {
    if (line && line->get_tokens().size() != names->get_tokens().size())
      line->reject_line("one entry for each of the FIELDS");
  }
  Table table{.row_count = read_point_count(header)};
  for (std::size_t i = 1; i < names->get_tokens().size(); ++i) {
    const std::string kind = to_lower_case(types->get_tokens()[i]);
    Field field{
        to_lower_case(names->get_tokens()[i]), {kind[0], sizes->parse_count(i)}, counts ? counts->parse_count(i) : 1};
    if (field.value_count == 0) continue;  // ROS drivers declare empty padding
    require(kind.size() == 1 && field.type.is_supported(),
            "the field {} has TYPE {} and SIZE {}; use I or U of 1, 2, 4 or 8 bytes, or F of 4 or 8",
            format_excerpt(field.name), format_excerpt(types->get_tokens()[i]), field.type.size);
    field.original_name = names->get_tokens()[i];
    if (field.name == "_") field.name.clear();  // padding
    table.add_field(std::move(field));
  }
  return table;
}

constexpr std::array<double, 4> kIdentityQuaternion{1, 0, 0, 0};

/// The origin and the identity are every writer's defaults, so each is treated as unknown.
void read_viewpoint(const Header& header, Geometry& geometry) {
  const LineTokenizer* line = find_header_line(header, "viewpoint");
  if (line == nullptr) return;
  const auto parse_value = [&](std::size_t i) {
    return i < line->get_tokens().size() ? parse_number(line->get_tokens()[i]).value_or(NAN) : NAN;
  };
  const Point position{parse_value(1), parse_value(2), parse_value(3)};
  const std::array orientation{parse_value(4), parse_value(5), parse_value(6), parse_value(7)};
  if (is_finite(position) && position != Point::Zero()) geometry.priors.viewpoint = position;
  if (orientation != kIdentityQuaternion &&
      std::ranges::all_of(orientation, [](double value) { return std::isfinite(value); }))
    geometry.metadata.sensor_orientation = orientation;
}

void read_grid_size(const Header& header, Geometry& geometry) {
  const LineTokenizer *width_line = find_header_line(header, "width"),
                      *height_line = find_header_line(header, "height");
  if (!width_line || !height_line) return;
  const Index width = width_line->parse_count(1), height = height_line->parse_count(1);
  if (height <= 1 || std::ssize(geometry.get_points()) % height != 0 ||
      std::ssize(geometry.get_points()) / height != width)
    return;
  geometry.metadata.grid_width = width;
  geometry.metadata.grid_height = height;
}

/// The body is the compressed and decompressed sizes, followed by one LZF block with the points stored field by field.
std::string decompress_body(std::string_view bytes, const Table& table) {
  // LZF's longest match encodes 264 bytes in 3.
  constexpr Index kMaxCompressionRatio = 88;
  const auto compressed_size = static_cast<Index>(consume_number(bytes, {'u', 4}));
  const auto decompressed_size = static_cast<Index>(consume_number(bytes, {'u', 4}));
  const Index record_size = std::max<Index>(1, table.get_record_size());
  require(decompressed_size % record_size == 0 && decompressed_size / record_size == table.row_count,
          "the header declares {} points, but the compressed block has {}; export the file again", table.row_count,
          decompressed_size / record_size);
  require(compressed_size <= std::ssize(bytes) && decompressed_size <= compressed_size * kMaxCompressionRatio,
          "{} bytes are too few for {} compressed points; the file is truncated, so copy or export it again",
          std::min<Index>(compressed_size, std::ssize(bytes)), table.row_count);
  std::string columns(decompressed_size, '\0');
  require(decompressed_size == 0 ||
              lzf_decompress(bytes.data(), compressed_size, columns.data(), decompressed_size) == decompressed_size,
          "the compressed points are corrupt; copy or export the file again");
  return interleave_columns(columns, table);
}

Geometry read_body(const MappedFile& source, LineTokenizer& lines, const Table& table) {
  const std::string encoding = lines.get_tokens().size() == 2 ? to_lower_case(lines.get_tokens()[1]) : "";
  if (encoding == "ascii") {
    Geometry cloud = read_text_cloud(lines, table);
    require_end_of_data(lines);
    return cloud;
  }
  std::string_view body = lines.get_remaining_text();
  std::string records;
  if (encoding == "binary_compressed") {
    body = records = decompress_body(body, table);
  } else if (encoding != "binary") {
    lines.reject_line("DATA ascii, DATA binary or DATA binary_compressed");
  }
  Geometry cloud = read_binary_cloud(source, body, table);
  require_end_of_data(body);
  return cloud;
}

}  // namespace

Geometry read_pcd(MappedFile& source) {
  LineTokenizer lines(source.get_text());
  const Header header = read_header(lines);
  Geometry cloud = read_body(source, lines, make_table(header));
  read_viewpoint(header, cloud);
  read_grid_size(header, cloud);
  return cloud;
}

bool is_grid_complete(const Geometry& geometry) {
  return geometry.metadata.grid_width * geometry.metadata.grid_height == std::ssize(geometry.get_points());
}

void write_pcd(std::ostream& out, const Geometry& geometry, Encoding encoding) {
  const PointCloud& cloud = geometry.get_cloud();
  // Open3D reads binary float64 coordinates as zeros, and text with all of its digits.
  if (select_record_layout(cloud, ColorLayout::packed, encoding).coordinate_size == 8) encoding = Encoding::ascii;
  RecordLayout layout = select_record_layout(cloud, ColorLayout::packed, encoding);
  layout.has_array_fields = true;
  std::vector<Field> fields = make_record_fields(cloud, layout);
  // PCL's point types match only float32 fields, so that is the declared type wherever it is precise enough.
  if (layout.coordinate_size == 8 && is_float32_sufficient(cloud.points)) {
    for (int axis = 0; axis < 3; ++axis) fields[axis].type.size = 4;
  }
  std::string names, sizes, types, counts;
  for (const Field& field : fields) {
    names += ' ' + (is_in_list(field.name, "nx ny nz") ? "normal_" + field.name.substr(1) : field.name);
    sizes += std::format(" {}", field.type.size);
    types += field.type.kind == 'f' ? " F" : field.type.kind == 'i' ? " I" : " U";
    counts += std::format(" {}", field.value_count);
  }
  const Index point_count = std::ssize(cloud.points),
              height = is_grid_complete(geometry) ? geometry.metadata.grid_height : 1;
  const auto [x, y, z] = to_array(geometry.priors.viewpoint.value_or(Point::Zero()));
  const auto [qw, qx, qy, qz] = geometry.metadata.sensor_orientation.value_or(kIdentityQuaternion);
  out << std::format("VERSION 0.7\nFIELDS{}\nSIZE{}\nTYPE{}\nCOUNT{}\n", names, sizes, types, counts)
      << std::format("WIDTH {}\nHEIGHT {}\n", point_count / height, height)
      << std::format("VIEWPOINT {} {} {} {} {} {} {}\n", x, y, z, qw, qx, qy, qz)
      << std::format("POINTS {}\nDATA {}\n", point_count, encoding == Encoding::ascii ? "ascii" : "binary");
  write_records(out, cloud, layout);
}

}  // namespace camfgp
