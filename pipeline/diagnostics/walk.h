#pragma once

#include "camfgp/pipeline/diagnostics/inspection_target.h"

namespace camfgp {

/// Writes a self-contained HTML walkthrough of CAM-FGP's forward pass on the first scan. Throws for any other network.
/// It has the steps of HOTN only if the model was trained with it, or the target has InspectionOptions::use_hotn.
void write_walk_page(const Path& path, InspectionTarget& inspection_target);

}  // namespace camfgp
