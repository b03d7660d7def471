// Decides which existing files a command may replace, and records the source of those that it writes.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "camfgp/base/files.h"
#include "camfgp/pipeline/common/output_record.h"
#include "camfgp/pipeline/common/progress.h"

namespace camfgp {

constexpr const char *kRunCheckpoint = "checkpoint.safetensors", *kRunModel = "model.safetensors", *kRunLog = "log.csv",
                     *kRunPage = "run.html", *kRunConfig = "config.json", *kRunEvents = "events.out.tfevents.camfgp";
inline constexpr std::array kRunFiles{kRunCheckpoint, kRunModel, kRunLog, kRunPage, kRunConfig, kRunEvents};

/// Register a command's inputs, then each output, and then write each through write_output. An existing file is
/// replaced only if it is empty or the unmodified result of the same input, or if `force` is set. An input or a file
/// of a run is never replaced. An empty path is ignored.
class OverwriteGuard {
 public:
  explicit OverwriteGuard(const std::vector<Path>& inputs = {}, bool force = false);

  void add_input(const Path& input);
  /// Throws if `output` must not be replaced, or is already registered.
  void add_output(const Path& output, const OutputSource& source);

  /// Calls `writer`, which must write `output` through write_file. The file appears together with its record. Throws if
  /// another process has meanwhile created a file there that must not be replaced. `object_name` is the suffix that
  /// append_stem_suffix added, if `output` is one of several objects.
  void write_output(const Path& output, const OutputSource& source, const std::function<void()>& writer,
                    const std::string& object_name = "");

  /// Removes the object files that an earlier run derived from `base_path` for the same input, if they are unmodified,
  /// are not current, and were not passed to write_output. Logs their paths.
  void remove_stale_objects(const Path& base_path, const OutputSource& source, const ProgressCallbacks& callbacks);

 private:
  using FileIdentity = std::pair<std::uint64_t, std::uint64_t>;

  bool is_input(const Path& file) const;
  void require_replaceable(const Path& output, const OutputSource& source) const;

  bool force_;
  std::set<FileIdentity> inputs_;
  std::set<Path> outputs_, written_outputs_;
  /// Each directory is listed once, because a batch has thousands of inputs for one directory.
  std::map<Path, std::set<std::string>> file_names_by_directory_;
};

/// Whether `output` exists, is unmodified, and is what `source` would give again.
bool is_output_current(const Path& output, const OutputSource& source);

/// Returns the output path for one of several objects: "out.ply" and "0-car" give "out-0-car.ply". An empty `suffix`
/// gives `path`.
Path append_stem_suffix(const Path& path, std::string suffix);

/// Whether `path` does not exist or is an empty directory.
bool is_absent_or_empty(const Path& path);
/// Throws unless is_absent_or_empty(path). An empty path is accepted.
void require_absent_or_empty(const Path& path);

}  // namespace camfgp
