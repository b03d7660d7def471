#include <doctest/doctest.h>

#include <cmath>

#include "camfgp/base/random.h"
#include "camfgp/ops/gemm/bf16_tiles.h"
#include "camfgp/ops/gemm/instruction_sets.h"
#include "camfgp/ops/gemm/int8_tiles.h"
#include "camfgp/tensor/math.h"

using namespace camfgp;
using namespace camfgp::simd;

namespace {

/// A scalar model of AVX-512's instructions, for processors that lack them. `kError` is added to each product.
template <int kError>
struct ScalarTarget {
  static constexpr Index kLaneCount = 16;

  struct Vector : std::array<float, kLaneCount> {
    Vector(float value = 0) { this->fill(value); }
  };

  static Vector load(const float* source, Index lane_count) {
    Vector values;
    std::copy_n(source, lane_count, values.begin());
    return values;
  }
  static void store(float* destination, Index lane_count, const Vector& values) {
    std::copy_n(values.begin(), lane_count, destination);
  }
  static Vector multiply(const Vector& a, Vector b) {
    for (Index i = 0; i < kLaneCount; ++i) b[i] *= a[i];
    return b;
  }
  static Vector multiply_add(const Vector& a, const Vector& b, Vector c) {
    for (Index i = 0; i < kLaneCount; ++i) c[i] = math::fma(a[i], b[i], c[i]) + kError;
    return c;
  }
  static Vector add_products(float a, const Vector& b, const Vector& sum) { return multiply_add(a, b, sum); }

  using Integers = std::array<std::int32_t, kLaneCount>;
  static constexpr Index kInt8TileRows = 6;

  static const std::int8_t* load_words(const float* source) { return reinterpret_cast<const std::int8_t*>(source); }
  static const std::uint8_t* broadcast_word(const std::uint8_t* source) { return source; }
  /// VNNI sums in 32 bits, so this cannot saturate as AVX2's 16-bit sums could.
  static Integers add_dot_products(Integers sum, const std::uint8_t* a0, const std::int8_t* b0, const std::uint8_t* a1,
                                   const std::int8_t* b1) {
    for (Index i = 0; i < 4 * kLaneCount; ++i) sum[i / 4] += a0[i % 4] * b0[i] + a1[i % 4] * b1[i];
    return sum;
  }
  static Vector convert_to_float(const Integers& integers) {
    Vector values;
    std::ranges::copy(integers, values.begin());
    return values;
  }
};

struct ScalarBf16Target : ScalarTarget<0> {
  static Vector add_products(float a, const Vector& b, Vector sum) {
    const auto unpack_pair = [](float word) { return std::bit_cast<std::array<BFloat16, 2>>(word); };
    for (Index i = 0; i < kLaneCount; ++i) {
      for (const int half : {1, 0}) sum[i] = math::fma<float>(unpack_pair(a)[half], unpack_pair(b[i])[half], sum[i]);
    }
    return sum;
  }
};

}  // namespace

TEST_CASE("the GEMM gives bitwise identical results with 16 lanes, and the start-up check rejects a wrong kernel") {
  CHECK(are_products_identical(make_gemm_kernel<ScalarTarget<0>, float>("model"), get_gemm_kernel<float>()));
  CHECK_FALSE(are_products_identical(make_gemm_kernel<ScalarTarget<1>, float>("wrong"), get_gemm_kernel<float>()));
}

#ifdef CAMFGP_HAS_AVX2
TEST_CASE("the widest GEMM kernels that the processor supports are selected") {
  const GemmKernel<float>* float_kernel = find_avx512_gemm_kernel();
  CHECK((float_kernel == nullptr || float_kernel == &get_gemm_kernel<float>()));
  const std::array int8_kernels{find_avx512_vnni_int8_kernel(), find_avx_vnni_int8_kernel(), &get_avx2_int8_kernel()};
  const GemmKernel<float>* bf16_kernel = find_avx512_bf16_kernel();
  CHECK(find_gemm_kernel(MatmulPrecision::bf16) == (bf16_kernel != nullptr ? bf16_kernel : &get_avx2_bf16_kernel()));
  CHECK(find_gemm_kernel(MatmulPrecision::int8) ==
        *std::ranges::find_if(int8_kernels, [](const auto* kernel) { return kernel; }));
}

TEST_CASE("the emulated bf16 kernel equals a scalar model of AVX512-BF16, and float32 on small integers") {
  CHECK(are_products_identical(make_bf16_gemm_kernel<ScalarBf16Target>("model"), get_avx2_bf16_kernel()));
  CHECK(are_products_identical(get_avx2_bf16_kernel(), get_gemm_kernel<float>(), true));
  CHECK_FALSE(are_products_identical(get_avx2_bf16_kernel(), get_gemm_kernel<float>()));
}

TEST_CASE("every int8 kernel equals a scalar model of VNNI, also where 16-bit sums are largest") {
  const GemmKernel<float> model = make_int8_gemm_kernel<ScalarTarget<0>>("model");
  CHECK_FALSE(are_products_identical(make_int8_gemm_kernel<ScalarTarget<1>>("wrong"), model));
  Random random(0);
  for (int trial = 0; trial < 40; ++trial) {
    const Index row_count = 1 + random.sample_int(14), depth = 1 + random.sample_int(80),
                column_count = 1 + random.sample_int(70);
    // Nearly all of a quantizes to 255, and b has one sign and nearly one magnitude.
    std::vector<float> a(row_count * depth), b(depth * column_count);
    std::ranges::generate(a, [&] { return random.sample_int(16) == 0 ? 0.F : 1.F; });
    std::ranges::generate(b, [&] { return (trial % 2 == 0 ? 1 : -1) * random.sample_uniform(0.95, 1); });
    const auto multiply = [&](const GemmKernel<float>& kernel) {
      std::vector<float> y(row_count * column_count);
      gemm<float>({a.data(), row_count, depth, depth},
                  PackedPanels<float>({b.data(), depth, column_count, column_count}, 1, kernel),
                  {y.data(), row_count, column_count, column_count});
      return y;
    };
    for (const auto* kernel : {find_avx512_vnni_int8_kernel(), find_avx_vnni_int8_kernel(), &get_avx2_int8_kernel()}) {
      if (kernel != nullptr) CHECK(multiply(*kernel) == multiply(model));
    }
  }
}
#endif
