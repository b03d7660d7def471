// The Stanford polygon format: a header that declares elements and their properties, and then each element's records.
#include <algorithm>
#include <array>
#include <optional>
#include <ostream>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "camfgp/data/io/codecs.h"
#include "camfgp/data/io/common/named_attributes.h"
#include "camfgp/data/io/common/triangulation.h"

namespace camfgp {
namespace {

struct TypeName {
  std::string_view name, sized_name;
  ScalarType type;
};

constexpr TypeName kTypes[] = {
    {"char", "int8", {'i', 1}},      {"uchar", "uint8", {'u', 1}},   {"short", "int16", {'i', 2}},
    {"ushort", "uint16", {'u', 2}},  {"int", "int32", {'i', 4}},     {"uint", "uint32", {'u', 4}},
    {"int64", "int64", {'i', 8}},    {"uint64", "uint64", {'u', 8}}, {"float", "float32", {'f', 4}},
    {"double", "float64", {'f', 8}},
};

struct Header {
  bool is_text = false, big_endian = false;
  std::vector<Table> elements;
  /// In lower case, one for each of the `elements`.
  std::vector<std::string> element_names;
  std::optional<std::size_t> vertex_element_index;
};

ScalarType parse_scalar_type(const LineTokenizer& lines, std::size_t token_index, bool big_endian) {
  const std::string name = to_lower_case(lines.get_tokens()[token_index]);
  for (const TypeName& type_name : kTypes) {
    if (name == type_name.name || name == type_name.sized_name)
      return {type_name.type.kind, type_name.type.size, big_endian};
  }
  lines.reject_line("a property with a type such as float, double, int or uchar");
}

/// Parses "property TYPE NAME" or "property list LENGTH_TYPE TYPE NAME".
Field parse_property(const LineTokenizer& lines, bool big_endian) {
  const Tokens& tokens = lines.get_tokens();
  const bool is_list = tokens.size() == 5 && to_lower_case(tokens[1]) == "list";
  if (!is_list && tokens.size() != 3) lines.reject_line("property TYPE NAME");
  Field field{to_lower_case(tokens.back()), parse_scalar_type(lines, tokens.size() - 2, big_endian)};
  field.original_name = tokens.back();
  if (is_list) {
    const ScalarType length_type = parse_scalar_type(lines, 2, big_endian);
    if (length_type.kind == 'f' || length_type.size > 4)
      lines.reject_line("a list whose length is an integer of up to 4 bytes");
    field.list_length_type = length_type;
  }
  return field;
}

void add_element(Header& header, const LineTokenizer& lines) {
  require(std::ssize(header.elements) < limit::kMaxFieldCount, "the header has more than {} elements; export fewer",
          limit::kMaxFieldCount);
  const std::string& name = header.element_names.emplace_back(to_lower_case(lines.get_tokens()[1]));
  const bool is_vertex = name == "vertex";
  if (is_vertex && header.vertex_element_index) lines.reject_line("an element other than a second vertex");
  if (is_vertex) header.vertex_element_index = header.elements.size();
  if (name == "face") require_at_most(limit::kMaxFaceCount, static_cast<double>(lines.parse_count(2)), "faces");
  header.elements.push_back(
      {is_vertex ? "points" : format_excerpt(lines.get_tokens()[1]) + " elements", lines.parse_count(2)});
}

Header read_header(LineTokenizer& lines) {
  require(lines.read_next_line() && to_lower_case(lines.get_line()) == "ply",
          "the first line is not \"ply\"; check the extension, and that text is saved as ASCII or UTF-8");
  Header header;
  bool has_format = false;
  for (const char* start = lines.get_line().data(); lines.read_next_line();) {
    require(lines.get_remaining_text().data() - start <= limit::kMaxHeaderBytes,
            "the header is longer than the limit of {} bytes; export the file with fewer comments",
            limit::kMaxHeaderBytes);
    const Tokens& tokens = lines.get_tokens();
    const std::string keyword = to_lower_case(tokens[0]);
    if (keyword == "comment" || keyword == "obj_info") continue;
    if (!has_format) {
      const std::string format = keyword == "format" && tokens.size() > 1 ? to_lower_case(tokens[1]) : "";
      header.is_text = format == "ascii";
      header.big_endian = format == "binary_big_endian";
      has_format = header.is_text || header.big_endian || format == "binary_little_endian";
      if (!has_format) lines.reject_line("the format: ascii, binary_little_endian or binary_big_endian,");
    } else if (keyword == "element" && tokens.size() == 3) {
      add_element(header, lines);
    } else if (keyword == "property" && !header.elements.empty()) {
      header.elements.back().add_field(parse_property(lines, header.big_endian));
    } else if (keyword == "end_header" && tokens.size() == 1) {
      return header;
    } else {
      lines.reject_line("an element, a property, a comment or end_header");
    }
  }
  throw_error("the header has no end_header line; the file is truncated, so copy or export it again");
}

std::string_view get_type_name(ScalarType type) {
  return std::ranges::find_if(kTypes,
                              [&](const TypeName& type_name) {
                                return type_name.type.kind == type.kind && type_name.type.size == type.size;
                              })
      ->name;
}

Index find_vertex_index_field(const Table& faces) {
  const auto match = std::ranges::find_if(
      faces.fields, [](const Field& field) { return field.list_length_type && field.name.starts_with("vertex_ind"); });
  return match == faces.fields.end() ? -1 : match - faces.fields.begin();
}

/// A negative index starts a new strip. A triangle that repeats a vertex only joins two strips.
void add_triangle_strips(PolygonList& polygons, std::span<const double> indices) {
  std::size_t strip_length = 0;
  for (std::size_t i = 0; i < indices.size(); ++i) {
    strip_length = indices[i] < 0 ? 0 : strip_length + 1;
    if (strip_length < 3) continue;
    std::array triangle{indices[i - 2], indices[i - 1], indices[i]};
    if (strip_length % 2 == 0) std::swap(triangle[0], triangle[1]);
    if (triangle[0] != triangle[1] && triangle[1] != triangle[2] && triangle[0] != triangle[2])
      polygons.add_polygon(triangle);
  }
}

/// Names an element other than the vertices that is skipped, or else its skipped properties.
void append_unread_names(std::vector<std::string>& names, const Table& element, std::string_view element_name,
                         Index index_field) {
  if (element.row_count == 0 || element.fields.empty()) return;
  if (index_field < 0) return names.push_back(sanitize_name(element_name) + " elements");
  for (Index i = 0; i < std::ssize(element.fields); ++i) {
    if (i != index_field) names.push_back(std::format("{} {}", element_name, sanitize_name(element.fields[i].name)));
  }
}

bool is_64_bit_integer(const AttributeArray& values) {
  return values.get_dtype() == AttributeDType::i64 || values.get_dtype() == AttributeDType::u64;
}

/// PLY has no 64-bit integers, and most readers reject a file that declares one.
PointCloud narrow_64_bit_integers(PointCloud cloud) {
  for (auto& [name, values] : cloud.attributes) {
    if (!is_64_bit_integer(values)) continue;
    std::optional<AttributeArray> integers = cast_exactly(values, AttributeDType::i32);
    values = integers ? std::move(*integers) : cast_to_floating_point(values, AttributeDType::f64);
  }
  return cloud;
}

void write_faces(std::ostream& out, const std::vector<Face>& faces, Encoding encoding) {
  for (const Face& face : faces) {
    if (encoding == Encoding::ascii) {
      out << std::format("3 {} {} {}\n", face[0], face[1], face[2]);
    } else {
      out.put(3).write(reinterpret_cast<const char*>(face.data()), sizeof face);
    }
  }
}

}  // namespace

Geometry read_ply(MappedFile& source) {
  LineTokenizer lines(source.get_text());
  const Header header = read_header(lines);
  require(header.vertex_element_index.has_value(), "the header has no vertex element; export the file with its points");
  std::string_view body = lines.get_remaining_text();
  Geometry cloud;
  PolygonList polygons;
  std::vector<std::string> unread_names;
  // The other elements are read too: they may precede the vertices, and only they can reveal an incorrect vertex count.
  const RecordVisitor ignore_records = [](std::span<const double>) {};
  for (std::size_t i = 0; i < header.elements.size(); ++i) {
    const Table& element = header.elements[i];
    if (i == header.vertex_element_index) {
      cloud = header.is_text ? read_text_cloud(lines, element) : read_binary_cloud(source, body, element);
    } else {
      const std::string& name = header.element_names[i];
      const bool has_strips = name == "tristrips";
      const ListReader face_reader{
          name == "face" || has_strips ? find_vertex_index_field(element) : -1, [&](std::span<const double> indices) {
            has_strips ? add_triangle_strips(polygons, indices) : polygons.add_polygon(indices);
          }};
      append_unread_names(unread_names, element, name, face_reader.field_index);
      header.is_text ? read_text_records(lines, element, ignore_records, face_reader)
                     : read_binary_records(body, element, ignore_records, face_reader);
    }
  }
  header.is_text ? require_end_of_data(lines) : require_end_of_data(body);
  cloud.mesh.triangles = polygons.triangulate(cloud.get_points());
  cloud.metadata.unread_names.append_range(unread_names);
  return cloud;
}

std::vector<std::string> list_lost_in_ply(const PointCloud& cloud) {
  std::vector<std::string> names;
  for (const auto& [name, values] : cloud.attributes) {
    if (is_64_bit_integer(values) && !cast_exactly(values, AttributeDType::f64))
      names.push_back("last digits of " + name);
  }
  return names;
}

void write_ply(std::ostream& out, const Geometry& geometry, Encoding encoding) {
  std::optional<PointCloud> narrowed_cloud;
  if (std::ranges::any_of(std::views::values(geometry.get_cloud().attributes), is_64_bit_integer))
    narrowed_cloud = narrow_64_bit_integers(geometry.get_cloud());
  const PointCloud& cloud = narrowed_cloud ? *narrowed_cloud : geometry.get_cloud();
  const RecordLayout layout = select_record_layout(cloud, ColorLayout::channels, encoding);
  out << std::format("ply\nformat {} 1.0\nelement vertex {}\n",
                     encoding == Encoding::ascii ? "ascii" : "binary_little_endian", cloud.points.size());
  for (const Field& field : make_record_fields(cloud, layout))
    out << std::format("property {} {}\n", get_type_name(field.type), field.name);
  if (geometry.is_mesh())
    out << std::format("element face {}\nproperty list uchar int vertex_indices\n", geometry.mesh.triangles.size());
  out << "end_header\n";
  write_records(out, cloud, layout);
  write_faces(out, geometry.mesh.triangles, encoding);
}

}  // namespace camfgp
