#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace camfgp {

/// An object is detected if a segment overlaps it with an intersection over union above 0.7. Label 0 is the background.
class SegmentationScores {
 public:
  void add_scene(const std::vector<std::int32_t>& actual_labels, const std::vector<std::int32_t>& expected_labels) {
    constexpr int kMinVisiblePointCount = 300;
    std::map<std::int32_t, int> actual_sizes, expected_sizes;
    std::map<std::pair<std::int32_t, std::int32_t>, int> overlaps;
    for (std::size_t i = 0; i < actual_labels.size(); ++i) {
      if (actual_labels[i] > 0) ++actual_sizes[actual_labels[i]];
      if (expected_labels[i] > 0) ++expected_sizes[expected_labels[i]];
      if (actual_labels[i] > 0 && expected_labels[i] > 0) ++overlaps[{actual_labels[i], expected_labels[i]}];
    }
    unmatched_count_ += static_cast<double>(actual_sizes.size());
    for (const auto& [label, size] : expected_sizes) object_count_ += size >= kMinVisiblePointCount;
    for (const auto& [labels, overlap] : overlaps) {
      if (overlap <= 0.7 * (actual_sizes[labels.first] + expected_sizes[labels.second] - overlap)) continue;
      --unmatched_count_;
      detected_count_ += expected_sizes[labels.second] >= kMinVisiblePointCount;
    }
  }

  double get_recall() const { return detected_count_ / object_count_; }
  /// The number of segments that match no object, per object.
  double get_false_positive_rate() const { return unmatched_count_ / object_count_; }

 private:
  double object_count_ = 0, detected_count_ = 0, unmatched_count_ = 0;
};

}  // namespace camfgp
