#include "camfgp/pipeline/experiments/reproduce.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "camfgp/base/file_checksum.h"
#include "camfgp/base/filesystem.h"
#include "camfgp/data/datasets/official.h"
#include "camfgp/pipeline/experiments/paper_tables.h"
#include "camfgp/pipeline/training/run_directory.h"
#include "camfgp/pipeline/training/training_setup.h"

namespace camfgp {
namespace {

using nlohmann::json;

constexpr Index kPaperBatchSize = 32, kMaxSeedCount = 100;

struct TableRow {
  std::string label;
  TrainOptions training;
};

/// The evaluation options of one test set, and the name of its report in each run directory.
struct TestSetup {
  DirectoryEvalOptions eval_options;
  std::string report_name;
  std::uint64_t checksum = 0;  // of its shapes' names and files
  std::unique_ptr<Dataset> dataset;
};

std::uint64_t compute_dataset_checksum(const Dataset& dataset) {
  std::vector<Path> files;
  for (Index shape_index = 0; shape_index < dataset.size(); ++shape_index)
    std::ranges::move(dataset.get_files(shape_index), std::back_inserter(files));
  files.erase(std::ranges::unique(files).begin(), files.end());  // one file may contain every shape
  return camfgp::compute_file_checksum(files);
}

TestSetup create_test_setup(TestSet test_set, const ReproduceOptions& options) {
  TestSetup test_setup{.report_name = to_string(test_set)};
  DirectoryEvalOptions& eval_options = test_setup.eval_options;
  eval_options.max_shape_count = options.max_shape_count;
  eval_options.noise_stddev = test_set == TestSet::noisy ? options.noise_stddev : 0;
  eval_options.data_directory =
      test_set == TestSet::unseen ? options.unseen_directory : options.training.data_directory;
  eval_options.dataset_options.protocol = options.training.protocol;
  eval_options.dataset_options.sensor =
      options.training.overrides.get(&TrainingConfig::sensor).value_or(eval_options.dataset_options.sensor);
  eval_options.split = select_evaluation_split(eval_options.data_directory, eval_options.dataset_options);
  test_setup.dataset = open_dataset(eval_options.data_directory, eval_options.split, eval_options.dataset_options);
  if (test_set == TestSet::noisy) test_setup.report_name += std::format("-{}", options.noise_stddev);
  if (options.max_shape_count > 0) test_setup.report_name += std::format("-limit{}", options.max_shape_count);
  test_setup.checksum = Random(compute_dataset_checksum(*test_setup.dataset))
                            .derive_stream(test_setup.dataset->compute_fingerprint())
                            .next_bits();
  return test_setup;
}

/// All rows of a table hold out the same shapes, so a table that has begun keeps its rule.
bool is_table_stratified(const Path& table_directory) {
  if (!is_existing_directory(table_directory)) return true;
  for (const Path& path : list_directory(table_directory)) {
    if (const RunDirectory directory(path); directory.can_resume())
      return directory.load_checkpoint().record.config.is_stratified;
  }
  return true;
}

TrainOptions apply_table_defaults(const PaperTableSpec& table, TrainOptions options) {
  ConfigOverrides& overrides = options.overrides;
  const bool is_stratified = is_table_stratified(options.run_directory);
  overrides.set(&TrainingConfig::is_stratified, is_stratified);
  const Index batch_size = overrides.get(&TrainingConfig::batch_size).value_or(kPaperBatchSize);
  overrides.set(&TrainingConfig::batch_size, batch_size);
  overrides.set(&TrainingConfig::use_weight_average, overrides.get(&TrainingConfig::use_weight_average).value_or(true));
  if (!overrides.has_run_length()) {
    const Index shape_count =
        open_dataset(options.data_directory, "train", {.protocol = options.protocol, .is_stratified = is_stratified})
            ->size();
    overrides.set(&TrainingConfig::step_count,
                  ceil_div(table.epoch_count * shape_count, std::max<Index>(1, batch_size)));
  }
  return options;
}

std::vector<TableRow> create_table_rows(const PaperTableSpec& table, const ReproduceOptions& options) {
  const TrainOptions base_options = apply_table_defaults(table, options.training);
  std::vector<TableRow> rows;
  for (const std::string& name : options.method_names.empty() ? table.methods : options.method_names) {
    const Method& method = find_method(name);
    for (Index seed_offset = 0; seed_offset < (name == "camfgp" ? options.seed_count : 1); ++seed_offset) {
      TableRow& row = rows.emplace_back(TableRow{std::string(method.label), base_options});
      method.configure(row.training);
      const std::uint64_t seed = base_options.overrides.get(&TrainingConfig::seed).value_or(0) + seed_offset;
      row.training.overrides.set(&TrainingConfig::seed, seed);
      row.training.run_directory /= seed_offset == 0 ? name : std::format("{}-seed{}", name, seed);
      if (seed_offset > 0) row.label += std::format(", seed {}", seed);
    }
  }
  return rows;
}

/// Validates `row` in advance, so that its errors do not occur after hours of training earlier rows.
void validate_row(const TrainOptions& row, const std::map<TestSet, TestSetup>& test_setups,
                  const TensorOptions& tensor_options, int world_size) {
  const TrainingSetup setup = prepare_training(row, std::nullopt, tensor_options, {});
  if (const RunDirectory directory(row.run_directory); directory.can_resume())
    setup.config.require_same_as(directory.load_checkpoint().record.config);
  const Index min_batch_size =
      Index{world_size} * setup.config.architecture.get_info().min_batch_size;  // for batch norm
  require(setup.config.batch_size >= min_batch_size, "{} needs a batch of {} or more here; raise `batch`",
          setup.config.architecture.get_name(), min_batch_size);
  for (const auto& [test_set, test_setup] : test_setups) {
    require_no_training_overlap(*test_setup.dataset, test_setup.eval_options.data_directory,
                                setup.config.dataset_fingerprint, row.run_directory);
    const bool has_no_holdout = test_set != TestSet::unseen && test_setup.eval_options.split == "val" &&
                                !setup.config.use_validation &&
                                open_dataset(row.data_directory, "val", {row.protocol, false})->size() == 0;
    require(!has_no_holdout, "{}: it has no test split, so every shape would be trained on; keep validation enabled",
            row.data_directory.string());
  }
}

/// Evaluates a row's model into a report in its run directory, unless the report exists. Returns the path of its
/// scores.json.
Path evaluate_row(const Path& model_path, const TestSetup& test_setup, const TensorOptions& tensor_options,
                  const ProgressCallbacks& callbacks, const ProcessGroup& process_group) {
  // The name encodes everything that the metrics depend on.
  const Path report_directory =
      model_path.parent_path() /
      std::format("{}-{:016x}", test_setup.report_name,
                  mix_bits(test_setup.checksum + camfgp::compute_file_checksum({&model_path, 1})));
  if (!process_group.all_gather_values(std::filesystem::exists(report_directory))[0]) {
    DirectoryEvalOptions eval_options = test_setup.eval_options;
    eval_options.model_path = model_path;
    eval_options.process_group = &process_group;
    eval_options.report_directory = report_directory.string() + ".partial";
    process_group.run_on_root_rank([&] { std::filesystem::remove_all(eval_options.report_directory); });
    evaluate_directory(eval_options, tensor_options, callbacks);
    process_group.run_on_root_rank([&] { std::filesystem::rename(eval_options.report_directory, report_directory); });
  }
  return report_directory / "scores.json";
}

void write_table(const std::string& stem, const ReproductionResult& result) {
  write_file(stem + ".md", result.table.to_markdown());
  write_file(stem + ".tex", result.table.to_latex());
  write_file(stem + ".csv", result.table.to_csv());
  write_file(stem + ".json", result.json);
}

}  // namespace

ReproductionResult reproduce_table(const ReproduceOptions& options, const TensorOptions& tensor_options,
                                   const ProgressCallbacks& callbacks, const ProcessGroup& process_group) {
  PaperTableSpec table_spec;
  std::vector<TableRow> rows;
  std::map<TestSet, TestSetup> test_setups;
  process_group.run_collective([&] {
    table_spec = get_paper_table(options.table_number);
    require(options.seed_count >= 1 && options.seed_count <= kMaxSeedCount, "the seed count must be in [1, {}]",
            kMaxSeedCount);
    require(options.noise_stddev >= 0 && options.noise_stddev <= 1, "the noise must be in [0, 1], got {}",
            options.noise_stddev);
    require((options.table_number == 2) == !options.unseen_directory.empty(),
            "table 2, and no other, needs `unseen`: the Unseen-21 directory");
    if (options.noise_stddev > 0)
      table_spec.columns.push_back(
          {std::format("CD-L2, noise {}", options.noise_stddev), "cd_l2", {}, {}, TestSet::noisy});
    for (const MetricColumn& column : table_spec.columns) {
      if (!test_setups.contains(column.test_set))
        test_setups.emplace(column.test_set, create_test_setup(column.test_set, options));
    }
    rows = create_table_rows(table_spec, options);
    for (const TableRow& row : rows)
      validate_row(row.training, test_setups, tensor_options, process_group.get_world_size());
  });
  RunDirectory table_directory(options.training.run_directory);  // a row's lock is released before its evaluation
  process_group.run_on_root_rank([&] { table_directory.acquire_lock(false); });
  if (test_setups.at(TestSet::standard).eval_options.split == "val" &&
      options.training.overrides.get(&TrainingConfig::use_validation).value_or(true)) {
    table_spec.notes.emplace_back(
        "The data has no test ground truth, so these are the shapes that also selected each checkpoint.");
  }

  constexpr const char* kInterruptedMessage = "interrupted; progress is saved";
  ProgressCallbacks evaluation_callbacks = callbacks;
  evaluation_callbacks.update_status = [&](const std::string& line) {
    require(!callbacks.is_stop_requested(), ErrorKind::resumable, "{}", kInterruptedMessage);
    callbacks.update_status(line);
  };
  json finished_rows = json::array();
  ReproductionResult result;
  for (Index row_number = 0; TableRow& row : rows) {
    callbacks.log_message(std::format("Row {} of {}: {}.", ++row_number, rows.size(), row.label));
    row.training.resume = process_group.all_gather_values(RunDirectory(row.training.run_directory).can_resume())[0];
    const TrainResult train_result = train_model(row.training, tensor_options, callbacks, process_group);
    if (!train_result.is_finished) throw CollectiveError(kInterruptedMessage, ErrorKind::resumable);
    std::map<TestSet, Path> reports;
    for (const auto& [test_set, test_setup] : test_setups)
      reports[test_set] =
          evaluate_row(train_result.model_path, test_setup, tensor_options, evaluation_callbacks, process_group);
    process_group.run_on_root_rank([&] {
      json& entry = finished_rows.emplace_back(
          json{{"method", row.label},
               {"model", train_result.model_path.string()},
               {"parameters", load_model(train_result.model_path).network->get_parameters().numel()},
               {"steps", train_result.step_count},
               {"seconds", train_result.elapsed_seconds}});
      for (const auto& [test_set, file] : reports) {
        const json metrics = json::parse(read_file(file), nullptr, false);
        require(metrics.is_object(), "{}: it is corrupt; remove its directory to evaluate that row again",
                file.string());
        entry[to_string(test_set)] = metrics;
      }
      const json document{{"table", options.table_number}, {"rows", finished_rows}};
      result = {fill_paper_table(table_spec, finished_rows),
                document.dump(-1, ' ', false, json::error_handler_t::replace) + '\n'};
      write_table((options.training.run_directory / std::format("table{}", options.table_number)).string(), result);
    });
  }
  return result;
}

}  // namespace camfgp
