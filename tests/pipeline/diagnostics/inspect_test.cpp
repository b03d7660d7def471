#include <doctest/doctest.h>

#include <nlohmann/json.hpp>
#include <set>

#include "camfgp/autograd/tape.h"
#include "camfgp/data/io/formats.h"
#include "camfgp/debug/fault_finding.h"
#include "camfgp/debug/graphviz.h"
#include "camfgp/debug/profile.h"
#include "camfgp/nn/layers.h"
#include "camfgp/pipeline/diagnostics/graph.h"
#include "camfgp/pipeline/diagnostics/inspection_target.h"
#include "camfgp/pipeline/diagnostics/op_reference.h"
#include "camfgp/pipeline/diagnostics/value_export.h"
#include "support/gpu.h"
#include "support/paths.h"
#include "support/temporary_directory.h"
#include "support/tiny_network.h"

using namespace camfgp;
using doctest::Contains;

namespace {

/// A [5, 4] input through a two-layer block and a head, with an arbitrary function injected between the first two
/// layers.
struct InjectableNetwork {
  Parameters parameters;
  Linear up{Scope(parameters) / "block" / "up", 4, 8}, down{Scope(parameters) / "block" / "down", 8, 6};
  Linear head{Scope(parameters) / "head", 6, 2};
  Tensor x;

  explicit InjectableNetwork(const TensorOptions& tensor_options = {})
      : x(make_random_tensor({5, 4}, Random(1), 1, tensor_options.dtype).to(*tensor_options.device)) {
    parameters.allocate(tensor_options);
    parameters.initialize(Random(0));
    parameters.enable_gradients();
  }

  std::function<void()> create_step_function(const std::function<Tensor(const Tensor&)>& injected_function) const {
    return [=, this] {
      Tape tape;
      tape.backward(sum(head(relu(down(injected_function(up(x)))))));
    };
  }
};

/// An op that doubles its input. A `derivative` other than 2 makes its gradient wrong.
Tensor double_values(const Operand& x, double derivative = 2) {
  CAMFGP_NAMED_OP("twice", double_values, x, derivative);
  return record_op({x}, x.detach() * 2, [=](const Tensor& dy, const Grad& dx) { dx.accumulate(dy * derivative); });
}

void expect_failure(const CheckResult& check_result, const std::string& op, int line, const char* expected_message) {
  REQUIRE(check_result.failing_node);
  CHECK(check_result.failing_node->op == op);
  CHECK(check_result.failing_node->module == "block");
  CHECK(check_result.failing_node->source_location ==
        std::format("tests/pipeline/diagnostics/inspect_test.cpp:{}", line));
  CHECK(check_result.summary().c_str() == Contains(expected_message));
}

/// The tiny CAM-FGP with no zero weights, so that every branch carries values.
InspectionTarget create_tiny_target(const TensorOptions& tensor_options = {}) {
  const TemporaryDirectory directory;
  const Model model{Architecture(make_tiny_config()).build(), {FrameRule::scan}};
  for (const auto& parameter : model.network->get_parameters().get_parameters())
    parameter->master_weight.copy_from(
        make_random_tensor(parameter->shape, Random(0).derive_stream(parameter->name), 0.2));
  save_model(directory / "model", model);
  return {{.model_path = directory / "model", .batch_size = 2, .use_hotn = true}, tensor_options};
}

void expect_injected_difference(const TensorOptions& tensor_options) {
  const InjectableNetwork network(tensor_options);
  const auto is_reference = [&](const Tensor& x) {
    return x.device().is_cpu() && (!tensor_options.device->is_cpu() || x.dtype() == DType::f64);
  };
  const TensorFunction op = [&](Inputs in) { return in[0] * (is_reference(in[0]) ? 2 : 2.2); };
  const int line = __LINE__ + 2;
  const auto injected_function = [&](const Tensor& x) {
    return trace_op("uneven", std::source_location::current(), {tanh(x)}, op);
  };
  expect_failure(find_device_difference(network.create_step_function(injected_function), &network.parameters), "uneven",
                 line, "by 0.1");
}

}  // namespace

TEST_CASE("find_non_finite reports the op, module and line of an injected NaN") {
  InjectableNetwork network;
  const auto run_check = [&](const auto& injected_function) {
    network.parameters.enable_gradients().copy_from(Tensor::zeros(network.parameters.get_values().shape()));
    return find_non_finite(network.create_step_function(injected_function), &network.parameters);
  };
  CHECK_FALSE(run_check([](const Tensor& x) { return tanh(x); }).failing_node);
  CHECK(find_non_finite([] { log(Tensor::full({2}, 0)); }).failing_node);

  expect_failure(run_check([](const Tensor& x) { return exp(log(x)); }), "log", __LINE__, "forward");
  expect_failure(run_check([](const Tensor& x) { return x / (x * 0); }), "divide", __LINE__, "forward");
  expect_failure(run_check([](const Tensor& x) { return sqrt(relu(x)); }), "sqrt", __LINE__, "backward");

  network.down.get_bias().master_weight.data<float>()[3] = NAN;
  const CheckResult check_result = run_check([](const Tensor& x) { return x; });
  CHECK(check_result.summary().starts_with("linear in block.down at tests/pipeline/diagnostics/inspect_test.cpp:"));
  CHECK(check_result.failure_message.ends_with("in block.down.bias"));
}

TEST_CASE("find_wrong_gradient reports the op, module and line of an injected wrong gradient") {
  const InjectableNetwork network({&cpu(), DType::f64});
  const auto run_check = [&](const auto& injected_function) {
    return find_wrong_gradient(network.create_step_function(injected_function), &network.parameters);
  };
  // Half of the second relu's inputs are at its non-differentiable point.
  CHECK_FALSE(run_check([](const Tensor& x) { return double_values(relu(relu(x))); }).failing_node);
  expect_failure(run_check([](const Tensor& x) { return tanh(double_values(x, 2.002)); }), "twice", __LINE__,
                 "by 0.001");
}

TEST_CASE("find_device_difference finds an op that differs in float32") { expect_injected_difference({}); }

TEST_CASE("CAM-FGP passes the gradient, finiteness and precision checks") {
  InspectionTarget float64_target = create_tiny_target({&cpu(), DType::f64}), float32_target = create_tiny_target();
  for (const CheckResult& check_result :
       {find_wrong_gradient(float64_target.create_step_function(StepPhase::backward), float64_target.get_parameters()),
        find_non_finite(float32_target.create_step_function(StepPhase::update), float32_target.get_parameters()),
        find_device_difference(float32_target.create_step_function(StepPhase::backward),
                               float32_target.get_parameters())}) {
    INFO(check_result.summary());
    CHECK_FALSE(check_result.failing_node);
    CHECK(check_result.checked_op_count > 100);
  }
}

TEST_CASE("gpu: find_device_difference finds an injected difference, and none in CAM-FGP") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  for (const DType dtype : {DType::f32, DType::bf16}) {
    expect_injected_difference({gpu, dtype});
    InspectionTarget inspection_target = create_tiny_target({gpu, dtype});
    const CheckResult check_result = find_device_difference(inspection_target.create_step_function(StepPhase::backward),
                                                            inspection_target.get_parameters());
    INFO(check_result.summary());
    CHECK_FALSE(check_result.failing_node);
    CHECK(check_result.checked_op_count > 100);
  }
}

TEST_CASE("a trace's graph, FLOPs and saved bytes match hand-computed values") {
  const InjectableNetwork network;
  const Trace trace = trace_of(network.create_step_function([](const Tensor& x) { return double_values(x); }),
                               &network.parameters, {.keep = true});
  const Node &up = trace.at("block.up"), &doubling_node = trace.at("block/twice");
  CHECK(&trace.get_input(doubling_node, 0) == &up);
  CHECK(trace.get_input(up, 1).name == "block.up.weight");
  CHECK_FALSE(up.inputs[0].carries_gradient);
  CHECK(up.forward.flops == 2 * 5 * 4 * 8);
  CHECK(up.forward.byte_count == 4 * (5 * 4 + 4 * 8 + 8 + 5 * 8));
  CHECK(trace.get_kernel_names(up, true) == std::vector<std::string>{"linear_gradient"});
  CHECK(compute_relative_error(up.gradient, 2 * doubling_node.gradient) == 0);
  CHECK(compute_relative_error(trace.at("block.up.weight").gradient, matmul(transpose(up.gradient), network.x)) < 1e-6);

  const ModuleTotals block = build_module_tree(trace, 1).at(1);
  CHECK(block.module == "block");
  CHECK(block.output_type == "f32[5, 6]");
  CHECK(block.parameter_count == 4 * 8 + 8 + 8 * 6 + 6);
  CHECK_THROWS_WITH(trace.at("block.u"), Contains("no value or module"));

  // A linear layer and relu save their inputs; double_values saves nothing.
  const Trace stepwise_trace = trace_of(
      [&] {
        Tape tape;
        const Tensor y = network.head(relu(network.down(double_values(network.up(network.x)))));
        tape.backward(y, Tensor::zeros(y.shape()));
      },
      &network.parameters);
  CHECK(stepwise_trace.at("block.up").saved_bytes == 0);
  CHECK(stepwise_trace.at("block/twice").saved_bytes == 4 * 5 * 8);
  CHECK(stepwise_trace.at("block.down").saved_bytes == 4 * 5 * 6);
}

TEST_CASE("tracing CAM-FGP gives bitwise identical gradients, and records every parameter and launch") {
  InspectionTarget inspection_target = create_tiny_target();
  const Tensor gradients = inspection_target.get_model().network->get_parameters().enable_gradients();
  inspection_target.create_step_function(StepPhase::backward)();
  const std::vector<float> untraced_gradients = gradients.to_vector<float>();
  const Trace trace = inspection_target.record_trace(StepPhase::backward, {.measure = true, .keep = true});
  CHECK(gradients.to_vector<float>() == untraced_gradients);

  const ModuleTotals totals = build_module_tree(trace, 0).at(0);
  CHECK(totals.parameter_count == inspection_target.get_parameters()->numel());
  CHECK(totals.forward.launch_count + totals.backward.launch_count == std::ssize(trace.launches));
  std::set<std::string> names;
  for (const Node& node : trace.nodes) CHECK(names.insert(node.name).second);
  CHECK(trace.at("encoder.stages.0.states").source_location.starts_with("models/camfgp/state_mixer.h:"));
  CHECK(trace.at("encoder.stages.0.states").shape == Shape{2, 96, 32});
  CHECK(trace.at("loss.encoder.stages.0.states").shape == Shape{1, 96, 32});

  // The coarse level has as many points as the stage that it attends to.
  CHECK(find_cloud_node(trace, trace.at("decoder.coarse_blocks.0"))->name == "decoder/gather_rows");
  CHECK(find_cloud_node(trace, trace.at("decoder.seed_blocks.0"))->module.starts_with("decoder.seed_points"));

  const TemporaryDirectory directory;
  write_value(directory / "cues.ply", trace, "encoder/compute_covariance_features", {.channel = 12});
  const Geometry cloud = read_cloud(directory / "cues.ply");
  CHECK(cloud.get_points() == get_first_cloud(trace.at("encoder/gather_rows").value));
  CHECK(cloud.get_cloud().copy_attribute(kIntensities)[7] ==
        trace.at("encoder/compute_covariance_features").value.to_vector<float>()[7 * 16 + 12]);
  CHECK_THROWS_WITH(write_value(directory / "a.ply", trace, "encoder.beta"), Contains("write it as .npy"));
  CHECK_THROWS_WITH(write_value(directory / "a.ply", trace, "encoder.stem", {.channel = 32}), Contains("from 0 to 31"));
  CHECK_THROWS_WITH(write_value(directory / "a.npy", trace, "encoder/gather_rows", {.export_gradient = true}),
                    Contains("no gradient"));

  write_chrome_trace(directory / "trace.json", trace);
  const auto events = nlohmann::json::parse(read_file(directory / "trace.json"))["traceEvents"];
  std::vector<std::string> open_spans;
  for (const auto& event : events) {
    if (event["ph"] == "B") {
      open_spans.push_back(event["name"]);
    } else {
      REQUIRE(event["name"] == open_spans.back());
      open_spans.pop_back();
    }
  }
  CHECK(open_spans.empty());
  CHECK(events.back()["ts"].get<double>() ==
        doctest::Approx(1000 * (totals.forward.milliseconds + totals.backward.milliseconds)));
}

TEST_CASE("write_value writes a valid .npy file") {
  const TemporaryDirectory directory;
  const Tensor x = make_random_tensor({3, 40}, Random(0), 1, DType::f32);
  write_value(directory / "x.npy", trace_of([&] { transpose(x); }, nullptr, {.keep = true}), "transpose");
  CHECK(read_cloud(directory / "x.npy").get_points() == to_points(transpose(x)));
}

TEST_CASE("format_dot_graph collapses modules, marks gradient edges, and escapes names") {
  const InjectableNetwork network;
  const auto injected_function = [](const Tensor& x) {
    const ModuleMark mark("a\"\\");
    return double_values(x);
  };
  const Trace trace = trace_of(network.create_step_function(injected_function), &network.parameters);
  const std::string dot = format_dot_graph(trace, 1);
  CHECK(dot.c_str() == Contains(R"("block/" -> "a\"\\/" [dir=back)"));
  CHECK(dot.c_str() != Contains("block.up"));
  CHECK(format_dot_graph(trace, 9).c_str() == Contains("\"input\" -> \"block.up/linear\"\n"));
  CHECK(format_dot_graph(trace, 9).c_str() != Contains("\"input\" -> \"block.up/linear\" [dir=back"));
}

TEST_CASE("every op of the op table is traced, and its notes match its gradient and source files") {
  for (const Op& op : get_op_table()) {
    INFO(op.name);
    bool has_gradient = false;
    const Trace trace = trace_of([&] {
      const Tape tape;
      has_gradient = op.apply(make_inputs(op.samples[0], DType::f32, cpu(), DType::f32)).get_grad_slot() != nullptr;
    });
    CHECK(has_gradient == !op.documentation.gradient.empty());
    for (const Node& node : trace.nodes) CHECK((!node.is_op() || node.source_location.starts_with("ops/table/")));
    for (const std::string& file : op.documentation.files)
      CHECK(std::filesystem::exists(get_test_directory() / ".." / file));
  }
  CHECK_THROWS_WITH(find_op("atention"), Contains("attention"));
}
