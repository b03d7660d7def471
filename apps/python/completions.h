// What the bindings for one scan and for a scene share.
#pragma once

#include <nanobind/stl/array.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include "arrays.h"
#include "camfgp/base/interruption.h"

namespace camfgp {

/// Other Python threads and signal handlers run during `callback`. An exception from a signal handler interrupts it.
template <class Callback>
auto run_without_gil(const Callback& callback) {
  const nb::gil_scoped_release gil_release;
  const InterruptionScope interruption([] {
    const nb::gil_scoped_acquire gil_acquire;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  });
  return callback();
}

/// Returns the keyword arguments of Python's Measurements.
inline Fields convert_measurements(const SolidMeasurements& measurements) {
  const auto& [center, axes, half_extents] = measurements.oriented_bounding_box;
  Fields fields;
  fields["volume"] = measurements.volume;
  fields["volume_range"] = measurements.volume_range;
  fields["surface_area"] = measurements.surface_area;
  fields["center_of_mass"] = to_array(measurements.center_of_mass);
  fields["oriented_bounding_box"] = std::tuple(to_array(center), to_array(half_extents * 2), to_nested_array(axes));
  fields["confidence"] = measurements.confidence;
  return fields;
}

/// The part, the point count, whether to output normals and a mesh, and the resolution.
using OutputValues = std::tuple<OutputPart, Index, bool, bool, Index>;

inline OutputOptions make_output_options(const OutputValues& values) {
  const auto [part, point_count, include_normals, output_mesh, resolution] = values;
  return {part, point_count, include_normals, output_mesh, resolution, true};
}

/// Returns the argument of Python's create_completion.
inline Fields convert_completion(CompletedScan result) {
  Fields fields;
  fields["cloud"] = convert_cloud_to_fields(std::move(result.cloud));
  fields["dropped"] = result.dropped_count;
  fields["outliers"] = result.outlier_count;
  fields["gap"] = result.scan_distance;
  fields["relative_gap"] = result.relative_scan_distance;
  fields["warning"] = result.warning;
  if (result.viewpoint) fields["viewpoint"] = to_array(*result.viewpoint);
  if (result.measurements) fields["measurements"] = convert_measurements(*result.measurements);
  return fields;
}

}  // namespace camfgp
