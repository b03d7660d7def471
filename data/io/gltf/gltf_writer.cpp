// Writing glTF and GLB: one node with one primitive, in a single file. It needs no optional library.
#include <array>
#include <ostream>
#include <span>
#include <string>
#include <vector>

#include "camfgp/data/io/codecs.h"
#include "camfgp/data/io/common/base64.h"
#include "camfgp/data/io/gltf/srgb.h"

namespace camfgp {
namespace {

constexpr int kUnsignedInt = 5125, kFloat = 5126;
constexpr int kVertexTarget = 34962, kIndexTarget = 34963, kPointsMode = 0, kTrianglesMode = 4;

void append_item(std::string& list, const std::string& item) { list += (list.empty() ? "" : ",") + item; }

/// Returns floats, because 8 linear bits would merge the dark colors.
std::vector<std::array<float, 4>> convert_colors_to_linear(std::span<const Color> colors) {
  std::array<float, 256> table{};
  for (int i = 0; i < 256; ++i) table[i] = static_cast<float>(convert_srgb_to_linear(i / 255.0));
  std::vector<std::array<float, 4>> linear_colors;
  linear_colors.reserve(colors.size());
  for (const auto& [red, green, blue, alpha] : colors)
    linear_colors.push_back({table[red], table[green], table[blue], static_cast<float>(alpha) / 255});
  return linear_colors;
}

class GltfBuilder {
 public:
  explicit GltfBuilder(const Geometry& geometry) : has_faces_(geometry.is_mesh()) {
    const PointCloud& cloud = geometry.get_cloud();
    add_positions(cloud);
    if (cloud.has_attribute(kNormals)) add_attribute("NORMAL", cloud.get_attribute(kNormals), kFloat, "VEC3");
    if (cloud.has_attribute(kColors))
      add_attribute("COLOR_0", convert_colors_to_linear(cloud.get_attribute(kColors)), kFloat, "VEC4");
    // The flags are stored as floats, because each element of a vertex attribute must be aligned to 4 bytes.
    if (cloud.has_attribute(kAddedFlags)) {
      add_attribute("_ADDED", std::vector<float>(std::from_range, cloud.get_attribute(kAddedFlags)), kFloat, "SCALAR");
    }
    if (cloud.has_attribute(kConfidences))
      add_attribute("_CONFIDENCE", cloud.get_attribute(kConfidences), kFloat, "SCALAR");
    if (has_faces_) {
      add_accessor(std::as_bytes(std::span(geometry.mesh.triangles)), 3 * geometry.mesh.triangles.size(), kUnsignedInt,
                   "SCALAR", kIndexTarget);
    }
  }

  const std::string& get_buffer() const { return buffer_; }

  std::string serialize_json(std::string_view extra_buffer_fields) const {
    const std::string indices = has_faces_ ? std::format(R"(,"indices":{})", accessor_count_ - 1) : "";
    return std::format(R"({{"asset":{{"version":"2.0","generator":"camfgp"}},"scene":0,"scenes":[{{"nodes":[0]}}],)"
                       R"("nodes":[{{"mesh":0,"translation":[{},{},{}]}}],)"
                       R"("meshes":[{{"primitives":[{{"mode":{},"attributes":{{{}}}{}}}]}}],)"
                       R"("accessors":[{}],"bufferViews":[{}],"buffers":[{{"byteLength":{}{}}}]}})",
                       translation_[0], translation_[1], translation_[2], has_faces_ ? kTrianglesMode : kPointsMode,
                       attributes_, indices, accessors_, buffer_views_, buffer_.size(), extra_buffer_fields);
  }

 private:
  /// Positions are float32, so a cloud far from the origin is centered, and the node's translation moves it back.
  void add_positions(const PointCloud& cloud) {
    const auto [low, high] = compute_bounding_box(cloud.points);
    if (!is_float32_sufficient(cloud.points)) translation_ = low / 2 + high / 2;
    const auto convert_point = [&](const Point& point) {
      const Point offset = point - translation_;
      return std::array{static_cast<float>(offset[0]), static_cast<float>(offset[1]), static_cast<float>(offset[2])};
    };
    const auto format_corner = [&](const Point& corner) {
      const auto [x, y, z] = convert_point(corner);
      require(is_finite({x, y, z}), "the coordinates exceed the range of glTF's float32; write .ply instead");
      return std::format("[{},{},{}]", double{x}, double{y}, double{z});
    };
    std::vector<std::array<float, 3>> positions(cloud.points.size());
    std::ranges::transform(cloud.points, positions.begin(), convert_point);
    add_attribute("POSITION", positions, kFloat, "VEC3",
                  std::format(R"(,"min":{},"max":{})", format_corner(low), format_corner(high)));
  }

  template <class Values>
  void add_attribute(const char* name, const Values& values, int component_type, const char* type,
                     std::string_view extra_fields = "") {
    append_item(attributes_, std::format(R"("{}":{})", name, accessor_count_));
    add_accessor(std::as_bytes(std::span(values)), values.size(), component_type, type, kVertexTarget, extra_fields);
  }

  void add_accessor(std::span<const std::byte> bytes, std::size_t element_count, int component_type, const char* type,
                    int target, std::string_view extra_fields = "") {
    append_item(buffer_views_, std::format(R"({{"buffer":0,"byteOffset":{},"byteLength":{},"target":{}}})",
                                           buffer_.size(), bytes.size(), target));
    append_item(accessors_, std::format(R"({{"bufferView":{},"componentType":{},"count":{},"type":"{}"{}}})",
                                        accessor_count_++, component_type, element_count, type, extra_fields));
    buffer_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }

  bool has_faces_;
  Point translation_ = Point::Zero();
  int accessor_count_ = 0;
  std::string buffer_, attributes_, accessors_, buffer_views_;
};

}  // namespace

void write_gltf(std::ostream& out, const Geometry& geometry, Encoding /*encoding*/) {
  const GltfBuilder builder(geometry);
  const std::string digits = encode_base64(std::as_bytes(std::span(builder.get_buffer())));
  out << builder.serialize_json(std::format(R"(,"uri":"data:application/octet-stream;base64,{}")", digits)) << '\n';
}

void write_glb(std::ostream& out, const Geometry& geometry, Encoding /*encoding*/) {
  constexpr std::size_t kHeaderSize = 12, kChunkHeaderSize = 8;
  const GltfBuilder builder(geometry);
  const std::string& buffer = builder.get_buffer();
  std::string json = builder.serialize_json("");
  json.resize((json.size() + 3) / 4 * 4, ' ');
  const std::size_t file_size = kHeaderSize + 2 * kChunkHeaderSize + json.size() + buffer.size();
  require(file_size <= UINT32_MAX, "a GLB file holds at most 4 GiB, and this needs {} bytes; write .ply instead",
          file_size);
  const auto encode_number = [](std::size_t value) {
    std::string bytes;
    append_bytes(bytes, static_cast<std::uint32_t>(value));
    return bytes;
  };
  out << "glTF" << encode_number(2) << encode_number(file_size) << encode_number(json.size()) << "JSON" << json
      << encode_number(buffer.size()) << "BIN" << '\0' << buffer;
}

}  // namespace camfgp
