// Python's train and evaluate: keywords become options, and exceptions from Python become stop requests.
#include "training.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <concepts>
#include <exception>
#include <format>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "camfgp/base/interruption.h"
#include "camfgp/pipeline/evaluation/option_table.h"
#include "camfgp/pipeline/training/config_file.h"
#include "camfgp/pipeline/training/option_table.h"
#include "camfgp/pipeline/training/reporting.h"

namespace camfgp {
namespace {

namespace nb = nanobind;

[[noreturn]] void reject_value(std::string_view keyword, const char* expected, nb::handle value) {
  throw_error("`{}` must be {}, got {}", keyword, expected, nb::repr(value).c_str());
}

void assign_value(const Option& /*option*/, const SwitchSetter& setter, nb::handle /*value*/) { setter(); }

template <class Value>
void assign_value(const Option& option, const ValueSetter<Value>& setter, nb::handle value) {
  if constexpr (std::is_arithmetic_v<Value>) {
    Value numeric_value = 0;
    if (nb::isinstance<nb::bool_>(value) || !nb::try_cast(value, numeric_value)) {
      const char* integer_name = std::unsigned_integral<Value> ? "an integer >= 0" : "an integer";
      reject_value(option.keyword, std::integral<Value> ? integer_name : "a number", value);
    }
    if (option.range) require_in_range(option.keyword, static_cast<double>(numeric_value), *option.range);
    setter(numeric_value);
  } else {
    // A string option may name a file, as `arch` does, and the conversion to Path also accepts a str.
    Path path;
    if (!nb::try_cast(value, path)) reject_value(option.keyword, "a string or a path", value);
    setter(path.string());
  }
}

/// half=True selects the switch "half", and hotn=False the switch "no_hotn". A value without a switch changes nothing.
void apply_keywords(const char* function_name, std::span<const Option> options, const nb::dict& keyword_arguments) {
  std::vector<std::string> applied_keywords;
  for (const auto [key, value] : keyword_arguments) {
    const auto python_keyword = nb::cast<std::string>(key);
    const std::string keyword = python_keyword.substr(0, python_keyword.find_last_not_of('_') + 1);  // as in from_
    const Option *option = find_option(options, keyword),
                 *negated_option = find_option(options, get_opposite_keyword(keyword));
    if (option == nullptr && negated_option == nullptr) {
      throw nb::type_error(std::format("{}() has no option '{}'", function_name, python_keyword).c_str());
    }
    if (value.is_none()) continue;
    if (option == nullptr || std::holds_alternative<SwitchSetter>(option->setter)) {
      if (!nb::isinstance<nb::bool_>(value)) reject_value(keyword, "True or False", value);
      if (!nb::cast<bool>(value)) option = negated_option;
      if (option == nullptr) continue;
    }
    const auto assign_item = [&](nb::handle item) {
      std::visit([&](const auto& setter) { assign_value(*option, setter, item); }, option->setter);
    };
    if (option->is_repeatable && (nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value))) {
      for (const nb::handle item : value) assign_item(item);
    } else {
      assign_item(value);
    }
    applied_keywords.push_back(option->keyword);
  }
  require_valid_combination(options, applied_keywords);
}

/// Runs library code without the GIL, and passes its messages to a Python callable. An exception from that callable or
/// from a signal handler cancels the call. Once the library polls for stop requests it has state to save, so from then
/// on the exception is raised only after the library returns.
class CancellableCall {
 public:
  explicit CancellableCall(nb::callable log_message) : log_message_(std::move(log_message)) {}

  /// Returns `function(callbacks)`.
  template <class Function>
  std::string run_without_gil(const Function& function) {
    std::string result;
    try {
      const nb::gil_scoped_release released_gil;
      const InterruptionScope interruption([this] { check_signals(); });
      result = function(create_callbacks());
    } catch (const Cancellation&) {
      std::rethrow_exception(python_exception_);
    }
    if (python_exception_) std::rethrow_exception(python_exception_);
    return result;
  }

 private:
  /// Not a std::exception, which the library could report as an unreadable file and skip.
  struct Cancellation {};

  static constexpr double kStatusIntervalSeconds = 10;

  ProgressCallbacks create_callbacks() {
    return {.log_message = [this](const std::string& message) { send_message(message); },
            .update_status =
                [this, status_stopwatch = Stopwatch()](const std::string& message) mutable {
                  if (status_stopwatch.get_elapsed_seconds() < kStatusIntervalSeconds) return;
                  status_stopwatch = {};
                  send_message(message);
                },
            .is_stop_requested =
                [this] {
                  has_state_to_save_ = true;
                  check_signals();
                  return python_exception_ != nullptr;
                }};
  }

  void send_message(const std::string& message) {
    call_python([&] { log_message_(nb::bytes(message.data(), message.size())); });
  }

  void check_signals() {
    call_python([] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    });
  }

  template <class Function>
  void call_python(const Function& function) {
    const nb::gil_scoped_acquire acquired_gil;
    try {
      if (!python_exception_) function();
    } catch (const nb::python_error&) {
      python_exception_ = std::current_exception();
    }
    if (python_exception_ && !has_state_to_save_) throw Cancellation();
  }

  nb::callable log_message_;
  std::exception_ptr python_exception_;
  bool has_state_to_save_ = false;
};

std::string run_training(const std::optional<Path>& data_directory, const std::optional<Path>& run_directory,
                         const nb::dict& keyword_arguments, std::string_view device, std::string_view precision,
                         nb::callable log_message) {
  TrainOptions options{.data_directory = data_directory.value_or(""), .run_directory = run_directory.value_or("")};
  apply_keywords("train", bind_train_options(options), keyword_arguments);
  return CancellableCall(std::move(log_message)).run_without_gil([&](const ProgressCallbacks& callbacks) {
    return serialize_train_result(train_model(options, make_tensor_options(device, precision), callbacks));
  });
}

std::string run_evaluation(const Path& data_directory, const nb::dict& keyword_arguments, std::string_view device,
                           std::string_view precision, nb::callable log_message) {
  EvalCommandOptions options;
  options.data_directory = data_directory;
  apply_keywords("evaluate", bind_eval_options(options), keyword_arguments);
  return CancellableCall(std::move(log_message)).run_without_gil([&](const ProgressCallbacks& callbacks) {
    return evaluate_methods(options, make_tensor_options(device, precision), callbacks).json;
  });
}

}  // namespace

void bind_training_functions(nanobind::module_& module) {
  module.def("train", run_training, nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg());
  module.def("read_runtime_options", read_runtime_options);
  module.def("evaluate", run_evaluation);
}

}  // namespace camfgp
