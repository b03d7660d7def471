// Lesson 6: docs/lessons/6-classifier.md. Its argument is the device.
#include <format>
#include <iostream>
#include <vector>

#include "camfgp/autograd/tape.h"
#include "camfgp/nn/layers.h"
#include "camfgp/nn/optimizer.h"

using namespace camfgp;

namespace {

constexpr Index kPointCount = 128, kClassCount = 3;

struct Samples {
  Tensor clouds, labels;  // f32 [B, kPointCount, 3] and i32 [B]
};

/// A sphere, a cube and a cylinder are each the set of points at distance 1 from the origin, under a different norm.
Samples generate_samples(Index sample_count, Random random, Device& device) {
  std::vector<std::int32_t> classes(sample_count);
  std::vector<float> scales(sample_count);
  for (std::int32_t& label : classes) label = static_cast<std::int32_t>(random.sample_int(kClassCount));
  for (float& scale : scales) scale = static_cast<float>(random.sample_uniform(0.6, 1.4));
  const Tensor labels = Tensor::from_vector(classes, {sample_count}, device), rows = unsqueeze(labels, 1);
  const Tensor points =
      random_normal({sample_count, kPointCount, 3}, DType::f32, random, Tensor::zeros({}, DType::i32, device));
  const auto [x, y, z] = chunk<3>(square(points));
  const Tensor squared_norms = concat({x + y + z, maximum(maximum(x, y), z), maximum(x + y, z)}, 2);
  const Tensor indices = expand(unsqueeze(rows, 2), {sample_count, kPointCount, 1});
  return {points / sqrt(gather(squared_norms, 2, indices)) * Tensor::from_vector(scales, {sample_count, 1, 1}, device),
          labels};
}

struct Classifier {
  Linear embedding, projection, hidden, output;
  Dropout dropout;

  explicit Classifier(const Scope& scope)
      : embedding(scope / "embedding", 3, 32),
        projection(scope / "projection", 32, 64),
        hidden(scope / "hidden", 64, 32),
        output(scope / "output", 32, kClassCount),
        dropout(scope, 0.1) {}

  Tensor operator()(const Tensor& clouds) const {
    const Tensor shape_code = amax(projection(relu(embedding(clouds))), 1);  // [B, 64], invariant to the point order
    return output(dropout(relu(hidden(shape_code))));                        // [B, kClassCount] logits
  }
};

}  // namespace

int main(int argc, char** argv) {
  const TensorOptions tensor_options = make_tensor_options(argc > 1 ? argv[1] : "cpu", "f32");
  Parameters parameters;
  const Classifier classifier(parameters);
  parameters.allocate(tensor_options);
  parameters.initialize(Random(0));
  AdamW optimizer(parameters, {.learning_rate = 0.003});

  const Samples test_set = generate_samples(500, Random(1), *tensor_options.device);
  const auto compute_accuracy = [&] {
    parameters.eval();
    return mean(cast(eq(argmax(classifier(test_set.clouds), 1), test_set.labels), DType::f32)).item();
  };

  for (int step = 0; step < 1000; ++step) {
    const auto [clouds, labels] = generate_samples(32, Random(2).derive_stream(step), *tensor_options.device);
    parameters.train();
    optimizer.zero_grad();
    Tape tape;
    const Tensor loss = cross_entropy(classifier(clouds), labels);
    tape.backward(loss);
    optimizer.step();
    if (step % 200 != 0) continue;
    const NoGradGuard no_grad;
    std::cout << std::format("step {}: loss {:.2f}, accuracy {:.2f}\n", step, loss.item(), compute_accuracy());
  }
  std::cout << std::format("Accuracy above 95%: {}\n", compute_accuracy() > 0.95);
}
