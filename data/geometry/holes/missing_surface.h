// Finding the part of a completed surface that a scan lacks.
#pragma once

#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/geometry/triangle_mesh.h"

namespace camfgp {

struct ScanDensity {
  double points_per_area = 0;
  /// A point of the scanned surface is rarely farther than this from the scan.
  double coverage_radius = 0;
};

/// `scan_index` must have at least 2 distinct points.
ScanDensity estimate_scan_density(const SearchIndex& scan_index);

/// The faces of `mesh` that fill the scan's holes: the connected patches, farther than `coverage_radius` from the scan,
/// that are attached to its open boundaries or continue a thin wall. A patch that merely deviates from a scanned
/// surface is excluded.
std::vector<Face> find_missing_faces(const TriangleMesh& mesh, const SearchIndex& scan_index, double coverage_radius);

}  // namespace camfgp
