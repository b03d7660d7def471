#include "camfgp/pipeline/evaluation/method_comparison.h"

#include <algorithm>
#include <cctype>
#include <format>
#include <utility>

#include "camfgp/pipeline/common/overwrite_guard.h"
#include "camfgp/pipeline/evaluation/method_report.h"
#include "camfgp/pipeline/evaluation/methods.h"
#include "camfgp/pipeline/evaluation/metric_tables.h"
#include "camfgp/pipeline/evaluation/report.h"

namespace camfgp {
namespace {

constexpr Index kFigureShapeCount = 6;

DirectoryEvalOptions select_run(DirectoryEvalOptions options, const MethodRun& run) {
  (run.is_model ? options.model_path : options.predictions_directory) = run.path;
  return options;
}

/// Returns a name such as "02-runs-base-1", which is unique and valid in any file system.
std::string format_directory_name(Index run_number, const Path& path) {
  constexpr std::size_t kMaxLength = 60;
  std::string name = (path.filename() == kRunModel ? path.parent_path() : path).string();
  name.erase(0, name.size() - std::min(name.size(), kMaxLength));
  std::ranges::replace_if(name, [](unsigned char character) { return std::isalnum(character) == 0; }, '-');
  return std::format("{:02}-{}", run_number, name.erase(0, name.find_first_not_of('-')));
}

void require_same_scans(const Evaluation& evaluation, const Evaluation& first, const Path& path) {
  require(std::ranges::equal(evaluation.samples, first.samples, {}, &SampleResult::name, &SampleResult::name),
          "{}: its held-out scans differ from those of {}{}, so their metrics are not comparable; evaluate on a test "
          "split that none of them was trained on",
          path.string(), first.model_name, first.predictions_directory);
}

}  // namespace

EvalCommandResult evaluate_methods(const EvalCommandOptions& options, const TensorOptions& tensor_options,
                                   const ProgressCallbacks& callbacks) {
  const ProcessGroup& process_group = *options.process_group;
  std::vector<Method> methods;
  process_group.run_collective([&] {
    require_absent_or_empty(options.report_directory);
    require_absent_or_empty(options.save_directory);
    methods = group_methods(options.model_arguments, options.prediction_arguments);
    require(!methods.empty(), "`model` or `predictions` is required");
  });
  if (methods.size() == 1 && methods[0].runs.size() == 1) {
    const Evaluation evaluation =
        evaluate_directory(select_run(options, methods[0].runs[0]), tensor_options, callbacks);
    return {create_metric_table(evaluation).to_plain_text(), serialize_json(evaluation)};
  }

  DirectoryEvalOptions shared_options = options;
  std::vector<MethodResult> results;
  for (Index run_number = 0; const Method& method : methods) {
    MethodResult& result = results.emplace_back(method.name);
    for (const MethodRun& run : method.runs) {
      DirectoryEvalOptions run_options = select_run(shared_options, run);
      const std::string directory_name = format_directory_name(++run_number, run.path);
      for (Path* directory : {&run_options.report_directory, &run_options.save_directory}) {
        if (!directory->empty()) *directory /= directory_name;
      }
      if (result.runs.empty() && !options.report_directory.empty()) run_options.example_count = kFigureShapeCount;
      callbacks.log_message(std::format("Evaluating {}.", run.path.string()));
      result.runs.push_back(evaluate_directory(run_options, tensor_options, callbacks));
      const Evaluation& first = results[0].runs[0];
      process_group.run_collective([&] { require_same_scans(result.runs.back(), first, run.path); });
      // Each model would otherwise get scans from the sensor of its own run.
      if (!first.sensor.empty()) shared_options.sensor = parse_sensor(first.sensor);
    }
  }
  if (!options.report_directory.empty())
    process_group.run_on_root_rank([&] { write_method_report(options.report_directory, results); });
  return {create_method_table(results).to_plain_text(), serialize_json(results)};
}

}  // namespace camfgp
