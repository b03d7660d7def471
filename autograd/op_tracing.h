// Reports ops and modules to observers. An op's first line lists its function and its parameters:
//
//   Tensor softmax(const Operand& x, int dim) {
//     CAMFGP_OP(softmax, x, dim);
//
// Only while an observer traces ops, that line repeats the call between on_op_begin and on_op_end, and returns its
// result. The tensors are reported as the op's inputs, and the other arguments as its attributes.
#pragma once

#include <concepts>
#include <functional>
#include <source_location>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "camfgp/tensor/tensor.h"

namespace camfgp {

/// An op's first argument: a Tensor that records the caller's location, since operators cannot have default arguments.
struct Operand : Tensor {
  Operand(const Tensor& tensor, std::source_location location = std::source_location::current())
      : Tensor(tensor), location(location) {}
  std::source_location location;
};

using Inputs = const std::vector<Tensor>&;
using TensorFunction = std::function<Tensor(Inputs)>;

/// One op call, as reported to observers. Nested op calls are not reported.
struct OpCall {
  std::string name;
  std::source_location location;
  std::vector<Tensor> inputs;  // an omitted optional input converts to false
  TensorFunction apply;        // repeats the call on other inputs, of any dtype and device
  std::string attributes;      // such as "dim=1, scale=0.5"
};

/// Whether an observer traces ops, and no op is already being traced.
bool is_tracing();
/// Returns apply(inputs), and reports the call. CAMFGP_OP calls it; an op that returns more than a tensor does so
/// itself.
Tensor trace_op(std::string name, std::source_location location, std::vector<Tensor> inputs, TensorFunction apply,
                std::string attributes = "");

/// Marks the rest of a scope for `camfgp inspect`, which otherwise identifies modules only by their parameter names.
/// With a label, the scope is a module of that name. Without one, the scope is a single call of the module whose
/// parameters it uses, which is needed only if its first or last op uses no parameter.
class ModuleMark {
 public:
  explicit ModuleMark(const char* label = "");
  ~ModuleMark();
  ModuleMark(const ModuleMark&) = delete;
  ModuleMark& operator=(const ModuleMark&) = delete;
};

}  // namespace camfgp

/// Lists the members of a struct that an op takes, so that each is traced as an argument.
#define CAMFGP_OP_ARGUMENTS(...)                            \
  static constexpr const char* kMemberNames = #__VA_ARGS__; \
  auto tie_members() { return std::tie(__VA_ARGS__); }      \
  static_assert(true, "so that the line ends in a semicolon")

#ifdef __cpp_lib_format
template <>
struct std::formatter<camfgp::Operand> : camfgp::ToStringFormatter {};

namespace camfgp::tracing {

/// Removes the first name from a list such as "x, dim", and returns it.
std::string_view pop_argument_name(std::string_view& names);

/// Calls `visitor(name, argument)` for each argument. Lists of tensors and structs with CAMFGP_OP_ARGUMENTS are
/// flattened.
template <class Visitor, class... Arguments>
void visit_arguments(const Visitor& visitor, std::string_view names, std::tuple<Arguments...>& arguments) {
  const auto visit = [&]<class T>(T& argument) {
    const std::string_view name = pop_argument_name(names);
    if constexpr (requires { argument.tie_members(); }) {
      auto members = argument.tie_members();
      visit_arguments(visitor, T::kMemberNames, members);
    } else if constexpr (std::same_as<T, std::vector<Tensor>>) {
      for (Tensor& tensor : argument) visitor(name, tensor);
    } else {
      visitor(name, argument);
    }
  };
  std::apply([&](auto&... argument) { (visit(argument), ...); }, arguments);
}

/// Returns an empty string for a type that cannot be formatted.
template <class T>
std::string format_attribute(const T& value) {
  if constexpr (std::formattable<T, char>) {
    return std::format("{}", value);
  } else if constexpr (requires { to_string(value); }) {
    return to_string(value);
  } else {
    return "";
  }
}

/// Calls trace_op for `function(arguments...)`. A dtype is also an input, as an empty tensor, so that an observer that
/// converts the inputs converts the result too.
template <class Callable, class... Arguments>
[[gnu::cold, gnu::noinline]] Tensor trace_call(const std::string& op_name, std::source_location location,
                                               std::string_view names, const Callable& function,
                                               const Arguments&... original_arguments) {
  std::tuple<Arguments...> arguments(original_arguments...);
  std::vector<Tensor> inputs;
  std::string attributes;
  const auto describe = [&]<class T>(std::string_view name, const T& argument) {
    if constexpr (std::same_as<T, Operand>) location = argument.location;
    if constexpr (std::same_as<T, std::source_location>) location = argument;
    if constexpr (std::same_as<T, DType>) inputs.push_back(Tensor::empty({0}, argument));
    if constexpr (std::derived_from<T, Tensor>) {
      inputs.push_back(argument);
    } else if (const std::string value = format_attribute(argument); !value.empty() && value != op_name) {
      attributes += std::format("{}{}={}", attributes.empty() ? "" : ", ", name, value);
    }
  };
  visit_arguments(describe, names, arguments);
  const auto apply = [&](Inputs new_inputs) -> Tensor {
    std::tuple<Arguments...> new_arguments = arguments;
    auto next_input = new_inputs.begin();
    const auto replace = [&]<class T>(std::string_view /*name*/, T& argument) {
      if constexpr (std::same_as<T, DType>) argument = (next_input++)->dtype();
      if constexpr (std::derived_from<T, Tensor>) static_cast<Tensor&>(argument) = *next_input++;
    };
    visit_arguments(replace, names, new_arguments);
    return std::apply(function, new_arguments);
  };
  return trace_op(op_name, location, std::move(inputs), apply, std::move(attributes));
}

}  // namespace camfgp::tracing

/// CAMFGP_OP for an op whose name is not that of its function.
#define CAMFGP_NAMED_OP(op_name, function, ...)               \
  if (::camfgp::is_tracing())                                 \
  return ::camfgp::tracing::trace_call(                       \
      op_name, std::source_location::current(), #__VA_ARGS__, \
      [](const auto&... arguments) { return function(arguments...); }, __VA_ARGS__)

#define CAMFGP_OP(function, ...) CAMFGP_NAMED_OP(#function, function, __VA_ARGS__)
#endif
