#include "camfgp.h"

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "camfgp/base/threads.h"
#include "owned_results.h"

using namespace camfgp;

struct camfgp_model : LoadedModel {  // NOLINT(readability-identifier-naming)
  using LoadedModel::LoadedModel;
};

namespace {

/// A fixed-size buffer, so that an allocation failure can be reported.
thread_local char last_message[8192];
thread_local const char* last_error_kind = "";

camfgp_status set_result(camfgp_status status, const char* message, ErrorKind kind = ErrorKind::invalid_input) {
  const char* recovery_hint =
      kind == ErrorKind::device_unavailable ? R"(; pass the device "cpu" to run without the GPU)" : "";
  std::snprintf(last_message, sizeof last_message, "%s%s", message, recovery_hint);
  last_error_kind = status == CAMFGP_OK ? "" : get_error_kind_name(kind);
  return status;
}

template <class Callback>
camfgp_status translate_exceptions(const Callback& callback) noexcept {
  try {
    callback();
    return set_result(CAMFGP_OK, "");
  } catch (const Error& error) {
    return set_result(CAMFGP_REFUSED, error.what(), error.get_kind());
  } catch (const std::bad_alloc&) {
    return set_result(CAMFGP_FAILED, "out of memory", ErrorKind::out_of_memory);
  } catch (const std::exception& error) {
    return set_result(CAMFGP_FAILED, error.what());
  } catch (...) {
    return set_result(CAMFGP_FAILED, "unknown exception");
  }
}

PointBuffer make_point_buffer(const camfgp_scan& scan) {
  constexpr std::size_t kMaxStride = 1 << 20;
  require(scan.type == CAMFGP_FLOAT32 || scan.type == CAMFGP_FLOAT64,
          "type must be CAMFGP_FLOAT32 or CAMFGP_FLOAT64, got {}", scan.type);
  const DType dtype = scan.type == CAMFGP_FLOAT64 ? DType::f64 : DType::f32;
  const std::size_t element_size = get_element_size(dtype), stride = scan.stride == 0 ? 3 * element_size : scan.stride;
  require(stride >= 3 * element_size && stride <= kMaxStride, "stride must be 0 or in [{}, {}] bytes, got {}",
          3 * element_size, kMaxStride, stride);
  return {scan.points, scan.count, dtype, static_cast<std::ptrdiff_t>(stride),
          static_cast<std::ptrdiff_t>(element_size)};
}

DepthFrame copy_depth_frame(const camfgp_depth_frame& frame) {
  constexpr int kMaxSide = 16384;
  require(frame.type == CAMFGP_UINT16 || frame.type == CAMFGP_FLOAT32,
          "type must be CAMFGP_UINT16 or CAMFGP_FLOAT32, got {}", frame.type);
  require(frame.depths != nullptr, "depths is NULL");
  require(std::min(frame.width, frame.height) > 0 && std::max(frame.width, frame.height) <= kMaxSide,
          "width and height must be in [1, {}], got {} and {}", kMaxSide, frame.width, frame.height);
  std::vector<float> values;
  const auto copy_rows = [&]<class Scalar>(std::vector<Scalar> row) {
    const std::size_t row_size = row.size() * sizeof(Scalar),
                      stride = frame.row_stride == 0 ? row_size : frame.row_stride;
    require(stride >= row_size, "row_stride must be 0 or at least {} bytes, got {}", row_size, stride);
    for (int index = 0; index < frame.height; ++index) {
      std::memcpy(row.data(), static_cast<const char*>(frame.depths) + index * stride, row_size);
      values.append_range(row);
    }
  };
  const bool is_integer = frame.type == CAMFGP_UINT16;
  is_integer ? copy_rows(std::vector<std::uint16_t>(frame.width)) : copy_rows(std::vector<float>(frame.width));
  const std::optional<double> depth_scale = frame.depth_scale == 0 ? std::nullopt : std::optional(frame.depth_scale);
  return {make_depth_image(frame.width, frame.height, std::move(values), is_integer, depth_scale),
          {frame.fx, frame.fy, frame.cx, frame.cy}};
}

struct ConvertedOptions {
  OutputOptions output;
  SimilarityTransform normalization;
  PriorOptions priors;
};

ConvertedOptions convert_options(const camfgp_model& model, const camfgp_options& options,
                                 const camfgp_solid_options* solid_options) {
  constexpr std::array kParts{OutputPart::complete, OutputPart::missing, OutputPart::scan_and_missing};
  require(options.part >= CAMFGP_WHOLE && options.part <= CAMFGP_KEEP,
          "options.part must be CAMFGP_WHOLE, CAMFGP_MISSING or CAMFGP_KEEP, got {}", options.part);
  OutputOptions output{kParts[options.part], options.points, options.normals != 0};
  PriorOptions priors;
  if (solid_options != nullptr) {
    require(model.model.network->has_occupancy(), "the model has no occupancy head; use camfgp_complete");
    output.output_mesh = solid_options->mesh != 0;
    output.resolution = solid_options->resolution;
    output.include_attributes = true;
    const auto make_span = [](const double* values, std::size_t size) { return std::span(values, values ? size : 0); };
    priors = {create_priors(make_span(solid_options->viewpoint, 3), make_span(solid_options->support_plane, 4),
                            make_span(solid_options->bounding_box, 15)),
              solid_options->no_viewpoint_detection == 0};
  }
  const SimilarityTransform normalization{Point(options.centre), options.scale == 0 ? 1 : options.scale};
  validate_completion_options(output, normalization);
  return {output, normalization, priors};
}

std::unique_ptr<OwnedScene> complete_depth_frame(const camfgp_model& model, const camfgp_depth_frame& frame,
                                                 const ConvertedOptions& options) {
  const DepthFrame depth_frame = copy_depth_frame(frame);
  LabelImage mask{frame.width, frame.height};
  if (frame.labels != nullptr) mask.labels.assign(frame.labels, frame.labels + depth_frame.image.depths.size());
  const SplitScene scene = split_depth_frame(depth_frame, frame.labels ? &mask : nullptr, options.priors);
  return std::make_unique<OwnedScene>(
      scene, complete_scene(model.completer, scene, options.output, options.normalization, options.priors));
}

CompletedScan complete_scan(const camfgp_model& model, const camfgp_scan& scan, const camfgp_options& options,
                            const camfgp_solid_options* solid_options) {
  const auto [output, normalization, priors] = convert_options(model, options, solid_options);
  try {
    return model.completer.complete_buffer(make_point_buffer(scan), output, normalization, {}, priors);
  } catch (const Error& error) {
    throw_error(error.get_kind(), "the scan: {}", error.what());
  }
}

camfgp_status run_completion(const char* function_name, const camfgp_model* model, const camfgp_scan* scan,
                             const camfgp_options* options, const camfgp_solid_options* solid_options,
                             camfgp_completion** completion) {
  return translate_exceptions([&] {
    require(completion != nullptr, "{}: the output pointer 'completion' is NULL", function_name);
    *completion = nullptr;
    require(model != nullptr && scan != nullptr, "{}: the {} is NULL", function_name, model ? "scan" : "model");
    *completion = std::make_unique<OwnedCompletion>(
                      complete_scan(*model, *scan, options ? *options : camfgp_options{}, solid_options))
                      .release();
  });
}

}  // namespace

camfgp_status camfgp_load(const char* path, const char* device, const char* precision, camfgp_model** model) {
  return translate_exceptions([&] {
    require(model != nullptr, "camfgp_load: the output pointer 'model' is NULL");
    *model = nullptr;
    *model = std::make_unique<camfgp_model>(path ? path : kPretrainedModelName, device ? device : "auto",
                                            precision ? precision : "auto")
                 .release();
  });
}

const char* camfgp_pose(const camfgp_model* model) {
  return model ? get_c_string_or_null(model->pose_requirement) : nullptr;
}

camfgp_status camfgp_complete(const camfgp_model* model, const camfgp_scan* scan, const camfgp_options* options,
                              camfgp_completion** completion) {
  return run_completion("camfgp_complete", model, scan, options, nullptr, completion);
}

camfgp_status camfgp_complete_solid(const camfgp_model* model, const camfgp_scan* scan, const camfgp_options* options,
                                    const camfgp_solid_options* solid_options, camfgp_completion** completion) {
  const camfgp_solid_options defaults{};
  return run_completion("camfgp_complete_solid", model, scan, options, solid_options ? solid_options : &defaults,
                        completion);
}

camfgp_status camfgp_complete_scene(const camfgp_model* model, const camfgp_depth_frame* frame,
                                    const camfgp_options* options, const camfgp_solid_options* solid_options,
                                    camfgp_scene** scene) {
  return translate_exceptions([&] {
    require(scene != nullptr, "camfgp_complete_scene: the output pointer 'scene' is NULL");
    *scene = nullptr;
    require(model != nullptr && frame != nullptr, "camfgp_complete_scene: the {} is NULL", model ? "frame" : "model");
    ConvertedOptions converted_options = convert_options(*model, options ? *options : camfgp_options{}, solid_options);
    converted_options.output.include_attributes = true;
    *scene = complete_depth_frame(*model, *frame, converted_options).release();
  });
}

void camfgp_free_scene(camfgp_scene* scene) { delete static_cast<OwnedScene*>(scene); }

void camfgp_free_completion(camfgp_completion* completion) { delete static_cast<OwnedCompletion*>(completion); }

void camfgp_free_model(camfgp_model* model) { delete model; }

camfgp_status camfgp_set_threads(int count) {
  return translate_exceptions([&] { set_thread_count(count); });
}

const char* camfgp_error_kind() { return last_error_kind; }

const char* camfgp_message() { return last_message; }

const char* camfgp_version() { return CAMFGP_VERSION; }
