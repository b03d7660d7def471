#include <nlohmann/json.hpp>

#include "camfgp/data/synthetic/generated_shapes.h"
#include "camfgp/pipeline/common/file_conversion.h"
#include "camfgp/pipeline/common/synthetic_export.h"
#include "camfgp/pipeline/diagnostics/info.h"
#include "input_options.h"
#include "messages.h"
#include "streams.h"

namespace camfgp {
namespace {

using nlohmann::json;

json serialize_cloud_info(const CloudInfo& info) {
  const auto serialize_corner = [&](const Point& point) {
    return info.point_count > 0 ? json(to_array(point)) : json();
  };
  return {{"points", info.point_count},         {"dropped", info.dropped_count},
          {"faces", info.face_count},           {"area", info.area},
          {"min", serialize_corner(info.min)},  {"max", serialize_corner(info.max)},
          {"attributes", info.attribute_names}, {"added", info.added_count},
          {"withheld", info.withheld_count}};
}

std::string format_cloud_info(const CloudInfo& info) {
  std::string lines;
  const auto add_line = [&](bool is_enabled, std::string_view label, const auto& value) {
    if (is_enabled) lines += std::format("{:<11} {}\n", label, value);
  };
  const auto format_point = [](const Point& point) {
    return std::format("{:.9g} {:.9g} {:.9g}", point[0], point[1], point[2]);
  };
  add_line(!info.name.empty(), "box", info.name);
  add_line(true, "points", info.point_count);
  add_line(info.dropped_count > 0, "dropped", std::format("{}, which are not finite", info.dropped_count));
  add_line(info.withheld_count > 0, "withheld", info.withheld_count);
  add_line(info.added_count > 0, "added", info.added_count);
  add_line(info.face_count > 0, "faces", info.face_count);
  add_line(info.face_count > 0, "area", std::format("{:.9g}", info.area));
  add_line(info.point_count > 0, "min", format_point(info.min));
  add_line(info.point_count > 0, "max", format_point(info.max));
  add_line(!info.attribute_names.empty(), "attributes", CLI::detail::join(info.attribute_names, ", "));
  return lines;
}

Report make_report(const std::vector<CloudInfo>& objects) {
  if (objects.size() == 1 && objects[0].name.empty())
    return {format_cloud_info(objects[0]), dump_json(serialize_cloud_info(objects[0]))};
  std::string lines;
  json boxes = json::array();
  for (const CloudInfo& info : objects) {
    lines += (lines.empty() ? "" : "\n") + format_cloud_info(info);
    boxes.emplace_back(serialize_cloud_info(info))["name"] = info.name;
  }
  return {objects.empty() ? "0 boxes: the frame has no objects\n" : lines, dump_json({{"boxes", boxes}})};
}

Report make_report(const std::vector<ConvertedFile>& files) {
  std::string lines, error_messages;
  json converted_entries = json::array(), failed_entries = json::array();
  for (const ConvertedFile& file : files) {
    if (!file.error_message.empty()) {
      error_messages += make_error_report(Error(file.error_message)).error_messages;
      failed_entries.push_back({{"input", file.input_path.string()},
                                {"error", spell_options_as_flags(file.error_message)},
                                {"error_kind", get_error_kind_name(file.error_kind)}});
      continue;
    }
    lines += std::format(
        "{}: {} points{}{}\n", file.output_path.string(), file.point_count,
        file.face_count > 0 ? std::format(", {} faces", file.face_count) : "",
        file.dropped_count > 0 ? std::format(" ({} that are not finite were dropped)", file.dropped_count) : "");
    converted_entries.push_back({{"input", file.input_path.string()},
                                 {"output", file.output_path.string()},
                                 {"points", file.point_count},
                                 {"dropped", file.dropped_count},
                                 {"faces", file.face_count},
                                 {"lost", file.lost_attributes}});
  }
  return {lines, dump_json({{"converted", converted_entries}, {"failed", failed_entries}}), error_messages};
}

Report make_info_report(const Path& file, const InputOptions& options) {
  return is_model_path(file) ? make_model_report(file) : make_report(describe_file(file, options));
}

Report make_info_report(const std::vector<Path>& files, const InputOptions& options) {
  if (files.size() == 1) return make_info_report(files[0], options);
  Report result;
  json file_entries = json::array(), failed_entries = json::array();
  for (const Path& file : files) {
    const std::optional<Error> error = capture_error(file, [&] {
      const Report report = make_info_report(file, options);
      result.text += std::format("{}{}:\n{}", result.text.empty() ? "" : "\n", file.string(), report.text);
      file_entries.emplace_back(json::parse(report.json))["file"] = file.string();
    });
    if (!error) continue;
    const Report report = make_error_report(*error);
    result.error_messages += report.error_messages;
    failed_entries.emplace_back(json::parse(report.json))["file"] = file.string();
  }
  result.json = dump_json({{"files", file_entries}, {"failed", failed_entries}});
  return result;
}

Action declare_info_command(CLI::App& command) {
  static std::vector<std::string> files;
  static std::string input_format;
  static InputOptions options;
  command.add_option("FILE", files, "Point clouds, meshes, depth images, models, checkpoints, shipped, or - for stdin")
      ->required();
  add_input_format_option(command, input_format);
  add_input_options(command, options);
  return [](const TensorOptions&, const ProgressCallbacks& callbacks) {
    return run_with_streams(callbacks, [](StreamRedirection& streams, const ProgressCallbacks&) {
      return make_info_report(streams.resolve_inputs(files, input_format), options);
    });
  };
}

Action declare_convert_command(CLI::App& command) {
  static std::vector<std::string> inputs;
  static std::string input_format;
  static Path output;
  static ConvertOptions options;
  command.add_option("INPUT", inputs, "Point clouds, meshes, depth images, directories of them, or - for stdin")
      ->required();
  add_path_option(command, "-o,--output", output, "The output file, a directory for several inputs, or - for stdout")
      ->required();
  command.add_option("--format", options.format,
                     "The extension of the files in an output directory, or of stdout [ply]");
  add_input_format_option(command, input_format);
  command.add_flag_callback("--ascii", [] { options.encoding = Encoding::ascii; }, "Write PLY or PCD as text");
  command.add_flag("--bare", options.positions_only, "Write only x, y and z");
  command.add_option_function<Index>(
      "--points", [](Index point_count) { options.point_count = point_count; },
      "Sample this many points from a mesh's surface or from a cloud");
  command.add_option("--seed", options.seed, "For --points [0]");
  add_force_option(command, options.force);
  add_input_options(command, options.input);
  return [](const TensorOptions&, const ProgressCallbacks& callbacks) {
    return run_with_streams(callbacks, [](StreamRedirection& streams, const ProgressCallbacks& stream_callbacks) {
      const Path output_path = streams.resolve_output(output, options.format);
      return make_report(
          convert_files(streams.resolve_inputs(inputs, input_format), output_path, options, stream_callbacks));
    });
  };
}

Action declare_synth_command(CLI::App& command) {
  struct Options {
    Path output_directory;
    Index shape_count = 1000;
    std::uint64_t seed = 0;
    bool write_meshes = false, force = false;
  };
  static Options options;
  add_path_option(command, "-o,--output", options.output_directory, "The output directory, in the ShapeNet-55 layout")
      ->required();
  command.add_option("--count", options.shape_count, "[1000]");
  command.add_option("--seed", options.seed, "[0]");
  command.add_flag("--meshes", options.write_meshes, "Write meshes instead, as FAMILY/NAME.ply");
  add_force_option(command, options.force);
  return [](const TensorOptions&, const ProgressCallbacks&) {
    (options.write_meshes ? write_generated_meshes : write_generated_dataset)(
        options.output_directory, options.shape_count, options.seed, options.force);
    return make_synth_report(options.output_directory, options.shape_count);
  };
}

}  // namespace

std::vector<Command> get_file_commands() {
  return {{"info", declare_info_command, "Describe the contents of files", false, DeviceUse::none},
          {"convert", declare_convert_command, "Write clouds or meshes in another format", false, DeviceUse::none},
          {"synth", declare_synth_command, "Write a dataset of generated shapes", false, DeviceUse::none}};
}

}  // namespace camfgp
