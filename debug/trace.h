// An op-by-op record of a computation. The other diagnostics only read a Trace.
//
//   const Trace trace = trace_of([&] { Tape tape; tape.backward(loss(network(x))); }, &parameters);
//   std::cout << tree_text(trace);
#pragma once

#include "camfgp/autograd/op_tracing.h"

namespace camfgp {

class Parameters;

struct Cost {
  double milliseconds = 0;  // kernel time, synchronizing after each launch
  Index launch_count = 0, flops = 0;
  Index byte_count = 0;  // of the tensors that the kernels read and write

  Cost& operator+=(const Cost& other);
};

struct Edge {
  Index source_index;  // an index into Trace::nodes
  bool carries_gradient;
};

/// An op call and its result, a parameter, or an external input. A kernel launched outside any op counts as an op.
struct Node {
  std::string op;               // "attention", "parameter", "input", ...
  std::string name;             // unique: "encoder.stages.0.cross/attention", "encoder/slice#2", or a parameter name
  std::string module;           // "encoder.stages.0.cross"
  std::string source_location;  // "nn/layers.cpp:57"
  std::string attributes;       // "dim=1, scale=0.5"
  std::vector<Edge> inputs;
  Shape shape;
  DType dtype = DType::f32;
  Cost forward, backward;
  Index saved_bytes = 0;  // of its outputs that were still allocated when the backward pass started
  bool has_gradient = false;

  // These are set only if TraceOptions enables them.
  double rms = 0, gradient_rms = 0;
  Tensor value, gradient;  // on the CPU
  double error = 0;

  bool is_parameter() const { return op == "parameter"; }
  bool is_op() const { return !is_parameter() && op != "input"; }
  /// Such as "f32[1, 256, 3]".
  std::string format_type() const { return std::format("{}{}", dtype, shape); }
};

struct TracedLaunch {
  std::string kernel_name;
  Index node_index;
  bool is_backward;
  Cost cost;
  bool is_finite = true;
};

struct Trace {
  std::vector<Node> nodes;  // in the order of the forward pass
  std::vector<TracedLaunch> launches;

  /// Returns the node called `name`, or the last op of the module called `name`. Throws if there is neither.
  const Node& at(const std::string& name) const;
  const Node& get_input(const Node& node, std::size_t input_index) const {
    return nodes[node.inputs.at(input_index).source_index];
  }
  /// Returns the kernels launched for `node`, in order.
  std::vector<std::string> get_kernel_names(const Node& node, bool is_backward) const;
};

struct TraceOptions {
  bool measure = false;  // records the RMS of each value and gradient, and whether each launch's output is finite
  bool keep = false;     // stores a copy of each value and gradient
  std::function<double(const OpCall&)> compute_error;  // returns Node::error; ops that it calls are not traced
};

/// Runs `function` on this thread. Modules are derived from the parameter names: an op belongs to the module of the
/// parameters that it reads, or else to the lowest common ancestor of the nearest such ops before and after it. See
/// also ModuleMark.
Trace trace_of(const std::function<void()>& function, const Parameters* parameters = nullptr,
               const TraceOptions& options = {});

/// "a.b" gives "", "a" and "a.b".
std::vector<std::string> list_module_ancestors(const std::string& module);

}  // namespace camfgp
