// The one exception type that the library throws, and the checks that throw it.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <version>

#ifdef __cpp_lib_format
#include <algorithm>
#include <format>
#endif

// libstdc++ would compile all of std::format again in each source, which takes 4 seconds. error.cpp has the one copy.
#if defined(__cpp_lib_format) && _GLIBCXX_RELEASE == 16
#define CAMFGP_FORMAT_IMPLEMENTATION                                                                       \
  std::__format::_Sink_iter<char> std::__format::__do_vformat_to<char, 1>(std::__format::_Sink_iter<char>, \
                                                                          std::string_view, std::format_context&)
extern template CAMFGP_FORMAT_IMPLEMENTATION;
#endif

namespace camfgp {

/// The category of an error, which determines the remedy. Each interface formats its own hint for it.
enum class ErrorKind : std::uint8_t {
  invalid_input,       // an argument, or the contents of a file
  filesystem,          // a file could not be opened, read or written
  device_unavailable,  // the GPU cannot be opened, but the CPU would work
  device_failure,      // an open GPU, or one of its libraries, reported an error
  out_of_memory,
  not_finite,  // a network computed NaN or infinity
  resumable,   // training stopped, and its checkpoint is valid
};

/// Returns the enumerator's name, as used in JSON, C and Python.
const char* get_error_kind_name(ErrorKind kind);

/// The message states the cause and its location. It names an option as `option_name`, in backticks, which the command
/// line rewrites as --option-name.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, ErrorKind kind = ErrorKind::invalid_input)
      : std::runtime_error(message), kind_(kind) {}

  ErrorKind get_kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

// nvcc's host compiler has no <format>, so the code that it compiles constructs an Error itself.
#ifdef __cpp_lib_format

/// Not a template, so that the formatting code is compiled once and stays out of the callers' fast paths.
[[noreturn]] void throw_formatted_error(ErrorKind kind, std::string_view format, std::format_args arguments);

template <class... Args>
[[noreturn]] void throw_error(ErrorKind kind, std::format_string<const Args&...> format, const Args&... arguments) {
  throw_formatted_error(kind, format.get(), std::make_format_args(arguments...));
}

template <class... Args>
[[noreturn]] void throw_error(std::format_string<const Args&...> format, const Args&... arguments) {
  throw_error(ErrorKind::invalid_input, format, arguments...);
}

template <class... Args>
void require(bool condition, ErrorKind kind, std::format_string<const Args&...> format, const Args&... arguments) {
  if (!condition) throw_error(kind, format, arguments...);
}

template <class... Args>
void require(bool condition, std::format_string<const Args&...> format, const Args&... arguments) {
  if (!condition) throw_error(format, arguments...);
}

/// A type with a `to_string` overload can be formatted once its std::formatter derives from this.
struct ToStringFormatter {
  static constexpr auto parse(std::format_parse_context& context) { return context.begin(); }

  template <class T, class Context>
  auto format(const T& value, Context& context) const {
    return std::ranges::copy(to_string(value), context.out()).out;
  }
};

#endif

}  // namespace camfgp
