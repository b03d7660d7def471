// The time, FLOPs and memory of a trace, by module, op and kernel.
#pragma once

#include <map>

#include "camfgp/base/files.h"
#include "camfgp/debug/trace.h"

namespace camfgp {

/// The totals of a module, including its submodules.
struct ModuleTotals {
  std::string module;
  Index depth = 0;          // 0 for the root
  std::string output_type;  // the type of its last op's result
  Index parameter_count = 0, op_count = 0, saved_bytes = 0;
  Cost forward, backward;
};

/// Returns the modules in pre-order, with siblings ordered by their first op.
std::vector<ModuleTotals> build_module_tree(const Trace& trace, Index depth);
std::string tree_text(const Trace& trace, Index depth = 2);

using Profile = std::map<std::string, Cost>;

Profile profile_by_kernel(const Trace& trace);
/// An op's backward pass is a separate row: "linear" and "linear backward".
Profile profile_by_op(const Trace& trace);
/// Sorted by descending time, with GFLOP/s and GB/s.
std::string profile_text(const Profile& profile);

/// For Perfetto or chrome://tracing: the kernels back to back, nested under their ops and modules.
void write_chrome_trace(const Path& path, const Trace& trace);

}  // namespace camfgp
