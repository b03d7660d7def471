// Exports the values and gradients of a trace that was recorded with `keep`.
#pragma once

#include <optional>

#include "camfgp/base/files.h"
#include "camfgp/data/geometry/transform.h"
#include "camfgp/debug/trace.h"

namespace camfgp {

/// Returns the cloud [B, N, 3] whose points correspond to the rows of a value [B, N, ...], or null: the latest such
/// cloud from which the value is computed pointwise, or else the first that is computed pointwise from the value.
const Node* find_cloud_node(const Trace& trace, const Node& node);

/// Returns the first cloud of a batch.
Points get_first_cloud(const Tensor& clouds);

struct ValueExportOptions {
  bool export_gradient = false;
  std::optional<Index> channel;   // color by this channel instead of the norm over all channels
  std::string cloud_name;         // the cloud to color; default: find_cloud_node()
  SimilarityTransform transform;  // from the network's coordinates to the file's
};

/// Writes a NumPy .npy file or, for the batch's first sample, a cloud file or a .png with the points colored by the
/// value. Returns a description of what was written.
std::string write_value(const Path& path, const Trace& trace, const std::string& name,
                        const ValueExportOptions& options = {});

}  // namespace camfgp
