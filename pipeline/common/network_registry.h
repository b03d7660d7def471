#pragma once

#include "camfgp/models/registry.h"

namespace camfgp {

/// Returns the registry in which the whole pipeline looks up networks. The first call registers the built-in ones.
/// A program registers its own network types here before it trains or loads them.
NetworkRegistry& get_network_registry();

}  // namespace camfgp
