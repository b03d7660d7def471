#pragma once

#include <cstdint>

#include "camfgp/base/files.h"
#include "camfgp/base/portable.h"

namespace camfgp {

/// Writes `shape_count` generated shapes as <family>/<seed>_<index>.ply. `force` is as in OverwriteGuard.
void write_generated_meshes(const Path& directory, Index shape_count, std::uint64_t seed, bool force = false);

/// Writes `shape_count` >= 2 shapes in the ShapeNet-55 layout, with the last 10% as the test split. Throws if
/// `directory` already contains another dataset, unless `force` is set.
void write_generated_dataset(const Path& directory, Index shape_count, std::uint64_t seed = 0, bool force = false);

}  // namespace camfgp
