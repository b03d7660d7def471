// Wavefront's format: a keyword on each line. Only v, vn and f are read.
// tinyobjloader is not used, because it reads an unparsable number, such as "nan", as 0, and "1,5" as 1.
#include <ostream>

#include "camfgp/data/io/codecs.h"
#include "camfgp/data/io/common/triangulation.h"

namespace camfgp {
namespace {

class ObjReader {
 public:
  explicit ObjReader(std::string_view text) : lines_(text) {}

  TriangleMesh read_mesh() {
    while (lines_.read_next_line()) {
      const std::string keyword = to_lower_case(lines_.get_tokens()[0]);
      if (keyword == "v") read_vertex();
      if (keyword == "vn") read_normal();
      if (keyword == "f") read_face();
    }
    require(vertex_count_ > 0,
            "no line starts with \"v \", so there are no vertices; export the file again as Wavefront OBJ");
    PointCloud cloud = std::move(builder_.take_cloud().get_cloud());
    if (!all_vertices_have_color_) cloud.remove_attribute(kColors);
    if (has_per_vertex_normals_ && normals_.size() == vertex_count_)
      cloud.set_attribute(kNormals.name, std::move(normals_));
    std::vector<Face> triangles = polygons_.triangulate(cloud.points);
    return {std::move(cloud), std::move(triangles)};
  }

 private:
  /// Reads x y z, optionally followed by a weight or a color.
  void read_vertex() {
    const bool has_color = lines_.get_tokens().size() >= 7;
    std::array<double, 6> record{};
    for (int i = 0; i < (has_color ? 6 : 3); ++i) record[i] = lines_.parse_double(i + 1);
    builder_.add_records(record);
    all_vertices_have_color_ = all_vertices_have_color_ && has_color;
    ++vertex_count_;
  }

  void read_normal() {
    Normal normal{};
    // Some exporters write an undefined normal as -1.#IND, which must not invalidate the mesh.
    for (std::size_t i = 0; i < 3 && i + 1 < lines_.get_tokens().size(); ++i) {
      normal[i] = static_cast<float>(parse_number(lines_.get_tokens()[i + 1]).value_or(NAN));
    }
    normals_.push_back(normal);
  }

  void read_face() {
    face_indices_.clear();
    for (std::size_t token_index = 1; token_index < lines_.get_tokens().size();) {
      const std::string_view token = lines_.get_tokens()[token_index++];
      if (token != "\\") {
        read_face_vertex(token);
      } else if (lines_.read_next_line()) {
        token_index = 0;
      }
    }
    polygons_.add_polygon(face_indices_);
  }

  /// Parses vertex/texture/normal. Indices are 1-based, or relative to the end if negative.
  void read_face_vertex(std::string_view token) {
    const std::size_t slash = token.find('/'), last_slash = token.rfind('/');
    const std::string_view vertex_token = token.substr(0, slash);
    const Index vertex_index = vertex_token.starts_with('-')
                                   ? vertex_count_ - lines_.parse_count_token(vertex_token.substr(1))
                                   : lines_.parse_count_token(vertex_token) - 1;
    if (vertex_index < 0) lines_.reject_line("a face with 1-based vertex indices");
    face_indices_.push_back(static_cast<double>(vertex_index));
    if (last_slash != slash && token.substr(last_slash + 1) != vertex_token) has_per_vertex_normals_ = false;
  }

  LineTokenizer lines_;
  CloudBuilder builder_{{.fields = make_float_fields("x y z red green blue")}, 0};
  PolygonList polygons_;
  std::vector<double> face_indices_;
  AttributeArray normals_ = AttributeArray::create_zeros<Normal>();
  Index vertex_count_ = 0;
  bool all_vertices_have_color_ = true, has_per_vertex_normals_ = true;
};

}  // namespace

Geometry read_obj(MappedFile& source) { return ObjReader(source.get_text()).read_mesh(); }

void write_obj(std::ostream& out, const Geometry& geometry, Encoding /*encoding*/) {
  const PointCloud& cloud = geometry.get_cloud();
  const auto colors = cloud.get_attribute(kColors);
  const auto normals = cloud.get_attribute(kNormals);
  const RecordLayout layout = select_record_layout(cloud, ColorLayout::opaque, Encoding::ascii);
  for (std::size_t i = 0; i < cloud.points.size(); ++i) {
    out << "v " << format_coordinates(cloud.points[i], layout);
    for (int channel = 0; channel < 3 && !colors.empty(); ++channel) {
      out << std::format(" {:.4f}", colors[i][channel] / 255.0);
    }
    out << '\n';
  }
  for (const auto& [x, y, z] : normals) out << std::format("vn {} {} {}\n", x, y, z);
  for (const auto& [a, b, c] : geometry.mesh.triangles) {
    out << (normals.empty() ? std::format("f {} {} {}\n", a + 1, b + 1, c + 1)
                            : std::format("f {0}//{0} {1}//{1} {2}//{2}\n", a + 1, b + 1, c + 1));
  }
}

}  // namespace camfgp
