// A command's options, described as data. The command line's flags and Python's keywords are generated from them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "camfgp/base/files.h"
#include "camfgp/base/portable.h"

namespace camfgp {

struct ValueRange {
  double min, max;
  bool excludes_min = false;
};

inline constexpr ValueRange kPositiveCountRange{1, 1'000'000'000};

/// Throws unless `value` is in `range`.
void require_in_range(std::string_view keyword, double value, const ValueRange& range);

/// The setter of an option that takes no value.
using SwitchSetter = std::function<void()>;
template <class Value>
using ValueSetter = std::function<void(const Value&)>;
/// The alternative is the option's type.
using OptionSetter = std::variant<SwitchSetter, ValueSetter<Index>, ValueSetter<std::uint64_t>, ValueSetter<double>,
                                  ValueSetter<std::string>, ValueSetter<Path>>;

/// An option that is bound to the variable that it sets.
struct Option {
  /// Such as "pause_after", whose flag is --pause-after. Python also accepts the switch "no_hotn" as hotn=False.
  std::string keyword;
  OptionSetter setter;
  std::string help;
  std::optional<ValueRange> range;
  /// An earlier option that cannot be combined with this one.
  std::string excluded_keyword;
  /// At least one option of each named group is required.
  std::string group;
  /// Omitted from the help, as the opposite of a switch is.
  bool is_hidden = false;
  /// Whether it may be given several times. The setter is called once for each value.
  bool is_repeatable = false;
};

/// Returns null if there is no such option.
const Option* find_option(std::span<const Option> options, std::string_view keyword);

/// Throws if `keywords` has two options that exclude each other, or has no option of some group.
void require_valid_combination(std::span<const Option> options, std::span<const std::string> keywords);

template <class Value>
OptionSetter bind_value(Value& variable) {
  return ValueSetter<Value>([&variable](const Value& value) { variable = value; });
}

inline OptionSetter bind_switch(bool& variable) {
  return SwitchSetter([&variable] { variable = true; });
}

template <class Value>
OptionSetter bind_parser(Value& variable, Value (*parse)(std::string_view)) {
  return ValueSetter<std::string>([&variable, parse](const std::string& text) { variable = parse(text); });
}

}  // namespace camfgp
