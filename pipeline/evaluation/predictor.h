// The sources of the completions that an evaluation measures.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "camfgp/data/datasets/dataset.h"
#include "camfgp/pipeline/inference/model.h"

namespace camfgp {

/// Returns a completion for each scan.
using Predictor = std::function<std::vector<Points>(std::span<const TestScan>)>;

/// The identity predictor.
std::vector<Points> copy_scan_points(std::span<const TestScan> scans);

/// `model` must outlive the predictor.
Predictor create_model_predictor(const Model& model);

/// Reads each scan's completion from `directory`. Its file has either the scan's name, and the evaluation's
/// coordinates, or the end of the scan's path, and that file's coordinates. NAME/fine.npy, which PoinTr writes, counts
/// as NAME. A mesh's surface is sampled.
Predictor create_file_predictor(const Path& directory, const ReadOptions& table = {});

}  // namespace camfgp
