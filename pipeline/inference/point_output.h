// Conversion of a completion to the output cloud.
#pragma once

#include <functional>
#include <vector>

#include "camfgp/data/geometry/geometry.h"
#include "camfgp/pipeline/inference/point_predictor.h"

namespace camfgp {

/// The complete object; only the part missing from the scan; or the measured scan followed by the missing part.
enum class OutputPart : std::uint8_t { complete, missing, scan_and_missing };

constexpr Index kMaxOutputPointCount = 10'000'000;

struct OutputOptions {
  OutputPart part = OutputPart::complete;
  /// The number of points to generate, excluding kept scan points. 0 selects the model's output size.
  Index point_count = 0;
  bool include_normals = false;
  /// A triangle mesh instead of points. Like `resolution`, it requires a model with an occupancy head.
  bool output_mesh = false;
  /// The grid's cell count along the object's longest side. 0 derives it from the surface area.
  Index resolution = 0;
  /// Whether a solid's points get `added`, `confidences` and the scan's colors. A kept scan always gets `added`.
  bool include_attributes = false;

  void validate() const;
};

/// For each point, the color of the scan's nearest point. Empty if the scan has no colors.
std::vector<Color> transfer_colors(const PointCloud& scan, const Points& points);

/// Replaces the normals that are absent, zero or not finite. `compute_normals` returns one for each point.
void fill_missing_normals(PointCloud& cloud, const std::function<std::vector<Normal>()>& compute_normals);

/// Appends points and faces, flagged as added. An added point gets the color and the named attributes, such as a label
/// or a time, of the nearest measured one. Its intensity is 0, as no beam returned from it.
void append_additions(TriangleMesh& scan, TriangleMesh additions);

/// `measured_points` are the scan's points or, for a mesh, samples of it. Throws if only the missing part is requested
/// and it is empty.
Geometry create_output_cloud(Geometry scan, const Points& measured_points, const Completion& completion,
                             const OutputOptions& options);

}  // namespace camfgp
