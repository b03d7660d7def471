// Compiles tinygltf, which is slow to compile and seldom changes, and first validates the input that it does not check.
#ifdef CAMFGP_HAS_TINYGLTF
#include <limits>
#include <nlohmann/json.hpp>

#define TINYGLTF_IMPLEMENTATION
#include "camfgp/base/filesystem.h"
#include "camfgp/data/io/common/limits.h"
#include "camfgp/data/io/common/records.h"
#include "camfgp/data/io/gltf/gltf_accessors.h"

namespace camfgp {
namespace {

using nlohmann::json;

[[noreturn]] void reject_gltf(std::string_view cause) {
  throw_error("this cannot be read as glTF 2.0: {}; export it again, and keep its .bin files beside it",
              format_excerpt(cause, 200));
}

/// A GLB chunk consists of its size, type and data.
std::string_view consume_chunk(std::string_view& bytes) {
  const auto size = static_cast<std::size_t>(consume_number(bytes, {'u', 4}));
  require(size + 4 <= bytes.size(), "a chunk declares {} bytes, and the file is truncated; copy or export it again",
          size);
  const std::string_view chunk = bytes.substr(4, size);
  bytes.remove_prefix(4 + size);
  return chunk;
}

std::string_view extract_glb_json(std::string_view bytes) {
  const std::string_view file_bytes = bytes;
  double declared_length = 0;
  for (int field_index = 0; field_index < 3; ++field_index)
    declared_length = consume_number(bytes, {'u', 4});  // after the magic and the version
  const std::string_view json_text = consume_chunk(bytes);
  if (static_cast<double>(file_bytes.size() - bytes.size()) < declared_length) consume_chunk(bytes);
  return json_text;
}

void validate_gltf_json(const json& document) {
  const auto get_array = [&](const char* name) -> const json::array_t& {
    static const json::array_t kEmptyArray;
    return document.contains(name) && document[name].is_array() ? document[name].get_ref<const json::array_t&>()
                                                                : kEmptyArray;
  };
  for (const std::string extension : get_array("extensionsRequired")) {
    require(!extension.ends_with("_compression"), "the meshes are compressed with {}; export them without compression",
            format_excerpt(extension));
  }
  int embedded_count = 0;
  for (const json& buffer : get_array("buffers")) {
    if (buffer.at("byteLength") == 0) reject_gltf("a buffer is empty");
    if (buffer.value("uri", "").empty() && ++embedded_count > 1) reject_gltf("two buffers have no uri");
  }
  for (const json& view : get_array("bufferViews")) {
    if (view.value("byteOffset", 0.0) == 0) continue;
    const double buffer = view.at("buffer");
    if (buffer < 0 || buffer >= static_cast<double>(get_array("buffers").size()) ||
        view["byteOffset"] >= get_array("buffers")[static_cast<std::size_t>(buffer)]["byteLength"]) {
      reject_gltf("a buffer view starts outside its buffer");
    }
  }
}

}  // namespace

tinygltf::Model load_gltf(MappedFile& source) {
  const std::string_view bytes = source.get_text();
  require(bytes.size() <= std::numeric_limits<unsigned>::max(), "a glTF file cannot be over 4 GiB; split the scene");
  const bool is_glb = bytes.starts_with("glTF");
  const std::string_view json_text = is_glb ? extract_glb_json(bytes) : bytes;
  require_json_depth_within_limit(json_text);
  try {
    validate_gltf_json(json::parse(json_text));
  } catch (const json::exception& error) {
    reject_gltf(error.what());
  }
  tinygltf::TinyGLTF loader;
  loader.SetImageLoader([](auto...) { return true; }, nullptr);
  // tinygltf's default existence check accepts a directory, and then allocates memory for its invalid size.
  loader.SetFsCallbacks({[](const std::string& path, void*) { return is_file(path); }, tinygltf::ExpandFilePath,
                         tinygltf::ReadWholeFile, nullptr, nullptr});
  tinygltf::Model model;
  std::string error, warning;
  const std::string directory = source.get_path().parent_path().string();
  const bool is_loaded =
      is_glb
          ? loader.LoadBinaryFromMemory(&model, &error, &warning, reinterpret_cast<const unsigned char*>(bytes.data()),
                                        bytes.size(), directory)
          : loader.LoadASCIIFromString(&model, &error, &warning, bytes.data(), bytes.size(), directory);
  if (!is_loaded) reject_gltf(error.substr(0, error.find('\n')));
  return model;
}

}  // namespace camfgp
#endif
