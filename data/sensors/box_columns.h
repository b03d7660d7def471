// The meaning of each column in a table of boxes.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "camfgp/data/sensors/record_table.h"

namespace camfgp {

enum class BoxLayout : std::uint8_t {
  centered,  // the center, the sizes and a rotation
  kitti,     // the same in the camera's frame, with the center of the bottom face
  bounds,    // the minimum as `position`, and the maximum as `size`
  corners,   // one corner or all eight as `position`
};

/// Column indices.
struct BoxColumns {
  BoxLayout layout = BoxLayout::centered;
  std::vector<std::size_t> position, size;
  /// w, x, y and z, or empty.
  std::vector<std::size_t> quaternion;
  std::optional<std::size_t> roll, pitch, yaw, label, frame;
};

/// Takes the header's names or, without a header, names the table's columns by their count. Throws for a column that
/// may change the geometry and is not understood, and for unnamed columns with more than one reading.
BoxColumns find_box_columns(RecordTable& table);

}  // namespace camfgp
