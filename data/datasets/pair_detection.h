// Keeps scans whose names are not recognized from being trained on as complete shapes.
#pragma once

#include <vector>

#include "camfgp/data/datasets/file_roles.h"

namespace camfgp {

/// Throws if the name of a file's directory states that it is a scan, or if files of the same name are scans of each
/// other, judging by a few of them.
void require_no_scans(const std::vector<DatasetFile>& files);

}  // namespace camfgp
