#include "camfgp/models/camfgp/hotn.h"

#include <doctest/doctest.h>

#include "camfgp/autograd/gradient_check.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/models/camfgp/smoothing.h"
#include "camfgp/models/training_optimizer.h"

using namespace camfgp;
using doctest::Approx;

namespace {

Tensor make_directions(Index direction_count, Index channel_count) {
  return sample_directions(direction_count, channel_count, DType::f64, Random(0), Tensor::zeros({}, DType::i32));
}

}  // namespace

TEST_CASE("the sliced distance between a sample and its translation equals the projected translation") {
  const Tensor sample = make_random_tensor({1, 20, 3}, Random(1)), shift = Tensor::from_vector<double>({3, 0, -4}, {3});
  const Tensor theta = make_directions(5, 3),
               reordered_sample = concat({slice(sample, 1, 7, 13), slice(sample, 1, 0, 7)}, 1);
  CHECK(compute_relative_error(sum(square(theta), 1), Tensor::full({5}, 1)) < 1e-12);
  CHECK(compute_relative_error(reshape(compute_sliced_distances(sample, reordered_sample + shift, theta), {5}),
                               abs(sum(theta * shift, 1))) < 1e-12);
  CHECK(compute_unsliced_distances(sample, reordered_sample + shift, {.relative_epsilon = 1e-3, .iteration_count = 500})
            .item() == Approx(5).epsilon(2e-3));
}

TEST_CASE("in one dimension the sliced distance approximates the unsliced distance") {
  const Tensor source = make_random_tensor({3, 16, 1}, Random(1)),
               target = make_random_tensor({2, 16, 1}, Random(2), 0.1) + 9;
  // For distant samples, the two differ only as a mean differs from a root mean square.
  const Tensor sliced_distances = mean(compute_sliced_distances(source, target, make_directions(2, 1)), 0);
  CHECK(compute_relative_error(compute_unsliced_distances(source, target), sliced_distances) < 1e-2);
}

TEST_CASE("compute_transport_cost returns zero and a finite gradient for zero costs") {
  const Tensor costs = set_requires_grad(Tensor::zeros({1, 4, 2}));
  Tape tape;
  const Tensor cost = compute_transport_cost(costs);
  tape.backward(cost);
  CHECK(cost.item() == 0);
  CHECK(compute_relative_error(get_grad(costs), Tensor::full({1, 4, 2}, 0.125)) < 1e-6);
}

TEST_CASE("the HOTN gradient moves the target toward the source and is zero for the source") {
  const Tensor source = set_requires_grad(make_random_tensor({4, 16, 5}, Random(1)));
  const Tensor target = set_requires_grad(make_random_tensor({3, 16, 5}, Random(2)) + 2),
               theta = make_directions(32, 5);
  Tape tape;
  const Tensor distance = compute_hierarchical_distance(source, target, theta);
  tape.backward(distance);
  CHECK(sum(abs(get_grad(source))).item() == 0);
  CHECK(compute_hierarchical_distance(source, target - 100 * get_grad(target), theta).item() < 0.9 * distance.item());
}

TEST_CASE("a plane offset projects a point onto its neighbors' plane, and is finite for degenerate neighbors") {
  // Four corners of a tilted square, and a point 0.05 above its center along the normal (0, 0.6, 0.8).
  const Tensor points =
      Tensor::from_vector<float>({0, 0.03, 0.04, 1, 0.8, -0.6, -1, 0.8, -0.6, 1, -0.8, 0.6, -1, -0.8, 0.6}, {1, 5, 3});
  const Tensor corner_indices = expand(Tensor::from_vector<std::int32_t>({1, 2, 3, 4}, {4}), {1, 5, 4});
  const Tensor plane_offsets = compute_plane_offsets(points, corner_indices);
  CHECK(compute_relative_error(slice(plane_offsets, 1, 0, 1),
                               Tensor::from_vector<float>({0, -0.03, -0.04}, {1, 1, 3})) < 1e-4);
  CHECK(sum(abs(slice(plane_offsets, 1, 1, 4))).item() < 1e-5);
  for (const std::int32_t second_index : {1, 2}) {
    CHECK(std::isfinite(
        sum(compute_plane_offsets(points, expand(Tensor::from_vector<std::int32_t>({1, second_index}, {2}), {1, 5, 2})))
            .item()));
  }
}

TEST_CASE("padding a scan with duplicate points changes neither its roughness nor its smoothed points") {
  Parameters parameters;
  const Smoothing smoothing(parameters, 16);
  parameters.allocate({});
  const Tensor scan = make_random_tensor({2, 100, 3}, Random(1), 1, DType::f32);
  const auto unpadded_result = smoothing(scan), padded_result = smoothing(concat({scan, scan, scan}, 1));
  CHECK(compute_relative_error(slice(padded_result.roughness.input_heights, 1, 200, 100),
                               unpadded_result.roughness.input_heights) < 1e-5);
  CHECK(compute_relative_error(slice(padded_result.scans, 1, 200, 100) - scan, unpadded_result.scans - scan) < 1e-4);
  CHECK(sum(abs(smoothing(scan * 0 + 0.5).scans - 0.5)).item() == 0);
}

TEST_CASE("the roughness loss trains Smoothing to denoise noisy spheres and to preserve clean ones") {
  const auto compute_radii = [](const Tensor& points) { return unsqueeze(sqrt(sum(square(points), 2)), 2); };
  const auto sample_spheres = [&](int seed, double noise) {
    const Tensor samples = make_random_tensor({2, 1024, 3}, Random(seed), 1, DType::f32);
    return samples / compute_radii(samples) +
           make_random_tensor(samples.shape(), Random(seed).derive_stream(1), noise, DType::f32);
  };
  Parameters parameters;
  const Smoothing smoothing(parameters, 16);
  parameters.allocate({});
  Muon optimizer(parameters, {kTrainingAdamWOptions});
  optimizer.set_learning_rate(2e-3);
  for (int step = 0; step < 40; ++step) {
    Tape tape;
    const Roughness source = smoothing(sample_spheres(2 * step, 0)).roughness;
    tape.backward(compute_roughness_loss(source, smoothing(sample_spheres(2 * step + 1, 0.04)).roughness));
    optimizer.step();
    optimizer.zero_grad();
  }
  const auto compute_error = [&](const Tensor& points) { return mean(square(compute_radii(points) - 1)).item(); };
  const Tensor noisy_scans = sample_spheres(100, 0.04);
  CHECK(compute_error(smoothing(noisy_scans).scans) < 0.4 * compute_error(noisy_scans));
  CHECK(compute_error(smoothing(sample_spheres(101, 0)).scans) < 1e-4 * compute_error(noisy_scans));
}
