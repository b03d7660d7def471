#include "camfgp/debug/trace.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "camfgp/autograd/launch.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/base/stopwatch.h"
#include "camfgp/nn/parameters.h"

namespace camfgp {
namespace {

using Storage = std::weak_ptr<std::byte>;

/// A broadcast dimension adds no memory.
Index count_bytes(const Tensor& x) {
  Index byte_count = x && x.numel() > 0 ? get_element_size(x.dtype()) : 0;
  for (int dim = 0; dim < x.dim(); ++dim) byte_count *= x.stride(dim) == 0 ? 1 : x.size(dim);
  return byte_count;
}

double compute_rms(const Tensor& x) {
  if (!x || x.numel() == 0) return 0;
  const std::vector<double> values = x.to_vector<double>();
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / x.numel());
}

/// The path is relative to the project root. Headers are included through symlinks in the build directory.
std::string format_source_location(const std::source_location& location) {
  constexpr std::string_view kIncludePrefix = "include/camfgp/", kThisFile = __FILE__;
  constexpr std::string_view kSourceRoot = kThisFile.substr(0, kThisFile.rfind("debug/trace.cpp"));
  std::string_view file = location.file_name();
  if (file.contains(kIncludePrefix)) file.remove_prefix(file.rfind(kIncludePrefix) + kIncludePrefix.size());
  if (file.starts_with(kSourceRoot)) file.remove_prefix(kSourceRoot.size());
  return std::format("{}:{}", file, location.line());
}

std::string join_module_path(const std::string& outer, const std::string& inner) {
  return outer.empty() || inner.empty() ? outer + inner : outer + "." + inner;
}

std::string find_common_ancestor(const std::string& first, const std::string& second) {
  const std::vector<std::string> first_ancestors = list_module_ancestors(first),
                                 second_ancestors = list_module_ancestors(second);
  return *std::prev(std::ranges::mismatch(first_ancestors, second_ancestors).in1);
}

class Tracer : Observer {
 public:
  Tracer(const Parameters* parameters, TraceOptions options) : options_(std::move(options)) {
    if (parameters == nullptr) return;
    for (const auto& parameter : parameters->get_parameters()) {
      parameters_[make_key(parameter->master_weight)] = parameters_[make_key(parameter->compute_weight)] =
          parameter.get();
    }
  }

  Trace finish_trace() {
    assign_modules();
    std::map<std::string, Index> name_counts;
    for (Node& node : trace_.nodes) {
      if (node.is_parameter()) continue;
      node.name = node.module.empty() ? node.op : node.module + "/" + node.op;
      if (const Index occurrence = ++name_counts[node.name]; occurrence > 1)
        node.name += std::format("#{}", occurrence);
    }
    return std::move(trace_);
  }

 private:
  /// A view is identified by its address and layout, while its storage is alive.
  using Key = std::pair<const std::byte*, std::string>;
  static Key make_key(const Tensor& x) { return {x.data_ptr(), std::format("{}{}", x, x.strides())}; }

  struct ModuleScope {
    std::string label;                  // prefixed with the labels of the enclosing scopes
    std::optional<std::string> module;  // the common ancestor of the parameters used in the scope
    bool has_label = true;
  };

  struct ModuleAssignment {
    Index scope_index;
    bool is_resolved = false;  // from its parameters
  };

  struct OutputRecord {
    Index node_index, byte_count;
  };

  void on_mark_begin(std::string_view label) override {
    scopes_.push_back(
        {join_module_path(scopes_[open_scope_indices_.back()].label, std::string(label)), {}, !label.empty()});
    open_scope_indices_.push_back(std::ssize(scopes_) - 1);
  }

  void on_mark_end() override {
    if (open_scope_indices_.size() > 1) open_scope_indices_.pop_back();
  }

  void on_op_begin(const OpCall& call) override {
    if (is_backward_) return;
    Node node{.op = call.name, .source_location = format_source_location(call.location), .attributes = call.attributes};
    for (const Tensor& input : call.inputs) {
      if (input && input.numel() > 0) node.inputs.push_back({get_or_add_source(input), is_recorded({input})});
    }
    current_node_index_ = add_node(std::move(node));
    for (const Edge& edge : trace_.nodes[current_node_index_].inputs) {
      if (trace_.nodes[edge.source_index].is_parameter())
        record_parameter(current_node_index_, trace_.nodes[edge.source_index].name);
    }
  }

  void on_op_end(const OpCall& call, const Tensor& output) override {
    if (is_backward_) return;
    record_value(current_node_index_, output);
    const auto output_record = output_records_.find(output.storage());
    if (output_record != output_records_.end())
      output_record->second.byte_count = std::max(output_record->second.byte_count, count_bytes(output));
    result_slots_[current_node_index_] = output.get_grad_slot().get();
    if (options_.compute_error)
      run_unobserved([&] { trace_.nodes[current_node_index_].error = options_.compute_error(call); });
    current_node_index_ = -1;
  }

  void on_launch_begin(const LaunchRecord& launch) override {
    launch.outputs[0].device().synchronize();
    stopwatch_ = {};
  }

  void on_launch_end(LaunchRecord& launch) override {
    launch.outputs[0].device().synchronize();
    TracedLaunch traced_launch{std::string(launch.name),
                               current_node_index_,
                               is_backward_,
                               {1000 * stopwatch_.get_elapsed_seconds(), 1, launch.flops}};
    if (current_node_index_ < 0) traced_launch.node_index = add_standalone_launch(launch);
    for (const Tensor& input : launch.inputs) traced_launch.cost.byte_count += count_bytes(input);
    for (const Tensor& output : launch.outputs) {
      traced_launch.cost.byte_count += count_bytes(output);
      if (options_.measure && !std::isfinite(compute_rms(output))) traced_launch.is_finite = false;
      if (!is_backward_)
        output_records_.try_emplace(output.storage(), OutputRecord{traced_launch.node_index, count_bytes(output)});
    }
    Node& node = trace_.nodes[traced_launch.node_index];
    (is_backward_ ? node.backward : node.forward) += traced_launch.cost;
    trace_.launches.push_back(std::move(traced_launch));
  }

  // An untraced op records its backward function immediately after its last launch.
  void on_tape_append(const GradientSlot& output) override {
    const Index node_index = std::ssize(trace_.nodes) - 1;
    closures_[&output] = node_index;
    if (current_node_index_ < 0) result_slots_[node_index] = &output;
  }

  void on_backward_step(const GradientSlot* output) override {
    if (!is_backward_) count_saved_bytes();
    is_backward_ = output != nullptr;
    const auto closure = closures_.find(output);
    current_node_index_ = closure == closures_.end() ? -1 : closure->second;
    if (current_node_index_ >= 0 && result_slots_[current_node_index_] == output)
      record_gradient(current_node_index_, output->grad);
    if (is_backward_) return;
    for (const auto& [node_index, slot] : leaves_) record_gradient(node_index, slot->grad);
  }

  Index add_node(Node node) {
    trace_.nodes.push_back(std::move(node));
    module_assignments_.push_back({open_scope_indices_.back()});
    return std::ssize(trace_.nodes) - 1;
  }

  Index add_standalone_launch(const LaunchRecord& launch) {
    Node node{.op = std::string(launch.name)};
    for (const Tensor& input : launch.inputs) {
      if (const auto producer = find_producer(input)) node.inputs.push_back({*producer, is_recorded({input})});
    }
    const Index node_index = add_node(std::move(node));
    record_value(node_index, launch.outputs[0]);
    return node_index;
  }

  std::optional<Index> find_producer(const Tensor& x) const {
    const auto match = producers_.find(make_key(x));
    if (match == producers_.end() || match->second.second.expired()) return {};
    return match->second.first;
  }

  /// Returns the node that produced `input`. Adds a node for a parameter or an external input on first use.
  Index get_or_add_source(const Tensor& input) {
    const auto match = parameters_.find(make_key(input));
    const Parameter* parameter = match == parameters_.end() ? nullptr : match->second;
    const Tensor& x = parameter != nullptr ? parameter->master_weight : input;  // a bf16 copy is the same parameter
    if (const auto producer = find_producer(x)) return *producer;
    const Index node_index = add_node(parameter != nullptr ? Node{"parameter", parameter->name} : Node{"input"});
    if (parameter != nullptr) record_parameter(node_index, parameter->name);
    record_value(node_index, x);
    if (x.get_grad_slot() && x.get_grad_slot()->is_leaf) leaves_[node_index] = x.get_grad_slot();
    return node_index;
  }

  void record_value(Index node_index, const Tensor& value) {
    producers_[make_key(value)] = {node_index, value.storage()};
    Node& node = trace_.nodes[node_index];
    node.shape = value.shape();
    node.dtype = value.dtype();
    if (options_.measure) node.rms = compute_rms(value);
    if (options_.keep) node.value = value.to(cpu());
  }

  void record_gradient(Index node_index, const Tensor& gradient) {
    Node& node = trace_.nodes[node_index];
    node.has_gradient = true;
    if (options_.measure) node.gradient_rms = compute_rms(gradient);
    if (options_.keep) node.gradient = gradient.to(cpu());
  }

  void record_parameter(Index node_index, const std::string& name) {
    const std::string& label = scopes_[open_scope_indices_.back()].label;
    const std::string module = join_module_path(label, list_module_ancestors(name).end()[-2]);
    std::string& node_module = trace_.nodes[node_index].module;
    node_module = std::exchange(module_assignments_[node_index].is_resolved, true)
                      ? find_common_ancestor(node_module, module)
                      : module;
    for (const Index scope_index : open_scope_indices_) {
      ModuleScope& scope = scopes_[scope_index];
      if (!scope.has_label) scope.module = find_common_ancestor(scope.module.value_or(module), module);
    }
  }

  void count_saved_bytes() {
    for (const auto& [storage, output_record] : std::exchange(output_records_, {})) {
      if (!storage.expired()) trace_.nodes[output_record.node_index].saved_bytes += output_record.byte_count;
    }
  }

  /// For an op without parameters, its scope and its neighbors each give an enclosing module, so the deeper one is
  /// used.
  void assign_modules() {
    std::string previous_module;
    for (auto assignment = module_assignments_.begin(); assignment != module_assignments_.end(); ++assignment) {
      std::string& module = trace_.nodes[assignment - module_assignments_.begin()].module;
      if (assignment->is_resolved) {
        previous_module = module;
        continue;
      }
      const auto next = std::find_if(assignment, module_assignments_.end(),
                                     [](const ModuleAssignment& other) { return other.is_resolved; });
      const std::string next_module =
          next == module_assignments_.end() ? "" : trace_.nodes[next - module_assignments_.begin()].module;
      const std::string common_ancestor = find_common_ancestor(previous_module, next_module);
      const ModuleScope& scope = scopes_[assignment->scope_index];
      module = scope.module.value_or(scope.label);
      if (find_common_ancestor(module, common_ancestor) == module) module = common_ancestor;
    }
  }

  TraceOptions options_;
  Trace trace_;
  Index current_node_index_ = -1;  // the node that is running, forward or backward
  bool is_backward_ = false;
  Stopwatch stopwatch_;

  std::vector<ModuleScope> scopes_{1};
  std::vector<Index> open_scope_indices_{0};
  std::vector<ModuleAssignment> module_assignments_;  // one for each node

  std::map<Key, const Parameter*> parameters_;
  std::map<Key, std::pair<Index, Storage>> producers_;
  std::map<Storage, OutputRecord, std::owner_less<>> output_records_;
  std::map<const GradientSlot*, Index> closures_;      // an op may have several
  std::map<Index, const GradientSlot*> result_slots_;  // the slot of each op's result gradient
  std::map<Index, std::shared_ptr<GradientSlot>> leaves_;
};

}  // namespace

Cost& Cost::operator+=(const Cost& other) {
  return *this = {milliseconds + other.milliseconds, launch_count + other.launch_count, flops + other.flops,
                  byte_count + other.byte_count};
}

const Node& Trace::at(const std::string& name) const {
  const auto match = std::ranges::find(nodes, name, &Node::name);
  if (match != nodes.end()) return *match;
  const auto last = std::ranges::find_last_if(nodes, [&](const Node& node) {
                      return find_common_ancestor(node.module, name) == name;
                    }).begin();
  require(last != nodes.end(), "no value or module is named \"{}\"; `camfgp inspect values` lists them", name);
  return *last;
}

std::vector<std::string> Trace::get_kernel_names(const Node& node, bool is_backward) const {
  std::vector<std::string> kernels;
  for (const TracedLaunch& launch : launches) {
    if (&nodes[launch.node_index] == &node && launch.is_backward == is_backward) kernels.push_back(launch.kernel_name);
  }
  return kernels;
}

Trace trace_of(const std::function<void()>& function, const Parameters* parameters, const TraceOptions& options) {
  Tracer tracer(parameters, options);
  function();
  return tracer.finish_trace();
}

std::vector<std::string> list_module_ancestors(const std::string& module) {
  std::vector<std::string> modules{""};
  for (std::size_t end = 1; end <= module.size(); ++end) {
    if (end == module.size() || module[end] == '.') modules.push_back(module.substr(0, end));
  }
  return modules;
}

}  // namespace camfgp
