#pragma once

#include "camfgp/autograd/op_tracing.h"

/// x + sin^2(frequency x) / frequency, element by element (Ziyin et al., 2020). It has no GPU kernel.
camfgp::Tensor snake(const camfgp::Operand& x, double frequency);
