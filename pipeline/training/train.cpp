#include "camfgp/pipeline/training/train.h"

#include <optional>
#include <utility>

#include "camfgp/pipeline/training/config_file.h"
#include "camfgp/pipeline/training/reporting.h"
#include "camfgp/pipeline/training/resume.h"
#include "camfgp/pipeline/training/training_loop.h"
#include "camfgp/pipeline/training/training_setup.h"

namespace camfgp {
namespace {

/// `stored_record` is that of the run to resume, and is otherwise empty.
SplitRecord create_split_record(const TrainingSetup& setup, const SplitRecord& stored_record) {
  SplitRecord record;
  record.add_training_shapes(setup.initial_split_record);
  record.add_training_shapes(stored_record);
  record.add_shapes(*setup.training_dataset, ShapeUsage::training);
  if (setup.validation_dataset) record.add_shapes(*setup.validation_dataset, ShapeUsage::validation);
  return record;
}

}  // namespace

TrainResult train_model(const TrainOptions& requested_options, const TensorOptions& tensor_options,
                        const ProgressCallbacks& callbacks, const ProcessGroup& process_group) {
  TrainOptions options;
  process_group.run_collective([&] {
    options = apply_config_file(requested_options);
    require(!options.data_directory.empty(),
            "the data directory is required, as an argument or as \"data\" in `config`");
    require(!options.run_directory.empty(), "the run directory is required, as `output` or as \"output\" in `config`");
  });
  RunDirectory directory(options.run_directory);
  process_group.run_on_root_rank([&] { directory.acquire_lock(options.resume); });

  std::optional<Checkpoint> source;
  TrainingSetup setup;
  process_group.run_collective([&] {
    source = load_source_checkpoint(options);
    const auto stored_config = source ? std::optional(source->record.config) : std::nullopt;
    setup = prepare_training(options, stored_config, tensor_options, callbacks,
                             options.resume ? &source->record.split_record : nullptr);
    require(setup.config.batch_size >= process_group.get_world_size(),
            "a batch of {} cannot be split among {} ranks; raise `batch`", setup.config.batch_size,
            process_group.get_world_size());
    const Index min_shard_size = setup.config.batch_size / process_group.get_world_size();
    require(setup.config.micro_batch_count <= min_shard_size,
            "`accumulate` must be at most {}, the batch size on each rank, got {}", min_shard_size,
            setup.config.micro_batch_count);
  });
  process_group.require_same_on_all_ranks(options.run_directory.string() + setup.config.to_json(),
                                          "options, data or precision");

  RunRecord record{setup.config, std::move(setup.manifest)};
  if (source) record.schedule = source->record.schedule;
  record.training_radius = setup.model.normalization.max_radius;
  record.config_file = options.resume && !source->record.config_file.empty()
                           ? source->record.config_file
                           : format_config_file(options, setup.config, tensor_options);
  process_group.run_on_root_rank([&] {
    record.manifest.compute_checksums(source ? source->record.manifest : DatasetManifest(), callbacks);
    const bool has_data_changed = source && check_run_compatibility(record, source->record, options, callbacks);
    record.has_data_changed = options.resume && (has_data_changed || source->record.has_data_changed);
    if (options.resume) record.split_record = source->record.split_record;
    if (record.split_record.empty() || has_data_changed)
      record.split_record = create_split_record(setup, record.split_record);
    setup.model.split_record = record.split_record.serialize();
  });

  const BatchSampler batch_sampler{*setup.training_dataset, setup.config, std::move(setup.target_scans),
                                   &process_group};
  callbacks.log_message(
      format_dataset_message(options.data_directory, *setup.training_dataset, setup.validation_dataset.get()));
  callbacks.log_message(format_start_message(batch_sampler, setup.model));
  TrainingLoop loop(directory, std::move(record), batch_sampler, setup.model, setup.validation_dataset.get(),
                    callbacks);
  if (options.resume) loop.restore_checkpoint(*source);
  source.reset();  // its tensors are as large as the trainer's
  return loop.run_steps(options.pause_after_steps);
}

}  // namespace camfgp
