#include "camfgp/base/version.h"

#include <Eigen/Core>

#include "camfgp/base/error.h"

namespace camfgp {

std::string get_version() { return CAMFGP_VERSION; }

std::string get_build_description() {
#ifdef EIGEN_VERSION_STRING  // defined since Eigen 5, where EIGEN_WORLD_VERSION remains 3
  const std::string eigen_version = EIGEN_VERSION_STRING;
#else
  const std::string eigen_version =
      std::format("{}.{}.{}", EIGEN_WORLD_VERSION, EIGEN_MAJOR_VERSION, EIGEN_MINOR_VERSION);
#endif
  return std::format("compiler {}, Eigen {}, {}", __VERSION__, eigen_version, Eigen::SimdInstructionSetsInUse());
}

}  // namespace camfgp
