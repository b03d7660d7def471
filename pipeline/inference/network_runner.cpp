#include "camfgp/pipeline/inference/network_runner.h"

#include <utility>

namespace camfgp {

NetworkOutput NetworkRunner::run_network(const NormalizedScan& scan) const {
  if (!model_.network->has_occupancy()) return {predict_points(scan)};
  OccupancyField field(*model_.network, scan);
  return {field.get_points(), std::move(field)};
}

Points NetworkRunner::predict_points(const NormalizedScan& scan) const {
  // A predictor that throws is destroyed with this list, and so is never reused.
  std::list<Completer> acquired;
  std::unique_lock lock(mutex_);
  if (idle_predictors_.empty()) idle_predictors_.emplace_back(model_);
  acquired.splice(acquired.end(), idle_predictors_, idle_predictors_.begin());
  lock.unlock();
  Points points = std::move(acquired.front().predict_points({scan})[0]);
  lock.lock();
  idle_predictors_.splice(idle_predictors_.begin(), acquired);
  return points;
}

}  // namespace camfgp
