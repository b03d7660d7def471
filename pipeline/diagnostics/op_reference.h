// Reference documentation generated from the op table.
#pragma once

#include "camfgp/ops/table.h"

namespace camfgp {

/// Throws if `name` is not in the op table, and lists the valid names.
const Op& find_op(const std::string& name);

/// Returns Markdown with the op's notes and the kernels that it launches on its first sample.
std::string format_op_entry(const Op& op);

/// Returns the contents of docs/ops.md.
std::string format_op_reference();

}  // namespace camfgp
