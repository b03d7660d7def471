#include <nlohmann/json.hpp>

#include "camfgp/base/filesystem.h"
#include "camfgp/debug/fault_finding.h"
#include "camfgp/debug/graphviz.h"
#include "camfgp/pipeline/common/network_registry.h"
#include "camfgp/pipeline/common/overwrite_guard.h"
#include "camfgp/pipeline/diagnostics/graph.h"
#include "camfgp/pipeline/diagnostics/op_reference.h"
#include "camfgp/pipeline/diagnostics/value_export.h"
#include "camfgp/pipeline/diagnostics/walk.h"
#include "commands.h"

namespace camfgp {
namespace {

using nlohmann::json;

struct Options {
  InspectionOptions target;
  ValueExportOptions value_options;
  std::string name;
  Path output;
  Index depth = 2;
  bool is_inference = false, includes_update = false, force = false;

  StepPhase get_last_phase() const {
    return is_inference ? StepPhase::forward : includes_update ? StepPhase::update : StepPhase::backward;
  }
};

/// Checks the output's extension and whether it may be replaced, and then calls `writer`.
void write_output(const Options& options, std::initializer_list<const char*> extensions,
                  const std::function<void()>& writer) {
  std::string extension_list;
  for (const char* extension : extensions)
    extension_list += std::format("{}{}", extension_list.empty() ? "" : " or ", extension);
  require(std::ranges::count(extensions, get_extension(options.output)) > 0,
          "{}: unsupported output format; use the extension {}", options.output.string(), extension_list);
  const InspectionOptions& target_options = options.target;
  const std::vector<Path> input_paths{target_options.scan_path, target_options.ground_truth_path,
                                      target_options.model_path, target_options.architecture};
  const OutputSource source("inspect", input_paths);
  OverwriteGuard guard(input_paths, options.force);
  guard.add_output(options.output, source);
  guard.write_output(options.output, source, writer);
}

Report make_output_report(const std::string& description, const Path& output) {
  return {std::format("{} -> {}\n", description, output.string()),
          dump_json({{"output", output.string()}, {"content", description}})};
}

json serialize_node(const Node& node) {
  return {{"name", node.name},
          {"op", node.op},
          {"attributes", node.attributes},
          {"module", node.module},
          {"source", node.source_location},
          {"dtype", to_string(node.dtype)},
          {"shape", std::vector(node.shape.begin(), node.shape.end())}};
}

Report make_check_report(const CheckResult& check_result) {
  const std::string line = check_result.summary() + "\n";
  return {check_result.failing_node ? "" : line,
          dump_json({{"checked", check_result.checked_op_count},
                     {"largest_error", check_result.max_error},
                     {"culprit", check_result.failing_node ? serialize_node(*check_result.failing_node) : json()},
                     {"fault", check_result.failure_message}}),
          check_result.failing_node ? "camfgp: " + line : ""};
}

/// Traces the second run, because the first includes the time for memory allocation.
Trace record_timed_trace(const Options& options, InspectionTarget& target, const TraceOptions& trace_options = {}) {
  target.create_step_function(options.get_last_phase())();
  return target.record_trace(options.get_last_phase(), trace_options);
}

Report run_tree(const Options& options, const TensorOptions& tensor_options) {
  const Trace trace = InspectionTarget(options.target, tensor_options).record_trace(options.get_last_phase());
  json modules = json::array();
  for (const ModuleTotals& row : build_module_tree(trace, options.depth)) {
    modules.push_back({{"module", row.module},
                       {"output", row.output_type},
                       {"ops", row.op_count},
                       {"parameters", row.parameter_count},
                       {"forward_flops", row.forward.flops},
                       {"backward_flops", row.backward.flops},
                       {"saved_bytes", row.saved_bytes}});
  }
  return {tree_text(trace, options.depth), dump_json({{"modules", modules}})};
}

Report run_graph(const Options& options, const TensorOptions& tensor_options) {
  InspectionTarget target(options.target, tensor_options);
  write_output(options, {".html", ".dot"}, [&] {
    if (get_extension(options.output) == ".html") {
      write_graph_page(options.output, record_timed_trace(options, target, {.measure = true}), target.get_title());
    } else {
      const std::string dot = format_dot_graph(target.record_trace(options.get_last_phase()), options.depth);
      write_file(options.output, dot);
    }
  });
  return make_output_report(target.get_title(), options.output);
}

Report run_profile(const Options& options, const TensorOptions& tensor_options) {
  InspectionTarget target(options.target, tensor_options);
  const Trace trace = record_timed_trace(options, target);
  if (!options.output.empty()) write_output(options, {".json"}, [&] { write_chrome_trace(options.output, trace); });
  return make_report(profile_by_op(trace), profile_by_kernel(trace));
}

Report run_values(const Options& options, const TensorOptions& tensor_options) {
  std::string lines = std::format("{:<56} {:<22} {:>9} {:>12}\n", "name", "type", "RMS", "gradient RMS");
  json value_entries = json::array();
  for (const Node& node : InspectionTarget(options.target, tensor_options)
                              .record_trace(options.get_last_phase(), {.measure = true})
                              .nodes) {
    if (!node.name.contains(options.name)) continue;
    lines += std::format("{:<56} {:<22} {:>9.3g} {:>12}\n", node.name, node.format_type(), node.rms,
                         node.has_gradient ? std::format("{:.3g}", node.gradient_rms) : "none");
    value_entries.emplace_back(serialize_node(node))
        .update({{"rms", node.rms}, {"gradient_rms", node.has_gradient ? json(node.gradient_rms) : json()}});
  }
  require(!value_entries.empty(), "no value name contains \"{}\"; omit the filter to list all values", options.name);
  return {lines, dump_json({{"values", value_entries}})};
}

Report run_value(const Options& options, const TensorOptions& tensor_options) {
  InspectionTarget target(options.target, tensor_options);
  ValueExportOptions value_options = options.value_options;
  value_options.transform = target.get_transform();
  std::string description;
  write_output(options, {".npy", ".ply", ".png"}, [&] {
    description = write_value(options.output, target.record_trace(options.get_last_phase(), {.keep = true}),
                              options.name, value_options);
  });
  return make_output_report(description, options.output);
}

Report run_non_finite_check(const Options& options, const TensorOptions& tensor_options) {
  InspectionTarget target(options.target, tensor_options);
  return make_check_report(
      find_non_finite(target.create_step_function(options.get_last_phase()), target.get_parameters()));
}

Report run_device_check(const Options& options, const TensorOptions& tensor_options) {
  InspectionTarget target(options.target, tensor_options);
  Report result = make_check_report(
      find_device_difference(target.create_step_function(options.get_last_phase()), target.get_parameters()));
  result.text.insert(0, std::format("{} in {}, against the CPU in {}\n", tensor_options.device->get_name(),
                                    tensor_options.dtype, tensor_options.device->is_cpu() ? "f64" : "f32"));
  return result;
}

Report run_gradient_check(const Options& options, const TensorOptions& /*tensor_options*/) {
  InspectionTarget target(options.target, {&cpu(), DType::f64});
  return make_check_report(
      find_wrong_gradient(target.create_step_function(StepPhase::backward), target.get_parameters()));
}

Report run_walk(const Options& options, const TensorOptions& tensor_options) {
  InspectionTarget target(options.target, tensor_options);
  write_output(options, {".html"}, [&] { write_walk_page(options.output, target); });
  return make_output_report(target.get_title(), options.output);
}

Report run_op(const Options& options, const TensorOptions& /*tensor_options*/) {
  constexpr double kTolerance = 1e-7;
  const Op& op_info = find_op(options.name);
  if (op_info.documentation.gradient.empty())
    return {format_op_entry(op_info), dump_json({{"op", op_info.name}, {"gradient_error", nullptr}})};
  const double error = compute_gradient_error(op_info);
  return {
      std::format("{}\nIts gradient is within {:.2g} of central differences in f64\n", format_op_entry(op_info), error),
      dump_json({{"op", op_info.name}, {"gradient_error", error}}),
      error < kTolerance
          ? ""
          : std::format("camfgp: {} fails the gradient check, which allows {}\n", op_info.name, kTolerance)};
}

Report run_ops(const Options& /*options*/, const TensorOptions& /*tensor_options*/) {
  const std::string reference = format_op_reference();
  return {reference, dump_json({{"markdown", reference}})};
}

Action declare_inspect_command(CLI::App& command) {
  static Options options;
  static Report (*selected_handler)(const Options&, const TensorOptions&);
  command.require_subcommand(1);
  const auto add_subcommand = [&](const char* name, auto* handler, const char* help) -> CLI::App& {
    return *command.add_subcommand(name, help)->fallthrough()->callback([handler] { selected_handler = handler; });
  };
  const auto add_scan_options = [](CLI::App& app) -> CLI::App& {
    auto* model = add_path_option(app, "--model", options.target.model_path, "A run's model.safetensors [shipped]");
    app.add_option("--arch", options.target.architecture,
                   "An untrained network instead: " + get_network_registry().format_preset_names())
        ->excludes(model);
    add_path_option(app, "--scan", options.target.scan_path, "A cloud or a mesh [a generated scan]");
    return app;
  };
  const auto add_batch_options = [&](CLI::App& app) -> CLI::App& {
    add_path_option(add_scan_options(app), "--truth", options.target.ground_truth_path,
                    "The ground truth for the loss [the scan]")
        ->needs("--scan");
    app.add_option("--batch", options.target.batch_size, "Fill a batch with generated scans [1; for a baseline, 2]");
    app.add_flag("--hotn", options.target.use_hotn, "Add HOTN to the loss");
    return app;
  };
  const auto add_step_options = [&](CLI::App& app) -> CLI::App& {
    add_batch_options(app).add_flag("--update", options.includes_update, "Add the optimizer's step");
    app.add_flag("--infer", options.is_inference, "No loss and no backward pass")
        ->excludes("--update", "--hotn", "--truth");
    return app;
  };
  const auto add_depth_option = [](CLI::App& app, const char* help) -> CLI::App& {
    app.add_option("--depth", options.depth, help)->check(CLI::Range(1, 99));
    return app;
  };
  const auto add_output_option = [](CLI::App& app, const char* help) {
    add_force_option(app, options.force);
    return add_path_option(app, "-o,--output", options.output, help);
  };

  CLI::App& walk_command =
      add_scan_options(add_subcommand("walk", run_walk, "One scan's forward pass through CAM-FGP, as a page"));
  walk_command.add_flag("--hotn", options.target.use_hotn, "Show HOTN even if the model was trained without it");
  add_output_option(walk_command, "A .html page")->required();
  add_depth_option(
      add_step_options(add_subcommand("tree", run_tree, "Modules, with shapes, parameters, FLOPs and saved memory")),
      "Levels of modules [2]");
  add_output_option(
      add_depth_option(add_step_options(add_subcommand("graph", run_graph, "The forward and backward graph")),
                       "Levels of modules in DOT [2]"),
      "A .html page, or .dot for Graphviz")
      ->required();
  add_output_option(add_step_options(add_subcommand("profile", run_profile, "Each op's time, GFLOP/s and GB/s")),
                    "Also a Chrome trace: .json");
  add_step_options(add_subcommand("values", run_values, "List the values, with their RMS and their gradients' RMS"))
      .add_option("TEXT", options.name, "Only values whose name contains this");
  CLI::App& value_command = add_step_options(add_subcommand("value", run_value, "Write a value or its gradient"));
  value_command.add_option("NAME", options.name, "A value, a parameter, or a module for its result")->required();
  add_output_option(value_command, "An array (.npy), or points colored by it (.ply or .png)")->required();
  value_command.add_flag("--gradient", options.value_options.export_gradient, "Its gradient instead")
      ->excludes("--infer");
  value_command.add_option("--channel", options.value_options.channel,
                           "Color by this channel [the norm over all channels]");
  value_command.add_option("--on", options.value_options.cloud_name,
                           "The value that holds the point coordinates [the matching points]");
  add_step_options(add_subcommand("nan", run_non_finite_check, "Find the first op that produces a NaN or an infinity"));
  add_step_options(
      add_subcommand("devices", run_device_check, "Find the first op whose GPU result differs from the CPU's"));
  add_batch_options(
      add_subcommand("gradients", run_gradient_check, "Find the first op of a network whose gradient is wrong"));
  add_subcommand("op", run_op, "Describe one op, and check its gradient")
      .add_option("NAME", options.name, "Such as attention")
      ->required();
  add_subcommand("ops", run_ops, "Print the op reference");
  return [](const TensorOptions& tensor_options, const ProgressCallbacks&) {
    return selected_handler(options, tensor_options);
  };
}

}  // namespace

std::vector<Command> get_inspect_commands() {
  return {{.name = "inspect",
           .declare_options = declare_inspect_command,
           .help = "Inspect a network's graph, values, profile and numerical errors",
           .subcommands_without_device = {"gradients", "op", "ops"}}};
}

}  // namespace camfgp
