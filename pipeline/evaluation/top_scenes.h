// Selects the best or the worst cases of an evaluation, for its report.
#pragma once

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "camfgp/pipeline/render/scene.h"

namespace camfgp {

struct RankedScene {
  double key = 0;
  Index shape_index = 0;
  Scene scene;
};

/// Keeps the scenes with the lowest keys. Each shape has at most one entry, because its views tend to have similar
/// metrics.
class TopScenes {
 public:
  explicit TopScenes(Index capacity) : capacity_(capacity) {}

  /// False if insert() would discard a scene with this key, so that the caller need not copy its points.
  bool may_accept(double key) const {
    const bool is_full = std::ssize(entries_) == capacity_;
    return !is_full || (capacity_ > 0 && !(entries_.back().key <= key));
  }

  void insert(RankedScene entry) {
    const auto same_shape = std::ranges::find(entries_, entry.shape_index, &RankedScene::shape_index);
    if (same_shape != entries_.end()) {
      if (same_shape->key <= entry.key) return;
      entries_.erase(same_shape);
    }
    const auto position = std::ranges::upper_bound(entries_, entry.key, {}, &RankedScene::key);
    entries_.insert(position, std::move(entry));
    if (std::ssize(entries_) > capacity_) entries_.pop_back();
  }

  /// Leaves this object empty.
  std::vector<RankedScene> release_entries() { return std::exchange(entries_, {}); }

  /// In ascending order of their keys.
  std::vector<Scene> copy_scenes() const {
    std::vector<Scene> scenes(entries_.size());
    std::ranges::transform(entries_, scenes.begin(), &RankedScene::scene);
    return scenes;
  }

 private:
  Index capacity_;
  std::vector<RankedScene> entries_;
};

}  // namespace camfgp
