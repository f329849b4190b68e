// How the IR's text spells a name.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "ir/support/error.h"

namespace mxc {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool starts_word(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}
constexpr bool continues_word(char c) { return starts_word(c) || is_digit(c); }

// The name itself if it is a plain word; otherwise quoted.
inline std::string spell_name(std::string_view name) {
  const bool is_word =
      !name.empty() && starts_word(name.front()) && std::ranges::all_of(name, continues_word);
  return is_word ? std::string(name) : quote(name);
}

// For a reason that messages and reports show as it is: quoted only if it has control characters.
inline std::string plain_or_quoted(std::string_view text) {
  const std::string quoted = quote(text);
  const auto marks = std::ranges::count(text, '"') + std::ranges::count(text, '\\');
  return std::ssize(quoted) == std::ssize(text) + marks + 2 ? std::string(text) : quoted;
}

}  // namespace mxc
