#include "camfgp/data/io/las/laz.h"

#ifdef CAMFGP_HAS_LAZPERF
#include <lazperf/readers.hpp>
#endif

namespace camfgp {

#ifdef CAMFGP_HAS_LAZPERF

namespace {

/// The body starts with the offset of the chunk table, which laz-perf would seek to without validation.
void require_chunk_table(std::string_view bytes, std::string_view body, const Table& table) {
  const double offset = consume_number(body, {'i', 8}), size = static_cast<double>(bytes.size());
  const bool is_inside = offset > 0 && offset + 8 <= size;
  // The table starts with a version, followed by the chunk count.
  if (is_inside) bytes.remove_prefix(static_cast<std::size_t>(offset) + 4);
  require(
      is_inside && consume_number(bytes, {'u', 4}) <= size,
      "the index of the {} compressed points is missing or corrupt; copy the file again, or decompress it with laszip",
      table.row_count);
}

}  // namespace

void read_laz_blocks(std::string_view bytes, std::string_view body, const Table& table,
                     const BlockVisitor& visitor) try {
  require_chunk_table(bytes, body, table);
  constexpr Index kBlockRowCount = 1024;
  lazperf::reader::mem_file file(const_cast<char*>(bytes.data()), bytes.size());
  const Index record_size = table.get_record_size();
  std::string records;
  for (Index first_row = 0; first_row < table.row_count; first_row += kBlockRowCount) {
    const Index row_count = std::min(kBlockRowCount, table.row_count - first_row);
    records.resize(row_count * record_size);
    for (Index row = 0; row < row_count; ++row) file.readPoint(&records[row * record_size]);
    visitor(records);
  }
} catch (const Error&) {
  throw;
} catch (const std::exception& error) {
  throw_error("the {} compressed points cannot be decompressed ({}); copy the file again, or decompress it with laszip",
              table.row_count, error.what());
}

#else

void read_laz_blocks(std::string_view /*bytes*/, std::string_view /*body*/, const Table& /*table*/,
                     const BlockVisitor& /*visitor*/) {
  throw_error(
      "this build cannot read LAZ; convert it with 'laszip -i scan.laz -o scan.las' or 'pdal translate scan.laz "
      "scan.las', or build with laz-perf "
      "(CAMFGP_LAZPERF)");
}

#endif

}  // namespace camfgp
