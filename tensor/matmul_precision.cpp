#include "camfgp/tensor/matmul_precision.h"

#include <utility>

namespace camfgp {
namespace {

thread_local MatmulPrecision current_precision = MatmulPrecision::full;

}  // namespace

MatmulPrecisionGuard::MatmulPrecisionGuard(MatmulPrecision precision)
    : outer_precision_(std::exchange(current_precision, precision)) {}

MatmulPrecisionGuard::~MatmulPrecisionGuard() { current_precision = outer_precision_; }

MatmulPrecision get_matmul_precision(bool allows_int8) {
  return current_precision == MatmulPrecision::int8 && !allows_int8 ? MatmulPrecision::full : current_precision;
}

}  // namespace camfgp
