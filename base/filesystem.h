// Directory traversal in an order that does not depend on the file system.
#pragma once

#include <vector>

#include "camfgp/base/files.h"

namespace camfgp {

/// Both follow symbolic links, and return false for an inaccessible path.
bool is_existing_directory(const Path& path);
bool is_file(const Path& path);

/// Whether both paths exist and refer to the same file or directory, following links.
bool is_same_file(const Path& a, const Path& b);

/// Returns the absolute path with links resolved, as if its missing directories (such as "new" in "new/../scan.ply")
/// existed.
Path resolve_path(const Path& path);
/// Whether `path` is `directory` or is inside it, following links. Neither has to exist.
bool is_within(const Path& path, const Path& directory);

/// Returns the extension in lower case, including the dot.
std::string get_extension(const Path& path);

/// Returns the sorted entries of `directory`. Hidden names are omitted, because macOS adds a ._ metadata file beside
/// every file that it copies.
std::vector<Path> list_directory(const Path& directory);

/// Returns the files under `directory`, sorted and filtered like list_directory. A link to a directory is followed
/// unless its files are already listed, as in a cycle.
std::vector<Path> list_files_recursively(const Path& directory);

}  // namespace camfgp
