// Small files in formats that camfgp cannot write, used by the tests and as the fuzzer's seed corpus.
#pragma once

#include "file_helpers.h"

namespace camfgp {

inline const Points kTwoPoints{{1.5, 2.5, 3.5}, {-4, 5, 0.25}};
inline const std::string kPly =
    "ply\nformat ascii 1.0\nelement vertex 2\nproperty float x\nproperty float y\nproperty float z\nend_header\n"
    "1.5 2.5 3.5\n-4 5 0.25\n";
inline const std::string kPcd =
    "# .PCD v0.7\nVERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH 2\nHEIGHT 1\nPOINTS 2\n"
    "DATA ascii\n1.5 2.5 3.5\n-4 5 0.25\n";

inline std::string make_npy(const std::string& dtype, bool is_fortran_order, const std::string& shape,
                            const std::string& body, char version = 1) {
  const std::string header = std::format("{{'descr': {}, 'fortran_order': {}, 'shape': ({}), }}\n", dtype,
                                         is_fortran_order ? "True" : "False", shape);
  const std::string size = encode_bytes<std::size_t>({header.size()}).substr(0, version == 1 ? 2 : 4);
  return std::string("\x93NUMPY") + version + '\0' + size + header + body;
}

inline std::string make_binary_ply(const std::string& byte_order, const std::string& dtype, Index point_count,
                                   const std::string& body) {
  return std::format(
             "ply\nformat binary_{0}_endian 1.0\nelement vertex {2}\nproperty {1} x\nproperty {1} y\nproperty {1} z\n"
             "end_header\n",
             byte_order, dtype, point_count) +
         body;
}

/// kTwoPoints field by field, in one literal run of LZF.
inline std::string make_compressed_pcd() {
  return replace_substrings(kPcd, "ascii\n1.5 2.5 3.5\n-4 5 0.25\n", "binary_compressed\n") +
         encode_bytes<std::uint32_t>({25, 24}) + '\x17' + encode_bytes<float>({1.5, -4, 2.5, 5, 3.5, 0.25});
}

/// kTwoPoints after an element with a list property, and with a list property among the vertex properties.
inline std::string make_ply_with_lists() {
  return "ply\nformat binary_little_endian 1.0\nelement face 1\nproperty list uchar short corners\nelement vertex 2\n"
         "property float z\nproperty list char uchar tags\nproperty float x\nproperty float y\nend_header\n\3" +
         encode_bytes<std::int16_t>({0, 1, 1}) + encode_bytes<float>({3.5}) + "\2ab" +
         encode_bytes<float>({1.5, 2.5, 0.25}) + '\0' + encode_bytes<float>({-4, 5});
}

/// An L-shaped polygon of area 3. A triangle fan from its first vertex would cover a larger area.
inline const std::string kPolygonVertices = "2 1 0\n1 1 0\n1 2 0\n0 2 0\n0 0 0\n2 0 0\n";
inline const std::string kOff = "OFF\n6 1 0\n" + kPolygonVertices + "6 0 1 2 3 4 5\n";
inline const std::string kObj =
    "v " + replace_substrings(kPolygonVertices, "\n", "\nv ").substr(0, 46) + "f 1 2 3 4 5 6\n";
inline const std::string kMeshPly =
    "ply\nformat ascii 1.0\nelement vertex 6\nproperty float x\nproperty float y\nproperty float z\nelement face 1\n"
    "property list uchar int vertex_indices\nend_header\n" +
    kPolygonVertices + "6 0 1 2 3 4 5\n";
inline const std::string kStl =
    "solid a\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 3 0 0\nvertex 0 2 0\nendloop\nendfacet\nendsolid "
    "a\n";

/// A unit square as a triangle strip, with a color for each vertex.
inline const std::string kGltfBuffer =
    encode_bytes<float>({0, 0, 0, 1, 0, 0, 0, 1, 0, 1, 1, 0}) + std::string{0, 1, 2, 3} + std::string(16, '\xFF');
inline const std::string kGltf = R"({"asset":{"version":"2.0"},"buffers":[{"uri":"my%20data.bin","byteLength":68}],
"images":[{"uri":"absent.png"}],"bufferViews":[{"buffer":0,"byteLength":68}],
"accessors":[{"bufferView":0,"componentType":5126,"count":4,"type":"VEC3"},
{"bufferView":0,"byteOffset":48,"componentType":5121,"count":4,"type":"SCALAR"},
{"bufferView":0,"byteOffset":52,"componentType":5121,"normalized":true,"count":4,"type":"VEC4"}],
"meshes":[{"primitives":[{"attributes":{"POSITION":0,"COLOR_0":2},"indices":1,"mode":5}]}],"scenes":[{"nodes":[0]}],
"nodes":[{"mesh":0}]})";

inline std::string make_glb(std::string json) {
  json = replace_substrings(json, R"("uri":"my%20data.bin",)", "");
  json.resize((json.size() + 3) / 4 * 4, ' ');
  const auto size = static_cast<int>(json.size());
  return "glTF" + encode_bytes<int>({2, 96 + size, size}) + "JSON" + json + encode_bytes<int>({68}) + "BIN" + '\0' +
         kGltfBuffer;
}

inline const std::string kKittiCalibration =
    "P0: 1 2 3\nR0_rect: 1 0 0 0 1 0 0 0 1\nTr_velo_to_cam: 0 -1 0 0 0 0 -1 0 1 0 0 -2\n";
inline const std::string kKittiLabels =
    "DontCare -1 -1 -10 503 169 590 190 -1 -1 -1 -1000 -1000 -1000 -10\nCar 0 0 0 1 2 3 4 1 2 4 -5 0.5 8 -2.2143\n";

}  // namespace camfgp
