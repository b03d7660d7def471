#pragma once

#include <cstdint>

namespace camfgp {

/// The arithmetic of `linear` and `attention` on the CPU, for f32 tensors. A lower precision rounds the operands of
/// their products, and keeps the results in f32. bf16 also applies to the gradients. int8 is for inference: an op that
/// a tape records, and masked attention, have full precision instead.
enum class MatmulPrecision : std::uint8_t { full, bf16, int8 };

/// Selects the precision on this thread for the rest of a scope, as torch.autocast does.
class MatmulPrecisionGuard {
 public:
  explicit MatmulPrecisionGuard(MatmulPrecision precision);
  ~MatmulPrecisionGuard();
  MatmulPrecisionGuard(const MatmulPrecisionGuard&) = delete;
  MatmulPrecisionGuard& operator=(const MatmulPrecisionGuard&) = delete;

 private:
  MatmulPrecision outer_precision_;
};

/// Returns the precision of this thread's innermost guard, for an op that can or cannot use int8.
MatmulPrecision get_matmul_precision(bool allows_int8);

}  // namespace camfgp
