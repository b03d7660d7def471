// Lesson 4: docs/lessons/4-transport.md
#include "camfgp/autograd/gradient_check.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/models/camfgp/hotn.h"
#include "printing.h"

using namespace camfgp;

int main() {
  const Tensor source_positions = Tensor::from_vector<double>({4, 0, 1}, {1, 3}),
               target_positions = Tensor::from_vector<double>({2, 5, 0.5}, {1, 3});
  print_tensor("as listed", mean(square(source_positions - target_positions)));
  print_tensor("sorted", mean(square(sort(source_positions) - sort(target_positions))));

  const Tensor costs =
      square(pair_distances(unsqueeze(source_positions, 2), unsqueeze(target_positions, 2)));  // [1, 3, 3]
  for (const double epsilon : {10.0, 0.3}) {
    const Tensor plan = sinkhorn(costs, Tensor::full({1}, epsilon, DType::f64), 2000);
    print_tensor(std::format("plan at {}", epsilon), plan);
    print_tensor("its cost", sum(plan * costs));
  }

  // Three samples of 64 points in 4 dimensions, which differ in their standard deviation.
  const auto make_samples = [](const std::vector<double>& deviations, int seed) {
    return make_random_tensor({3, 64, 4}, Random(seed)) * Tensor::from_vector(deviations, {3, 1, 1});
  };
  const Tensor source = make_samples({0.3, 1, 2}, 1), target = set_requires_grad(make_samples({2.5, 0.5, 1.3}, 2));
  const Tensor directions = sample_directions(64, 4, DType::f64, Random(0), Tensor::zeros({}, DType::i32));
  const auto compute_sliced_costs = [&] { return mean(compute_sliced_distances(source, target, directions), 0); };
  print_tensor("sliced", compute_sliced_costs());

  print_tensor("plan", sinkhorn(unsqueeze(compute_sliced_costs(), 0), Tensor::full({1}, 0.02, DType::f64), 200));

  for (int step = 0; step <= 60; ++step) {
    get_grad(target).copy_from(Tensor::zeros(target.shape()));
    Tape tape;
    const Tensor loss = sum(compute_transport_cost(unsqueeze(compute_sliced_costs(), 0)));
    if (step % 30 == 0) std::cout << std::format("step {}: {:.2f}\n", step, loss.item());
    tape.backward(loss);
    target.copy_from(target.detach() - 15 * get_grad(target));
  }
  const Tensor deviations = sqrt(mean(square(reshape(target, {3, -1})), 1));
  for (const double deviation : deviations.to_vector<double>())
    std::cout << std::format("deviation {:.1f}\n", deviation);
}
