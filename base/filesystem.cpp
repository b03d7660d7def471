#include "camfgp/base/filesystem.h"

#include <algorithm>
#include <set>

#include "camfgp/base/error.h"
#include "camfgp/base/strings.h"

namespace camfgp {
namespace {

/// Caches the file type from the directory listing, which saves a system call per file.
using Entry = std::filesystem::directory_entry;

std::vector<Entry> read_directory_entries(const Path& directory) {
  std::vector<Entry> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error), end; entry != end; entry.increment(error)) {
    if (!entry->path().filename().string().starts_with('.')) entries.push_back(*entry);
  }
  if (error)
    throw_error(ErrorKind::filesystem, "{}: cannot be read as a directory: {}; check the path", directory.string(),
                error.message());
  std::ranges::sort(entries, {}, [](const Entry& entry) -> const std::string& { return entry.path().native(); });
  return entries;
}

/// Inserts `resolved_path` unless it contains or is inside one of `visited_roots`. The roots are disjoint, so only the
/// two adjacent ones in sorted order need to be checked.
bool insert_if_disjoint(std::set<Path>& visited_roots, const Path& resolved_path) {
  const auto next = visited_roots.lower_bound(resolved_path);
  if (next != visited_roots.end() && is_within(*next, resolved_path)) return false;
  if (next != visited_roots.begin() && is_within(resolved_path, *std::prev(next))) return false;
  visited_roots.insert(next, resolved_path);
  return true;
}

/// `visited_roots` has the resolved paths of the top directory and of the links followed so far.
void collect_files(const Path& directory, std::set<Path>& visited_roots, std::vector<Path>& files) {
  for (const Entry& entry : read_directory_entries(directory)) {
    std::error_code ignored_error;
    if (!entry.is_directory(ignored_error)) {
      files.push_back(entry);
    } else if (!entry.is_symlink(ignored_error) || insert_if_disjoint(visited_roots, resolve_path(entry))) {
      collect_files(entry, visited_roots, files);
    }
  }
}

}  // namespace

bool is_existing_directory(const Path& path) {
  std::error_code ignored_error;
  return std::filesystem::is_directory(path, ignored_error);
}

bool is_file(const Path& path) {
  std::error_code ignored_error;
  return std::filesystem::is_regular_file(path, ignored_error);
}

bool is_same_file(const Path& a, const Path& b) {
  std::error_code ignored_error;
  return std::filesystem::equivalent(a, b, ignored_error);
}

Path resolve_path(const Path& path) {
  Path resolved_path;
  std::error_code ignored_error;
  for (const Path& component : std::filesystem::absolute(path, ignored_error)) {
    resolved_path = (resolved_path / component).lexically_normal();
    const Path target = std::filesystem::is_symlink(resolved_path, ignored_error)
                            ? std::filesystem::canonical(resolved_path, ignored_error)
                            : Path();
    if (!target.empty()) resolved_path = target;
  }
  return resolved_path;
}

bool is_within(const Path& path, const Path& directory) {
  const Path relative_path = resolve_path(path).lexically_relative(resolve_path(directory));
  return !relative_path.empty() && *relative_path.begin() != "..";
}

std::string get_extension(const Path& path) { return to_lower_case(path.extension().string()); }

std::vector<Path> list_directory(const Path& directory) {
  const std::vector<Entry> entries = read_directory_entries(directory);
  return {entries.begin(), entries.end()};
}

std::vector<Path> list_files_recursively(const Path& directory) {
  std::set<Path> visited_roots{resolve_path(directory)};
  std::vector<Path> files;
  collect_files(directory, visited_roots, files);
  return files;
}

}  // namespace camfgp
