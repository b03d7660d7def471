#pragma once

#include "camfgp/base/files.h"
#include "camfgp/debug/trace.h"

namespace camfgp {

/// Writes a self-contained HTML page with collapsible modules. If the trace was recorded with `measure`, it shows the
/// magnitude of each value and gradient.
void write_graph_page(const Path& path, const Trace& trace, const std::string& title);

}  // namespace camfgp
