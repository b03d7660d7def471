// Keeps training shapes out of the validation and test splits.
#pragma once

#include <string_view>

#include "camfgp/data/datasets/protocols.h"

namespace camfgp {

/// Returns 2% of `shape_count`, within [1, 200], or 0 for a single shape. It applies to generated shapes, and to
/// runs whose hold-out is not stratified.
Index compute_unstratified_count(Index shape_count);

/// Moves the validation shapes out of `training`, for a dataset that has no validation split.
ShapeList extract_validation_shapes(const Protocol& protocol, ShapeList& training, const DatasetOptions& options);

/// Removes the shapes of `split` that `options.evaluated_record` lists as training shapes, and reports each. Throws if
/// none remains, or if one is in a benchmark's official list.
void remove_trained_shapes(const Protocol& protocol, ShapeList& shapes, std::string_view split,
                           const DatasetOptions& options);

/// Removes the shapes whose complete file is also in `training`, and reports each.
void remove_shapes_in_both_lists(ShapeList& shapes, const ShapeList& training, const DatasetOptions& options);

}  // namespace camfgp
