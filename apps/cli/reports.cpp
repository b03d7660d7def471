#include "reports.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "camfgp/base/threads.h"
#include "camfgp/base/version.h"
#include "camfgp/cuda/cuda.h"
#include "camfgp/models/pretrained/pretrained.h"
#include "camfgp/ops/gemm/gemm.h"
#include "camfgp/pipeline/training/reporting.h"

namespace camfgp {

using nlohmann::json;

static void to_json(json& object, const Cost& cost) {
  object = {
      {"ms", cost.milliseconds}, {"launches", cost.launch_count}, {"flops", cost.flops}, {"bytes", cost.byte_count}};
}

namespace {

std::string format_error_line(const std::string& message) {
  return "camfgp: " + spell_options_as_flags(message) + "\n";
}

json serialize_measurements(const SolidMeasurements& measurements) {
  const auto& [center, axes, half_extents] = measurements.oriented_bounding_box;
  return {{"volume", measurements.volume},
          {"volume_range", measurements.volume_range},
          {"surface_area", measurements.surface_area},
          {"center_of_mass", to_array(measurements.center_of_mass)},
          {"oriented_bounding_box",
           {{"center", to_array(center)}, {"extents", to_array(half_extents * 2)}, {"axes", to_nested_array(axes)}}},
          {"confidence", measurements.confidence}};
}

std::string format_measurements(const SolidMeasurements& measurements) {
  const Point extents = measurements.oriented_bounding_box.half_extents * 2;
  return std::format(
      "  volume {:.3g} ({:.3g} to {:.3g}), area {:.3g}, box {:.3g} x {:.3g} x {:.3g}, confidence {:.2f}\n",
      measurements.volume, measurements.volume_range[0], measurements.volume_range[1], measurements.surface_area,
      extents[0], extents[1], extents[2], measurements.confidence);
}

const char* get_status_name(const CompletedFile& file) {
  return !file.error_message.empty() ? "failed"
         : !file.skip_reason.empty() ? "skipped"
         : file.is_pending           ? "pending"
                                     : "completed";
}

json serialize_file(const CompletedFile& file) {
  json entry{{"scan", file.scan_path.string()}};
  if (file.object) {
    const auto& plane = file.object->support_plane;
    entry.update({{"label", file.object->label}, {"support_plane", plane ? json(to_array(*plane)) : json()}});
  }
  if (file.segment_center)
    entry.update({{"scan_points", file.scan_point_count}, {"center", to_array(*file.segment_center)}});
  if (!file.error_message.empty()) {
    entry.update(
        {{"error", spell_options_as_flags(file.error_message)}, {"error_kind", get_error_kind_name(file.error_kind)}});
  } else if (!file.skip_reason.empty()) {
    entry.update({{"reason", spell_options_as_flags(file.skip_reason)},
                  {"output", file.output_path.empty() ? json() : json(file.output_path.string())}});
  } else if (!file.is_pending) {
    entry.update({{"scan_points", file.scan_point_count},
                  {"dropped", file.dropped_count},
                  {"outliers", file.outlier_count},
                  {"output", file.output_path.string()},
                  {"points", file.output_point_count},
                  {"faces", file.output_face_count},
                  {"gap", file.scan_distance},
                  {"relative_gap", file.relative_scan_distance},
                  {"preview", file.preview_path.empty() ? json() : json(file.preview_path.string())},
                  {"viewpoint", file.viewpoint ? json(to_array(*file.viewpoint)) : json()},
                  {"warnings", file.warnings}});
    if (file.measurements) entry.update(serialize_measurements(*file.measurements));
  }
  return entry;
}

std::string format_skipped_file(const CompletedFile& file) {
  const std::string reason = spell_options_as_flags(file.skip_reason);
  if (!file.segment_center) return std::format("{} is skipped: {}\n", file.format_source(), reason);
  return std::format("{}: {} points are skipped: {}\n", file.format_source(), file.scan_point_count, reason);
}

std::string format_completed_file(const CompletedFile& file) {
  return std::format("{} ({} points{}{}) -> {} ({} points{}); the scan lies {:.3g} from it, {:.1f}% of its radius\n{}",
                     file.format_source(), file.scan_point_count,
                     file.outlier_count > 0 ? std::format(", {} of them left out as outliers", file.outlier_count) : "",
                     file.dropped_count > 0 ? std::format(", and {} that are not finite", file.dropped_count) : "",
                     file.output_path.string(), file.output_point_count,
                     file.output_face_count > 0 ? std::format(", {} faces", file.output_face_count) : "",
                     file.scan_distance, 100 * file.relative_scan_distance,
                     file.measurements ? format_measurements(*file.measurements) : "");
}

}  // namespace

std::string dump_json(const json& object) { return object.dump(-1, ' ', false, json::error_handler_t::replace) + "\n"; }

void Report::set_error(const Error& error) {
  auto object = nlohmann::json::parse(json);
  object.update(
      {{"error", spell_options_as_flags(error.what())}, {"error_kind", get_error_kind_name(error.get_kind())}});
  json = dump_json(object);
  error_messages += format_error_line(error.what());
}

Report make_report(const std::vector<CompletedFile>& files) {
  Report result;
  json lists{
      {"completed", json::array()}, {"failed", json::array()}, {"skipped", json::array()}, {"pending", json::array()}};
  for (const CompletedFile& file : files) {
    const std::string status = get_status_name(file);
    lists[status].push_back(serialize_file(file));
    if (status == "failed") result.error_messages += format_error_line(file.error_message);
    if (status == "skipped") result.text += format_skipped_file(file);
    if (status == "completed") result.text += format_completed_file(file);
  }
  result.json = dump_json(lists);
  if (!lists["pending"].empty()) {
    result.set_error(
        Error(std::format("interrupted with {} scans not started; run the same command with `skip_done` to continue",
                          lists["pending"].size()),
              ErrorKind::resumable));
  }
  return result;
}

std::string format_json_line(const CompletedFile& file) {
  json entry = serialize_file(file);
  entry["status"] = get_status_name(file);
  return dump_json(entry);
}

Report make_model_report(const Path& file) {
  const Model model = load_model(file);
  const Network& network = *model.network;
  json metadata{{"architecture", network.get_architecture().get_name()},
                {"parameters", network.get_parameters().numel()},
                {"input_points", network.get_input_point_count()},
                {"output_points", network.get_output_point_count()},
                {"frame", to_string(model.normalization.rule)},
                {"rotations", to_string(model.normalization.rotations)},
                {"gap_limit", model.scan_distance_threshold},
                {"step", model.step},
                {"provenance", json::parse(model.provenance)}};
  std::string lines;
  for (const auto& [name, value] : metadata.items()) lines += std::format("{:<14} {}\n", name, value.dump());
  if (file != kPretrainedModelName) return {lines, dump_json(metadata)};
  metadata["credits"] = get_pretrained_model_credits();
  return {std::format("{}\n{}", lines, get_pretrained_model_credits()), dump_json(metadata)};
}

Report make_report(const TrainResult& result) {
  return {std::format("{} after {} step{}{} in {}, with a loss of {:.4f}. {}\n{}\n",
                      result.is_finished ? "Finished" : "Paused", result.step_count, result.step_count == 1 ? "" : "s",
                      result.skipped_step_count > 0 ? std::format(" ({} skipped)", result.skipped_step_count) : "",
                      format_duration(result.elapsed_seconds), result.loss,
                      result.is_finished ? "The model is " + result.model_path.string() : "Continue with --resume.",
                      format_model_summary(result)),
          serialize_train_result(result)};
}

Report make_report(const BenchOptions& options, const TensorOptions& tensor_options, const BenchResult& result) {
  const char* job = options.measure_training ? "train" : "infer";
  const double clouds_per_second = 1000 * static_cast<double>(options.batch_size) / result.median_ms;
  std::string lines =
      std::format("{} batch {} on {} in {}, {} points out: {:.3f} ms, {:.1f} clouds/s, at most {} MiB of tensors\n",
                  job, options.batch_size, tensor_options.device->get_name(), tensor_options.get_precision_name(),
                  result.output_point_count, result.median_ms, clouds_per_second, result.peak_bytes >> 20);
  const Index fallback_gemm_count = cuda::get_fallback_gemm_count(*tensor_options.device);
  if (fallback_gemm_count > 0)
    lines += std::format("cuBLASLt rejected {} GEMMs, which ran on the slower fallback kernel\n", fallback_gemm_count);
  return {lines + profile_text(result.kernel_profile), dump_json({{"job", job},
                                                                  {"fallback_gemm_count", fallback_gemm_count},
                                                                  {"ms", result.median_ms},
                                                                  {"batch", options.batch_size},
                                                                  {"clouds_per_second", clouds_per_second},
                                                                  {"output_points", result.output_point_count},
                                                                  {"peak_bytes", result.peak_bytes},
                                                                  {"device", tensor_options.device->get_name()},
                                                                  {"precision", tensor_options.get_precision_name()},
                                                                  {"threads", get_thread_count()},
                                                                  {"kernels", result.kernel_profile}})};
}

Report make_report(const Profile& ops, const Profile& kernels) {
  return {profile_text(ops), dump_json({{"ops", ops}, {"kernels", kernels}})};
}

Report make_report(const Device& device, const std::vector<OpCheck>& checks) {
  const cuda::RuntimeStatus status = cuda::get_status();
  const char* gemm_name = simd::get_gemm_kernel<float>().name;
  const auto get_kernel_name = [](MatmulPrecision precision) {
    const auto* kernel = simd::find_gemm_kernel(precision);
    return kernel != nullptr ? kernel->name : "none";
  };
  const char *bf16_gemm_name = get_kernel_name(MatmulPrecision::bf16),
             *int8_gemm_name = get_kernel_name(MatmulPrecision::int8);
  const auto format_or_none = [](const std::string& value) { return value.empty() ? "none" : value; };
  Report result{std::format(
      "camfgp {} ({})\ncpu: {} threads, {} matrix products; bf16: {}; int8: {}\nCUDA run-time: {}; driver: {}\n",
      get_version(), get_build_description(), get_thread_count(), gemm_name, bf16_gemm_name, int8_gemm_name,
      format_or_none(status.runtime_version), format_or_none(status.driver_version))};
  json devices = json::array(), ops = json::array();
  for (const cuda::DeviceProperties& properties : status.devices) {
    const std::string capability = std::format("{}.{}", properties.major, properties.minor);
    result.text += std::format("cuda:{}: {}, compute capability {}, {} MiB\n", devices.size(), properties.name,
                               capability, properties.memory_bytes >> 20);
    devices.push_back(
        {{"name", properties.name}, {"capability", capability}, {"memory_bytes", properties.memory_bytes}});
  }
  if (!status.is_gpu_present) result.text += std::format("no GPU: {}\n", status.error_message);
  const std::string gpu_error = device.is_cpu() ? get_gpu_error() : "";
  if (!gpu_error.empty()) result.error_messages += format_error_line("a GPU is present but unusable: " + gpu_error);
  for (const OpCheck& check : checks) {
    if (!check.error_message.empty())
      result.error_messages +=
          format_error_line(std::format("{} in {}: {}", check.op_name, check.dtype, check.error_message));
    ops.push_back({{"op", check.op_name},
                   {"precision", to_string(check.dtype)},
                   {"error", check.max_relative_error},
                   {"problem", check.error_message}});
  }
  const auto passed_count = std::ranges::count(checks, "", &OpCheck::error_message);
  result.text += std::format("{} of {} op checks pass on {}, against the CPU{}\n", passed_count, checks.size(),
                             device.get_name(), device.is_cpu() ? " in float64" : "");
  result.json = dump_json({{"version", get_version()},
                           {"build", get_build_description()},
                           {"threads", get_thread_count()},
                           {"cpu_gemm", gemm_name},
                           {"cpu_bf16_gemm", bf16_gemm_name},
                           {"cpu_int8_gemm", int8_gemm_name},
                           {"cuda",
                            {{"runtime", status.runtime_version},
                             {"driver", status.driver_version},
                             {"cards", devices},
                             {"problem", gpu_error.empty() ? status.error_message : gpu_error}}},
                           {"device", device.get_name()},
                           {"ops", ops},
                           {"ok", result.error_messages.empty()}});
  return result;
}

Report make_synth_report(const Path& directory, Index shape_count) {
  return {std::format("Wrote {} shapes to {}\n", shape_count, directory.string()),
          dump_json({{"folder", directory.string()}, {"shapes", shape_count}})};
}

Report make_error_report(const Error& error, std::string_view resume_hint) {
  const std::string message = describe_error(error, resume_hint);
  return {"", dump_json({{"error", message}, {"error_kind", get_error_kind_name(error.get_kind())}}),
          format_error_line(message)};
}

}  // namespace camfgp
