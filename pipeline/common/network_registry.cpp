#include "camfgp/pipeline/common/network_registry.h"

#include "camfgp/models/baselines/baselines.h"
#include "camfgp/models/camfgp/registration.h"

namespace camfgp {

NetworkRegistry& get_network_registry() {
  // The calls are explicit because the linker drops self-registering objects from a static library.
  static NetworkRegistry registry = [] {
    NetworkRegistry builtin_registry;
    register_camfgp(builtin_registry);
    register_baselines(builtin_registry);
    return builtin_registry;
  }();
  return registry;
}

}  // namespace camfgp
