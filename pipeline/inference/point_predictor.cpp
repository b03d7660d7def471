#include "camfgp/pipeline/inference/point_predictor.h"

#include <algorithm>
#include <numeric>

#include "camfgp/autograd/launch.h"
#include "camfgp/base/threads.h"
#include "camfgp/data/geometry/point_cloud.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/geometry/unique_points.h"
#include "camfgp/tensor/view.h"

namespace camfgp {
namespace {

/// `input` must be in farthest point sampling order. Returns 0 for a sparse scan, which is rough for any object.
double compute_roughness(const Points& input) {
  constexpr Index kPointCount = 1024, kNeighborCount = 12;
  Points points = remove_duplicate_points(input);
  if (std::ssize(points) < kPointCount) return 0;
  points.resize(kPointCount);
  const NeighborIndices neighbors = SearchIndex(points).find_neighbors(kNeighborCount);
  double sum = 0;
  for (Index i = 0; i < kPointCount; ++i) sum += std::sqrt(compute_pca(points, neighbors[i]).variances[0]);
  return sum / kPointCount;
}

}  // namespace

Completion create_completion(const NormalizedScan& scan, const Points& prediction, FrameRule rule) {
  if (!std::ranges::all_of(prediction, is_finite))
    throw NonFiniteError("the model predicted points that are not finite; train it again");
  const std::vector<double> distances = compute_knn_distances(scan.input, prediction);
  const double mean_distance = std::reduce(distances.begin(), distances.end()) / static_cast<double>(distances.size());
  return {scan.transform.denormalize_points(prediction), mean_distance * scan.transform.radius, mean_distance,
          rule == FrameRule::aligned ? compute_roughness(scan.input) : 0};
}

Completer::ForwardPass& Completer::get_forward_pass(Index batch_size) {
  ForwardPass& forward_pass = forward_passes_[batch_size];
  if (forward_pass.run) return forward_pass;
  const Network& network = *model_.network;
  Device& device = *network.get_parameters().get_tensor_options().device;
  forward_pass.input = Tensor::empty({batch_size, network.get_input_point_count(), 3}, DType::f32, device);
  forward_pass.output = forward_pass.input.new_empty({batch_size, network.get_output_point_count(), 3});
  forward_pass.run = capture_graph(
      device, [&forward_pass, &network] { copy_into(forward_pass.output, network(forward_pass.input).clouds.back()); });
  return forward_pass;
}

std::vector<Points> Completer::predict_points(const std::vector<NormalizedScan>& scans) {
  const ForwardPass& forward_pass = get_forward_pass(std::ssize(scans));
  const Tensor inputs = Tensor::empty(forward_pass.input.shape());
  for (Index i = 0; i < std::ssize(scans); ++i) view::select(inputs, 0, i).copy_from(to_tensor(scans[i].input));
  forward_pass.input.copy_from(inputs);
  const MatmulPrecisionGuard guard(model_.network->get_parameters().get_tensor_options().matmul_precision);
  forward_pass.run();
  const Tensor outputs = forward_pass.output.to(cpu());
  std::vector<Points> predictions;
  predictions.reserve(scans.size());
  for (Index i = 0; i < std::ssize(scans); ++i) {
    predictions.push_back(to_points(view::select(outputs, 0, i)));
  }
  return predictions;
}

std::vector<Completion> Completer::operator()(std::span<const Points> scans) {
  std::vector<NormalizedScan> normalized_scans(scans.size());
  parallel_for(std::ssize(scans), [&](Index i) {
    normalized_scans[i] = model_.normalization.normalize_scan(scans[i], model_.network->get_input_point_count());
  });
  const std::vector<Points> predictions = predict_points(normalized_scans);
  std::vector<Completion> completions(scans.size());
  parallel_for(std::ssize(scans), [&](Index i) {
    completions[i] = create_completion(normalized_scans[i], predictions[i], model_.normalization.rule);
  });
  return completions;
}

}  // namespace camfgp
