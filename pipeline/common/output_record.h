// The record that identifies a file as camfgp's result of a particular input.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "camfgp/base/files.h"

namespace camfgp {

struct OutputRecord {
  std::string command;
  /// As OutputSource::get_input_name.
  std::string input_name;
  /// Not empty if the output is one of several objects of its input.
  std::string object_name;
  std::uint64_t input_checksum = 0, settings_checksum = 0;
};

/// What a command computes an output from. The files' checksums are computed on first use.
class OutputSource {
 public:
  /// `input_paths` identify the input, such as a depth image and its mask. `dependency_paths` and `settings` are all
  /// else that affects the result. Paths that are not regular files are ignored.
  OutputSource(std::string command, const std::vector<Path>& input_paths, std::vector<Path> dependency_paths = {},
               std::string settings = "");

  /// For a result that is computed from no file. `description` identifies the input.
  static OutputSource from_description(std::string command, std::string description);

  /// Returns the resolved input paths, separated by " and ", or the description.
  const std::string& get_input_name() const { return input_name_; }

  /// Call it before the input is read, so that an input that changes meanwhile makes the result outdated.
  const OutputRecord& get_record() const;

  /// Whether `record` has the same input: by path, as after an edit, or by contents, as after a move.
  bool has_same_input(const OutputRecord& record) const;
  /// Whether `record` has the same command, input contents, dependency contents, settings and program version.
  bool is_current(const OutputRecord& record) const;

 private:
  std::string command_, input_name_, settings_;
  std::vector<Path> input_paths_, dependency_paths_;
  mutable std::optional<OutputRecord> record_;
};

/// Returns nothing unless camfgp wrote `file` and its contents are unmodified.
std::optional<OutputRecord> read_output_record(const Path& file);

/// Attaches `record` to the finished `temporary_path`, which will be renamed to `target_path`. The record is an
/// extended attribute or, on a file system without those, a file in the hidden directory .camfgp beside the output.
void write_output_record(const Path& temporary_path, const Path& target_path, const OutputRecord& record);

/// Returns the file in .camfgp that holds the record of `file`, if there is one. It is obsolete once `file` is
/// replaced.
std::optional<Path> find_sidecar_file(const Path& file);

}  // namespace camfgp
