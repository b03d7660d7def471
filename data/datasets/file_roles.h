// Reads a custom dataset's structure from its directory and file names.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "camfgp/base/files.h"

namespace camfgp {

/// The role of a file in a dataset of pairs.
enum class FileRole : std::uint8_t { unspecified, scan, complete };

struct DatasetFile {
  Path path;
  FileRole role = FileRole::unspecified;
  /// Whether a directory's name states the role, as "partial" does. "meshes" or a word in a file name only suggests it.
  bool is_role_explicit = false;
  /// The path relative to the dataset root, without the extension and, for a pair, without the directory that names the
  /// role.
  Path name;
  /// `name` without a role in the file name, as in "mug_partial". A scan and its complete shape have the same one.
  Path pair_name;
};

/// Returns "train", "val" or "test", or an empty string if `directory` is not a split's name.
std::string_view parse_split_name(const Path& directory);

/// A file is in "train" unless a directory in its name is another split's.
std::string_view get_split(const DatasetFile& file);

/// Returns an element for each of `paths`, which are under `root`.
std::vector<DatasetFile> classify_files(const Path& root, const std::vector<Path>& paths, bool as_pairs);

}  // namespace camfgp
