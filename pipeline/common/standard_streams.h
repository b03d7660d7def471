// The path "-", which stands for stdin or stdout.
#pragma once

#include <string>
#include <vector>

#include "camfgp/base/files.h"

namespace camfgp {

inline constexpr const char* kStandardStreamPath = "-";

/// Replaces "-" with a file in a private temporary directory, because the readers map their files, and because a result
/// must reach stdout either whole or not at all. The destructor removes that directory.
class StreamRedirection {
 public:
  StreamRedirection() = default;
  ~StreamRedirection();
  StreamRedirection(const StreamRedirection&) = delete;
  StreamRedirection& operator=(const StreamRedirection&) = delete;

  /// Returns `path` or, for "-", a copy of stdin. `format` is an extension; if it is empty, a signature selects the
  /// format, and data without one is a text table.
  Path resolve_input(const Path& path, const std::string& format);
  std::vector<Path> resolve_inputs(const std::vector<std::string>& paths, const std::string& format);
  /// Returns `path` or, for "-", a file with the extension `format`, or .ply if that is empty.
  Path resolve_output(const Path& path, const std::string& format);

  bool writes_stdout() const { return !output_path_.empty(); }
  /// If the output was "-", copies it to stdout. Throws if the command wrote several objects instead.
  void copy_output() const;

  /// Replaces the temporary files' paths in `text` with "-".
  std::string restore_paths(std::string text) const;

 private:
  const Path& get_directory();

  Path directory_, input_path_, output_path_;
};

}  // namespace camfgp
