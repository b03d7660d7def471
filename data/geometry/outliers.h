// Separates the object in a scan from padding and outliers.
#pragma once

#include "camfgp/data/geometry/geometry.h"
#include "camfgp/data/geometry/point_buffer.h"

namespace camfgp {

constexpr Index kMinScanPointCount = 10;

/// Returns the vertices that are in no face, or nothing if they are too few to be a scan.
Points list_loose_points(const TriangleMesh& mesh);

/// Returns 32,768 points on the faces, whose area must be > 0.
Points sample_mesh_faces(const TriangleMesh& mesh);

/// Returns at most 32,768 of the measured points. For a mesh these are samples of its faces, and its loose points.
/// Padding points, the duplicates with which a sensor fills holes or a dataset fills rows, are removed. Throws if there
/// are too few points or all coincide.
Points extract_scan_points(const Geometry& cloud);

struct BufferedScan {
  Points points;
  Index dropped_count = 0;  // non-finite points
  Index padding_count = 0;
  /// Further points of a large scan's sparse surroundings, of which `points` has too few to show a surface.
  Points sparse_points;
};

/// Like extract_scan_points, but reads `buffer` in place without copying all its points.
BufferedScan extract_buffer_scan_points(const PointBuffer& buffer);

/// Returns at most `max_count` of the scan's points, in order and without duplicates or the outliers of find_inliers.
Points remove_outliers(const Points& scan, Index max_count);

}  // namespace camfgp
