#include "camfgp/pipeline/experiments/reproduce.h"
#include "camfgp/pipeline/training/config_file.h"
#include "camfgp/pipeline/training/option_table.h"
#include "commands.h"
#include "launcher.h"
#include "option_flags.h"

namespace camfgp {
namespace {

Action declare_train_command(CLI::App& command) {
  static TrainOptions options;
  add_path_option(command, "DATA", options.data_directory, kDataHelp);
  add_path_option(command, "-o,--output", options.run_directory, "The run directory");
  add_option_flags(command, bind_train_options(options));
  // This runs before the callbacks of the options that all commands share, because those are declared later.
  command.get_option("--config")->each([&command](const std::string& path) {
    for (const auto& [keyword, value] : read_runtime_options(path)) {
      if (CLI::Option* option = command.get_option("--" + keyword); option->empty()) option->add_result(value);
    }
  });
  command.parse_complete_callback([] {
    if (!options.config_path.empty()) return;
    if (options.data_directory.empty()) throw CLI::RequiredError("DATA");
    if (options.run_directory.empty()) throw CLI::RequiredError("--output");
  });
  return [](const TensorOptions& tensor_options, const ProgressCallbacks& callbacks) {
    Report result = make_report(train_model(options, tensor_options, callbacks, get_launched_process_group()));
    if (callbacks.is_stop_requested())
      result.set_error(Error("interrupted; the steps taken are saved", ErrorKind::resumable));
    return result;
  };
}

Action declare_reproduce_command(CLI::App& command) {
  static ReproduceOptions options;
  command.add_option("TABLE", options.table_number, "1: ShapeNet-55; 2: ShapeNet-34; 3: PCN; 4: the ablations, on PCN")
      ->required();
  add_path_option(command, "DATA", options.training.data_directory, kDataHelp)->required();
  add_path_option(command, "-o,--output", options.training.run_directory, "A directory for the table and its runs")
      ->required();
  add_path_option(command, "--unseen", options.unseen_directory, "For table 2: the Unseen-21 directory");
  command.add_option("--rows", options.method_names, "Only these methods, such as camfgp,pcn,no-hotn")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--seeds", options.seed_count, "Train the full CAM-FGP from this many seeds [1]");
  command.add_option("--limit", options.max_shape_count, "Evaluate only this many evenly spaced shapes")
      ->check(CLI::Range(1, kMaxCount));
  command.add_option("--noise", options.noise_stddev, "Add a column for scans with Gaussian noise of this sigma");
  add_option_flags(command, bind_train_options(options.training, TrainCommand::reproduce));
  return [](const TensorOptions& tensor_options, const ProgressCallbacks& callbacks) {
    const ReproductionResult result = reproduce_table(options, tensor_options, callbacks, get_launched_process_group());
    return Report{result.table.to_plain_text(), result.json};
  };
}

}  // namespace

std::vector<Command> get_train_commands() {
  return {{"train", declare_train_command, "Train a model", true},
          {.name = "reproduce",
           .declare_options = declare_reproduce_command,
           .help = "Train and evaluate every row of one of the paper's tables",
           .is_distributed = true,
           .resume_hint = "run the same command again to continue"}};
}

}  // namespace camfgp
