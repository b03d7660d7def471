// Writes the outputs and previews of one input file, and describes them for the report.
#pragma once

#include "camfgp/pipeline/inference/completed_file.h"
#include "camfgp/pipeline/inference/output_plan.h"
#include "camfgp/pipeline/inference/scan_completer.h"

namespace camfgp {

/// Its arguments must outlive it. An `object_name` is appended to the task's file names, unless it is empty.
class ResultWriter {
 public:
  ResultWriter(const FileTask& task, const CompleteOptions& options, OverwriteGuard& guard)
      : task_(task), options_(options), guard_(guard) {}

  const FileTask& get_task() const { return task_; }
  const CompleteOptions& get_options() const { return options_; }
  /// The options for the completion, which request the attributes that a preview needs.
  OutputOptions get_output_options() const;

  /// Returns an entry with its paths. It has a skip reason if its outputs need no update.
  CompletedFile create_entry(const std::string& object_name, bool has_preview = true) const;
  /// Records the figures and the warning of `result`.
  void describe_result(const CompletedScan& result, CompletedFile& file) const;

  /// Returns a warning for whatever the format does not keep.
  std::vector<std::string> write_output(Geometry geometry, bool scan_has_confidences, const std::string& object_name);
  /// Sets the title of `scene`, and does nothing if no preview is requested.
  void write_preview(Scene scene, const std::string& object_name);
  /// Removes what an earlier run on this input wrote and this one did not.
  void remove_stale_objects(const ProgressCallbacks& callbacks);

 private:
  const FileTask& task_;
  const CompleteOptions& options_;
  OverwriteGuard& guard_;
};

}  // namespace camfgp
