#include "camfgp/debug/profile.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ostream>

namespace camfgp {
namespace {

/// Returns a string such as "11.3 M", or an empty string for 0.
std::string format_si_count(Index count, const char* unit = "") {
  if (count == 0) return "";
  auto value = static_cast<double>(count);
  const char* prefix = " kMGTPE";
  for (; value >= 999.5; ++prefix) value /= 1000;
  return *prefix == ' ' && *unit == 0 ? std::to_string(count)
                                      : std::format("{:.3g} {}{}", value, std::string(prefix, *prefix != ' '), unit);
}

std::string get_module_basename(const std::string& module) { return module.substr(module.rfind('.') + 1); }

}  // namespace

std::vector<ModuleTotals> build_module_tree(const Trace& trace, Index depth) {
  // A module's key is the first-appearance index of each ancestor and of itself, which sorts it after its parent.
  std::map<std::string, std::size_t> first_indices;
  std::map<std::vector<std::size_t>, ModuleTotals> sorted_totals;
  for (const Node& node : trace.nodes) {
    std::vector<std::size_t> key;
    for (const std::string& module : list_module_ancestors(node.module)) {
      if (std::ssize(key) > depth) break;
      key.push_back(first_indices.try_emplace(module, first_indices.size()).first->second);
      ModuleTotals& totals = sorted_totals.try_emplace(key, ModuleTotals{module, std::ssize(key) - 1}).first->second;
      totals.parameter_count += node.is_parameter() ? node.shape.numel() : 0;
      if (!node.is_op()) continue;
      totals.output_type = node.format_type();
      ++totals.op_count;
      totals.saved_bytes += node.saved_bytes;
      totals.forward += node.forward;
      totals.backward += node.backward;
    }
  }
  std::vector<ModuleTotals> tree;
  tree.reserve(sorted_totals.size());
  for (const auto& [key, totals] : sorted_totals) tree.push_back(totals);
  return tree;
}

std::string tree_text(const Trace& trace, Index depth) {
  const auto format_line = [](const auto&... cells) {
    std::string row = std::format("{:<24} {:<21} {:>5} {:>10} {:>11} {:>11} {:>8}", cells...);
    return row.erase(row.find_last_not_of(' ') + 1) + "\n";
  };
  std::string lines = format_line("module", "output", "ops", "parameters", "forward", "backward", "saved");
  for (const ModuleTotals& totals : build_module_tree(trace, depth)) {
    const bool is_root = totals.depth == 0;
    lines += format_line(is_root ? "all" : std::string(2 * totals.depth, ' ') + get_module_basename(totals.module),
                         is_root ? "" : totals.output_type, totals.op_count, format_si_count(totals.parameter_count),
                         format_si_count(totals.forward.flops, "FLOP"), format_si_count(totals.backward.flops, "FLOP"),
                         format_si_count(totals.saved_bytes, "B"));
  }
  return lines;
}

Profile profile_by_kernel(const Trace& trace) {
  Profile profile;
  for (const TracedLaunch& launch : trace.launches) profile[launch.kernel_name] += launch.cost;
  return profile;
}

Profile profile_by_op(const Trace& trace) {
  Profile profile;
  for (const TracedLaunch& launch : trace.launches) {
    profile[trace.nodes[launch.node_index].op + (launch.is_backward ? " backward" : "")] += launch.cost;
  }
  return profile;
}

std::string profile_text(const Profile& profile) {
  if (profile.empty()) return "";
  std::vector<std::pair<std::string, Cost>> rows(profile.begin(), profile.end());
  std::ranges::sort(rows, {}, [](const auto& row) { return -row.second.milliseconds; });
  Cost total_cost;
  for (const auto& [name, cost] : rows) total_cost += cost;
  rows.emplace_back("all", total_cost);
  std::string lines =
      std::format("{:<28} {:>9} {:>6} {:>8} {:>8} {:>7}\n", "", "ms", "share", "launches", "GFLOP/s", "GB/s");
  for (const auto& [name, cost] : rows) {
    const double nanoseconds = 1e6 * cost.milliseconds;
    lines += std::format("{:<28} {:>9.3f} {:>5.1f}% {:>8} {:>8} {:>7.1f}\n", name, cost.milliseconds,
                         100 * cost.milliseconds / total_cost.milliseconds, cost.launch_count,
                         cost.flops > 0 ? std::format("{:.1f}", cost.flops / nanoseconds) : "",
                         cost.byte_count / nanoseconds);
  }
  return lines;
}

void write_chrome_trace(const Path& path, const Trace& trace) {
  using nlohmann::json;
  json events = json::array();
  double microseconds = 0;
  const auto add_event = [&](const char* phase, const std::string& name) -> json& {
    return events.emplace_back(json{{"ph", phase}, {"name", name}, {"ts", microseconds}, {"pid", 0}, {"tid", 0}});
  };
  std::vector<std::string> open_spans;
  const auto set_open_spans = [&](const std::vector<std::string>& spans) {
    const auto [first_closed, first_opened] = std::ranges::mismatch(open_spans, spans);
    std::for_each(open_spans.rbegin(), std::reverse_iterator(first_closed),
                  [&](const std::string& name) { add_event("E", name); });
    std::for_each(first_opened, spans.end(), [&](const std::string& name) { add_event("B", name); });
    open_spans = spans;
  };
  for (const TracedLaunch& launch : trace.launches) {
    const Node& node = trace.nodes[launch.node_index];
    std::vector<std::string> spans = list_module_ancestors(node.module);
    spans[0] = launch.is_backward ? "backward" : "forward";
    spans.push_back(node.name);
    set_open_spans(spans);
    add_event("B", launch.kernel_name)["args"] = {{"source", node.source_location},
                                                  {"output", node.format_type()},
                                                  {"flops", launch.cost.flops},
                                                  {"bytes", launch.cost.byte_count}};
    microseconds += 1000 * launch.cost.milliseconds;
    add_event("E", launch.kernel_name);
  }
  set_open_spans({});
  write_file(path, [&](std::ostream& out) { out << json{{"traceEvents", events}}; });
}

}  // namespace camfgp
