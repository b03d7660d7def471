// A complete example of a network and its training: an autoencoder for point clouds.
#include <doctest/doctest.h>

#include "camfgp/autograd/gradient_check.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/nn/layers.h"
#include "camfgp/nn/losses.h"
#include "camfgp/nn/optimizer.h"

using namespace camfgp;

namespace {

struct Autoencoder {
  Linear point_embedding, point_projection, decoder_hidden, decoder_output;

  explicit Autoencoder(const Scope& scope)
      : point_embedding(scope / "lift", 3, 32),
        point_projection(scope / "widen", 32, 64),
        decoder_hidden(scope / "expand", 64, 128),
        decoder_output(scope / "place", 128, 3 * 64) {}

  Tensor operator()(const Tensor& clouds) const {
    const Tensor latent = amax(point_projection(relu(point_embedding(clouds))), 1);
    return reshape(decoder_output(gelu(decoder_hidden(latent))), {clouds.size(0), 64, 3});
  }
};

}  // namespace

TEST_CASE("an autoencoder learns four clouds") {
  const Tensor clouds = make_random_tensor({4, 64, 3}, Random(1), 0.1, DType::f32) +
                        make_random_tensor({4, 1, 3}, Random(2), 1, DType::f32);

  Parameters parameters;
  const Autoencoder network(parameters);
  parameters.allocate(make_tensor_options("cpu"));
  parameters.initialize(Random(0));
  const double initial_loss = chamfer_l2(network(clouds), clouds).item();

  Muon optimizer(parameters, {.adam = {.learning_rate = 0.005}});
  for (int step = 0; step < 150; ++step) {
    optimizer.zero_grad();
    Tape tape;
    tape.backward(chamfer_l2(network(clouds), clouds));
    optimizer.step();
  }
  CHECK(chamfer_l2(network(clouds), clouds).item() < initial_loss / 20);
}
