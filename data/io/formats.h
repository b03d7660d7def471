// Point cloud and mesh files. The extension, compared case-insensitively, selects the format. A file to read may also
// be compressed, with .gz after that extension.
#pragma once

#include "camfgp/base/files.h"
#include "camfgp/data/geometry/geometry.h"

namespace camfgp {

/// The key of a LAS file's coordinate system in FileMetadata::records.
constexpr std::string_view kCoordinateSystemRecord = "coordinate system";

/// The choices that a text table or a .bin file can leave open.
struct ReadOptions {
  /// The names of the columns, such as "id,x,y,z". They replace a header's. _ skips a column.
  std::string columns;
  /// Whether the comma in a number such as 1,127 is a decimal mark.
  bool decimal_comma = false;
  /// If false, `columns` is ignored for a file in any other format, as in a dataset that mixes formats.
  bool requires_table = true;
};

/// Returns at least one point. All returned points are finite.
Geometry read_cloud(const Path& path, const ReadOptions& options = {});

/// Reads `file` and applies extract_scan_points. The path prefixes any error message.
Points read_scan_points(const Path& file, const ReadOptions& options = {});

/// Only PLY, PCD and STL support both encodings.
enum class Encoding : std::uint8_t { binary, ascii };

/// Writes float32 if that changes no coordinate by more than 1e-6 of the cloud's size or by more than 0.0001, and
/// float64 otherwise. Writes every attribute except those that `list_unsupported_attributes` returns.
void write_cloud(const Path& path, const Geometry& cloud, Encoding encoding = Encoding::binary);

/// Returns user-facing names, such as "faces" or "normals", for the data in `cloud` that the path's format cannot
/// store, and for the data that the reader of `cloud` omitted.
std::vector<std::string> list_unsupported_attributes(const Path& path, const Geometry& cloud);

/// Whether the path's format can store faces, and whether it can store only faces.
bool supports_faces(const Path& path);
bool requires_faces(const Path& path);

/// Whether readers of the path's format expect three columns: NPY and the text tables.
bool is_plain_table_format(const Path& path);

/// Whether the extension is that of a readable format. For an ambiguous extension (.txt, .csv, .asc and .bin), the file
/// must also exist and start with point data.
bool is_cloud_file(const Path& path);

/// Throws if `write_cloud` would reject `path` or `encoding`, so that a command can fail early.
void require_writable_format(const Path& path, Encoding encoding = Encoding::binary);

/// Returns the cloud files under `directory`, recursively, sorted and without hidden files. Throws if there are none.
/// Among files that differ only in extension, PLY, PCD and NPY shadow the others, and any format shadows .txt and .csv.
/// Shadowed files are appended to `shadowed_files` unless it is null.
std::vector<Path> list_cloud_files(const Path& directory, std::vector<Path>* shadowed_files = nullptr);

/// Like list_cloud_files, for the `files` of a directory. The result may be empty.
std::vector<Path> select_cloud_files(std::vector<Path> files, std::vector<Path>* shadowed_files = nullptr);

}  // namespace camfgp
