#pragma once

#include <optional>

#include "camfgp/base/files.h"
#include "camfgp/debug/profile.h"
#include "camfgp/ops/devices.h"
#include "camfgp/pipeline/common/progress.h"

namespace camfgp {

struct BenchOptions {
  bool measure_training = false;  // times a training step if true, and inference otherwise
  std::string architecture = "camfgp";
  Index batch_size = 1;
  bool use_hotn = false, use_muon = false;
  /// Training steps before timing, because neighbor search time depends on the clouds. Default: 200 on a GPU, 0 on the
  /// CPU.
  std::optional<Index> warmup_step_count;
  Index iteration_count = 20;
  /// The dataset whose test split is used. If empty, generated shapes with 16,384 points are used.
  Path data_directory;
  /// If not empty, the timed batch is written to this new safetensors file, so that a peer can get the same inputs.
  Path batch_path;
  bool profile_kernels = false;
};

struct BenchResult {
  double median_ms = 0;
  std::size_t peak_bytes = 0;
  Index output_point_count = 0;
  /// With `profile_kernels`: the cost per kernel in one extra iteration, which synchronizes after each launch.
  Profile kernel_profile;
};

BenchResult run_benchmark(const BenchOptions& options, const TensorOptions& tensor_options,
                          const ProgressCallbacks& callbacks = {});

}  // namespace camfgp
