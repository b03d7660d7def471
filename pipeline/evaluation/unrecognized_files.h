#pragma once

#include <format>
#include <string_view>

#include "camfgp/base/filesystem.h"
#include "camfgp/data/datasets/dataset.h"
#include "camfgp/data/datasets/file_roles.h"
#include "camfgp/pipeline/common/input_listing.h"

namespace camfgp {

/// Passes to `options.on_file_skipped` each file in a custom dataset's `split` that may be a shape, but that the
/// dataset does not list because its format is not recognized. An image is taken for a texture.
inline void report_unrecognized_files(const Path& root, std::string_view split, const DatasetOptions& options) {
  for (const ExcludedFile& file : list_input_files(root, {}).excluded_files) {
    if (!file.may_be_scan || get_extension(file.path) == ".png") continue;
    if (split == "all" || get_split({.name = file.path.lexically_relative(root)}) == split)
      options.on_file_skipped(std::format("{}: is not recognized as a point cloud or a mesh", file.path.string()));
  }
}

}  // namespace camfgp
