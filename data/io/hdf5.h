// Numeric arrays in HDF5 files. These functions are thread-safe. They throw in a build without HDF5.
#pragma once

#include <optional>
#include <vector>

#include "camfgp/base/files.h"
#include "camfgp/base/portable.h"

namespace camfgp {

/// Returns the size of each dimension.
std::vector<Index> read_hdf5_shape(const Path& file, const std::string& array_name);

/// Returns the values in row-major order: the entire array, or the slice at `row_index` of its first dimension.
std::vector<double> read_hdf5(const Path& file, const std::string& array_name, std::optional<Index> row_index = {});

}  // namespace camfgp
