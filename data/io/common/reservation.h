// Reserves a reader's arrays. Page faults cost as much as parsing binary records, so large arrays get huge pages.
#pragma once

#include "camfgp/data/geometry/point_cloud.h"

namespace camfgp {

void reserve_rows(Points& points, Index row_count);
void reserve_rows(AttributeArray& values, Index row_count);

}  // namespace camfgp
