#include "camfgp/pipeline/diagnostics/graph.h"

#include <nlohmann/json.hpp>

#include "camfgp/ops/table.h"
#include "camfgp/pipeline/render/html_page.h"

namespace camfgp {
namespace {

using nlohmann::json;

json serialize_node(const Trace& trace, const Node& node) {
  const auto serialize_pass = [&](const Cost& cost, bool is_backward) {
    return json{
        {"ms", cost.milliseconds}, {"flops", cost.flops}, {"kernels", trace.get_kernel_names(node, is_backward)}};
  };
  json inputs = json::array();
  for (const Edge& edge : node.inputs)
    inputs.push_back({{"from", edge.source_index}, {"gradient", edge.carries_gradient}});
  return {{"op", node.op},
          {"name", node.name},
          {"module", node.module},
          {"attributes", node.attributes},
          {"site", node.source_location},
          {"type", node.format_type()},
          {"inputs", inputs},
          {"parameters", node.is_parameter() ? node.shape.numel() : 0},
          {"saved", node.saved_bytes},
          {"forward", serialize_pass(node.forward, false)},
          {"backward", serialize_pass(node.backward, true)},
          {"hasGradient", node.has_gradient},
          {"rms", node.rms},
          {"gradientRms", node.gradient_rms}};
}

}  // namespace

void write_graph_page(const Path& path, const Trace& trace, const std::string& title) {
  json nodes = json::array(), formulas;
  for (const Node& node : trace.nodes) nodes.push_back(serialize_node(trace, node));
  for (const Op& op : get_op_table())
    formulas[op.name] = {{"forward", op.documentation.formula}, {"backward", op.documentation.gradient}};
  render::write_page(path, {.title = title,
                            .template_name = "graph.html",
                            .details_json = json{{"nodes", nodes}, {"formulas", formulas}}.dump()});
}

}  // namespace camfgp
