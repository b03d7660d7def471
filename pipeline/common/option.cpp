#include "camfgp/pipeline/common/option.h"

#include <algorithm>
#include <format>
#include <map>

#include "camfgp/base/error.h"

namespace camfgp {

void require_in_range(std::string_view keyword, double value, const ValueRange& range) {
  const bool satisfies_min = range.excludes_min ? value > range.min : value >= range.min;
  require(satisfies_min && value <= range.max, "`{}` must be {} {:.15g} and <= {:.15g}, got {:.15g}", keyword,
          range.excludes_min ? ">" : ">=", range.min, range.max, value);
}

const Option* find_option(std::span<const Option> options, std::string_view keyword) {
  const auto match = std::ranges::find(options, keyword, &Option::keyword);
  return match == options.end() ? nullptr : &*match;
}

void require_valid_combination(std::span<const Option> options, std::span<const std::string> keywords) {
  struct Group {
    std::string keyword_list;
    int set_count = 0;
  };
  std::map<std::string, Group> groups;
  for (const Option& option : options) {
    const bool is_set = std::ranges::contains(keywords, option.keyword);
    require(!is_set || !std::ranges::contains(keywords, option.excluded_keyword), "`{}` excludes `{}`", option.keyword,
            option.excluded_keyword);
    if (option.group.empty()) continue;
    Group& group = groups[option.group];
    group.keyword_list += std::format("{}`{}`", group.keyword_list.empty() ? "" : " or ", option.keyword);
    group.set_count += is_set ? 1 : 0;
  }
  for (const auto& [name, group] : groups) {
    require(group.set_count > 0, "{} is required", group.keyword_list);
  }
}

}  // namespace camfgp
