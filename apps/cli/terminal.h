#pragma once

#include "camfgp/pipeline/common/progress.h"

namespace camfgp {

/// Writes progress and log messages to stderr: one line that is rewritten on a terminal, or a line every ten seconds.
/// A caller of is_stop_requested has state to save, so after its first call Ctrl-C, SIGTERM and SIGHUP only request a
/// stop. A second Ctrl-C terminates the program. `is_quiet` omits the progress, but not the log messages.
ProgressCallbacks make_terminal_callbacks(bool is_output_enabled, bool is_quiet);

/// Erases the progress line, before other output is printed.
void clear_status_line();

}  // namespace camfgp
