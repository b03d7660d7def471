#include "camfgp/pipeline/training/batches.h"

#include <algorithm>
#include <bit>

#include "camfgp/base/threads.h"
#include "camfgp/data/datasets/custom_files.h"
#include "camfgp/data/datasets/sample_order.h"
#include "camfgp/data/geometry/outliers.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/io/formats.h"
#include "camfgp/models/camfgp/priors.h"
#include "camfgp/pipeline/inference/prior_encoding.h"
#include "camfgp/pipeline/training/solid_sample.h"
#include "camfgp/tensor/view.h"

namespace camfgp {
namespace {

/// An occupancy head needs many generated shapes. Regardless of their number, one in kFileInterval samples is from a
/// file.
constexpr Index kFileInterval = 4;

Index select_shape_index(const BatchSampler& batch_sampler, Random stream, Index sample_id) {
  const Index generated_count = batch_sampler.dataset.get_generated_count(),
              file_count = batch_sampler.dataset.size() - generated_count;
  const Random order = stream.derive_stream("order");
  if (!batch_sampler.config.architecture.has_occupancy() || generated_count <= (kFileInterval - 1) * file_count) {
    return get_shuffled_shape_index(sample_id, batch_sampler.dataset.size(), order);
  }
  if (sample_id % kFileInterval == 0) return get_shuffled_shape_index(sample_id / kFileInterval, file_count, order);
  return file_count + get_shuffled_shape_index(sample_id - sample_id / kFileInterval - 1, generated_count,
                                               order.derive_stream("generated"));
}

Random create_source_stream(const TrainingConfig& config) { return Random(config.seed).derive_stream("source"); }

/// A user's scan may have few points, and the duplicates that pad it distort neighborhoods. So one training scan in
/// eight is subsampled, to at least 16 points.
Points randomly_subsample(Points scan, Random random) {
  if (random.sample_int(8) > 0) return scan;
  const auto point_count = static_cast<Index>(std::exp2(random.sample_uniform(4, 11)));
  return subsample_or_repeat_points(scan, std::min(point_count, std::ssize(scan)), random.derive_stream("kept"));
}

/// Returns a random rotation, applied after the mirroring that `config` enables.
Eigen::Matrix3d sample_pose(const TrainingConfig& config, Random random) {
  Eigen::Matrix3d rotation = sample_rotation(config.rotations, random.derive_stream("turn"));
  for (int axis = 0; axis < 3; ++axis) {
    if (!config.mirror_axes.contains("xyz"[axis]) ||
        random.derive_stream("mirror").derive_stream(axis).sample_int(2) == 0)
      continue;
    rotation.col(axis) *= -1;
  }
  return rotation;
}

/// Returns `load(shape_index)`, and attaches the index to an error.
template <class Load>
auto load_shape(Index shape_index, const Load& load) {
  try {
    return load(shape_index);
  } catch (const Error& error) {
    throw ShapeLoadError(error, shape_index);
  }
}

/// Returns pair `sample_id` of `stream`, rotated and normalized as the network input.
TrainingPair create_pair(const BatchSampler& batch_sampler, Random stream, Index sample_id) {
  const Random sample_stream = stream.derive_stream(sample_id);
  const TrainingPair pair = load_shape(select_shape_index(batch_sampler, stream, sample_id), [&](Index shape_index) {
    return batch_sampler.dataset.sample_training_pair(shape_index, sample_stream.derive_stream("pair"));
  });
  const Eigen::Matrix3d rotation = sample_pose(batch_sampler.config, sample_stream);
  Points scan = rotate_points(rotation, pair.scan);
  if (batch_sampler.config.frame_rule != FrameRule::benchmark)
    scan = randomly_subsample(std::move(scan), sample_stream.derive_stream("sparse"));
  NormalizedScan normalized_scan =
      NormalizationConfig{batch_sampler.config.frame_rule, batch_sampler.config.rotations}.normalize_scan(
          scan, batch_sampler.config.architecture.get_input_point_count());
  return {std::move(normalized_scan.input),
          normalized_scan.transform.normalize_points(rotate_points(rotation, pair.ground_truth))};
}

SolidSample create_solid_sample(const BatchSampler& batch_sampler, Index sample_id) {
  const Random stream = create_source_stream(batch_sampler.config), random = stream.derive_stream(sample_id);
  const Index shape_index = select_shape_index(batch_sampler, stream, sample_id);
  const auto solid =
      load_shape(shape_index, [&](Index shape_index) { return batch_sampler.dataset.get_solid(shape_index); });
  require(solid != nullptr, "{}: an occupancy head trains on meshes, and this shape is a point cloud",
          to_string(batch_sampler.dataset.get_id(shape_index)));
  return make_solid_sample(*solid, sample_pose(batch_sampler.config, random), batch_sampler.config,
                           random.derive_stream("solid"));
}

void write_points(const Tensor& clouds, Index cloud_index, const Points& points) {
  view::select(clouds, 0, cloud_index).copy_from(to_tensor(points));
}

Points create_target_scan(const BatchSampler& batch_sampler, Index sample_id) {
  const Random stream = Random(batch_sampler.config.seed).derive_stream("target");
  const std::vector<Points>& scans = batch_sampler.target_scans;
  if (!scans.empty()) return scans[get_shuffled_shape_index(sample_id, std::ssize(scans), stream)];
  return add_sensor_noise(create_pair(batch_sampler, stream, sample_id).scan,
                          stream.derive_stream("noise").derive_stream(sample_id));
}

}  // namespace

TargetScans TargetScans::read_directory(const Path& directory, const NormalizationConfig& normalization,
                                        Index point_count, const ProgressCallbacks& callbacks,
                                        const ReadOptions& table) {
  ShapeList files;
  for (const Path& file : list_cloud_files(directory)) files.push_back({.complete_path = file});
  const DatasetOptions options{
      .on_file_skipped = [&](const std::string& error_message) { callbacks.log_message("Skipped " + error_message); }};
  TargetScans target{read_or_skip<Points>(files, options, [&](const ShapeFiles& file) {
    return normalization.normalize_scan(read_scan_points(file.complete_path, table), point_count).input;
  })};
  require(!files.empty(), "{}: every scan was skipped; repair those files, or omit `target`", directory.string());
  std::uint64_t hash = 0;
  for (const Points& scan : target.scans) {
    const Path& file = target.files.emplace_back(files[target.files.size()].complete_path);
    require(normalization.is_compatible(scan),
            "{}: it is not centered and scaled as the training shapes are; set `frame` to aligned", file.string());
    for (const Point& point : scan)
      hash = mix_bits(hash + std::bit_cast<std::uint64_t>(point[0] + point[1] + point[2]));
  }
  target.fingerprint = std::format("{} scans {:016x}", files.size(), hash);
  return target;
}

Batch BatchSampler::create_batch(Index step) const {
  Batch batch = allocate_batch(step);
  parallel_for(get_sample_count(), [&](Index sample_index) { fill_sample(batch, step, sample_index); });
  return batch;
}

Index BatchSampler::get_sample_count() const {
  const Index source_count = process_group->compute_shard(config.batch_size).size;
  return source_count + (config.use_hotn ? ceil_div(source_count, 2) : 0);
}

Batch BatchSampler::allocate_batch(Index step) const {
  const Index source_count = process_group->compute_shard(config.batch_size).size,
              target_count = get_sample_count() - source_count;
  const Index point_count = config.architecture.get_input_point_count();
  const bool has_occupancy = config.architecture.has_occupancy();
  Batch batch{
      Tensor::empty({source_count, point_count, 3}),
      Tensor::empty({source_count,
                     has_occupancy ? SolidSample::kGroundTruthPointCount : dataset.get_ground_truth_point_count(), 3}),
      target_count > 0 ? Tensor::empty({target_count, point_count, 3}) : Tensor(),
      Tensor::full({}, static_cast<double>(step), DType::i32)};
  if (config.frame_rule != FrameRule::benchmark) batch.scales = Tensor::empty({source_count, 1, 1});
  if (has_occupancy) {
    batch.priors = Tensor::empty({source_count, PriorLayout::kRowCount, PriorLayout::kColumnCount});
    batch.query_points = Tensor::empty({source_count, SolidSample::kQueryCount, 3});
    batch.occupancy_labels = Tensor::empty({source_count, SolidSample::kQueryCount});
  }
  return batch;
}

void BatchSampler::fill_sample(const Batch& batch, Index step, Index sample_index) const {
  const Shard shard = process_group->compute_shard(config.batch_size);
  if (const Index target_index = sample_index - shard.size; target_index >= 0) {
    const Index first_target = step * ceil_div(config.batch_size, 2) + shard.offset / 2;
    write_points(batch.target_scans, target_index, create_target_scan(*this, first_target + target_index));
    return;
  }
  const Index sample_id = step * config.batch_size + shard.offset + sample_index;
  TrainingPair pair;
  if (config.architecture.has_occupancy()) {
    SolidSample solid_sample = create_solid_sample(*this, sample_id);
    view::slice(batch.priors, 0, sample_index, 1).copy_from(encode_priors(solid_sample.scan.priors));
    write_points(batch.query_points, sample_index, solid_sample.query_points);
    std::ranges::copy(solid_sample.occupancy_labels,
                      view::select(batch.occupancy_labels, 0, sample_index).data<float>());
    pair = {std::move(solid_sample.scan.input), std::move(solid_sample.ground_truth)};
  } else {
    pair = create_pair(*this, create_source_stream(config), sample_id);
  }
  write_points(batch.scans, sample_index, pair.scan);
  write_points(batch.ground_truths, sample_index, pair.ground_truth);
  // Normalizing by the scan of a small part makes the object large, and its errors would dominate the loss.
  if (batch.scales)
    batch.scales.data<float>()[sample_index] =
        static_cast<float>(1 / compute_bounding_sphere(pair.ground_truth).radius);
}

std::string BatchSampler::format_shape_names(Index step) const {
  std::string names;
  for (Index i = 0; i < config.batch_size; ++i) {
    names += (i > 0 ? ", " : "") + to_string(dataset.get_id(select_shape_index(*this, create_source_stream(config),
                                                                               step * config.batch_size + i)));
  }
  return names;
}

}  // namespace camfgp
