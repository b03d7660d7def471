#include "camfgp/pipeline/evaluation/comparison.h"
#include "camfgp/pipeline/evaluation/method_comparison.h"
#include "camfgp/pipeline/evaluation/metric_tables.h"
#include "camfgp/pipeline/evaluation/option_table.h"
#include "camfgp/pipeline/evaluation/report.h"
#include "commands.h"
#include "launcher.h"
#include "option_flags.h"
#include "streams.h"

namespace camfgp {
namespace {

Action declare_eval_command(CLI::App& command) {
  static EvalCommandOptions options;
  add_path_option(command, "DATA", options.data_directory, kDataHelp)->required();
  add_option_flags(command, bind_eval_options(options));
  return [](const TensorOptions& tensor_options, const ProgressCallbacks& callbacks) {
    options.process_group = &get_launched_process_group();
    const EvalCommandResult result = evaluate_methods(options, tensor_options, callbacks);
    return Report{result.text, result.json};
  };
}

Action declare_compare_command(CLI::App& command) {
  static std::pair<Path, Path> files;
  static std::string input_format;
  static CompareOptions options;
  add_path_option(command, "PREDICTION", files.first, "A point cloud or a mesh, or - for stdin")->required();
  add_path_option(command, "TRUTH", files.second, "The ground truth")->required();
  command.add_flag("--emd", options.measure_emd, kEmdHelp);
  add_path_option(command, "--scan", options.scan_path,
                  "The scan that was completed, for the input Hausdorff distance");
  command.add_option("--columns", options.table.columns, kColumnsHelp);
  command.add_flag("--decimal-comma", options.table.decimal_comma, kDecimalCommaHelp);
  add_input_format_option(command, input_format);
  return [](const TensorOptions& tensor_options, const ProgressCallbacks& callbacks) {
    return run_with_streams(callbacks, [&](StreamRedirection& streams, const ProgressCallbacks& stream_callbacks) {
      const std::vector<Path> paths =
          streams.resolve_inputs({files.first.string(), files.second.string()}, input_format);
      const Metrics metrics = compare_files(paths[0], paths[1], *tensor_options.device, stream_callbacks, options);
      return Report{format_metrics(metrics) + "\n", serialize_json(metrics)};
    });
  };
}

}  // namespace

std::vector<Command> get_score_commands() {
  return {{"eval", declare_eval_command,
           "Evaluate and compare models, or directories of predictions, under a benchmark's protocol", true},
          {"compare", declare_compare_command, "Measure the distances between two clouds or meshes"}};
}

}  // namespace camfgp
