#pragma once

#include <nanobind/nanobind.h>

namespace camfgp {

void bind_scene_functions(nanobind::module_& module);

}  // namespace camfgp
