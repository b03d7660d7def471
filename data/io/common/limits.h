// The maximum sizes of geometry files. Each is far above real use; docs/formats.md lists them.
#pragma once

#include "camfgp/base/limits.h"

namespace camfgp::limit {

/// A .gz file is decompressed into memory.
constexpr Index kMaxDecompressedBytes = 2'000'000'000;
constexpr Index kMaxLineBytes = 32 << 20;
/// A text table's header is searched for in this many bytes before its first row.
constexpr Index kMaxPreambleBytes = 256 << 10;
/// Values per line of text, and per field of a record.
constexpr Index kMaxValueCount = 1'000'000;
/// Fields per record, and elements per PLY file.
constexpr Index kMaxFieldCount = 10'000;

/// The decompressed arrays of an NPZ file, which are all held in memory.
constexpr Index kMaxArchiveBytes = 16'000'000'000;
/// A LAS file's VLRs and extended VLRs.
constexpr Index kMaxLasRecordCount = 100'000;

constexpr Index kMaxPointCount = 500'000'000, kMaxFaceCount = 1'000'000'000;
/// For `convert --points`.
constexpr Index kMaxSampledPointCount = 100'000'000;
/// Triangulating a concave polygon takes time quadratic in its vertex count.
constexpr Index kMaxConcaveVertexCount = 20'000;
/// Instances can make a small glTF file describe any number of points and faces.
constexpr Index kMaxSceneSize = 200'000'000, kMaxInstanceCount = 10'000'000;
constexpr Index kMaxPixelCount = 100'000'000;
constexpr Index kMaxBoxCount = 10'000;

}  // namespace camfgp::limit
