#include "camfgp/pipeline/evaluation/option_table.h"

#include <format>
#include <string>

namespace camfgp {

std::vector<Option> bind_eval_options(EvalCommandOptions& options) {
  const auto bind_list = [](std::vector<Path>& paths) {
    return ValueSetter<Path>([&paths](const Path& path) { paths.push_back(path); });
  };
  constexpr const char* kSourceGroup = "What to evaluate";
  return {
      {.keyword = "model",
       .setter = bind_list(options.model_arguments),
       .help = "A model, a checkpoint, a directory of runs, or shipped. Repeat it to compare; NAME=PATH names the row",
       .group = kSourceGroup,
       .is_repeatable = true},
      {.keyword = "predictions",
       .setter = bind_list(options.prediction_arguments),
       .help = "A directory of completions, from complete, --save or PoinTr. It can be repeated and named too",
       .group = kSourceGroup,
       .is_repeatable = true},
      {"split", bind_value(options.split), "train, val, test or all [test; val if the test split has no ground truth]"},
      {"limit", bind_value(options.max_shape_count), "Evaluate only this many evenly spaced shapes",
       kPositiveCountRange},
      {"batch", bind_value(options.batch_size), std::format("The batch size [{}]", options.batch_size)},
      {"save", bind_value(options.save_directory), "A new directory for the scans, predictions and ground truths"},
      {"report", bind_value(options.report_directory),
       "A new directory for tables, per-scan metrics and a page of examples"},
      {"emd", bind_switch(options.measure_emd), kEmdHelp},
      {"noise", bind_value(options.noise_stddev), "Add Gaussian noise of this sigma to every scan, such as 0.02"},
      {"cars", bind_value(options.pcn_directory), "For KITTI's MMD: the PCN dataset"},
      {"protocol", bind_value(options.dataset_options.protocol), kProtocolHelp},
      {"columns", bind_value(options.dataset_options.table.columns), kColumnsHelp},
      {"decimal_comma", bind_switch(options.dataset_options.table.decimal_comma), kDecimalCommaHelp},
      {"sensor", ValueSetter<std::string>([&options](const std::string& name) { options.sensor = parse_sensor(name); }),
       "As in train [that of the model's run]"},
      {"generated", bind_value(options.dataset_options.generated_count), "As in train; 1/50 as many are evaluated"},
  };
}

}  // namespace camfgp
