// Splits the IR's text into tokens, on demand, and knows where it is.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "ir/support/error.h"

namespace mxc::text {

// Each function first skips white space and `//` comments. `accept` consumes a token only if it is
// next; the others raise an Error that says what was expected.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  // The next character, or 0 at the end.
  char peek();
  bool at_end();
  // A token is punctuation or a whole word.
  bool next_is(std::string_view token);
  bool accept(std::string_view token);
  void expect(std::string_view token);

  std::string_view word();
  // A word that may have hyphens in it, as rules and passes do.
  std::string_view hyphenated();
  // A word, or `plugin.name` with such a name.
  std::string_view op_name();
  std::string string();
  // A word or a string.
  std::string name();

  bool next_is_number();
  // The characters of a number, `inf` and `nan` included.
  std::string_view numeral();
  std::int64_t integer();

  // Calls `item` for each of a comma-separated list, up to and including `close`.
  template <typename Item>
  void list(std::string_view close, const Item& item) {
    if (accept(close)) {
      return;
    }
    do {
      item();
    } while (accept(","));
    expect(close);
  }

  [[noreturn]] void fail_expected(std::string_view what);

  // Where the latest token starts: the place that an error is reported at.
  std::size_t mark() const { return mark_; }
  void set_mark(std::size_t mark) { mark_ = mark; }
  // Where the next token starts.
  std::size_t place();
  // The text from `place` to the end of the latest token.
  std::string_view since(std::size_t place) const;
  // How many lines end between two places.
  std::int64_t lines_between(std::size_t first, std::size_t last) const;

  // Calls `action`. To an Error that it raises, adds the file, line and column of the mark, and
  // that line with a caret under it.
  template <typename Action>
  decltype(auto) locating(std::string_view file_name, std::int64_t first_line,
                          const Action& action) const {
    try {
      return action();
    } catch (const Error& error) {
      throw locate(error, file_name, first_line);
    }
  }

 private:
  std::string_view take(std::size_t length);
  Error locate(const Error& error, std::string_view file_name, std::int64_t first_line) const;

  std::string_view text_;
  std::size_t position_ = 0;
  std::size_t mark_ = 0;
  std::size_t end_ = 0;  // Of the latest token.
};

// Converts all of `numeral`, or raises an Error. T is an integer type of 64 bits, float or double.
template <typename T>
T to_number(std::string_view numeral);

}  // namespace mxc::text
