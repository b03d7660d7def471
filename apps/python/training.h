#pragma once

#include <nanobind/nanobind.h>

namespace camfgp {

/// Defines `train` and `evaluate` in `module`.
void bind_training_functions(nanobind::module_& module);

}  // namespace camfgp
