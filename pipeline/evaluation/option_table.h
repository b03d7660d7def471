#pragma once

#include <vector>

#include "camfgp/pipeline/common/option.h"
#include "camfgp/pipeline/evaluation/method_comparison.h"

namespace camfgp {

inline constexpr const char* kEmdHelp = "Also measure the one-to-one earth mover's distance";
inline constexpr const char* kColumnsHelp = "The names of a text table's columns, such as id,x,y,z; _ skips one";
inline constexpr const char* kDecimalCommaHelp = "In a text table, the comma in 1,127 is a decimal mark";
inline constexpr const char* kProtocolHelp =
    "shapes, pairs, shapenet55, projected, pcn, kitti, completion3d or mvp [detected from the layout]";

/// The options of `eval`, except for the data. `options` must outlive the result.
std::vector<Option> bind_eval_options(EvalCommandOptions& options);

}  // namespace camfgp
