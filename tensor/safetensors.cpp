#include "camfgp/tensor/safetensors.h"

#include <algorithm>
#include <bit>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "camfgp/base/checksum.h"
#include "camfgp/base/limits.h"

namespace camfgp {
namespace {

using nlohmann::json;

static_assert(std::endian::native == std::endian::little);

constexpr const char* kMetadataKey = "__metadata__";
constexpr const char* kChecksumKey = "checksum";

std::string format_dtype(DType dtype) {
  std::string name = to_string(dtype);
  for (char& character : name) character = static_cast<char>(std::toupper(character));
  return name;
}

DType parse_dtype(const std::string& name) {
  for (const DType dtype : {DType::f32, DType::f64, DType::bf16, DType::i32, DType::u8}) {
    if (format_dtype(dtype) == name) return dtype;
  }
  throw_error("tensors of type {} are not supported", name);
}

char* get_char_data(const Tensor& tensor) { return reinterpret_cast<char*>(tensor.data_ptr()); }

/// Stored files depend on the algorithm, so it must never change.
std::string compute_checksum(const Safetensors& contents) {
  Checksum checksum;
  for (const auto& [key, value] : contents.metadata) {
    checksum.update(key);
    checksum.update(value);
  }
  for (const auto& [name, tensor] : contents.tensors) {
    checksum.update(name);
    checksum.update(format_dtype(tensor.dtype()));
    checksum.update({reinterpret_cast<const char*>(tensor.shape().begin()), tensor.dim() * sizeof(Index)});
    checksum.update({get_char_data(tensor), tensor.nbytes()});
  }
  return std::format("{:016x}", checksum.value);
}

Index parse_size(const json& value) {
  require(value.is_number_unsigned() && value.get<std::uint64_t>() <= limit::kMaxFileBytes,
          "a size or an offset in its header is not an integer in [0, {}]", limit::kMaxFileBytes);
  return value;
}

Shape parse_shape(const json& sizes) {
  Shape shape, nonzero_shape;
  for (const json& size : sizes) {
    shape.push_back(parse_size(size));
    nonzero_shape.push_back(std::max<Index>(1, shape[-1]));
  }
  // An empty tensor's strides must not overflow either.
  require(nonzero_shape.numel() <= limit::kMaxFileBytes, "the shape {} is too large", shape);
  return shape;
}

/// Reads the tensor that `entry` describes. `remaining_bytes` counts the data bytes that earlier tensors have not used.
Tensor read_tensor(std::istream& stream, const json& entry, Index data_offset, Index& remaining_bytes) {
  const DType dtype = parse_dtype(entry.at("dtype"));
  const Shape shape = parse_shape(entry.at("shape"));
  const Index first = parse_size(entry.at("data_offsets").at(0)), last = parse_size(entry.at("data_offsets").at(1));
  require(first <= last && last - first <= remaining_bytes,
          "it is truncated: the data is shorter than its header declares");
  require((last - first) % get_element_size(dtype) == 0 && (last - first) / get_element_size(dtype) == shape.numel(),
          "a tensor of shape {} is stored in {} bytes", shape, last - first);
  remaining_bytes -= last - first;
  Tensor tensor = Tensor::empty(shape, dtype);
  require(stream.seekg(data_offset).seekg(first, std::ios::cur).read(get_char_data(tensor), last - first).good(),
          "it is truncated: the data is shorter than its header declares");
  return tensor;
}

Safetensors read_contents(std::istream& stream, std::uint64_t file_size) {
  require(stream.good(), "it cannot be opened");
  std::uint64_t header_size = 0;
  stream.read(reinterpret_cast<char*>(&header_size), sizeof header_size);
  require(stream && header_size <= file_size - sizeof header_size, "it does not start with a safetensors header");
  require(header_size <= limit::kMaxHeaderBytes, "its header has {} bytes, and the limit is {}", header_size,
          limit::kMaxHeaderBytes);
  std::string header(header_size, '\0');
  stream.read(header.data(), static_cast<std::streamsize>(header_size));

  const Index data_offset = stream.tellg();
  Index remaining_bytes = static_cast<Index>(file_size) - data_offset;
  Safetensors contents;
  require_json_depth_within_limit(header);
  const json entries = json::parse(header);
  for (const auto& [name, entry] : entries.get_ref<const json::object_t&>()) {
    if (name == kMetadataKey) {
      entry.get_to(contents.metadata);
    } else {
      contents.tensors[name] = read_tensor(stream, entry, data_offset, remaining_bytes);
    }
  }
  const auto stored_checksum = contents.metadata.extract(kChecksumKey);
  require(!stored_checksum || stored_checksum.mapped() == compute_checksum(contents),
          "its checksum does not match, so it is corrupt");
  return contents;
}

Safetensors read_with_error_context(std::istream&& stream, std::uint64_t size, const std::string& source_name) {
  try {
    return read_contents(stream, size);
  } catch (const json::exception& error) {
    throw_error("{}: its safetensors header is not valid ({}); replace the corrupt file", source_name, error.what());
  } catch (const Error& error) {
    throw_error("{}: {}; use a valid safetensors file", source_name, error.what());
  }
}

}  // namespace

void save_safetensors(const Path& path, const Safetensors& contents) {
  Safetensors host_contents{{}, contents.metadata};
  host_contents.metadata.erase(kChecksumKey);
  json entries;
  std::size_t offset = 0;
  for (const auto& [name, tensor] : contents.tensors) {
    host_contents.tensors[name] = tensor.device().is_cpu() && tensor.is_contiguous() ? tensor : tensor.to(cpu());
    entries[name] = {{"dtype", format_dtype(tensor.dtype())},
                     {"shape", std::vector<Index>(tensor.shape().begin(), tensor.shape().end())},
                     {"data_offsets", {offset, offset + tensor.nbytes()}}};
    offset += tensor.nbytes();
  }
  entries[kMetadataKey] = host_contents.metadata;
  entries[kMetadataKey][kChecksumKey] = compute_checksum(host_contents);
  std::string header = entries.dump();
  header.resize(round_up(std::ssize(header), 8), ' ');
  write_file(path, [&](std::ostream& out) {
    const std::uint64_t header_size = header.size();
    out.write(reinterpret_cast<const char*>(&header_size), sizeof header_size) << header;
    for (const auto& [name, tensor] : host_contents.tensors)
      out << std::string_view(get_char_data(tensor), tensor.nbytes());
  });
}

Safetensors load_safetensors(const Path& path) {
  std::error_code error;
  const std::uint64_t size = std::filesystem::file_size(path, error);
  require(!error, ErrorKind::filesystem, "{}: cannot be read: {}; check the path", path.string(), error.message());
  return read_with_error_context(std::ifstream(path, std::ios::binary), size, path.string());
}

Safetensors parse_safetensors(std::string_view bytes, const std::string& source_name) {
  return read_with_error_context(std::istringstream(std::string(bytes)), bytes.size(), source_name);
}

}  // namespace camfgp
