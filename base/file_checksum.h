// Format-independent comparison of file contents.
#pragma once

#include <span>

#include "camfgp/base/files.h"

namespace camfgp {

constexpr std::uint64_t kUnreadableChecksum = 0;

/// Returns the checksum of all bytes of `files`, or kUnreadableChecksum.
std::uint64_t compute_file_checksum(std::span<const Path> files);

/// Hashes the files' status without reading them. An unchanged signature implies unchanged contents; it also changes
/// when a file is copied or touched.
std::uint64_t compute_file_signature(std::span<const Path> files);

}  // namespace camfgp
