// The command line's entry point: the steps that all commands share, from argument parsing to the exit status.
#include "command_line.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <iostream>

#include "camfgp/base/threads.h"
#include "camfgp/base/version.h"
#include "camfgp/pipeline/common/standard_streams.h"
#include "commands.h"
#include "launcher.h"
#include "manual.h"
#include "terminal.h"

namespace camfgp {
namespace {

constexpr int kExitFailure = 1, kExitUsageError = 2;

/// CLI11 would read 010 as octal.
std::string strip_leading_zeros(const std::string& digits) {
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.empty() ? 0 : digits.size() - 1));
}

void read_numbers_as_decimal(CLI::App& command) {
  const auto is_integer = [](CLI::Option* option) { return option->get_type_name().contains("INT"); };
  for (CLI::Option* option : command.get_options(is_integer)) option->transform(strip_leading_zeros);
  for (CLI::App* subcommand : command.get_subcommands([](CLI::App*) { return true; }))
    read_numbers_as_decimal(*subcommand);
}

/// With the output "-", stdout holds only the output file.
bool is_stdout_reserved(const CLI::App& app) {
  return std::ranges::any_of(app.get_subcommands(), [](const CLI::App* command) {
    const CLI::Option* output = command->get_option_no_throw("--output");
    return output != nullptr && command->get_option_no_throw("--input-format") != nullptr &&
           std::ranges::contains(output->results(), kStandardStreamPath);
  });
}

int print_report(const CLI::App& app, const Report& result, bool as_json, int failure_exit_code) {
  clear_status_line();
  (is_stdout_reserved(app) ? std::cerr : std::cout) << (as_json ? result.json : result.text) << std::flush;
  const bool is_reader_gone = !std::cout && errno == EPIPE;  // as after `| head`, which needs no message
  std::cerr << result.error_messages;
  if (!std::cout && !is_reader_gone && !is_stdout_reserved(app))
    std::cerr << make_error_report(Error("cannot write the result to stdout; check its destination")).error_messages;
  return result.error_messages.empty() && std::cout ? 0 : failure_exit_code;
}

TensorOptions open_command_tensor_options(DeviceUse device_use, const std::string& device,
                                          const std::string& precision) {
  if (device_use == DeviceUse::none) return {};
  if (device_use == DeviceUse::diagnosed && device == "auto" && !get_gpu_error().empty()) return {};
  return make_tensor_options(device, precision);
}

/// Makes a failed write an error code, so that it cannot terminate the process or reach another file.
void prepare_standard_streams() {
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  // open returns the lowest free descriptor, so an output file would otherwise become a closed stdout or stderr.
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0) return;
  }
}

}  // namespace

int run_command_line(int argc, char** argv) {
  prepare_standard_streams();
  CLI::App app("Completes 3D scans: predicts the complete object from a partial point cloud.", "camfgp");
  app.set_version_flag("--version", "camfgp " + get_version());
  app.require_subcommand(1);
  add_manual_flags(app);
  std::string device = "auto", precision = "auto";
  std::optional<int> requested_thread_count;
  Action selected_action;
  bool is_distributed = false, is_quiet = false, writes_files = false;
  DeviceUse device_use = DeviceUse::required;
  const char* resume_hint = kDefaultResumeHint;
  const auto register_command = [&](const Command& definition) {
    CLI::App& command = *app.add_subcommand(definition.name, definition.help);
    command.callback([&, definition, action = definition.declare_options(command)] {
      selected_action = action;
      is_distributed = definition.is_distributed;
      writes_files = command.get_option_no_throw("--output") != nullptr;
      device_use = definition.device_use;
      resume_hint = definition.resume_hint;
      for (const std::string& name : definition.subcommands_without_device) {
        if (command.got_subcommand(name)) device_use = DeviceUse::none;
      }
    });
    command.add_option("--device", device, "auto (the default), cpu, cuda or cuda:N");
    command.add_option("--precision", precision,
                       "f32 (the CPU's default), bf16 (a GPU's) or int8 (for inference on the CPU)");
    command.add_option("--threads", requested_thread_count, "CPU threads [all]");
    command.add_flag("--json")->description("Print one JSON object");
    command.add_flag("-q,--quiet", is_quiet, "Print no progress, and no summary of the files written");
    read_numbers_as_decimal(command);
  };
  for (const auto& group : {get_model_commands(), get_train_commands(), get_score_commands(), get_file_commands(),
                            get_render_commands(), get_inspect_commands()})
    std::ranges::for_each(group, register_command);

  // Detected before parsing, so that a parse error is also reported as JSON.
  const bool as_json = std::any_of(
      argv, argv + argc, [](std::string_view argument) { return argument == "--json" || argument == "--json-lines"; });
  try {
    app.parse(argc, argv);
    const ProcessGroup& process_group = is_distributed ? get_launched_process_group() : get_single_process_group();
    const auto finish_command = [&](Report result) {
      if (is_quiet && writes_files) result.text.clear();
      const int exit_code = process_group.is_root_rank() ? print_report(app, result, as_json, kExitFailure) : 0;
      finalize_process_group();
      return exit_code;
    };
    try {
      TensorOptions tensor_options;
      process_group.run_collective([&] {
        set_thread_count(requested_thread_count.value_or(process_group.compute_local_thread_count()));
        tensor_options = open_command_tensor_options(device_use, process_group.resolve_local_device(device), precision);
      });
      process_group.require_same_device_type(*tensor_options.device);
      return finish_command(
          selected_action(tensor_options, make_terminal_callbacks(process_group.is_root_rank(), is_quiet)));
    } catch (const CollectiveError& error) {
      return finish_command(make_error_report(error, resume_hint));
    }
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return print_report(app, make_error_report(Error(std::format("{}; see --help", error.what()))), as_json,
                        kExitUsageError);
  } catch (const Error& error) {
    return print_report(app, make_error_report(error, resume_hint), as_json, kExitFailure);
  } catch (const std::bad_alloc&) {
    return print_report(
        app, make_error_report(Error("out of memory; free memory, or use a smaller input", ErrorKind::out_of_memory)),
        as_json, kExitFailure);
  } catch (const std::filesystem::filesystem_error& error) {
    return print_report(app, make_error_report(Error(error.what(), ErrorKind::filesystem)), as_json, kExitFailure);
  } catch (const std::exception& error) {
    return print_report(app, make_error_report(Error(error.what())), as_json, kExitFailure);
  }
}

}  // namespace camfgp
