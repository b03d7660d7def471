// Support for launching through mpirun. The library depends only on ProcessGroup, so nothing else links MPI.
#pragma once

#include "camfgp/pipeline/distributed/process_group.h"

namespace camfgp {

/// Returns the process group that mpirun started, initializing MPI on the first call. Without mpirun it returns the
/// single-process group, and MPI is not initialized.
const ProcessGroup& get_launched_process_group();

/// Every rank calls this when it finishes, or after a CollectiveError. Exiting without it aborts the job.
void finalize_process_group();

}  // namespace camfgp
