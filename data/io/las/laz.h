// LAZ, the compressed form of LAS. It requires a build with laz-perf.
#pragma once

#include "camfgp/data/io/common/cloud_table.h"

namespace camfgp {

/// `bytes` is the entire file, `body` is its suffix from the first point, and `table` describes the decompressed
/// records.
void read_laz_blocks(std::string_view bytes, std::string_view body, const Table& table, const BlockVisitor& visitor);

}  // namespace camfgp
