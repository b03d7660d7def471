// Inputs that are compressed with gzip.
#pragma once

#include <string>
#include <string_view>

#include "camfgp/base/files.h"

namespace camfgp {

bool has_gzip_extension(const Path& path);

/// "scan.ply.gz" gives "scan.ply". Any other path is returned unchanged.
Path strip_gzip_extension(Path path);

/// Returns the lower-case extension that selects the format: ".ply" for both "scan.ply" and "scan.PLY.gz".
std::string get_format_extension(const Path& path);

/// Decompresses all members of a gzip file. Throws if the result would exceed limit::kMaxDecompressedBytes.
std::string decompress_gzip(std::string_view bytes);

}  // namespace camfgp
