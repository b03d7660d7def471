// The Python package's extension module. camfgp/ defines the public names, defaults and documentation.
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "camfgp/base/threads.h"
#include "camfgp/base/version.h"
#include "camfgp/data/io/formats.h"
#include "camfgp/models/camfgp/hotn.h"
#include "camfgp/ops/points/transport.h"
#include "camfgp/pipeline/common/input_files.h"
#include "camfgp/pipeline/evaluation/comparison.h"
#include "completions.h"
#include "scene.h"
#include "training.h"

namespace camfgp {
namespace {

/// The arguments of create_priors.
using PriorValues = std::tuple<std::vector<double>, std::vector<double>, std::vector<double>>;

Fields complete_points(const LoadedModel& model, const CoordinateArray& points, const Fields& attributes,
                       const PriorValues& file_priors, const OutputValues& output_values, const PriorValues& priors,
                       bool detect_viewpoint, const std::array<double, 3>& center, double scale) {
  Geometry metadata_cloud = read_attributes(attributes, points.shape(0));
  metadata_cloud.priors = std::apply(create_priors, file_priors);
  const OutputOptions output = make_output_options(output_values);
  const PriorOptions prior_options{std::apply(create_priors, priors), detect_viewpoint};
  CompletedScan result = run_without_gil([&] {
    return model.completer.complete_buffer(make_point_buffer(points), output, {Point(center.data()), scale},
                                           std::move(metadata_cloud), prior_options);
  });
  return convert_completion(std::move(result));
}

std::vector<std::tuple<std::string, Fields>> read_fields(const Path& file, const std::string& intrinsics,
                                                         std::optional<double> depth_scale, const Path& mask_path,
                                                         const Path& boxes_path, const Path& calibration_path,
                                                         const std::string& columns, bool decimal_comma) {
  std::vector<std::tuple<std::string, Fields>> objects;
  const InputOptions options{intrinsics, depth_scale,      mask_path,
                             boxes_path, calibration_path, {columns, decimal_comma}};
  for (NamedCloud& object : run_without_gil([&] { return read_objects(file, options); })) {
    objects.emplace_back(object.name, convert_cloud_to_fields(std::move(object.cloud)));
  }
  return objects;
}

std::vector<std::string> write_points(const Path& file, const CoordinateArray& points, const Fields& attributes,
                                      bool is_ascii) {
  Geometry cloud = read_attributes(attributes, points.shape(0));
  return run_without_gil([&] {
    cloud.get_points() = copy_to_points(points);
    write_cloud(file, cloud, is_ascii ? Encoding::ascii : Encoding::binary);
    return list_unsupported_attributes(file, cloud);
  });
}

/// The points and the fields of a cloud or a mesh.
using GeometryArrays = std::tuple<CoordinateArray, Fields>;

Geometry copy_to_geometry(const GeometryArrays& arrays) {
  const auto& [points, attributes] = arrays;
  Geometry geometry = read_attributes(attributes, points.shape(0));
  geometry.get_points() = copy_to_points(points);
  return geometry;
}

std::map<std::string, double> compare_arrays(const GeometryArrays& prediction_arrays,
                                             const GeometryArrays& ground_truth_arrays,
                                             const std::optional<GeometryArrays>& scan_arrays, bool include_emd) {
  const Geometry prediction = copy_to_geometry(prediction_arrays), ground_truth = copy_to_geometry(ground_truth_arrays),
                 scan = scan_arrays ? copy_to_geometry(*scan_arrays) : Geometry();
  return run_without_gil([&] {
    const Metrics metrics = compare_geometries(prediction, ground_truth, scan_arrays ? &scan : nullptr, include_emd);
    std::map<std::string, double> metrics_by_key;
    for (const MetricDescriptor& metric : kMetricDescriptors) {
      if (metric.is_measured(metrics)) metrics_by_key.emplace(metric.key, metrics.*metric.member);
    }
    return metrics_by_key;
  });
}

std::tuple<Array<double>, double> solve_sinkhorn(const Float64Array& costs, const Float64Array& row_weights,
                                                 const Float64Array& column_weights, double epsilon,
                                                 int iteration_count) {
  auto [plan, error] = run_without_gil([&] {
    const Marginals marginals{copy_to_tensor(row_weights), copy_to_tensor(column_weights)};
    const Tensor plan_tensor =
        sinkhorn(copy_to_tensor(costs), Tensor::full({1}, epsilon, DType::f64), iteration_count, marginals);
    return std::pair(plan_tensor.to_vector<double>(), compute_marginal_error(plan_tensor, marginals).item());
  });
  return {move_to_array(std::move(plan)), error};
}

Array<double> compute_mean_sliced_distances(const Float64Array& source, const Float64Array& target,
                                            const Float64Array& directions) {
  return move_to_array(run_without_gil([&] {
    return mean(compute_sliced_distances(copy_to_tensor(source), copy_to_tensor(target), copy_to_tensor(directions)), 0)
        .to_vector<double>();
  }));
}

double compute_hierarchical_transport(const Float64Array& source, const Float64Array& target,
                                      const Float64Array& directions) {
  return run_without_gil([&] {
    return compute_hierarchical_distance(copy_to_tensor(source), copy_to_tensor(target), copy_to_tensor(directions))
        .item();
  });
}

/// Returns the message suffix that states how to recover in Python.
const char* get_recovery_hint(ErrorKind kind) {
  if (kind == ErrorKind::resumable) return "; continue with resume=True";
  return kind == ErrorKind::device_unavailable ? R"(; pass device="cpu" to run without the GPU)" : "";
}

void translate_error(const std::exception_ptr& exception, void* error_type) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    // A message may quote a file's name or bytes, which need not be UTF-8. This conversion replaces invalid bytes.
    const nb::object message =
        nb::steal(PyUnicode_FromFormat("%s%s", error.what(), get_recovery_hint(error.get_kind())));
    const nb::handle type(static_cast<PyObject*>(error_type));
    const nb::object instance = type(message);
    instance.attr("kind") = get_error_kind_name(error.get_kind());
    PyErr_SetObject(type.ptr(), instance.ptr());
  } catch (const std::bad_alloc&) {
    PyErr_SetString(PyExc_MemoryError, "out of memory; free memory, or use a smaller input");
  }
}

}  // namespace
}  // namespace camfgp

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param, readability-identifier-naming)
  using namespace camfgp;
  using ReleaseGil = nb::call_guard<nb::gil_scoped_release>;
  const nb::exception<Error> error(module, "Error", PyExc_ValueError);
  error.attr("kind") = get_error_kind_name(ErrorKind::invalid_input);  // of an Error that Python code raises
  nb::register_exception_translator(translate_error, error.ptr());
  nb::enum_<OutputPart>(module, "Part")
      .value("whole", OutputPart::complete)
      .value("missing", OutputPart::missing)
      .value("keep", OutputPart::scan_and_missing);
  nb::class_<LoadedModel>(module, "Model")
      .def(nb::init<const Path&, std::string_view, std::string_view>(), ReleaseGil())
      .def_ro("pose", &LoadedModel::pose_requirement)
      .def("complete", complete_points);
  module.def("read", read_fields, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg());
  module.def("write", write_points);
  module.def("compare", compare_arrays, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.def("sinkhorn", solve_sinkhorn);
  module.def("sliced_wasserstein", compute_mean_sliced_distances);
  module.def("hierarchical_distance", compute_hierarchical_transport);
  module.def("get_thread_count", get_thread_count);
  module.def("set_threads", set_thread_count, ReleaseGil());
  module.def("get_version", get_version);
  bind_scene_functions(module);
  bind_training_functions(module);
}
