#pragma once

#include <string>

#include "camfgp/debug/trace.h"

namespace camfgp {

/// Returns the trace in Graphviz's DOT language. Solid edges carry values, and dashed edges gradients. Each module
/// nested `max_depth` deep is collapsed into one node.
std::string format_dot_graph(const Trace& trace, Index max_depth);

}  // namespace camfgp
