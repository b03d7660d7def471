#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>

namespace camfgp {

using Path = std::filesystem::path;

/// Returns the contents of a regular file.
std::string read_file(const Path& path);

/// Writes a file atomically: `writer` fills a temporary file in the same directory, which is then renamed to `path`.
/// Creates missing directories, follows symbolic links, and preserves the permissions of a file that it replaces.
void write_file(const Path& path, const std::function<void(std::ostream&)>& writer);
void write_file(const Path& path, std::string_view bytes);

/// Removes the temporary files for `path` that a killed process left. No other process may be writing `path`.
void remove_partial_files(const Path& path);

/// Calls fsync on a file or directory, so that its contents survive a power failure. Returns whether it succeeded.
bool flush_to_disk(const Path& path);

}  // namespace camfgp
