// The syntax of camera files. JSON, YAML, NPY and text all become one tree, which camera_file.cpp interprets.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "camfgp/data/io/common/mapped_file.h"

namespace camfgp {

/// Numbers without names are stored as an array under the key "intrinsics".
nlohmann::json read_camera_document(MappedFile& source);

/// Returns the letters and digits in lower case, so that "Camera.fx" and "camera_fx" are the same key.
std::string normalize_key(std::string_view key);

}  // namespace camfgp
