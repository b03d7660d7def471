// Each command declares its options and returns an Action that calls into pipeline/ with their values.
#pragma once

#include <CLI/CLI.hpp>

#include "camfgp/pipeline/common/network_registry.h"
#include "reports.h"

namespace camfgp {

constexpr int kMaxCount = 1'000'000'000;
constexpr const char* kDataHelp = "A directory of meshes, complete clouds or pairs, or in a benchmark's layout";

inline std::string get_network_help() {
  return get_network_registry().format_preset_names() + " or a JSON file [camfgp]";
}

using Action = std::function<Report(const TensorOptions&, const ProgressCallbacks&)>;

enum class DeviceUse : std::uint8_t {
  required,
  diagnosed,  // "auto" selects the CPU if the GPU cannot be opened, and the command reports the error
  none,       // --device and --precision are ignored
};

struct Command {
  const char* name;
  Action (*declare_options)(CLI::App&);
  const char* help;
  bool is_distributed = false;  // runs on all ranks that mpirun starts
  DeviceUse device_use = DeviceUse::required;
  std::vector<std::string> subcommands_without_device;
  const char* resume_hint = kDefaultResumeHint;  // the next step after a resumable error
};

/// The command groups: inference, training, evaluation, file conversion, rendering and `inspect`.
std::vector<Command> get_model_commands();
std::vector<Command> get_train_commands();
std::vector<Command> get_score_commands();
std::vector<Command> get_file_commands();
std::vector<Command> get_render_commands();
std::vector<Command> get_inspect_commands();

/// Adds an option whose argument is converted by `parse`, one of the library's parsers.
template <class Value, class Parser>
CLI::Option* add_parsed_option(CLI::App& command, const std::string& name, Value& value, Parser parse,
                               const std::string& help) {
  return command.add_option_function<std::string>(
      name, [&value, parse](const std::string& argument) { value = parse(argument); }, help);
}

/// Adds a path option. CLI11 would parse a path with operator>>, which stops at a space.
inline CLI::Option* add_path_option(CLI::App& command, const std::string& name, Path& path, const std::string& help) {
  return add_parsed_option(
             command, name, path, [](const std::string& argument) { return Path(argument); }, help)
      ->type_name("PATH");
}

inline void add_force_option(CLI::App& command, bool& force) {
  command.add_flag("--force", force, "Replace an output that is not camfgp's unmodified result of the same input");
}

}  // namespace camfgp
