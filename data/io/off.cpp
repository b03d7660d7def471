// Geomview's format: a keyword, the counts, a line for each vertex, and a line for each face.
#include <ostream>

#include "camfgp/data/io/codecs.h"
#include "camfgp/data/io/common/triangulation.h"

namespace camfgp {
namespace {

struct Header {
  /// The characters before "off": st for texture coordinates, c for colors, n for normals.
  std::string prefix;
  Index vertex_count, face_count;
};

Header read_header(LineTokenizer& lines) {
  require(lines.read_next_line(), "the file has only blank lines and comments; export it again");
  const std::string first_token = to_lower_case(lines.get_tokens()[0]);
  const std::size_t keyword_offset = first_token.find("off");
  const std::string prefix = first_token.substr(0, keyword_offset);
  if (keyword_offset == std::string::npos || prefix.find_first_not_of("stcn") != std::string::npos) {
    lines.reject_line("OFF, COFF or NOFF");
  }
  // The counts may be on the keyword's line and, in ModelNet, even in the same token.
  Tokens counts = split_string(lines.get_line().substr(keyword_offset + 3), " \t");
  if (counts.empty() && lines.read_next_line()) counts = lines.get_tokens();
  require(!counts.empty(), "the file ends before its counts; copy or export it again");
  if (counts.size() < 2) lines.reject_line("the counts of vertices and faces, as text,");
  return {prefix, lines.parse_count_token(counts[0]), lines.parse_count_token(counts[1])};
}

/// The keyword determines the fields, and the first vertex determines whether colors have an alpha channel.
Table make_vertex_table(const Header& header, LineTokenizer lines) {
  const auto has_prefix = [&](char character) { return header.prefix.contains(character); };
  Table table{.row_count = header.vertex_count,
              .fields = make_float_fields(has_prefix('n') ? "x y z nx ny nz" : "x y z")};
  const Index token_count = lines.read_next_line() ? std::ssize(lines.get_tokens()) : 0;
  const Index channel_count = token_count - std::ssize(table.fields) - (has_prefix('t') ? 2 : 0);
  if (has_prefix('c') && channel_count >= 3) {
    for (const Field& field : make_float_fields(channel_count == 3 ? "red green blue" : "red green blue alpha"))
      table.add_field(field);
  }
  if (token_count > std::ssize(table.fields))
    table.add_field({.name = has_prefix('t') ? "st" : "", .value_count = token_count - std::ssize(table.fields)});
  return table;
}

}  // namespace

Geometry read_off(MappedFile& source) {
  LineTokenizer lines(source.get_text());
  const Header header = read_header(lines);
  require_at_most(limit::kMaxFaceCount, static_cast<double>(header.face_count), "faces");
  Geometry cloud = read_text_cloud(lines, make_vertex_table(header, lines));
  PolygonList polygons;
  std::vector<double> vertex_indices;
  for (Index face_index = 0; face_index < header.face_count; ++face_index) {
    if (!lines.read_next_line()) throw_truncated_error({"faces", header.face_count}, face_index);
    vertex_indices.clear();
    // A color may follow the vertex indices.
    for (Index token_index = 1, polygon_size = lines.parse_count(0); token_index <= polygon_size; ++token_index)
      vertex_indices.push_back(lines.parse_double(token_index));
    polygons.add_polygon(vertex_indices);
  }
  require_end_of_data(lines);
  cloud.mesh.triangles = polygons.triangulate(cloud.get_points());
  return cloud;
}

void write_off(std::ostream& out, const Geometry& geometry, Encoding /*encoding*/) {
  const PointCloud& cloud = geometry.get_cloud();
  const auto colors = cloud.get_attribute(kColors);
  const auto normals = cloud.get_attribute(kNormals);
  const RecordLayout layout = select_record_layout(cloud, ColorLayout::channels, Encoding::ascii);
  out << std::format("{}{}OFF\n{} {} 0\n", colors.empty() ? "" : "C", normals.empty() ? "" : "N", cloud.points.size(),
                     geometry.mesh.triangles.size());
  for (std::size_t i = 0; i < cloud.points.size(); ++i) {
    out << format_coordinates(cloud.points[i], layout);
    if (!normals.empty()) out << std::format(" {} {} {}", normals[i][0], normals[i][1], normals[i][2]);
    for (int channel = 0; channel < 4 && !colors.empty(); ++channel) {
      out << std::format(" {}", int{colors[i][channel]});
    }
    out << '\n';
  }
  for (const auto& [a, b, c] : geometry.mesh.triangles) out << std::format("3 {} {} {}\n", a, b, c);
}

}  // namespace camfgp
