#include <algorithm>
#include <array>
#include <iostream>

#include "camfgp/pipeline/inference/point_output.h"
#include "camfgp/pipeline/inference/solid/solid.h"
#include "commands.h"
#include "input_options.h"
#include "render_command.h"
#include "streams.h"

namespace camfgp {
namespace {

/// Returns the arguments of the options that affect the contents of an output. A new option is included by default.
std::string describe_settings(const CLI::App& command) {
  constexpr std::array<std::string_view, 13> kExcludedNames{
      "SCAN",         "--output", "--format",  "--model",  "--force",     "--skip-done", "--json",
      "--json-lines", "--quiet",  "--threads", "--device", "--precision", "--preview"};
  std::string description;
  for (const CLI::Option* option : command.get_options()) {
    if (option->empty() || std::ranges::contains(kExcludedNames, option->get_name())) continue;
    description += std::format("{}={}\n", option->get_name(), CLI::detail::join(option->results()));
  }
  return description;
}

Action declare_complete_command(CLI::App& command) {
  struct Options : CompleteOptions {
    std::vector<std::string> scans;
    std::string output_path, input_format, model = kPretrainedModelName, viewpoint, support_plane, bounding_box;
    bool prints_json_lines = false;
  };
  static Options options;
  const auto add_part_flag = [&](const std::string& name, OutputPart part, const std::string& help) {
    return command.add_flag_callback(name, [part] { options.output.part = part; }, help);
  };
  command.add_option("SCAN", options.scans, "Scan files, directories of them, or - for stdin")->required();
  command
      .add_option("-o,--output", options.output_path,
                  "The output file, a directory for several scans or objects, or - for stdout")
      ->required();
  command.add_option("--model", options.model, "A run's model.safetensors or checkpoint.safetensors [shipped]");
  command.add_option("--points", options.output.point_count, "The output point count [the model's default]")
      ->check(CLI::Range(Index{1}, kMaxOutputPointCount));
  auto* missing_flag =
      add_part_flag("--missing", OutputPart::missing, "Write only the regions that are missing from the scan");
  add_part_flag("--keep", OutputPart::scan_and_missing,
                "Write the unmodified scan, then the missing regions, flagged as added")
      ->excludes(missing_flag);
  command.add_flag("--mesh", options.output.output_mesh, "Write a watertight mesh; an output named .stl implies it");
  command
      .add_option("--resolution", options.output.resolution, "Grid cells along the object's longest side [by its area]")
      ->check(CLI::Range(kMinResolution, kMaxResolution));
  command.add_flag("--attributes", options.output.include_attributes,
                   "Write added, confidence and colors to NPY and text too");
  command.add_flag("--normals", options.output.include_normals, "Compute a normal for each point");
  command.add_flag_callback("--ascii", [] { options.encoding = Encoding::ascii; }, "Write PLY, PCD or STL as text");
  add_path_option(command, "--preview", options.preview_path, "Also write a rendering: a .png or .html file");
  command.add_option_function<std::array<double, 3>>(
      "--centre", [](const std::array<double, 3>& center) { options.object_transform.center = Point(center.data()); },
      "For a benchmark-frame model: the point that becomes the origin");
  command.add_option("--scale", options.object_transform.radius,
                     "For a benchmark-frame model: the length that becomes 1");
  add_force_option(command, options.force);
  const std::string scene_group = "Scenes";
  auto* scene = command
                    .add_flag_callback(
                        "--scene", [] { options.scene.mode = SceneMode::scene; },
                        "Split the scan into objects, even if it does not look like a scene")
                    ->group(scene_group);
  command
      .add_flag_callback(
          "--no-scene", [] { options.scene.mode = SceneMode::object; }, "Complete the scan as one object")
      ->group(scene_group)
      ->excludes(scene);
  command
      .add_option("--labels", options.scene.label_attribute,
                  "The attribute that holds each point's object, or 0 for the background")
      ->group(scene_group);
  const std::string batch_group = "Many scans";
  command
      .add_option("--format", options.format, "The extension of the files in an output directory, or of stdout [ply]")
      ->group(batch_group);
  command.add_flag("--skip-done", options.skip_done, "Skip each scan whose output exists and is current")
      ->group(batch_group);
  command.add_flag("--json-lines", options.prints_json_lines, "Print one line of JSON as each file finishes")
      ->group(batch_group);
  const std::string priors_group = "Priors, in the scan's coordinates";
  command.add_option("--viewpoint", options.viewpoint, "The sensor's x,y,z, or none [from the file or the scan]")
      ->group(priors_group);
  command
      .add_option("--support-plane", options.support_plane,
                  "The plane under the object: a,b,c,d of ax + by + cz + d = 0")
      ->group(priors_group);
  command
      .add_option("--bounding-box", options.bounding_box,
                  "A tight box: x,y,z,length,width,height, then the yaw or 3 axes")
      ->group(priors_group);
  add_input_format_option(command, options.input_format);
  add_input_options(command, options.input);
  add_render_options(command, options.render_options);
  return [&command](const TensorOptions& tensor_options, const ProgressCallbacks& callbacks) {
    const bool has_viewpoint = options.viewpoint != "none";
    options.priors = {create_priors(parse_number_list(has_viewpoint ? options.viewpoint : ""),
                                    parse_number_list(options.support_plane), parse_number_list(options.bounding_box)),
                      has_viewpoint};
    if (options.model != kPretrainedModelName) options.model_path = options.model;
    options.settings_description = describe_settings(command);
    return run_with_streams(callbacks, [&](StreamRedirection& streams, const ProgressCallbacks& stream_callbacks) {
      const Model model = load_model(options.model, tensor_options);
      const Path output_path = streams.resolve_output(options.output_path, options.format);
      const std::vector<Path> scan_paths = streams.resolve_inputs(options.scans, options.input_format);
      const auto print_json_line = [&](const CompletedFile& file) {
        if (!options.prints_json_lines) return;
        (streams.writes_stdout() ? std::cerr : std::cout)
            << streams.restore_paths(format_json_line(file)) << std::flush;
      };
      Report report =
          make_report(complete_files(model, scan_paths, output_path, options, stream_callbacks, print_json_line));
      if (options.prints_json_lines) report.text = report.json = "";
      return report;
    });
  };
}

Action declare_bench_command(CLI::App& command) {
  static BenchOptions options;
  add_parsed_option(
      command, "JOB", options.measure_training, [](const std::string& job) { return job == "train"; },
      "The workload to time")
      ->check(CLI::IsMember({"infer", "train"}))
      ->required();
  command.add_option("--batch", options.batch_size, "[1]");
  command.add_option("--arch", options.architecture, get_network_help());
  command.add_flag("--hotn", options.use_hotn, "Add HOTN to the training step");
  command.add_flag("--muon", options.use_muon, "Add Muon to the training step");
  command.add_option("--warm", options.warmup_step_count, "Warm-up training steps [200 on a GPU, 0 on the CPU]");
  command.add_option("--runs", options.iteration_count, "Report the median of this many runs [20]");
  add_path_option(command, "--data", options.data_directory, "Use this dataset's scans, not generated shapes");
  add_path_option(command, "--save-batch", options.batch_path, "Write the timed inputs to this new safetensors file");
  command.add_flag("--profile", options.profile_kernels, "Also time each kernel");
  return [](const TensorOptions& tensor_options, const ProgressCallbacks& callbacks) {
    return make_report(options, tensor_options, run_benchmark(options, tensor_options, callbacks));
  };
}

Action declare_doctor_command(CLI::App& /*command*/) {
  return [](const TensorOptions& tensor_options, const ProgressCallbacks& callbacks) {
    return make_report(*tensor_options.device, check_device(*tensor_options.device, callbacks));
  };
}

}  // namespace

std::vector<Command> get_model_commands() {
  return {
      {"complete", declare_complete_command, "Complete scans"},
      {"bench", declare_bench_command, "Time inference or a training step"},
      {"doctor", declare_doctor_command, "Show versions and devices, and check every op", false, DeviceUse::diagnosed}};
}

}  // namespace camfgp
