// Lesson 1: docs/lessons/1-tensors.md
#include "camfgp/ops/ops.h"
#include "printing.h"

using namespace camfgp;

int main() {
  const Tensor points = Tensor::from_vector<float>({0, 0, 0, 3, 4, 0}, {2, 3});
  print_tensor("points", points);
  std::cout << std::format("strides {}\n", points.strides());

  const Tensor transposed_points = transpose(points);
  print_tensor("transposed", transposed_points);
  std::cout << std::format("strides {}, same memory: {}\n", transposed_points.strides(),
                           transposed_points.data_ptr() == points.data_ptr());

  const Tensor heights = slice(points, 1, 2, 1);
  heights.copy_from(Tensor::from_vector<float>({0, 12}, {2, 1}));
  print_tensor("points", points);

  const Tensor center = mean(points, 0);
  std::cout << std::format("expanded strides {}\n", expand(center, {2, 3}).strides());
  print_tensor("centered", points - center);

  const Tensor differences = unsqueeze(points, 1) - unsqueeze(points, 0);  // [2, 1, 3] - [1, 2, 3]
  print_tensor("distances", sqrt(sum(square(differences), 2)));

  try {
    matmul(points, points);
  } catch (const Error& error) {
    std::cout << error.what() << '\n';
  }

  const Tensor near_one = Tensor::from_vector<float>({1.001F, 1.003F, 1.005F}, {3});
  print_tensor("rounded", cast(near_one, DType::bf16));
}
