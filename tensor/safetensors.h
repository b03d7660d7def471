// The safetensors format: the header's length in 8 little-endian bytes, a JSON header, then the tensors' bytes.
#pragma once

#include <map>
#include <string>

#include "camfgp/base/files.h"
#include "camfgp/tensor/tensor.h"

namespace camfgp {

using StateDict = std::map<std::string, Tensor>;

struct Safetensors {
  StateDict tensors;
  std::map<std::string, std::string> metadata;
};

/// Accepts tensors on any device, and adds a "checksum" entry that covers all other contents to the metadata.
void save_safetensors(const Path& path, const Safetensors& contents);

/// Returns CPU tensors. Throws if the file has a checksum that does not match. The checksum entry is not returned.
Safetensors load_safetensors(const Path& path);
/// Like load_safetensors, from a file's bytes. `source_name` appears in error messages.
Safetensors parse_safetensors(std::string_view bytes, const std::string& source_name);

}  // namespace camfgp
