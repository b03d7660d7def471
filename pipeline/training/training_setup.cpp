#include "camfgp/pipeline/training/training_setup.h"

#include <bit>

#include "camfgp/base/filesystem.h"
#include "camfgp/models/camfgp/network.h"
#include "camfgp/pipeline/common/network_registry.h"
#include "camfgp/pipeline/evaluation/unrecognized_files.h"

namespace camfgp {
namespace {

constexpr Index kGpuBatchSize = 32;
/// The default learning rate would destroy much of what the initial weights have learned.
constexpr double kFineTuningLearningRate = 4e-4;
constexpr double kCustomDataBalanceWeight = 1;
/// At a weight of 1, the balance term's gradient is as large as that of the occupancy loss, which defines the surface.
constexpr double kOccupancyBalanceWeight = 0.25;
/// For inspecting an architecture before the dataset, which determines the real output size, is opened.
constexpr Index kDefaultOutputPointCount = 8192;

/// Returns the file of the first shape that is not a mesh, or `directory` if that shape has no separate file.
std::optional<Path> find_point_cloud(const Dataset& dataset, const Path& directory) {
  for (Index shape_index = 0; shape_index < dataset.size(); ++shape_index) {
    if (dataset.has_solid(shape_index)) continue;
    const std::vector<Path> files = dataset.get_files(shape_index);
    return files.empty() ? directory : files[0];
  }
  return std::nullopt;
}

Architecture add_occupancy_head(const Architecture& architecture) {
  require(architecture.get_config<CamFgpConfig>() != nullptr,
          "the occupancy head is a part of CAM-FGP, which {} does not have", architecture.get_name());
  CamFgpConfig config = *architecture.get_config<CamFgpConfig>();
  if (config.occupancy_channel_count == 0)
    config.occupancy_channel_count = CamFgpConfig::make_solid().occupancy_channel_count;
  return config;
}

Architecture remove_occupancy_head(const Architecture& architecture) {
  CamFgpConfig config = *architecture.get_config<CamFgpConfig>();
  config.occupancy_channel_count = 0;
  return config;
}

/// Returns `architecture` with the components that `options` add or remove.
Architecture apply_component_options(const Architecture& architecture, const TrainOptions& options,
                                     const std::optional<TrainingConfig>& stored_config) {
  if (architecture.get_config<CamFgpConfig>() == nullptr) {
    require(!options.use_fgde && !options.use_dcpm && !options.use_fusion && !options.use_smoothing.value_or(false),
            "FGDE, DCPM, the fusion and the smoothing are parts of CAM-FGP, which {} does not have",
            architecture.get_name());
    return architecture;
  }
  CamFgpConfig config = *architecture.get_config<CamFgpConfig>();
  config.use_local_geometry = options.use_fgde.value_or(config.use_local_geometry);
  config.use_dcpm = options.use_dcpm.value_or(options.use_fgde.value_or(config.use_dcpm));
  config.use_fusion = options.use_fusion.value_or(config.use_fusion);
  require(options.initial_model.empty() || *architecture.get_config<CamFgpConfig>() == config,
          "a run from {} has that model's components; none can be removed", options.initial_model);
  const CamFgpConfig* stored_network_config =
      stored_config ? stored_config->architecture.get_config<CamFgpConfig>() : nullptr;
  config.use_smoothing = options.use_smoothing.value_or(
      stored_network_config != nullptr ? stored_network_config->use_smoothing
                                       : config.use_smoothing || !options.target_directory.empty());
  return config;
}

/// The networks can differ only in the smoothing, which starts at zero, and in an added or removed occupancy head.
void copy_initial_weights(const Model& initial_model, Network& network) {
  Parameters& parameters = network.get_parameters();
  const StateDict initial_weights = initial_model.network->has_occupancy() && !network.has_occupancy()
                                        ? dynamic_cast<const CamFgp&>(*initial_model.network).export_backbone_weights()
                                        : initial_model.network->get_parameters().get_state_dict();
  StateDict weights = parameters.get_state_dict();
  for (auto& [name, weight] : weights) {
    // New priors are initialized to have no effect, so the backbone initially predicts the same points as before.
    const bool is_prior_output = name.starts_with("priors.") && name.contains("_output.");
    weight = initial_weights.contains(name) ? initial_weights.at(name)
             : is_prior_output              ? Tensor::zeros(weight.shape())
                                            : weight.to(cpu());
  }
  parameters.load_state_dict(weights);
}

std::string compute_weights_fingerprint(const Model& model) {
  std::uint64_t hash = 0;
  for (const float weight : model.network->get_parameters().get_values().to_vector<float>()) {
    hash = mix_bits(hash + std::bit_cast<std::uint32_t>(weight));
  }
  return std::format("{:016x}", hash);
}

TrainingConfig create_default_config(const TensorOptions& tensor_options, const std::optional<Model>& initial_model) {
  TrainingConfig config =
      tensor_options.device->is_cpu() ? TrainingConfig{} : TrainingConfig{.batch_size = kGpuBatchSize};
  config.is_stratified = true;
  if (!initial_model) return config;
  config.architecture = initial_model->network->get_architecture();
  config.learning_rate = kFineTuningLearningRate;
  config.frame_rule = initial_model->normalization.rule;
  config.rotations = initial_model->normalization.rotations;
  return config;
}

/// Sets the members of `config` that its network has defaults for, unless `overrides` sets them.
void apply_network_defaults(const ConfigOverrides& overrides, TrainingConfig& config) {
  const std::optional<TrainingDefaults>& defaults = config.architecture.get_info().training_defaults;
  if (!defaults) return;
  config.learning_rate = overrides.get(&TrainingConfig::learning_rate).value_or(defaults->learning_rate);
  config.use_muon = overrides.get(&TrainingConfig::use_muon).value_or(defaults->use_muon);
  config.weight_decay = overrides.get(&TrainingConfig::weight_decay).value_or(defaults->weight_decay);
  config.schedule = overrides.get(&TrainingConfig::schedule).value_or(defaults->schedule);
}

}  // namespace

TrainingSetup prepare_training(const TrainOptions& options, const std::optional<TrainingConfig>& stored_config,
                               const TensorOptions& tensor_options, const ProgressCallbacks& callbacks,
                               const SplitRecord* resumed_split_record) {
  require(tensor_options.matmul_precision != MatmulPrecision::int8,
          "int8 is for inference; train with another `precision`");
  const auto initial_model =
      options.initial_model.empty() ? std::nullopt : std::optional(load_model(options.initial_model));
  TrainingConfig config = stored_config.value_or(create_default_config(tensor_options, initial_model));
  options.overrides.apply_to(config);
  config.precision = tensor_options.get_precision_name();
  if (initial_model) config.initial_weights_fingerprint = compute_weights_fingerprint(*initial_model);
  require(initial_model || options.resume || config.initial_weights_fingerprint.empty(),
          "{}: that run started from a model; pass the same model as `from`", options.repeat_directory.string());
  require(!options.target_directory.empty() || config.target_fingerprint.empty(),
          "the run began with target scans; pass the same scans as `target`");

  require(!options.adds_occupancy_head || initial_model,
          "`occupancy` adds a head to the model of `from`; pass one, or set `arch` to camfgp-solid");
  if (options.adds_occupancy_head) config.architecture = add_occupancy_head(config.architecture);
  const bool has_occupancy =
      options.architecture && !initial_model
          ? get_network_registry().resolve_architecture(*options.architecture, kDefaultOutputPointCount).has_occupancy()
          : config.architecture.has_occupancy();
  SplitRecord initial_split_record = initial_model ? SplitRecord::parse(initial_model->split_record) : SplitRecord();
  // A fine-tuned model is validated on shapes that it was not trained on before, and a resume needs no initial model.
  const SplitRecord preferred_record =
      resumed_split_record != nullptr ? resumed_split_record->copy_validation_names() : initial_split_record;
  DatasetOptions dataset_options{
      stored_config && options.protocol == "auto" ? parse_protocol_name(stored_config->dataset_fingerprint)
                                                  : options.protocol,
      config.use_validation,
      config.sensor,
      config.generated_shape_count,
      [&](const std::string& error_message) { callbacks.log_message("Skipped " + error_message); },
      has_occupancy};
  dataset_options.is_stratified = config.is_stratified;
  dataset_options.validation_count = config.validation_shape_count;
  dataset_options.table.columns = config.table_columns;
  dataset_options.table.decimal_comma = config.has_decimal_comma;
  dataset_options.preferred_record = &preferred_record;
  auto dataset = open_dataset(options.data_directory, "train", dataset_options);
  if (!dataset->is_benchmark() && !options.resume)
    report_unrecognized_files(options.data_directory, "all", dataset_options);
  if (const auto cloud_path = has_occupancy ? find_point_cloud(*dataset, options.data_directory) : std::nullopt) {
    const std::string reason = std::format(
        "{}: a network with an occupancy head trains only on a directory of meshes, and under the {} protocol this "
        "counts as a point cloud",
        cloud_path->string(), dataset->get_protocol_name());
    require(initial_model && !stored_config && !options.adds_occupancy_head,
            "{}; use meshes, or set `arch` to a network without the head, such as camfgp-light", reason);
    callbacks.log_message(std::format("{}. The head is removed, so the new model completes to points only.", reason));
    config.architecture = remove_occupancy_head(config.architecture);
    dataset_options.generates_solids = false;
    if (config.generated_shape_count > 0) dataset = open_dataset(options.data_directory, "train", dataset_options);
  }
  auto validation_dataset =
      config.use_validation ? open_dataset(options.data_directory, "val", dataset_options) : nullptr;
  if (validation_dataset && validation_dataset->size() == 0) {
    callbacks.log_message("There are no shapes to validate on, so the last weights are kept.");
    validation_dataset.reset();
  }
  if (validation_dataset && validation_dataset->size() < config.validation_shape_count) {
    callbacks.log_message(
        std::format("There are only {} validation shapes, fewer than `validation_size`.", validation_dataset->size()));
  }
  require(options.target_directory.empty() || dataset->get_protocol_name() != "shapes" ||
              !is_within(options.target_directory, options.data_directory),
          "{}: its scans would also be read as complete shapes; move it out of {}", options.target_directory.string(),
          options.data_directory.string());
  config.dataset_fingerprint = dataset->compute_fingerprint();

  if (!stored_config && !dataset->is_benchmark()) {
    config.balance_weight =
        options.overrides.get(&TrainingConfig::balance_weight)
            .value_or(dataset_options.generates_solids ? kOccupancyBalanceWeight : kCustomDataBalanceWeight);
  }
  const bool is_new = !stored_config && !initial_model;
  if (is_new && !dataset->is_benchmark()) {
    config.frame_rule = options.overrides.get(&TrainingConfig::frame_rule).value_or(FrameRule::aligned);
    config.rotations = options.overrides.get(&TrainingConfig::rotations).value_or(Rotations::any);
  }
  require(!initial_model || !options.architecture, "a run from {} has that model's network; omit `arch`",
          options.initial_model);
  if (is_new || options.architecture) {
    config.architecture = get_network_registry().resolve_architecture(options.architecture.value_or("camfgp"),
                                                                      dataset->get_ground_truth_point_count());
  }
  if (is_new) apply_network_defaults(options.overrides, config);
  config.architecture = apply_component_options(config.architecture, options, stored_config);
  if (!config.architecture.get_info().supports_domain_adaptation)
    config.use_hotn = options.overrides.get(&TrainingConfig::use_hotn).value_or(false);
  // An occupancy network's training scans already have sensor noise, which is all that HOTN's simulated targets add.
  if (config.architecture.has_occupancy() && !stored_config)
    config.use_hotn = options.overrides.get(&TrainingConfig::use_hotn)
                          .value_or(!options.target_directory.empty() || !config.use_sliced_hotn ||
                                    options.use_smoothing.value_or(false));
  const NormalizationConfig normalization{config.frame_rule, config.rotations, estimate_max_radius(*dataset)};
  TargetScans target =
      options.target_directory.empty()
          ? TargetScans{}
          : TargetScans::read_directory(options.target_directory, normalization,
                                        config.architecture.get_input_point_count(), callbacks, dataset_options.table);
  config.target_fingerprint = target.fingerprint;
  config.validate();
  DatasetManifest manifest;
  manifest.add_entries(*dataset);
  if (validation_dataset) manifest.add_entries(*validation_dataset);
  for (const Path& file : target.files)
    manifest.add_entries("the target scan " + file.lexically_relative(options.target_directory).string(), {file});

  Model model{config.architecture.build(tensor_options), normalization, config.to_json()};
  if (!options.resume) model.network->initialize(Random(config.seed).derive_stream("weights"));
  if (initial_model) copy_initial_weights(*initial_model, *model.network);
  if (is_new && !options.architecture && !dataset->is_benchmark() && tensor_options.device->is_cpu()) {
    callbacks.log_message(
        "On a CPU, setting `from` to shipped or `arch` to camfgp-light gives a much better model in the same time.");
  }
  return {config,
          std::move(dataset),
          std::move(validation_dataset),
          std::move(target.scans),
          std::move(manifest),
          std::move(model),
          std::move(initial_split_record)};
}

}  // namespace camfgp
