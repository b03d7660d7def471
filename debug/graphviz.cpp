#include "camfgp/debug/graphviz.h"

#include <algorithm>
#include <format>
#include <iterator>
#include <map>
#include <utility>
#include <vector>

namespace camfgp {
namespace {

struct DotNode {
  /// The modules that contain the node, outermost first.
  std::vector<std::string> clusters;
  std::string label;
};

std::string quote_string(const std::string& value) {
  std::string escaped_text = "\"";
  for (const char character : value) {
    if (character == '\n' || character == '"' || character == '\\') escaped_text += '\\';
    escaped_text += character == '\n' ? 'n' : character;
  }
  return escaped_text + '"';
}

}  // namespace

std::string format_dot_graph(const Trace& trace, Index max_depth) {
  std::map<std::string, DotNode> dot_nodes;
  std::map<std::pair<std::string, std::string>, bool> edge_has_gradient;
  std::vector<std::string> dot_names;  // by index in trace.nodes
  for (const Node& node : trace.nodes) {
    std::vector<std::string> modules = list_module_ancestors(node.module);
    const bool is_collapsed = std::ssize(modules) > max_depth;
    const std::string name = dot_names.emplace_back(is_collapsed ? modules[max_depth] + "/" : node.name);
    if (node.is_parameter()) continue;
    const std::string title = is_collapsed ? modules[max_depth].substr(modules[max_depth].rfind('.') + 1) : node.op;
    if (is_collapsed) modules.resize(max_depth);
    dot_nodes[name] = {{modules.begin() + std::min<Index>(1, max_depth), modules.end()},
                       title + "\n" + node.format_type()};
    for (const Edge& edge : node.inputs) {
      if (trace.nodes[edge.source_index].is_parameter() || dot_names[edge.source_index] == name) continue;
      edge_has_gradient[{dot_names[edge.source_index], name}] |= edge.carries_gradient && node.has_gradient;
    }
  }

  std::string dot = "digraph {\n  graph [fontname=sans labeljust=l color=gray]\n  node [fontname=sans shape=box]\n";
  for (const auto& [name, dot_node] : dot_nodes) {
    dot += "  ";
    for (const std::string& module : dot_node.clusters) {
      dot += std::format("subgraph {} {{ label={} ", quote_string("cluster " + module), quote_string(module));
    }
    dot += std::format("{} [label={}{}]{}\n", quote_string(name), quote_string(dot_node.label),
                       name.ends_with('/') ? " style=filled fillcolor=aliceblue" : " style=rounded",
                       std::string(dot_node.clusters.size(), '}'));
  }
  for (const auto& [endpoints, has_gradient] : edge_has_gradient) {
    const std::string edge = std::format("  {} -> {}", quote_string(endpoints.first), quote_string(endpoints.second));
    dot += edge + "\n";
    if (has_gradient) dot += edge + " [dir=back style=dashed color=darkorange]\n";
  }
  return dot + "}\n";
}

}  // namespace camfgp
