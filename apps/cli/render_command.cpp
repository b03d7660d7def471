#include "render_command.h"

#include <nlohmann/json.hpp>

#include "camfgp/pipeline/render/render_files.h"

namespace camfgp {
namespace {

Action declare_render_command(CLI::App& command) {
  struct Options {
    SceneFiles files;
    Path output;
    RenderOptions render_options;
    bool force = false;
  };
  static Options options;
  add_path_option(command, "FILE", options.files.cloud, "A point cloud or a mesh, such as a completion")->required();
  add_path_option(command, "-o,--output", options.output, "A .png, or a .html page with an orbit view")->required();
  add_path_option(command, "--scan", options.files.scan, "The input scan of the completion");
  add_path_option(command, "--truth", options.files.ground_truth, "The ground truth");
  add_force_option(command, options.force);
  add_render_options(command, options.render_options);
  return [](const TensorOptions&, const ProgressCallbacks&) {
    const Scene scene = render_files(options.files, options.output, options.render_options, options.force);
    return Report{std::format("{} -> {}\n", options.files.cloud.string(), options.output.string()),
                  dump_json({{"output", options.output.string()},
                             {"scan_points", scene.scan.size()},
                             {"completion_points", scene.completion.size()},
                             {"truth_points", scene.ground_truth.size()}})};
  };
}

}  // namespace

void add_render_options(CLI::App& command, RenderOptions& options) {
  const auto add_angle_option = [&](const char* name, std::optional<double>& angle, const char* help) {
    return command.add_option_function<double>(name, [&angle](double degrees) { angle = degrees; }, help);
  };
  for (CLI::Option* option :
       {add_parsed_option(
            command, "--colour,--color", options.color_mode, parse_color_mode,
            "origin (measured or added; the default), or error (distance to the ground truth, else the scan)"),
        command.add_option("--size", options.panel_width, "The width of each panel of a PNG, in pixels [512]"),
        add_parsed_option(command, "--up", options.viewpoint.up, parse_axis,
                          "x, y, z, -x, -y or -z [estimated from the shape]"),
        add_angle_option("--azimuth", options.viewpoint.azimuth,
                         "Degrees around the up axis [the best three-quarter view]"),
        add_angle_option("--elevation", options.viewpoint.elevation, "Degrees above the horizon [24]")}) {
    option->group("Rendering");
  }
}

std::vector<Command> get_render_commands() {
  return {{"render", declare_render_command, "Render clouds as a PNG, or as an HTML page with an orbit view", false,
           DeviceUse::none}};
}

}  // namespace camfgp
