// Each command's result, as human-readable text and as JSON.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "camfgp/pipeline/diagnostics/bench.h"
#include "camfgp/pipeline/diagnostics/doctor.h"
#include "camfgp/pipeline/inference/file_completion.h"
#include "camfgp/pipeline/training/train.h"
#include "messages.h"

namespace camfgp {

struct Report {
  std::string text, json;      // one of them is written to stdout
  std::string error_messages;  // lines for stderr; if not empty, the exit status is 1

  /// Adds `error` to the messages, and to the JSON object as "error" and "error_kind".
  void set_error(const Error& error);
};

/// Returns one line of JSON, even if `object` contains a file name that is not valid UTF-8.
std::string dump_json(const nlohmann::json& object);

Report make_report(const std::vector<CompletedFile>& files);
/// Returns the file's entry in that report as one line of JSON, with the name of its list as "status".
std::string format_json_line(const CompletedFile& file);
Report make_model_report(const Path& file);
Report make_report(const TrainResult& result);
Report make_report(const BenchOptions& options, const TensorOptions& tensor_options, const BenchResult& result);
Report make_report(const Profile& ops, const Profile& kernels);
Report make_report(const Device& device, const std::vector<OpCheck>& checks);
Report make_synth_report(const Path& directory, Index shape_count);
Report make_error_report(const Error& error, std::string_view resume_hint = kDefaultResumeHint);

}  // namespace camfgp
