// The op table checks every op on a GPU. These cases add the sizes and layouts that cover each branch in cuda/.
#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>
#include <thread>

#include "camfgp/autograd/launch.h"
#include "camfgp/ops/ops.h"
#include "camfgp/ops/table.h"
#include "camfgp/tensor/kernels/indexing.h"
#include "camfgp/tensor/kernels/matmul.h"
#include "camfgp/tensor/kernels/optimizer.h"
#include "camfgp/tensor/kernels/points/neighbors.h"
#include "camfgp/tensor/view.h"
#include "support/gpu.h"

using namespace camfgp;

namespace {

using Tensors = std::vector<Tensor>;

OpInput make_float(const Shape& shape) { return {shape, OpInput::floating_point}; }
OpInput make_accumulation(const Shape& shape) { return {shape, OpInput::accumulation}; }
OpInput make_constant(const Shape& shape) { return {shape, OpInput::constant}; }

/// Checks the op table's entry `name` on other samples.
void check_op(Device& gpu, const std::string& name, const std::vector<OpSample>& samples) {
  const auto table_entry =
      std::find_if(get_op_table().begin(), get_op_table().end(), [&](const Op& op) { return op.name == name; });
  REQUIRE(table_entry != get_op_table().end());
  for (const OpSample& sample : samples) {
    Op op = *table_entry;
    op.samples = {sample};
    for (const DType dtype : {DType::f32, DType::bf16}) {
      INFO(name, " of ", to_string(sample[0].shape), " in ", to_string(dtype));
      CHECK(compute_device_error(op, gpu, dtype) < get_tolerance(dtype));
    }
  }
}

/// Generates the same tensors for each device and dtype. Their values are exact in bf16, so there are many ties.
struct TensorGenerator {
  Device& device;
  DType dtype;
  std::uint64_t next_seed = 0;

  /// The tensor starts `offset` elements into its storage.
  Tensor make_tensor(DType tensor_dtype, const Shape& shape, Index offset = 0) {
    const Tensor values = make_random_tensor({shape.numel() + offset}, Random(next_seed++), 1, DType::bf16);
    return values.to(tensor_dtype).to(device).as_strided(shape, compute_contiguous_strides(shape), offset);
  }
  Tensor make_float(const Shape& shape, Index offset = 0) { return make_tensor(dtype, shape, offset); }
  Tensor make_accumulation(const Shape& shape, Index offset = 0) { return make_tensor(DType::f32, shape, offset); }
};

void check_against_cpu(Device& gpu, const std::function<Tensors(TensorGenerator&)>& compute) {
  TensorGenerator cpu_generator{cpu(), DType::f32};
  const Tensors expected = compute(cpu_generator);
  for (const DType dtype : {DType::f32, DType::bf16}) {
    TensorGenerator gpu_generator{gpu, dtype};
    const Tensors results = compute(gpu_generator);
    for (std::size_t i = 0; i < results.size(); ++i) {
      INFO("result ", i, ", ", to_string(results[i]), ", in ", to_string(dtype));
      CHECK(compute_relative_error(results[i], expected[i]) <=
            (is_floating_point(results[i].dtype()) ? get_tolerance(dtype) : 0));
    }
  }
}

}  // namespace

TEST_CASE("gpu: fill, copy and add support all dtypes and strides") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  const auto all_dtypes = {DType::f32, DType::f64, DType::bf16, DType::i32, DType::u8};
  std::vector<float> values(3 * 32 * 32);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i % 53);
  const auto compute = [&](Device& device, DType destination_dtype, DType source_dtype) {
    const Tensor source = Tensor::from_vector(values, {3, 32, 32}, device).to(source_dtype),
                 destination = source.to(destination_dtype);
    add_into(destination, view::transpose(source));
    add_into(view::slice(destination, 2, 16, 16), view::slice(source, 2, 0, 16));
    add_into(destination, view::expand(view::slice(source, 2, 3, 1), destination.shape()));
    copy_into(view::slice(destination, 2, 1, 8), view::slice(source, 2, 5, 8));
    fill(view::slice(destination, 1, 2, 3), 7);
    fill(view::select(destination, 2, 31), 9);
    fill(view::slice(destination, 1, 0, 0), 1);
    return destination.to_vector<double>();
  };
  for (const DType destination : all_dtypes) {
    for (const DType source : all_dtypes)
      CHECK(compute(*gpu, destination, source) == compute(cpu(), destination, source));
  }
  CHECK_THROWS_AS(exp(Tensor::zeros({3}, DType::f64, *gpu)), Error);
}

TEST_CASE("gpu: element-wise ops with vectorized, scalar and unaligned access") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  for (const Index offset : {0, 1}) {
    check_against_cpu(*gpu, [&](TensorGenerator& generator) {
      const Tensor x = generator.make_float({5, 72}, offset), column = generator.make_float({5, 1}),
                   dy = generator.make_float({5, 72});
      const Tensor weight = generator.make_accumulation({72}, offset);
      Tensors results{x * 3, column - x, x * column, sum(x, 0), layer_norm(dy, weight, weight)};
      for (int function_index = 0; function_index <= static_cast<int>(Function::relu); ++function_index) {
        const auto function = static_cast<Function>(function_index);
        const Tensor argument = function == Function::log || function == Function::sqrt ? abs(x) : x;
        results.insert(results.end(), {map(function, argument), compute_map_gradient(function, argument, dy)});
      }
      return results;
    });
  }
}

TEST_CASE("gpu: reductions and norms over small and large row and channel counts") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  check_op(
      *gpu, "sum",
      {{make_float({1, 2100, 64})}, {make_float({2, 20001})}, {make_float({2, 1500, 5})}, {make_float({700, 2, 8})}});
  check_op(*gpu, "amax", {{make_float({300, 1, 2})}, {make_float({2, 700, 33})}});
  const auto make_norm_sample = [](Index row_count, Index channel_count) {
    return OpSample{make_float({row_count, channel_count}), make_accumulation({channel_count}),
                    make_accumulation({channel_count})};
  };
  check_op(
      *gpu, "layer_norm",
      {make_norm_sample(70, 384), make_norm_sample(3, 1032), make_norm_sample(300, 8), make_norm_sample(9217, 17)});
  check_op(*gpu, "state_weights",
           {{make_float({1, 2, 16}), make_accumulation({8})}, {make_float({1, 1100, 48}), make_accumulation({24})}});

  const Tensor x = Tensor::from_vector(std::vector<float>{1, 5, 5, -INFINITY, 2, NAN, 9, NAN}, {2, 4}, *gpu);
  CHECK(amax(x, 1).to_vector<float>()[0] == 5);
  CHECK(std::isnan(amax(x, 1).to_vector<float>()[1]));
}

TEST_CASE("gpu: attention for each head size, with full and partial tiles") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  const auto make_sample = [](Index query_count, Index key_count, Index head_size) {
    return OpSample{make_float({1, query_count, head_size}), make_float({1, key_count, 2 * head_size})};
  };
  check_op(*gpu, "attention",
           {make_sample(64, 128, 64), make_sample(129, 65, 128), make_sample(1, 2, 64), make_sample(17, 70, 32),
            make_sample(5, 33, 88), make_sample(17, 33, 256), make_sample(3, 40, 65), make_sample(20, 300, 64),
            make_sample(4100, 70, 128)});
  // Enough queries for two row tiles per warp.
  Op op = *std::ranges::find(get_op_table(), "attention", &Op::name);
  op.samples = {make_sample(32770, 35, 8)};
  CHECK(compute_device_error(op, *gpu, DType::bf16) < get_tolerance(DType::bf16));
  check_against_cpu(*gpu, [](TensorGenerator& generator) {
    // Scores far beyond the range of exp, and then rows that are not aligned.
    const Tensor q = generator.make_float({2, 9, 64}) * 64, k = generator.make_float({2, 70, 64}),
                 unaligned = generator.make_float({2, 70, 64}, 1);
    return Tensors{attention(q, k, k, 1), attention(q, unaligned, unaligned, 1)};
  });
}

TEST_CASE("gpu: matmul with each layout and each epilogue") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  for (const Index column_count : {16, 12, 3}) {
    for (const Function activation : {Function::identity, Function::gelu, Function::silu}) {
      for (int option_bits = 0; option_bits < 16; ++option_bits) {
        INFO(column_count, " columns, activation ", static_cast<int>(activation), ", options ", option_bits);
        const bool has_bias = option_bits & 1, saves_pre_activation = option_bits & 2, has_addend = option_bits & 4,
                   is_aligned = option_bits & 8;
        check_against_cpu(*gpu, [&](TensorGenerator& generator) {
          const Tensor y = generator.make_float({1, 5, column_count}), pre_activation = y.new_empty();
          launch(kernel::Matmul{.a = generator.make_float({1, 5, 16}, is_aligned ? 0 : 1),
                                .b = view::transpose(generator.make_float({1, column_count, 16})),
                                .scale = 0.5,
                                .addend = has_addend ? y : Tensor(),
                                .addend_scale = -2,
                                .bias = has_bias ? generator.make_float({column_count}, is_aligned ? 0 : 1) : Tensor(),
                                .activation = activation,
                                .y = y,
                                .pre_activation = saves_pre_activation ? pre_activation : Tensor()});
          return Tensors{y, saves_pre_activation ? pre_activation : y};
        });
      }
    }
  }
  check_against_cpu(*gpu, [](TensorGenerator& generator) {
    const auto accumulate_matmul = [&](const Tensor& a, const Tensor& b) {
      Tensor y = generator.make_accumulation(a.shape().with_size(2, b.size(2)));
      launch(kernel::Matmul{.a = a, .b = b, .addend = y, .y = y});
      return y;
    };
    const Tensor tall_matrix = generator.make_float({1, 8192, 16}), matrix_batch = generator.make_float({3, 7, 8}),
                 row_vector = generator.make_float({1, 1, 8});
    return Tensors{accumulate_matmul(view::transpose(tall_matrix), view::slice(tall_matrix, 2, 1, 3)),
                   accumulate_matmul(matrix_batch, view::expand(generator.make_float({1, 8, 1}), {3, 8, 1})),
                   accumulate_matmul(view::transpose(matrix_batch), matrix_batch),
                   accumulate_matmul(row_vector, view::transpose(row_vector)),
                   accumulate_matmul(view::transpose(row_vector), row_vector),
                   accumulate_matmul(view::expand(row_vector, {3, 4, 8}), view::transpose(matrix_batch))};
  });
}

TEST_CASE("gpu: small linear layers with partial tiles and each depth") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  for (const Shape& size : {Shape{1, 16, 8}, Shape{33, 80, 40}, Shape{70, 768, 96}}) {
    check_against_cpu(*gpu, [&](TensorGenerator& generator) {
      const Tensor x = generator.make_float({size[0], size[1]}), weight = generator.make_float({size[2], size[1]});
      const Tensor bias = generator.make_float({size[2]}), addend = generator.make_float({size[0], size[2]});
      return Tensors{linear(x, weight), linear(x, weight, bias, {addend, Function::gelu})};
    });
  }
}

TEST_CASE("gpu: a linear layer with an accumulation-dtype output keeps float32 precision") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  for (const Index output_count : {3, 24}) {
    const auto compute = [&](TensorGenerator generator) {
      const Tensor x = generator.make_float({70, 64}), weight = generator.make_float({output_count, 64});
      return linear(x, weight, generator.make_accumulation({output_count}), {.has_accumulation_output = true});
    };
    CHECK(compute_relative_error(compute({*gpu, DType::bf16}), compute({cpu(), DType::f32})) < 1e-5);
  }
}

TEST_CASE("gpu: weight gradients with a long inner dimension, which cuBLASLt splits") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  for (const Index row_count : {11528, 65536}) {
    CAPTURE(row_count);
    check_against_cpu(*gpu, [&](TensorGenerator& generator) {
      const Tensor dy = generator.make_float({1, row_count, 24}), x = generator.make_float({1, row_count, 64}),
                   y = generator.make_accumulation({1, 24, 64});
      launch(kernel::Matmul{.a = view::transpose(dy), .b = x, .addend = y, .y = y});
      return Tensors{y};
    });
  }
}

TEST_CASE("gpu: the gradients of a linear layer's parameters, with partial tiles and split rows") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  for (const Shape& size : {Shape{1, 8, 8}, Shape{170, 136, 200}, Shape{11528, 24, 64}, Shape{70, 3, 16}}) {
    CAPTURE(to_string(size));
    check_against_cpu(*gpu, [&](TensorGenerator& generator) {
      const Tensor dy = generator.make_float({1, size[0], size[1]}), x = generator.make_float({1, size[0], size[2]});
      const Tensor dweight = generator.make_accumulation({1, size[1], size[2]}), dbias = dweight.new_empty({size[1]});
      launch(kernel::LinearGradient{dy, x, {dweight, true}, {dbias, false}});
      return Tensors{dweight, dbias};
    });
  }
}

TEST_CASE("gpu: searches and sorts of each size") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  check_against_cpu(*gpu, [](TensorGenerator& generator) {
    Tensors results;
    for (const Index size : {9, 769, 2048, 4096, 4097, 10240, 10241}) {
      const Tensor points = generator.make_accumulation({2, size, 3});
      results.insert(results.end(), {farthest_points(points, 9), farthest_first(points, 5)});
    }
    const Tensor queries = generator.make_accumulation({2, 130, 3}), points = generator.make_accumulation({2, 2100, 3});
    for (const Index k : {1, 2, 8, 9, 17, 33, 64}) results.push_back(nearest_points(queries, points, k));
    results.push_back(
        nearest_points(generator.make_accumulation({27, 610, 3}), generator.make_accumulation({27, 40, 3}), 2));
    results.push_back(nearest_points(points, queries, 1));
    for (const Index length : {1, 256, 257, 513, 2500}) {
      const Tensor x = generator.make_accumulation({2, length});
      launch(kernel::ArgSort{x, results.emplace_back(x.new_empty(x.shape(), DType::i32))});
    }
    return results;
  });
}

TEST_CASE("gpu: neighbor, distance and transport kernels at sizes that need several blocks or iterations") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  const OpInput neighbor_indices{{1, 600, 3}, OpInput::indices, 9};
  check_op(*gpu, "neighbor_max",
           {{make_float({1, 9, 40}), make_constant({1, 600, 3}), make_constant({1, 9, 3}), neighbor_indices,
             make_accumulation({3, 40})},
            {make_float({2, 9, 259}), make_constant({2, 5, 3}), make_constant({2, 9, 3}),
             OpInput{{2, 5, 7}, OpInput::indices, 9}, make_accumulation({3, 259})}});
  check_op(*gpu, "nearest_distances", {{make_accumulation({2, 1500, 3}), make_accumulation({2, 2, 3})}});
  check_op(*gpu, "pair_distances", {{make_accumulation({1, 3, 300}), make_accumulation({1, 5, 300})}});
  check_op(*gpu, "sinkhorn", {{make_constant({2, 70, 130}), make_constant({2})}});
  check_against_cpu(*gpu, [](TensorGenerator& generator) {
    const Tensor points = generator.make_accumulation({1, 9, 3});
    kernel::NeighborMax maximum{
        generator.make_float({1, 9, 16}),     points, points, nearest_points(points, points, 4),
        generator.make_accumulation({3, 16}), 1,      true,   Tensor::full({1, 9, 16}, 2, DType::u8, generator.device),
        generator.make_float({1, 9, 16})};
    launch(maximum);
    return Tensors{maximum.y, maximum.argmax_indices};
  });
}

TEST_CASE("gpu: scatter-add supports any magnitude and propagates non-finite values") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  const std::vector<float> terms{0, 1e-42F, -1e-30F, 1, -3e34F, INFINITY, NAN};
  const Index batch_size = std::ssize(terms), count = 4096;
  const Tensor dy =
      contiguous(view::expand(Tensor::from_vector(terms, {batch_size, 1, 1}, *gpu), {batch_size, count, 1}));
  const Tensor dx = Tensor::zeros({batch_size, 1, 1}, DType::f32, *gpu);
  launch(kernel::GatherRowsGradient{Tensor::full({batch_size, count}, 5, DType::i32, *gpu), dy, dx});
  const std::vector<float> sums = dx.to_vector<float>();
  for (Index i = 0; i < batch_size; ++i)
    CHECK((std::isfinite(terms[i]) ? sums[i] == count * terms[i] : std::isnan(sums[i])));
}

TEST_CASE("gpu: optimizer kernels with vectorized and scalar access, and a skipped step") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  for (const Shape shape : {Shape{2, 128, 72}, Shape{3, 7, 5}}) {
    check_against_cpu(*gpu, [&](TensorGenerator& generator) {
      const auto flatten = [](const Tensor& x) { return view::reshape(x, {-1}); };
      const Tensor state =
          Tensor::from_vector(std::vector<float>{0.1F, 0, 0, 0}, {kernel::kStateSize}, generator.device);
      const Tensor values = generator.make_accumulation(shape), means = generator.make_accumulation(shape),
                   variances = square(generator.make_accumulation(shape));
      const Tensor momenta = generator.make_accumulation(shape), directions = generator.make_float(shape);
      const Tensor bf16_values = generator.dtype == DType::bf16 ? values.new_empty(shape, DType::bf16) : Tensor();
      Tensors results{values, means, variances, momenta};
      for (const double size : {1.0, double{INFINITY}, 1e-3}) {
        const Tensor gradients = generator.make_accumulation(shape) * size;
        launch(kernel::BeginStep{flatten(gradients), 1, state});
        launch(kernel::AdamUpdate{flatten(gradients),
                                  state,
                                  {},
                                  flatten(values),
                                  flatten(means),
                                  flatten(variances),
                                  bf16_values ? flatten(bf16_values) : bf16_values});
        results.push_back((bf16_values ? bf16_values : values).to(DType::f32));
        launch(kernel::MuonDirection{gradients, state, 0.95, momenta, directions});
        launch(kernel::MuonUpdate{directions, state, 20, 0.05, values, bf16_values});
        results.insert(results.end(), {(bf16_values ? bf16_values : values).to(DType::f32), directions + 1});
      }
      results.push_back(state);
      return results;
    });
  }
}

TEST_CASE("gpu: a graph is captured once, and its memory is not reused by other tensors") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  const Tensor x = Tensor::zeros({8, 8}, DType::f32, *gpu), total = Tensor::zeros({8, 8}, DType::f32, *gpu);
  int run_count = 0;
  const auto inner_graph = gpu->capture([&] { add_into(total, matmul(x + 1, x)); });
  const auto step = gpu->capture([&] {
    ++run_count;
    inner_graph();
  });
  Tensors unrelated_tensors;
  double expected = 0;
  for (int value = 1; value <= 4; ++value) {
    x.copy_from(Tensor::full({8, 8}, value));
    value == 3 ? std::thread(step).join() : step();
    expected += 8 * (value + 1) * value;
    unrelated_tensors.push_back(Tensor::full({8, 8}, -1, DType::f32, *gpu));
  }
  CHECK(run_count == 2);
  CHECK(total.to_vector<double>() == std::vector<double>(64, expected));
  for (const Tensor& unrelated_tensor : unrelated_tensors) CHECK(sum(unrelated_tensor).item() == -64);
}

TEST_CASE("gpu: a graph orders the launches that share memory, and treats untracked work as a barrier") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  const auto run_random_program = [](Device& device, std::uint64_t seed) {
    const Tensor matrix = Tensor::zeros({6, 4096}, DType::f32, device);
    const auto step = device.capture([&] {
      Random random(seed);
      for (int instruction = 0; instruction < 40; ++instruction) {
        const Index target_index = random.sample_int(6), source_index = (target_index + 1 + random.sample_int(5)) % 6;
        const Tensor target = view::select(matrix, 0, target_index), source = view::select(matrix, 0, source_index);
        switch (random.sample_int(4)) {
          case 0: fill(target, instruction); break;
          case 1: add_into(target, source); break;
          case 2: add_into(target, view::expand(sum(source) / 8192 + 1, target.shape())); break;
          default: target.copy_from(source);
        }
      }
    });
    for (int call = 0; call < 3; ++call) step();
    return view::select(matrix, 1, 0).to(cpu());
  };
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    CHECK(compute_relative_error(run_random_program(*gpu, seed), run_random_program(cpu(), seed)) < 1e-5);
  }
}

TEST_CASE("gpu: an error during graph capture ends the capture cleanly") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  const Tensor count = Tensor::zeros({}, DType::f32, *gpu);
  bool downloads_result = false;
  const auto step = gpu->capture([&] {
    copy_into(count, count + 1);
    if (downloads_result) count.item();
  });
  step();
  downloads_result = true;
  CHECK_THROWS_AS(step(), Error);
  CHECK(count.item() == 1);
  downloads_result = false;
  step();
  step();
  CHECK(count.item() == 3);
}

TEST_CASE("gpu: large uploads, peak memory and allocation errors") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  std::vector<std::int32_t> values(9'000'000);  // larger than the staging ring buffer
  std::ranges::iota(values, 0);
  CHECK((Tensor::from_vector(values, {std::ssize(values)}, *gpu).to_vector<std::int32_t>() == values));
  CHECK(gpu->get_peak_bytes() >= 4 * values.size());
  CHECK_THROWS_WITH_AS(Tensor::empty({Index{1} << 40}, DType::f32, *gpu), doctest::Contains("out of memory"), Error);
  CHECK_THROWS_WITH_AS(cuda::get_device(99), doctest::Contains("does not exist"), Error);
  CHECK(Tensor::full({}, 2, DType::f32, *gpu).item() == 2);
}
