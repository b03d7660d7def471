#include "camfgp/autograd/tape.h"

#include <doctest/doctest.h>

#include "camfgp/autograd/gradient_check.h"
#include "camfgp/autograd/launch.h"

using namespace camfgp;

namespace {

/// a + b, whose gradient for b is wrong unless `term_count` is 1.
Tensor add_tensors(const Tensor& a, const Tensor& b, int term_count = 1) {
  const Tensor y = a.to(a.dtype());
  add_into(y, b);
  return record_op({a, b}, y, [term_count](const Tensor& dy, const Grad& da, const Grad& db) {
    da.accumulate(dy);
    for (int i = 0; i < term_count; ++i) db.accumulate(dy);
  });
}

}  // namespace

TEST_CASE("gradients equal the path counts of random graphs with shared terms") {
  for (int seed = 0; seed < 50; ++seed) {
    Random random(seed);
    Tape tape;
    std::vector<Tensor> nodes{set_requires_grad(Tensor::full({}, 1))};
    for (int i = 0; i < 12; ++i) {
      const Index a = random.sample_int(std::ssize(nodes)), b = random.sample_int(std::ssize(nodes));
      nodes.push_back(add_tensors(nodes[a], nodes[b]));
    }
    tape.backward(nodes.back());
    CHECK(get_grad(nodes[0]).item() == nodes.back().item());
  }
}

TEST_CASE("nothing is recorded without a tape, or for constants") {
  const Tensor leaf = set_requires_grad(Tensor::zeros({2}));
  CHECK(add_tensors(leaf, leaf).get_grad_slot() == nullptr);
  const Tape tape;
  CHECK(add_tensors(leaf.detach(), leaf.detach()).get_grad_slot() == nullptr);
  CHECK(add_tensors(leaf.detach(), leaf).get_grad_slot() != nullptr);
}

TEST_CASE("backward frees each op's saved tensors after running its closure") {
  const Tensor leaf = set_requires_grad(Tensor::zeros({})), saved_tensor = Tensor::zeros({4});
  bool is_freed = false;
  Tape tape;
  const Tensor first_output =
      record_op({leaf}, leaf, [&](const Tensor&, const Grad&) { is_freed = saved_tensor.has_unique_storage(); });
  const Tensor second_output =
      record_op({first_output}, first_output,
                [captured_tensor = saved_tensor](const Tensor& dy, const Grad& dx) { dx.accumulate(dy); });
  CHECK(!saved_tensor.has_unique_storage());
  tape.backward(second_output);
  CHECK(is_freed);
  CHECK_THROWS_WITH_AS(tape.backward(second_output), doctest::Contains("not on this tape"), Error);
}

TEST_CASE("the gradient check accepts a correct gradient and rejects an incorrect one") {
  const auto compute_error = [](int term_count) {
    return compute_gradient_error(
        [=](const std::vector<Tensor>& x) { return add_tensors(x[0], x[1], term_count); },
        {set_requires_grad(make_random_tensor({3}, Random(1))), set_requires_grad(make_random_tensor({3}, Random(2)))});
  };
  CHECK(compute_error(1) < 1e-8);
  CHECK(compute_error(2) == doctest::Approx(1));
  CHECK(compute_error(0) == doctest::Approx(1));
}

TEST_CASE("an observer receives forward and backward launches during its lifetime") {
  struct LaunchRecorder : Observer {
    std::string kernel_names;
    void on_launch_begin(const LaunchRecord& launch) override { kernel_names += std::string(launch.name) + " "; }
  } recorder;
  const Tensor leaf = set_requires_grad(Tensor::zeros({}));
  Tape tape;
  tape.backward(add_tensors(leaf, leaf));
  CHECK(recorder.kernel_names == "add fill add add ");
}

TEST_CASE("a tensor from an expired tape is rejected, not treated as a constant") {
  const Tensor leaf = set_requires_grad(Tensor::zeros({}));
  Tape tape;
  const Tensor doubled_leaf = add_tensors(leaf, leaf);
  tape.backward(doubled_leaf);
  CHECK_THROWS_WITH_AS(add_tensors(doubled_leaf, leaf), doctest::Contains("compute it again"), Error);
  tape.backward(add_tensors(doubled_leaf.detach(), leaf));
  CHECK(get_grad(leaf).item() == 3);
}

TEST_CASE("a gradient-ready hook is called once, after the leaf's last use and before the earlier ops") {
  const auto make_leaf = [] { return set_requires_grad(Tensor::zeros({})); };
  const Tensor early_leaf = make_leaf(), shared_leaf = make_leaf(), unused_leaf = make_leaf(),
               unreachable_leaf = make_leaf();
  std::string events;
  Tape tape;
  const auto register_hook = [&](const Tensor& leaf, const std::string& name) {
    tape.register_gradient_ready_hook(leaf, [&events, leaf, name] {
      events += name + "=" + std::to_string(static_cast<int>(get_grad(leaf).item())) + " ";
    });
  };
  register_hook(early_leaf, "early");  // a hook may be registered before or after the forward pass
  const Tensor hidden = add_tensors(add_tensors(early_leaf, early_leaf), shared_leaf);
  add_tensors(unreachable_leaf, unreachable_leaf);
  const Tensor loss = add_tensors(hidden, shared_leaf);
  register_hook(shared_leaf, "shared");
  register_hook(unused_leaf, "unused");
  register_hook(unreachable_leaf, "unreachable");
  CHECK_THROWS_WITH_AS(register_hook(hidden, "hidden"), doctest::Contains("is not a leaf tensor"), Error);
  tape.backward(loss);
  CHECK(events == "unused=0 unreachable=0 shared=2 early=2 ");

  events.clear();
  tape.backward(add_tensors(early_leaf, shared_leaf));
  CHECK(events.empty());
}
