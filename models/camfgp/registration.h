#pragma once

#include "camfgp/models/registry.h"

namespace camfgp {

/// Registers the network type "camfgp" and its presets.
void register_camfgp(NetworkRegistry& registry);

}  // namespace camfgp
