// STL: unindexed triangles, as text or as an 80-byte title, a count, and 50 bytes per triangle.
#include <ostream>

#include "camfgp/data/geometry/mesh_properties.h"
#include "camfgp/data/io/codecs.h"
#include "camfgp/data/io/common/vertex_welder.h"

namespace camfgp {
namespace {

constexpr std::size_t kTitleSize = 80, kHeaderSize = 84, kTriangleSize = 50;

Index read_declared_triangle_count(std::string_view bytes) {
  bytes.remove_prefix(std::min(kTitleSize, bytes.size()));
  return static_cast<Index>(consume_number(bytes, {'u', 4}));
}

TriangleMesh read_binary(std::string_view bytes) {
  Table table{"triangles", read_declared_triangle_count(bytes), make_float_fields("nx ny nz x y z x y z x y z")};
  require_at_most(limit::kMaxFaceCount, static_cast<double>(table.row_count), "faces");
  table.add_field({"spare", {'u', 2}});
  bytes.remove_prefix(kHeaderSize);
  VertexWelder welder;
  read_binary_records(bytes, table, [&](std::span<const double> records) {
    for (; !records.empty(); records = records.subspan(table.fields.size())) {
      for (const int offset : {3, 6, 9}) welder.add_vertex({records[offset], records[offset + 1], records[offset + 2]});
      welder.end_face();
    }
  });
  require_end_of_data(bytes);
  return welder.take_mesh();
}

TriangleMesh read_text(std::string_view text) {
  VertexWelder welder;
  std::string keyword;
  for (LineTokenizer lines(text); lines.read_next_line();) {
    keyword = to_lower_case(lines.get_tokens()[0]);
    if (keyword == "vertex") {
      if (lines.get_tokens().size() != 4) lines.reject_line("vertex X Y Z");
      welder.add_vertex({lines.parse_double(1), lines.parse_double(2), lines.parse_double(3)});
    } else if (keyword == "endloop" || keyword == "endfacet") {
      welder.end_face();
    } else if (keyword != "facet" && keyword != "outer" && !keyword.starts_with("solid") &&
               !keyword.starts_with("end") && keyword != "color") {
      lines.reject_line("a line of a facet, such as vertex X Y Z,");
    }
  }
  require(keyword == "end" || keyword.starts_with("endsolid"),
          "the last line is not endsolid; the file is truncated, so copy or export it again");
  return welder.take_mesh();
}

/// A reader joins the triangles by their coordinates, so rounding must neither merge vertices nor distort the shape.
void require_float32_precision(const Points& vertices) {
  constexpr double kNegligibleError = 1e-6, kMaxError = 1e-3;
  const auto [low, high] = compute_bounding_box(vertices);
  const double error = compute_float32_error(vertices), diagonal = (high - low).norm();
  if (error <= kNegligibleError * diagonal) return;
  Points rounded_vertices = vertices;
  for (Point& vertex : rounded_vertices) {
    for (double& value : vertex) value = static_cast<float>(value);
  }
  require(error <= kMaxError * diagonal &&
              remove_duplicate_points(rounded_vertices).size() == remove_duplicate_points(vertices).size(),
          "binary STL's float32 would move the vertices by {:.3g}, in a mesh of size {:.3g} that is far from the "
          "origin; write it with `ascii`, or as .ply",
          error, diagonal);
}

void write_binary(std::ostream& out, const TriangleMesh& mesh) {
  require_float32_precision(mesh.vertices.points);
  std::string record = "camfgp";
  record.resize(kTitleSize);
  append_bytes(record, static_cast<std::uint32_t>(mesh.triangles.size()));
  out << record;
  for (const Face& face : mesh.triangles) {
    record.clear();
    append_bytes(record, normalize_to_float(compute_area_vector(mesh.vertices.points, face)));
    for (const std::uint32_t vertex : face) {
      for (const double value : mesh.vertices.points[vertex]) append_bytes(record, static_cast<float>(value));
    }
    record.resize(kTriangleSize);
    out << record;
  }
}

void write_text(std::ostream& out, const TriangleMesh& mesh) {
  const RecordLayout layout = select_record_layout(mesh.vertices, ColorLayout::opaque, Encoding::ascii);
  out << "solid camfgp\n";
  for (const Face& face : mesh.triangles) {
    const auto [x, y, z] = normalize_to_float(compute_area_vector(mesh.vertices.points, face));
    out << std::format("facet normal {} {} {}\nouter loop\n", x, y, z);
    for (const std::uint32_t vertex : face)
      out << "vertex " << format_coordinates(mesh.vertices.points[vertex], layout) << '\n';
    out << "endloop\nendfacet\n";
  }
  out << "endsolid camfgp\n";
}

}  // namespace

Geometry read_stl(MappedFile& source) {
  // Many binary files also start with "solid". They are detected by their size or, if truncated, by a zero byte.
  const std::string_view bytes = source.get_bytes();
  if (bytes.size() >= kHeaderSize &&
      bytes.size() == kHeaderSize + kTriangleSize * read_declared_triangle_count(bytes)) {
    return read_binary(bytes);
  }
  const bool is_text = !source.get_text().substr(0, kHeaderSize).contains('\0');
  return is_text ? read_text(source.get_text()) : read_binary(bytes);
}

void write_stl(std::ostream& out, const Geometry& geometry, Encoding encoding) {
  encoding == Encoding::ascii ? write_text(out, geometry.mesh) : write_binary(out, geometry.mesh);
}

}  // namespace camfgp
