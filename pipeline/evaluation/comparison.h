// The metrics between two point clouds or meshes.
#pragma once

#include "camfgp/base/files.h"
#include "camfgp/data/geometry/geometry.h"
#include "camfgp/data/io/formats.h"
#include "camfgp/pipeline/common/progress.h"
#include "camfgp/pipeline/evaluation/metrics.h"

namespace camfgp {

/// Returns `sample_count` points that are uniform on a mesh's surface, or all the points of a cloud. A mesh with no
/// area, or with most of its vertices in no face, counts as a cloud.
Points sample_scored_points(const Geometry& geometry, Index sample_count);

/// Distances from a mesh are measured from samples of its surface, and distances to a mesh are exact. `scan` may be
/// null, and otherwise gives the input Hausdorff distance.
Metrics compare_geometries(const Geometry& prediction, const Geometry& ground_truth, const Geometry* scan = nullptr,
                           bool measure_emd = false, Device& device = cpu());

struct CompareOptions {
  bool measure_emd = false;
  Path scan_path;  // if set, the input Hausdorff distance is measured from it
  ReadOptions table{.requires_table = false};
};

Metrics compare_files(const Path& prediction_path, const Path& ground_truth_path, Device& device = cpu(),
                      const ProgressCallbacks& callbacks = {}, const CompareOptions& options = {});

}  // namespace camfgp
