// Runs the program with 1 GB of address space on inputs that exceed a limit or declare more data than they contain.
#include <sys/wait.h>

#include "camfgp/models/pretrained/pretrained.h"
#include "camfgp/tensor/safetensors.h"
#include "data/samples.h"
#include "support/depth_png.h"
#include "support/paths.h"

namespace camfgp {
namespace {

// A sanitizer reserves terabytes of address space.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool kHasMemoryLimit = false;
#else
constexpr bool kHasMemoryLimit = true;
#endif

constexpr const char* kDepthCommand = "info --intrinsics 1,1,0,0";
constexpr const char* kNetworkCommand = "bench infer --arch";

struct InvalidInput {
  std::string name, bytes;
  /// A substring of the error message.
  std::string expected_message;
  std::string command = "info";
  /// If nonzero, the file is extended to this size as a sparse file.
  std::uintmax_t file_size = 0;
};

void expect_inputs_rejected(const TemporaryDirectory& directory, const std::vector<InvalidInput>& inputs) {
  for (const InvalidInput& input : inputs) {
    const Path file = write_test_file(directory / input.name, input.bytes);
    if (input.file_size > 0) std::filesystem::resize_file(file, input.file_size);
    const int wait_status = std::system(
        std::format("cd '{}' && {} exec '{}' {} {} --device cpu --threads 1 2>notes", directory.get_path().string(),
                    kHasMemoryLimit ? "ulimit -v 976562 &&" : "", get_program_path(), input.command, input.name)
            .c_str());
    const std::string stderr_text = read_file(directory / "notes");
    INFO(input.name, ": ", stderr_text);
    CHECK((WIFEXITED(wait_status) && WEXITSTATUS(wait_status) == 1));
    CHECK(stderr_text.c_str() == doctest::Contains((input.name + ": ").c_str()));
    CHECK(stderr_text.c_str() == doctest::Contains(input.expected_message.c_str()));
  }
}

std::string repeat_string(const std::string& part, Index repeat_count) {
  std::string result;
  for (Index i = 0; i < repeat_count; ++i) result += part;
  return result;
}

/// Returns a file of each format whose header declares `point_count` points, but which contains only a few.
std::vector<InvalidInput> make_files_declaring_points(std::uint32_t point_count, const std::string& expected_message) {
  const TemporaryDirectory directory;
  write_cloud(directory / "a.las", {kTwoPoints});
  const std::string count_text = std::to_string(point_count), point_data(120, '\1');
  return {{"text.ply", replace_substrings(kPly, "vertex 2", "vertex " + count_text), expected_message},
          {"binary.ply", make_binary_ply("little", "float", point_count, point_data), expected_message},
          {"text.pcd", replace_substrings(kPcd, "POINTS 2", "POINTS " + count_text), expected_message},
          {"compressed.pcd", replace_substrings(make_compressed_pcd(), "POINTS 2", "POINTS " + count_text),
           expected_message},
          {"a.npy", make_npy("'<f4'", true, count_text + ", 3", point_data), expected_message},
          {"a.las", read_file(directory / "a.las").replace(107, 4, encode_bytes(std::vector{point_count})),
           expected_message},
          {"a.off", "OFF " + count_text + " 0 0\n" + kPolygonVertices, expected_message},
          {"a.pts", count_text + "\n" + kPolygonVertices, expected_message}};
}

std::vector<InvalidInput> make_files_declaring_faces(std::uint32_t face_count, const std::string& expected_message) {
  const std::string count_text = std::to_string(face_count);
  return {{"mesh.ply", replace_substrings(kMeshPly, "face 1", "face " + count_text), expected_message},
          {"mesh.off", replace_substrings(kOff, "6 1 0", "6 " + count_text + " 0"), expected_message},
          {"mesh.stl", std::string(80, '\0') + encode_bytes(std::vector{face_count}) + std::string(50, '\0'),
           expected_message}};
}

std::string make_png_declaring_size(int side) {
  return encode_png_header(side, side, 16, 0) + make_png(1, 16, {1}).substr(33);
}

std::string encode_safetensors_header(const std::string& header) {
  return encode_bytes<std::size_t>({header.size()}) + header;
}

/// Returns a model file with the pretrained weights, a valid checksum, and `network_json` as its configuration.
std::string make_model_bytes(const std::string& network_json) {
  const TemporaryDirectory directory;
  Safetensors model = parse_safetensors(get_pretrained_model_bytes(), "shipped");
  model.metadata["network"] = network_json;
  save_safetensors(directory / "a", model);
  return read_file(directory / "a");
}

TEST_CASE(
    "a header that declares more data than its file contains is rejected within 1 GB, and the error gives the counts") {
  const TemporaryDirectory directory;
  expect_inputs_rejected(directory, make_files_declaring_points(400'000'000, "declares 400000000 points"));
  expect_inputs_rejected(directory, make_files_declaring_faces(400'000'000, "declares 400000000"));
  const std::string pcd = replace_substrings(make_compressed_pcd(), "POINTS 2", "POINTS 300000000");
  expect_inputs_rejected(
      directory,
      {{"empty.ply", "", "0 bytes"},
       {"block.pcd",
        replace_substrings(pcd, encode_bytes<unsigned>({25, 24}), encode_bytes<unsigned>({25, 3'600'000'000})),
        "25 bytes are too few for 300000000"},
       {"a.png", make_png_declaring_size(10'000), "too few for 10000 x 10000", kDepthCommand},
       {"chunk.png", make_png(1, 16, {1}).replace(33, 4, encode_bytes<int>({900'000'000}, true)), "truncated",
        kDepthCommand},
       {"a.safetensors",
        encode_safetensors_header(R"({"a":{"dtype":"U8","shape":[4000000000],"data_offsets":[0,4000000000]}})"),
        "shorter than its header"},
       {"wide.safetensors", make_model_bytes(R"({"coarse_width":2048,"coarse_depth":6})"), "where the network has"}});
  if (!has_format_support("a.glb")) return;
  expect_inputs_rejected(
      directory,
      {{"a.glb", make_glb(replace_substrings(kGltf, "\"count\":4", "\"count\":400000000")), "400000000 elements"},
       {"buffer.glb", make_glb(replace_substrings(kGltf, ":68", ":4000000000")), "4000000000"}});
}

TEST_CASE("a cloud or mesh that exceeds a limit is rejected within 1 GB, and the error gives the limit") {
  const TemporaryDirectory directory;
  expect_inputs_rejected(directory,
                         make_files_declaring_points(500'000'001, "500000001 points, and the limit is 500000000"));
  expect_inputs_rejected(directory,
                         make_files_declaring_faces(1'000'000'001, "1000000001 faces, and the limit is 1000000000"));
  std::string star_vertices, face_line = "f";
  for (int i = 0; i < 20'001; ++i) {
    const double angle = 3.1e-4 * i, radius = 1 + i % 2;
    star_vertices += std::format("v {} {} 0\n", radius * std::cos(angle), radius * std::sin(angle));
    face_line += std::format(" {}", i + 1);
  }
  const std::string ply_header = "ply\nformat ascii 1.0\n";
  expect_inputs_rejected(
      directory, {{"long.ply", kPly, "the limit is 64000000000", "info", 64'000'000'001},
                  {"header.ply", ply_header + repeat_string("comment\n", 2'100'000), "limit of 16777216 bytes"},
                  {"header.npy", "\x93NUMPY\2" + std::string{0, 1, 0, 0, 1}, "the limit is 16777216"},
                  {"line.xyz", "1 2 3", "limit of 33554432 bytes", "info", 500'000'000},
                  {"words.xyz", repeat_string("1 ", 1'000'001), "more than 1000000 tokens"},
                  {"fields.csv", repeat_string("1,", 10'001), "more than 10000 fields"},
                  {"elements.ply", ply_header + repeat_string("element a 0\n", 10'001), "more than 10000 elements"},
                  {"field.pcd", replace_substrings(kPcd, "COUNT 1 1 1", "COUNT 1 1 1000001"), "1 to 1000000"},
                  {"star.obj", star_vertices + face_line, "the limit is 20000"}});
  if (kHasMemoryLimit)
    expect_inputs_rejected(directory, {{"large.bin", "", "not enough memory", "info", 1'600'000'000}});

  if (!has_format_support("a.glb")) return;
  write_test_file(directory / "my data.bin", std::string(120'000, '\0'));
  const auto make_scene = [](Index node_count) {
    const std::string node = R"({"mesh":0,"extensions":{"EXT_mesh_gpu_instancing":{"attributes":{"SCALE":0}}}})";
    const std::string large_gltf =
        replace_substrings(replace_substrings(kGltf, ":68", ":120000"), "\"count\":4", "\"count\":10000");
    return replace_substrings(replace_substrings(large_gltf, "scenes", "unused"), R"({"mesh":0})",
                              repeat_string(node + ",", node_count - 1) + node);
  };
  expect_inputs_rejected(directory,
                         {{"many.gltf", make_scene(1001), "instances, and the limit is 10000000"},
                          {"large.gltf", make_scene(2), "points and faces, and the limit is 200000000"},
                          {"deep.gltf", "{\"extras\":" + repeat_string("[", 500'000), "more than 100 levels"}});
}

TEST_CASE("sensor data or a network that exceeds a limit is rejected within 1 GB, and the error gives the limit") {
  const TemporaryDirectory directory;
  write_test_file(directory / "frame.xyz", kPolygonVertices);
  write_test_file(directory / "depth.png", make_png(1, 8, {1}));
  const std::string nested_json =
      "{\"architecture\":" + repeat_string("[", 500'000) + repeat_string("]", 500'000) + "}";
  const std::string oversized_config = R"({"coarse_width":2048,"coarse_depth":32})",
                    camera_command = "info depth.png --intrinsics";
  expect_inputs_rejected(
      directory,
      {{"a.png", make_png_declaring_size(10'001), "pixels, and the limit is 100000000", kDepthCommand},
       {"boxes.txt", repeat_string("0 0 0 1 1 1 0\n", 10'001), "more than 10000 boxes", "info frame.xyz --boxes"},
       {"camera.json", "{\n", "the limit is 16777216", camera_command, 20'000'000},
       {"deep-camera.json", nested_json, "more than 100 levels", camera_command},
       {"long.json", "{", "the limit is 16777216", kNetworkCommand, 2'000'000'000},
       {"deep.json", nested_json, "more than 100 levels", kNetworkCommand},
       {"huge.json", oversized_config, "parameters, and the limit is 500000000", kNetworkCommand},
       {"wide.json", R"({"fine_width":2049})", "in [1, 2048]", kNetworkCommand},
       {"dense.json", R"({"points":[8192,8192,128,32],"splits":[64,64]})", "in [1, 16777216]", kNetworkCommand},
       {"huge.safetensors", make_model_bytes(oversized_config), "parameters, and the limit is 500000000"},
       {"deep.safetensors", make_model_bytes(nested_json), "more than 100 levels"},
       {"header.safetensors", encode_bytes<Index>({20'000'000}), "the limit is 16777216", "info", 30'000'000}});
}

}  // namespace
}  // namespace camfgp
