// Packs the right operand of a product, and selects the kernel for this processor.
#include "camfgp/ops/gemm/gemm.h"

#include <vector>

#include "camfgp/ops/cpu/simd.h"
#include "camfgp/ops/gemm/float_tiles.h"
#include "camfgp/ops/gemm/instruction_sets.h"

namespace camfgp::simd {
namespace {

/// The instruction set that the whole program is compiled for.
template <class T>
struct BuildTarget {
  using Vector = Vectorized<T>;
  static constexpr Index kLaneCount = Vector::kLaneCount;

  CAMFGP_HOST_DEVICE static Vector load(const T* source, Index lane_count) {
    return LaneRange<T>{0, lane_count}.load(source);
  }
  CAMFGP_HOST_DEVICE static void store(T* destination, Index lane_count, Vector values) {
    LaneRange<T>{0, lane_count}.store(destination, values);
  }
  CAMFGP_HOST_DEVICE static Vector multiply_add(Vector a, Vector b, Vector c) { return fma(a, b, c); }
  CAMFGP_HOST_DEVICE static Vector add_products(T a, Vector b, Vector sum) { return multiply_add(a, b, sum); }
};

template <class T>
constexpr GemmKernel<T> kBuildKernel = make_gemm_kernel<BuildTarget<T>, T>(sizeof(Vectorized<T>) == 64   ? "AVX-512"
                                                                           : sizeof(Vectorized<T>) == 32 ? "AVX"
                                                                                                         : "128-bit");

/// Returns the first of `candidates` that exists and agrees with `reference`, or else `reference`.
[[maybe_unused]] const GemmKernel<float>& select_kernel(std::initializer_list<const GemmKernel<float>*> candidates,
                                                        const GemmKernel<float>& reference,
                                                        bool uses_integers = false) {
  for (const GemmKernel<float>* candidate : candidates) {
    if (candidate != nullptr && are_products_identical(*candidate, reference, uses_integers)) return *candidate;
  }
  return reference;
}

}  // namespace

template <class T>
void pack_float_panel(const Matrix<T>& b, T scale, Index width, T* panel) {
  const Matrix<T> source = b;  // a copy, which the stores cannot alias
  constexpr Index kLanes = Vectorized<T>::kLaneCount;
  Index k = 0;
  if (source.column_count == width && source.column_stride == 1) {
    for (; k < source.row_count; ++k) {
      for (Index c = 0; c < width; c += kLanes)
        (Vectorized<T>::load(source.get_pointer(k) + c) * scale).store(panel + k * width + c);
    }
  } else if (source.column_count == width && source.row_stride == 1) {
    for (; k + kLanes <= source.row_count; k += kLanes) {
      for (Index c = 0; c < width; c += kLanes) {
        eigen::PacketBlock<typename Vectorized<T>::Register, kLanes> block;
        for (Index i = 0; i < kLanes; ++i)
          block.packet[i] = (Vectorized<T>::load(source.get_pointer(k, c + i)) * scale).lanes;
        eigen::ptranspose(block);
        for (Index i = 0; i < kLanes; ++i)
          Vectorized<T>::from_register(block.packet[i]).store(panel + (k + i) * width + c);
      }
    }
  }
  for (; k < source.row_count; ++k) {
    for (Index c = 0; c < width; ++c)
      panel[k * width + c] = c < source.column_count ? *source.get_pointer(k, c) * scale : 0;
  }
}

bool are_products_identical(const GemmKernel<float>& first, const GemmKernel<float>& second, bool uses_integers) {
  // These sizes take every tile height, a full and a partial panel, and two prefetch steps.
  constexpr Index kRowCount = 11, kDepth = 37, kColumnCount = 51;
  std::vector<float> values(kDepth * kColumnCount);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = (static_cast<float>(i * i % 101) - 49) / (uses_integers ? 1 : 7);
  const auto multiply = [&](const GemmKernel<float>& candidate) {
    std::vector<float> y(kRowCount * kColumnCount);
    const PackedPanels<float> b({values.data(), kDepth, kColumnCount, kColumnCount}, 1, candidate);
    gemm<float>({values.data(), kRowCount, kDepth, kDepth}, b, {y.data(), kRowCount, kColumnCount, kColumnCount},
                {{values.data(), kRowCount, kColumnCount, kColumnCount}, 3, values.data()});
    return y;
  };
  return multiply(first) == multiply(second);
}

template <class T>
const GemmKernel<T>& get_gemm_kernel() {
#ifdef CAMFGP_HAS_AVX2
  if constexpr (std::is_same_v<T, float>) {
    static const GemmKernel<float>& kernel = select_kernel({find_avx512_gemm_kernel()}, kBuildKernel<float>);
    return kernel;
  }
#endif
  return kBuildKernel<T>;
}

const GemmKernel<float>* find_gemm_kernel(MatmulPrecision precision) {
#ifdef CAMFGP_HAS_AVX2
  if (precision == MatmulPrecision::bf16) {
    static const GemmKernel<float>& kernel = select_kernel({find_avx512_bf16_kernel()}, get_avx2_bf16_kernel(), true);
    return &kernel;
  }
  if (precision == MatmulPrecision::int8) {
    static const GemmKernel<float>& kernel =
        select_kernel({find_avx512_vnni_int8_kernel(), find_avx_vnni_int8_kernel()}, get_avx2_int8_kernel());
    return &kernel;
  }
#endif
  return precision == MatmulPrecision::full ? &get_gemm_kernel<float>() : nullptr;
}

template <class T>
const GemmKernel<T>& select_gemm_kernel(MatmulPrecision precision, Index depth, Index column_count) {
  if constexpr (std::is_same_v<T, float>) {
    constexpr Index kMinSize = 32;
    const GemmKernel<float>* kernel = find_gemm_kernel(precision);
    if (kernel != nullptr && std::min(depth, column_count) >= kMinSize &&
        (precision != MatmulPrecision::int8 || depth <= kMaxInt8Depth))
      return *kernel;
  }
  return get_gemm_kernel<T>();
}

float* reserve_float_workspace(Index element_count) {
  thread_local std::vector<float> workspace;
  workspace.resize(std::max(std::ssize(workspace), element_count));
  return workspace.data();
}

template <class T>
PackedPanels<T>::PackedPanels(const Matrix<T>& b, T scale, const GemmKernel<T>& kernel)
    : kernel_(&kernel),
      buffer_(Tensor::empty({kernel.get_panel_height(b.row_count), round_up(b.column_count, kernel.panel_width)},
                            get_dtype<T>())),
      data_(buffer_.data<T>()),
      panel_height_(buffer_.size(0)) {
  const Index width = kernel.panel_width;
  // The tasks are small, because gemm cannot start until the last packing task finishes.
  parallel_for_blocks(
      b.column_count, round_up(compute_rows_per_task(4 * b.row_count), width), [&](Index first, Index last) {
        for (Index column = first; column < last; column += width) {
          kernel.pack_panel(b.get_column_block(column, width), scale, width, data_ + column * panel_height_);
        }
      });
}

template void pack_float_panel(const Matrix<float>&, float, Index, float*);
template const GemmKernel<float>& select_gemm_kernel(MatmulPrecision, Index, Index);
template const GemmKernel<double>& select_gemm_kernel(MatmulPrecision, Index, Index);
template class PackedPanels<float>;
template class PackedPanels<double>;
template const GemmKernel<float>& get_gemm_kernel();
template const GemmKernel<double>& get_gemm_kernel();

}  // namespace camfgp::simd
