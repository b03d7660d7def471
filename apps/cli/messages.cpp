#include "messages.h"

#include <algorithm>

namespace camfgp {

std::string spell_options_as_flags(std::string_view message) {
  std::string result(message);
  for (std::size_t begin = 0; (begin = result.find('`', begin)) != std::string::npos; ++begin) {
    const std::size_t end = result.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", begin + 1);
    const bool starts_word = begin == 0 || result[begin - 1] == ' ' || result[begin - 1] == '(';
    if (!starts_word || end == std::string::npos || end == begin + 1 || result[end] != '`') continue;
    std::string flag = "--" + result.substr(begin + 1, end - begin - 1);
    std::ranges::replace(flag, '_', '-');
    result.replace(begin, flag.size(), flag);
  }
  return result;
}

std::string describe_error(const Error& error, std::string_view resume_hint) {
  std::string message = spell_options_as_flags(error.what());
  if (error.get_kind() == ErrorKind::device_unavailable) message += "; use --device cpu to run without the GPU";
  if (error.get_kind() == ErrorKind::resumable) message.append("; ").append(resume_hint);
  return message;
}

}  // namespace camfgp
