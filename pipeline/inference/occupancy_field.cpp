#include "camfgp/pipeline/inference/occupancy_field.h"

#include <algorithm>

#include "camfgp/base/threads.h"
#include "camfgp/data/geometry/point_cloud.h"
#include "camfgp/pipeline/inference/prior_encoding.h"
#include "camfgp/tensor/view.h"

namespace camfgp {
namespace {

/// On the CPU each thread evaluates whole chunks, whose activations stay in its cache.
constexpr Index kCpuChunkSize = 1024, kGpuChunkSize = 131072;

Tensor upload_points(const Points& points, const TensorOptions& tensor_options) {
  return view::reshape(to_tensor(points), {1, -1, 3})
      .to(*tensor_options.device)
      .to(get_accumulation_dtype(tensor_options.dtype));
}

}  // namespace

OccupancyField::OccupancyField(const Network& network, const NormalizedScan& scan) : network_(network) {
  require(network.has_occupancy(),
          "the model has no occupancy head; use one trained with the architecture camfgp-solid");
  const TensorOptions& tensor_options = network.get_parameters().get_tensor_options();
  const Tensor priors =
      encode_priors(scan.priors).to(*tensor_options.device).to(get_accumulation_dtype(tensor_options.dtype));
  const MatmulPrecisionGuard guard(tensor_options.matmul_precision);
  prediction_ = network.predict(upload_points(scan.input, tensor_options), priors);
}

Points OccupancyField::get_points() const { return to_points(prediction_.clouds.back()); }

std::vector<float> OccupancyField::compute_logits(const Points& query_points) const {
  const TensorOptions& tensor_options = network_.get_parameters().get_tensor_options();
  const Index query_count = std::ssize(query_points);
  std::vector<float> logits(query_count);
  const auto compute_chunk = [&](Index first, Index last) {
    const Tensor queries = upload_points({query_points.begin() + first, query_points.begin() + last}, tensor_options);
    const MatmulPrecisionGuard guard(tensor_options.matmul_precision);
    std::ranges::copy(network_.compute_occupancy_logits(prediction_, queries).to_vector<float>(),
                      logits.begin() + first);
  };
  if (tensor_options.device->is_cpu()) {
    parallel_for_blocks(query_count, kCpuChunkSize, compute_chunk);
  } else {
    for (Index first = 0; first < query_count; first += kGpuChunkSize) {
      compute_chunk(first, std::min(first + kGpuChunkSize, query_count));
    }
  }
  return logits;
}

}  // namespace camfgp
