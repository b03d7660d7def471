#pragma once

#include <functional>
#include <string>

#include "camfgp/pipeline/common/standard_streams.h"
#include "commands.h"

namespace camfgp {

inline void add_input_format_option(CLI::App& command, std::string& format) {
  command.add_option("--input-format", format,
                     "The extension of the input -, which is stdin [by its signature, or a text table]");
}

/// Calls `function`, which may redirect its paths, and then copies a redirected output to stdout. No message that
/// results names a temporary file.
inline Report run_with_streams(const ProgressCallbacks& callbacks,
                               const std::function<Report(StreamRedirection&, const ProgressCallbacks&)>& function) {
  StreamRedirection streams;
  ProgressCallbacks stream_callbacks = callbacks;
  stream_callbacks.log_message = [&](const std::string& line) { callbacks.log_message(streams.restore_paths(line)); };
  try {
    const Report report = function(streams, stream_callbacks);
    streams.copy_output();
    return {streams.restore_paths(report.text), streams.restore_paths(report.json),
            streams.restore_paths(report.error_messages)};
  } catch (const Error& error) {
    throw Error(streams.restore_paths(error.what()), error.get_kind());
  }
}

}  // namespace camfgp
