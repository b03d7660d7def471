// Lesson 5: docs/lessons/5-completion.md. Its arguments are the step count and an output directory for images.
#include "camfgp/autograd/tape.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/synthetic/generated_shapes.h"
#include "camfgp/debug/profile.h"
#include "camfgp/nn/layers.h"
#include "camfgp/nn/losses.h"
#include "camfgp/nn/optimizer.h"
#include "camfgp/nn/schedule.h"
#include "camfgp/pipeline/diagnostics/graph.h"
#include "camfgp/pipeline/render/image_file.h"
#include "camfgp/tensor/view.h"
#include "printing.h"

using namespace camfgp;

namespace {

constexpr Index kScanPointCount = 512, kCompletePointCount = 1024, kBatchSize = 8;
constexpr Index kChairShapeIndex = 0;  // in the cycle of generated families

struct TinyCompleter {
  Linear point_embedding, point_projection;
  FeedForward feed_forward;
  Linear point_decoder;

  explicit TinyCompleter(const Scope& scope)
      : point_embedding(scope / "embedding", 3, 64),
        point_projection(scope / "projection", 64, 128),
        feed_forward(scope / "feed_forward", 128),
        point_decoder(scope / "decoder", 128, 3 * kCompletePointCount) {}

  Tensor operator()(const Tensor& scans) const {
    const Tensor latent =
        amax(point_projection(point_embedding.forward_gelu(scans)), 1);  // [B, 128], invariant to the point order
    return reshape(0.3 * point_decoder(feed_forward(latent)), {scans.size(0), kCompletePointCount, 3});
  }
};

struct ScanPairs {
  Tensor scans, ground_truths;
};

/// Generates the chairs from `first_index` on. A scan is the half of its shape's points with the lowest x + z.
ScanPairs generate_pairs(Index first_index, Index pair_count) {
  ScanPairs pairs{Tensor::empty({pair_count, kScanPointCount, 3}), Tensor::empty({pair_count, kCompletePointCount, 3})};
  for (Index i = 0; i < pair_count; ++i) {
    Points points = sample_farthest_points(
        generate_shape_points(kChairShapeIndex, 4 * kCompletePointCount, Random(first_index + i)), kCompletePointCount);
    view::select(pairs.ground_truths, 0, i).copy_from(to_tensor(points));
    std::ranges::sort(points, {}, [](const Point& point) { return point[0] + point[2]; });
    view::select(pairs.scans, 0, i).copy_from(to_tensor({points.begin(), points.begin() + kScanPointCount}));
  }
  return pairs;
}

}  // namespace

int main(int argc, char** argv) {
  const Index step_count = argc > 1 ? std::stoi(argv[1]) : 300;
  const ScanPairs training_set = generate_pairs(0, 512), test_set = generate_pairs(512, 64);

  Parameters parameters;
  const TinyCompleter network(parameters);
  parameters.allocate(make_tensor_options("cpu"));
  parameters.initialize(Random(0));
  Muon optimizer(parameters, {.adam = {.max_grad_norm = 1}});

  const auto accumulate_gradients = [&](Index batch_index) {
    const auto get_batch = [&](const Tensor& samples) {
      return slice(samples, 0, batch_index * kBatchSize % samples.size(0), kBatchSize);
    };
    Tape tape;
    const Tensor completions = network(get_batch(training_set.scans));
    const ModuleMark mark("loss");
    tape.backward(chamfer_l1(completions, get_batch(training_set.ground_truths)));
  };
  for (Index step = 0; step < step_count; ++step) {
    optimizer.zero_grad();
    accumulate_gradients(step);
    optimizer.set_learning_rate(0.01 * compute_linear_schedule(1.0 * step / step_count, (step + 1.0) / step_count));
    optimizer.step();
  }

  const Tensor completions = network(test_set.scans);
  const double model_distance = chamfer_l1(completions, test_set.ground_truths).item();
  const double baseline_distance = chamfer_l1(test_set.scans, test_set.ground_truths).item();
  std::cout << std::format("On unseen shapes: {:.3f}, against {:.3f} for the scans unchanged\n", model_distance,
                           baseline_distance);
  std::cout << std::format("Better than doing nothing: {}\n", model_distance < baseline_distance);

  const Trace trace = trace_of([&] { accumulate_gradients(0); }, &parameters, {.measure = true});
  std::cout << tree_text(trace);

  if (argc <= 2) return 0;
  const auto get_first_cloud = [](const Tensor& clouds) { return to_points(slice(clouds, 0, 0, 1)); };
  write_image(Path(argv[2]) / "unseen.png", {"", get_first_cloud(test_set.scans), get_first_cloud(completions),
                                             get_first_cloud(test_set.ground_truths)});
  write_graph_page(Path(argv[2]) / "graph.html", trace, "A tiny completion network");
}
