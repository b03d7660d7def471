#pragma once

#include <string>
#include <utility>

namespace camfgp {

/// Why the running test case is skipped, or empty. The reporter in tests/main.cpp reads and clears it.
inline std::string skip_reason;

/// Reports the running test case as skipped, unless an assertion in it fails. The caller must then return.
inline void mark_test_skipped(std::string reason) { skip_reason = std::move(reason); }

}  // namespace camfgp
