// Resuming and repeating a run.
#pragma once

#include <optional>

#include "camfgp/pipeline/training/run_directory.h"
#include "camfgp/pipeline/training/train.h"

namespace camfgp {

/// Loads the checkpoint to resume. For a repeat, it has only the config, the manifest and the schedule. For a new run
/// there is none.
std::optional<Checkpoint> load_source_checkpoint(const TrainOptions& options);

/// Throws if `current_record` differs from `stored_record`, unless only file contents changed and `options` allows
/// that. Returns whether they changed.
bool check_run_compatibility(const RunRecord& current_record, const RunRecord& stored_record,
                             const TrainOptions& options, const ProgressCallbacks& callbacks);

}  // namespace camfgp
