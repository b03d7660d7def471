#include "manual.h"

#include <format>
#include <string>
#include <string_view>
#include <vector>

#include "camfgp/base/version.h"

namespace camfgp {
namespace {

/// CLI11 stores an option group as a subcommand without a name.
std::vector<const CLI::App*> list_commands(const CLI::App& parent) {
  return parent.get_subcommands([](const CLI::App* command) { return !command->get_name().empty(); });
}

std::vector<const CLI::Option*> list_options(const CLI::App& command) {
  std::vector<const CLI::Option*> options = command.get_options();
  for (const CLI::App* group : command.get_subcommands([](const CLI::App* child) { return child->get_name().empty(); }))
    options.append_range(group->get_options());
  return options;
}

std::vector<std::string> list_flags(const CLI::Option& option) {
  std::vector<std::string> flags;
  for (const std::string& name : option.get_snames()) flags.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) flags.push_back("--" + name);
  return flags;
}

/// The prefix keeps a leading period or apostrophe from starting a request.
std::string escape_roff(std::string_view text) {
  std::string escaped_text = "\\&";
  for (const char character : text)
    escaped_text += character == '\\' ? "\\e" : character == '-' ? "\\-" : std::string{character};
  return escaped_text;
}

std::string format_option_entries(const CLI::App& command) {
  std::string text;
  for (const CLI::Option* option : list_options(command)) {
    if (option->get_group().empty() || (command.get_parent() != nullptr && option == command.get_help_ptr())) continue;
    const std::string type_name = option->get_type_name().substr(0, option->get_type_name().find(':'));
    const bool takes_value = !option->get_positional() && option->get_expected_min() > 0;
    text += std::format(
        ".TP\n\\fB{}\\fR{}\n{}\n",
        escape_roff(option->get_positional() ? option->get_name() : CLI::detail::join(list_flags(*option), ", ")),
        takes_value ? std::format(" \\fI{}\\fR", escape_roff(type_name)) : "", escape_roff(option->get_description()));
  }
  return text;
}

std::string format_command_sections(const CLI::App& parent, const std::string& parent_name) {
  std::string text;
  for (const CLI::App* command : list_commands(parent)) {
    const std::string name = parent_name + ' ' + command->get_name();
    text += std::format(".SS {}\n{}\n{}{}", escape_roff(name), escape_roff(command->get_description()),
                        format_option_entries(*command), format_command_sections(*command, name));
  }
  return text;
}

std::string format_man_page(const CLI::App& app) {
  return std::format(R"(.TH CAMFGP 1 "" "camfgp {}" "User Commands"
.SH NAME
camfgp \- complete 3D scans
.SH SYNOPSIS
\fBcamfgp\fR \fICOMMAND\fR [\fIOPTION\fR]... [\fIARGUMENT\fR]...
.SH DESCRIPTION
{}
Square brackets in an option's description give its default.
.SH OPTIONS
{}.SH COMMANDS
{}.SH EXIT STATUS
0 on success, 1 on a failure, and 2 if the command line is invalid.
With \fB\-\-json\fR, the key \fBerror_kind\fR gives the category of a failure.)",
                     get_version(), escape_roff(app.get_description()), format_option_entries(app),
                     format_command_sections(app, "camfgp"));
}

/// Returns a branch of a `case` statement for `command` and for each command under it.
std::string format_completion_cases(const CLI::App& command, const std::string& name) {
  std::vector<std::string> flags, command_names;
  std::string nested_cases;
  for (const CLI::Option* option : list_options(command)) flags.append_range(list_flags(*option));
  for (const CLI::App* child : list_commands(command)) {
    command_names.push_back(child->get_name());
    nested_cases += format_completion_cases(*child, name + ' ' + child->get_name());
  }
  return std::format("      '{}') flags+=' {}' commands='{}' ;;\n{}", name, CLI::detail::join(flags, " "),
                     CLI::detail::join(command_names, " "), nested_cases);
}

std::string format_bash_completion(const CLI::App& app) {
  return std::format(R"script(# Bash completion for camfgp. An empty result falls back to file names.
_camfgp() {{
  local path='' flags='' commands=camfgp word current=${{COMP_WORDS[COMP_CWORD]}}
  for word in camfgp "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    [[ -n $word && " $commands " == *" $word "* ]] || continue
    path+=${{path:+ }}$word
    [[ $path == *' '*' '* ]] || flags=''
    case $path in
{}    esac
  done
  [[ $current == -* ]] && commands=$flags
  mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$current")
}}
complete -o default -o bashdefault -F _camfgp camfgp)script",
                     format_completion_cases(app, "camfgp"));
}

}  // namespace

void add_manual_flags(CLI::App& app) {
  app.add_flag_callback(
      "--man-page", [&app] { throw CLI::CallForVersion(format_man_page(app), 0); }, "Print the man page");
  app.add_flag_callback(
      "--bash-completion", [&app] { throw CLI::CallForVersion(format_bash_completion(app), 0); },
      "Print the completion script for bash");
}

}  // namespace camfgp
