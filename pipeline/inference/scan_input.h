// The first step of a completion: from a scan of any size to a bounded sample of its surface.
#pragma once

#include "camfgp/data/geometry/geometry.h"
#include "camfgp/data/geometry/point_buffer.h"
#include "camfgp/pipeline/inference/point_output.h"

namespace camfgp {

struct ScanInput {
  /// The scan without its non-finite points. Only its metadata is kept if the output needs nothing else of it.
  Geometry geometry;
  /// A sample of the scan's points or, for a mesh, of its faces.
  Points samples;
  /// The counts of the finite points that `samples` represents, and of the padding points that it omits.
  Index represented_count = 0, padding_count = 0;
  /// The last this many samples are BufferedScan::sparse_points. The others are uniform.
  Index sparse_sample_count = 0;
};

ScanInput sample_scan(Geometry scan, const OutputOptions& output);

/// `scan` holds everything but the coordinates. `points` are copied only if the output needs all of them.
ScanInput sample_scan(const PointBuffer& points, Geometry scan, const OutputOptions& output);

}  // namespace camfgp
