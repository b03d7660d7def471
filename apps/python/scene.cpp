// The bindings for camfgp/_scenes.py.
#include "scene.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "camfgp/pipeline/inference/scene/scene_completer.h"
#include "completions.h"

namespace camfgp {
namespace {

template <class Scalar>
using Image = nb::ndarray<const Scalar, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

template <class Scalar>
std::vector<Scalar> copy_pixels(const Image<Scalar>& image) {
  return {image.data(), image.data() + image.size()};
}

nb::object convert_plane(const std::optional<Plane>& plane) { return plane ? nb::cast(to_array(*plane)) : nb::none(); }

template <class Splitter>
Fields complete_split_scene(const LoadedModel& model, const OutputValues& output_values, const Splitter& split_scene) {
  SplitScene scene;
  auto results = run_without_gil([&] {
    scene = split_scene();
    return complete_scene(model.completer, scene, make_output_options(output_values));
  });
  std::vector<Fields> objects;
  std::vector<std::tuple<std::string, Index, std::array<double, 3>>> skipped_segments;
  for (const auto& [reason, point_count, center] : collect_skipped_segments(scene, results))
    skipped_segments.emplace_back(reason, point_count, to_array(center));
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!results[i]) continue;
    Fields& fields = objects.emplace_back(convert_completion(std::move(*results[i])));
    fields["label"] = scene.objects[i].label;
    fields["scan"] = convert_cloud_to_fields(std::move(scene.objects[i].scan));
  }
  Fields fields;
  fields["objects"] = objects;
  fields["skipped"] = skipped_segments;
  fields["support_plane"] = convert_plane(scene.support_plane);
  return fields;
}

Fields complete_depth_image(const LoadedModel& model, const Image<float>& depths, bool is_integer,
                            std::optional<double> depth_scale, const std::array<double, 5>& intrinsics,
                            const std::optional<Image<std::int32_t>>& mask, const OutputValues& output_values) {
  return complete_split_scene(model, output_values, [&] {
    const DepthFrame frame{
        make_depth_image(depths.shape(1), depths.shape(0), copy_pixels(depths), is_integer, depth_scale),
        std::make_from_tuple<CameraIntrinsics>(intrinsics)};
    if (!mask) return split_depth_frame(frame, nullptr);
    const LabelImage labels{static_cast<Index>(mask->shape(1)), static_cast<Index>(mask->shape(0)), copy_pixels(*mask)};
    return split_depth_frame(frame, &labels);
  });
}

Fields complete_scene_points(const LoadedModel& model, const CoordinateArray& points, const Fields& attributes,
                             const std::vector<double>& viewpoint,
                             const std::optional<nb::ndarray<const std::int32_t, nb::ndim<1>, nb::c_contig>>& labels,
                             const OutputValues& output_values) {
  Geometry cloud = read_attributes(attributes, points.shape(0));
  cloud.priors = create_priors(viewpoint, {}, {});
  if (labels) {
    require(labels->size() == points.shape(0), "there are {} points but {} labels", points.shape(0), labels->size());
    cloud.get_cloud().set_attribute(kLabels, {labels->data(), labels->data() + labels->size()});
  }
  return complete_split_scene(model, output_values, [&] {
    cloud.get_points() = copy_to_points(points);
    remove_non_finite_points(cloud);
    return split_cloud(cloud, {SceneMode::scene, std::string(labels ? kLabels.name : "")}, {}).value_or(SplitScene());
  });
}

}  // namespace

void bind_scene_functions(nb::module_& module) {
  module.def("complete_depth_image", complete_depth_image, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
             nb::arg().none(), nb::arg());
  module.def("complete_scene_points", complete_scene_points, nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg().none(), nb::arg());
}

}  // namespace camfgp
