// The library's messages in the command line's terms.
#pragma once

#include <string>
#include <string_view>

#include "camfgp/base/error.h"

namespace camfgp {

/// Rewrites each word of the form `option_name` as --option-name.
std::string spell_options_as_flags(std::string_view message);

inline constexpr const char* kDefaultResumeHint = "continue the run with --resume";

/// The message, followed by the next step that the error's kind calls for.
std::string describe_error(const Error& error, std::string_view resume_hint);

}  // namespace camfgp
