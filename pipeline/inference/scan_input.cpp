#include "camfgp/pipeline/inference/scan_input.h"

#include <utility>

#include "camfgp/data/geometry/outliers.h"

namespace camfgp {
namespace {

bool needs_all_points(const Geometry& scan, const OutputOptions& output) {
  return output.part != OutputPart::complete || scan.is_mesh() ||
         (output.include_attributes && scan.get_cloud().has_attribute(kColors));
}

ScanInput sample_points(const PointBuffer& points) {
  BufferedScan buffered_scan = extract_buffer_scan_points(points);
  ScanInput input{.samples = std::move(buffered_scan.points),
                  .represented_count = static_cast<Index>(points.point_count) - buffered_scan.dropped_count -
                                       buffered_scan.padding_count,
                  .padding_count = buffered_scan.padding_count,
                  .sparse_sample_count = std::ssize(buffered_scan.sparse_points)};
  input.samples.append_range(buffered_scan.sparse_points);
  input.geometry.dropped_count = buffered_scan.dropped_count;
  return input;
}

ScanInput sample_keeping_geometry(Geometry scan) {
  remove_non_finite_points(scan);
  ScanInput input = scan.is_mesh() ? ScanInput{.samples = extract_scan_points(scan),
                                               .represented_count = std::ssize(scan.get_points())}
                                   : sample_points(PointBuffer::from_points(scan.get_points()));
  input.geometry = std::move(scan);
  return input;
}

ScanInput sample_keeping_metadata(const PointBuffer& points, const Geometry& scan) {
  ScanInput input = sample_points(points);
  input.geometry.dropped_count += scan.dropped_count;
  input.geometry.priors = scan.priors;
  input.geometry.metadata = scan.metadata;
  return input;
}

}  // namespace

ScanInput sample_scan(Geometry scan, const OutputOptions& output) {
  if (needs_all_points(scan, output)) return sample_keeping_geometry(std::move(scan));
  return sample_keeping_metadata(PointBuffer::from_points(scan.get_points()), scan);
}

ScanInput sample_scan(const PointBuffer& points, Geometry scan, const OutputOptions& output) {
  if (!needs_all_points(scan, output)) return sample_keeping_metadata(points, scan);
  scan.get_points() = points.copy_points();
  return sample_keeping_geometry(std::move(scan));
}

}  // namespace camfgp
