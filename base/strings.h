#pragma once

#include <string>
#include <string_view>

namespace camfgp {

/// ASCII only, because std::tolower depends on the locale.
inline std::string to_lower_case(std::string_view word) {
  std::string lower(word);
  for (char& character : lower) {
    if (character >= 'A' && character <= 'Z') character = static_cast<char>(character - 'A' + 'a');
  }
  return lower;
}

}  // namespace camfgp
