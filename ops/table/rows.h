// What the files that hold the op table's rows share.
#pragma once

#include <format>
#include <string>
#include <vector>

#include "camfgp/ops/table.h"

namespace camfgp::table {

using In = const std::vector<Tensor>&;

inline OpInput make_float(const Shape& shape) { return {shape, OpInput::floating_point}; }
inline OpInput make_positive(const Shape& shape) { return {shape, OpInput::positive}; }
inline OpInput make_accumulation(const Shape& shape) { return {shape, OpInput::accumulation}; }
inline OpInput make_constant(const Shape& shape) { return {shape, OpInput::constant}; }
inline OpInput make_indices(const Shape& shape, Index index_limit) { return {shape, OpInput::indices, index_limit}; }

/// Returns the source files of a family's ops and kernels.
inline std::vector<std::string> list_source_files(const char* family, const char* kernel_family = nullptr) {
  if (kernel_family == nullptr) kernel_family = family;
  return {std::format("ops/{}.cpp", family), std::format("ops/cpu/{}.cpp", kernel_family),
          std::format("cuda/kernels/{}.cu", kernel_family)};
}

/// The general ops that CAM-FGP does not use: comparisons, powers, statistics, indexing, losses and masked attention.
std::vector<Op> make_general_ops();

/// The ops that only the baselines use: convolutions, grids, vector attention and spanning trees.
std::vector<Op> make_baseline_ops();

}  // namespace camfgp::table
