#pragma once

#include "camfgp/data/synthetic/generated_shapes.h"
#include "camfgp/pipeline/common/synthetic_export.h"
#include "camfgp/pipeline/training/train.h"
#include "support/temporary_directory.h"
#include "support/tiny_network.h"

namespace camfgp {

/// A temporary directory with a few generated shapes in "data", and a tiny network for real scans in "tiny.json".
struct TrainingFixture : TemporaryDirectory {
  TrainingFixture() {
    write_generated_dataset(*this / "data", 12);
    CamFgpConfig config = make_tiny_config();
    config.point_counts = {2048, 64, 16, 4};
    write_file(*this / "tiny.json", config.to_json());
  }

  TrainOptions make_train_options(const std::string& run_name, Index step_count) const {
    return {.data_directory = *this / "data",
            .run_directory = *this / run_name,
            .architecture = (*this / "tiny.json").string(),
            .overrides = {{&TrainingConfig::step_count, step_count}, {&TrainingConfig::batch_size, 2}}};
  }
};

}  // namespace camfgp
