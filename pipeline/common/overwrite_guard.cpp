#include "camfgp/pipeline/common/overwrite_guard.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <optional>

#include "camfgp/base/error.h"
#include "camfgp/base/file_commit.h"
#include "camfgp/base/filesystem.h"

namespace camfgp {
namespace {

namespace fs = std::filesystem;

std::optional<std::pair<std::uint64_t, std::uint64_t>> get_file_identity(const Path& file) {
  struct stat file_status{};
  if (stat(file.c_str(), &file_status) != 0) return std::nullopt;
  return std::pair(file_status.st_dev, file_status.st_ino);
}

bool is_run_file(const Path& file) {
  return std::ranges::count(kRunFiles, file.filename()) > 0 &&
         (is_file(file.parent_path() / kRunCheckpoint) || is_file(file.parent_path() / kRunModel)) && is_file(file);
}

}  // namespace

OverwriteGuard::OverwriteGuard(const std::vector<Path>& inputs, bool force) : force_(force) {
  for (const Path& input : inputs) add_input(input);
}

void OverwriteGuard::add_input(const Path& input) {
  if (const auto identity = get_file_identity(input)) inputs_.insert(*identity);
}

bool OverwriteGuard::is_input(const Path& file) const {
  const auto identity = get_file_identity(file);
  return identity && inputs_.contains(*identity);
}

void OverwriteGuard::require_replaceable(const Path& output, const OutputSource& source) const {
  const Path resolved_path = resolve_path(output);
  require(!is_input(resolved_path), "{}: the output would overwrite an input; choose another", output.string());
  require(!is_run_file(resolved_path), "{}: the output would overwrite a file of a run; choose another",
          output.string());
  std::error_code ignored_error;
  if (force_ || !is_file(resolved_path) || fs::is_empty(resolved_path, ignored_error)) return;
  const std::optional<OutputRecord> record = read_output_record(resolved_path);
  require(record.has_value(),
          "{}: it already exists and is not an unmodified result of camfgp, so it may be your own; choose another "
          "output, or pass `force` to replace it",
          output.string());
  require(source.has_same_input(*record),
          "{}: it already exists as the result of another input ({}); choose another output, or pass `force` to "
          "replace it",
          output.string(), record->input_name);
}

void OverwriteGuard::add_output(const Path& output, const OutputSource& source) {
  if (output.empty()) return;
  require_replaceable(output, source);
  require(outputs_.insert(resolve_path(output)).second,
          "{}: two scans would both be written there; rename one, or process them separately", output.string());
}

void OverwriteGuard::write_output(const Path& output, const OutputSource& source, const std::function<void()>& writer,
                                  const std::string& object_name) {
  if (output.empty()) return;
  written_outputs_.insert(resolve_path(output));
  OutputRecord record = source.get_record();
  record.object_name = object_name;
  const FileCommitScope scope([&](const Path& temporary_path, const Path& target_path) {
    require_replaceable(output, source);
    const std::optional<Path> old_sidecar_path = find_sidecar_file(target_path);
    write_output_record(temporary_path, target_path, record);
    std::error_code ignored_error;
    // Unlike rename, link fails if the target exists, so only one of several parallel processes creates it.
    if (link(temporary_path.c_str(), target_path.c_str()) == 0) {
      fs::remove(temporary_path, ignored_error);
      return;
    }
    require_replaceable(output, source);
    rename_file(temporary_path, target_path);
    if (old_sidecar_path && old_sidecar_path != find_sidecar_file(target_path))
      fs::remove(*old_sidecar_path, ignored_error);
  });
  writer();
}

void OverwriteGuard::remove_stale_objects(const Path& base_path, const OutputSource& source,
                                          const ProgressCallbacks& callbacks) {
  const Path directory = base_path.parent_path() / ".";
  if (base_path.empty() || !is_existing_directory(directory)) return;
  const auto [entry, is_new] = file_names_by_directory_.try_emplace(directory);
  std::set<std::string>& file_names = entry->second;
  if (is_new) {
    for (const Path& file : list_directory(directory)) file_names.insert(file.filename().string());
  }
  const std::string prefix = base_path.stem().string() + '-';
  for (auto name = file_names.lower_bound(prefix); name != file_names.end() && name->starts_with(prefix); ++name) {
    const Path file = base_path.parent_path() / *name;
    if (written_outputs_.contains(resolve_path(file)) || is_input(file)) continue;
    const std::optional<OutputRecord> record = read_output_record(file);
    if (!record || append_stem_suffix(base_path, record->object_name) != file ||
        record->command != source.get_record().command || !source.has_same_input(*record) || source.is_current(*record))
      continue;
    const std::optional<Path> sidecar_path = find_sidecar_file(file);
    std::error_code error;
    fs::remove(file, error);
    require(!error, ErrorKind::filesystem, "{}: this object of an earlier run cannot be removed: {}", file.string(),
            error.message());
    if (sidecar_path) fs::remove(*sidecar_path, error);
    callbacks.log_message(std::format("Removed {}: it is an object of an earlier run", file.string()));
  }
}

bool is_output_current(const Path& output, const OutputSource& source) {
  const std::optional<OutputRecord> record = read_output_record(output);
  return record && source.is_current(*record);
}

Path append_stem_suffix(const Path& path, std::string suffix) {
  if (path.empty() || suffix.empty()) return path;
  std::ranges::replace(suffix, '/', '-');
  return path.parent_path() / (path.stem().string() + '-' + suffix + path.extension().string());
}

bool is_absent_or_empty(const Path& path) {
  const Path resolved_path = resolve_path(path);
  std::error_code ignored_error;
  return !fs::exists(resolved_path, ignored_error) ||
         (is_existing_directory(resolved_path) && fs::is_empty(resolved_path, ignored_error));
}

void require_absent_or_empty(const Path& path) {
  require(path.empty() || is_absent_or_empty(path),
          "{}: it already exists and is not empty, so results could be overwritten; choose a new directory",
          path.string());
}

}  // namespace camfgp
