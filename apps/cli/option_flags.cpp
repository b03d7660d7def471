#include "option_flags.h"

#include <algorithm>
#include <concepts>
#include <map>
#include <string>
#include <variant>

namespace camfgp {
namespace {

std::string format_flag(std::string keyword) {
  std::ranges::replace(keyword, '_', '-');
  return "--" + keyword;
}

CLI::Option* add_flag(CLI::App& command, const Option& option, const SwitchSetter& setter) {
  return command.add_flag_callback(format_flag(option.keyword), setter, option.help);
}

template <class Value>
CLI::Option* add_flag(CLI::App& command, const Option& option, const ValueSetter<Value>& setter) {
  const std::string name = format_flag(option.keyword);
  if constexpr (std::same_as<Value, Path>) {
    if (option.is_repeatable)
      return command.add_option(name)->description(option.help)->type_name("PATH")->take_all()->each(setter);
    // CLI11 would read a path as a stream does, and stop at a space.
    return command.add_option_function<std::string>(name, setter, option.help)->type_name("PATH");
  } else {
    CLI::Option* flag = command.add_option_function<Value>(name, setter, option.help);
    if constexpr (std::is_arithmetic_v<Value>) {
      if (const auto& range = option.range) {
        flag->check(CLI::Range(static_cast<Value>(range->min), static_cast<Value>(range->max)));
      }
    }
    return flag;
  }
}

}  // namespace

void add_option_flags(CLI::App& command, std::span<const Option> options) {
  std::map<std::string, CLI::App*> groups{{"", &command}};
  for (const Option& option : options) {
    CLI::App*& group = groups[option.group];
    if (group == nullptr) group = command.add_option_group(option.group)->require_option(1, 0);
    CLI::Option* flag = std::visit([&](const auto& setter) { return add_flag(*group, option, setter); }, option.setter);
    if (option.is_hidden) flag->group("");
    if (!option.excluded_keyword.empty()) flag->excludes(format_flag(option.excluded_keyword));
  }
}

}  // namespace camfgp
