// The ShapeNet-55 protocol (Yu et al., PoinTr, 2021), which makes scans by cropping complete clouds.
#pragma once

#include "camfgp/data/datasets/dataset.h"

namespace camfgp {

/// The directory of complete clouds in the ShapeNet-55 layout.
constexpr std::string_view kShapeNetCloudDirectory = "shapenet_pc";

/// Removes the `removed_count` points nearest to `viewpoint`, and resamples the rest to kScanPointCount points,
/// starting from the nearest remaining point.
Points crop_scan(const Points& complete_points, const Point& viewpoint, Index removed_count);

/// Returns the other list directories that share the clouds of `root`, as ShapeNet-55 and ShapeNet-34 do with
/// Unseen-21.
std::vector<Path> find_sibling_list_directories(const Path& root);

/// A dataset that applies the ShapeNet-55 protocol to any source of complete clouds.
class CroppedDataset : public Dataset {
 public:
  std::string get_protocol_name() const override;
  TrainingPair sample_training_pair(Index shape_index, Random random) const override;
  TestCase load_test_case(Index shape_index) const override;

 protected:
  using Dataset::Dataset;

  /// The cloud may be in any coordinate frame.
  virtual Points load_complete_cloud(Index shape_index) const = 0;

 private:
  Points load_normalized_cloud(Index shape_index) const;
};

}  // namespace camfgp
