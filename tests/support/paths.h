// The files that tests use. The build defines each path, and an environment variable of the same name overrides it, so
// that the tests also run from the GPU kit on another machine.
#pragma once

#include <cstdlib>

#include "camfgp/base/files.h"

namespace camfgp {

inline Path get_path_from_environment(const char* variable_name, const char* default_path) {
  const char* value = std::getenv(variable_name);
  return value != nullptr ? value : default_path;
}

/// The directory tests/, which contains the fixtures.
inline Path get_test_directory() { return get_path_from_environment("CAMFGP_TEST_DIRECTORY", CAMFGP_TEST_DIRECTORY); }

/// The optional public data.
inline Path get_test_data_directory() { return get_path_from_environment("CAMFGP_TEST_DATA", CAMFGP_TEST_DATA); }

#ifdef CAMFGP_PROGRAM
inline std::string get_program_path() { return get_path_from_environment("CAMFGP_PROGRAM", CAMFGP_PROGRAM).string(); }
#endif

}  // namespace camfgp
