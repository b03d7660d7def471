#include "camfgp/pipeline/diagnostics/op_reference.h"

#include <algorithm>

#include "camfgp/autograd/tape.h"
#include "camfgp/debug/trace.h"

namespace camfgp {
namespace {

template <class Items, class Formatter>
std::string join_items(const Items& items, const Formatter& format_item) {
  std::string list;
  for (const auto& item : items) list.append(list.empty() ? "" : ", ").append(format_item(item));
  return list.empty() ? "none" : list;
}

/// Lists each kernel once, in the order of first launch.
std::string format_kernel_list(const Trace& trace, bool is_backward) {
  std::vector<std::string> kernels;
  for (const TracedLaunch& launch : trace.launches) {
    if (launch.is_backward == is_backward && std::ranges::count(kernels, launch.kernel_name) == 0)
      kernels.push_back(launch.kernel_name);
  }
  return join_items(kernels, [](const std::string& kernel) { return std::format("`{}`", kernel); });
}

}  // namespace

const Op& find_op(const std::string& name) {
  const auto match = std::ranges::find(get_op_table(), name, &Op::name);
  require(match != get_op_table().end(), "there is no op \"{}\"; use one of {}", name,
          join_items(get_op_table(), [](const Op& op) { return op.name; }));
  return *match;
}

std::string format_op_entry(const Op& op) {
  const Trace trace = trace_of([&] {
    Tape tape;
    const Tensor y = op.apply(make_inputs(op.samples[0], DType::f32, cpu(), DType::f32));
    if (y.get_grad_slot()) tape.backward(y, Tensor::zeros(y.shape()));
  });
  const auto& [formula, gradient, shapes, files] = op.documentation;
  return std::format(
      "## {}\n\n- Formula: `{}`\n- Gradient: {}\n- Shapes: `{}`\n- Kernels: {}; backward, {}\n- Files: {}\n", op.name,
      formula, gradient.empty() ? "none" : std::format("`{}`", gradient), shapes, format_kernel_list(trace, false),
      format_kernel_list(trace, true),
      join_items(files, [](const std::string& file) { return std::format("[{0}](../{0})", file); }));
}

std::string format_op_reference() {
  std::string page =
      "# Ops\n\n"
      "Made from the table in `ops/table/` by `camfgp inspect ops > docs/ops.md`; a test keeps it current.\n"
      "`camfgp inspect op NAME` checks one op's gradient, and [a lesson](lessons/3-new-op.md) adds an op.\n\n"
      "The result is `y`, and `dx` is the gradient of the loss with respect to `x`. The kernels are those of the "
      "row's\n"
      "first sample, in which every input that can have a gradient has one.\n\n";
  page += join_items(get_op_table(), [](const Op& op) { return std::format("[{0}](#{0})", op.name); }) + "\n";
  for (const Op& op : get_op_table()) page += std::format("\n{}", format_op_entry(op));
  return page;
}

}  // namespace camfgp
