#include "camfgp/base/error.h"

#include <array>
#include <utility>

#ifdef CAMFGP_FORMAT_IMPLEMENTATION
template CAMFGP_FORMAT_IMPLEMENTATION;
#endif

namespace camfgp {

const char* get_error_kind_name(ErrorKind kind) {
  constexpr std::array kNames{"invalid_input", "filesystem", "device_unavailable", "device_failure",
                              "out_of_memory", "not_finite", "resumable"};
  return kNames.at(std::to_underlying(kind));
}

void throw_formatted_error(ErrorKind kind, std::string_view format, std::format_args arguments) {
  throw Error(std::vformat(format, arguments), kind);
}

}  // namespace camfgp
