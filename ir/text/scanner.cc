#include "ir/text/scanner.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <memory>

#include "ir/support/names.h"

namespace mxc::text {
namespace {

template <typename Predicate>
std::size_t count_leading(std::string_view text, const Predicate& belongs) {
  return std::ranges::find_if_not(text, belongs) - text.begin();
}

bool continues_hyphenated(char c) { return continues_word(c) || c == '-'; }

// One column for each byte, so that the caret lines up and no byte can drive a terminal.
std::string visible(std::string_view text) {
  std::string shown(text);
  for (char& c : shown) {
    if (c < ' ' || c > '~') {
      c = c == '\t' || c == '\r' ? ' ' : '?';
    }
  }
  return shown;
}

}  // namespace

char Scanner::peek() {
  while (position_ < text_.size()) {
    if (text_.substr(position_).starts_with("//")) {
      position_ = std::min(text_.find('\n', position_), text_.size());
    } else if (std::isspace(static_cast<unsigned char>(text_[position_])) != 0) {
      ++position_;
    } else {
      return text_[position_];
    }
  }
  return 0;
}

bool Scanner::at_end() {
  peek();
  return position_ == text_.size();
}

std::string_view Scanner::take(std::size_t length) {
  mark_ = position_;
  position_ += length;
  end_ = position_;
  return text_.substr(mark_, length);
}

bool Scanner::next_is(std::string_view token) {
  peek();
  const std::string_view rest = text_.substr(position_);
  return rest.starts_with(token) && (!starts_word(token.front()) || rest.size() == token.size() ||
                                     !continues_word(rest[token.size()]));
}

bool Scanner::accept(std::string_view token) {
  const bool found = next_is(token);
  if (found) {
    take(token.size());
  }
  return found;
}

void Scanner::expect(std::string_view token) {
  if (!accept(token)) {
    fail_expected(quote(token));
  }
}

std::string_view Scanner::word() {
  if (!starts_word(peek())) {
    fail_expected("a name");
  }
  return take(count_leading(text_.substr(position_), continues_word));
}

std::string_view Scanner::hyphenated() {
  if (!starts_word(peek())) {
    fail_expected("a name");
  }
  return take(count_leading(text_.substr(position_), continues_hyphenated));
}

std::string_view Scanner::op_name() {
  const std::string_view first = word();
  const std::string_view rest = text_.substr(position_);
  if (!rest.starts_with('.')) {
    return first;
  }
  position_ = mark_;
  return take(first.size() + 1 + count_leading(rest.substr(1), continues_hyphenated));
}

std::string Scanner::string() {
  expect("\"");
  std::string contents;
  while (true) {
    const std::size_t stop = text_.find_first_of("\"\\\n", position_);
    require(stop != std::string_view::npos && text_[stop] != '\n', "a string does not end");
    contents += text_.substr(position_, stop - position_);
    position_ = stop + 1;
    if (text_[stop] == '"') {
      end_ = position_;
      return contents;
    }
    const std::string_view escape = text_.substr(position_, 3);
    if (escape.starts_with('"') || escape.starts_with('\\')) {
      contents += text_[position_++];
      continue;
    }
    unsigned char byte = 0;
    const char* end = escape.data() + escape.size();
    require(escape.size() == 3 && escape[0] == 'x' &&
                std::from_chars(&escape[1], end, byte, 16).ptr == end,
            R"(a string has an escape other than \", \\ and \xHH)");
    contents += static_cast<char>(byte);
    position_ += escape.size();
  }
}

std::string Scanner::name() { return peek() == '"' ? string() : std::string(word()); }

bool Scanner::next_is_number() {
  return is_digit(peek()) || peek() == '-' || next_is("inf") || next_is("nan");
}

std::string_view Scanner::numeral() {
  if (!next_is_number()) {
    fail_expected("a number");
  }
  std::size_t end = position_ + 1;
  while (end < text_.size() &&
         (continues_word(text_[end]) || text_[end] == '.' ||
          (text_[end - 1] == 'e' && (text_[end] == '-' || text_[end] == '+')))) {
    ++end;
  }
  return take(end - position_);
}

std::int64_t Scanner::integer() { return to_number<std::int64_t>(numeral()); }

void Scanner::fail_expected(std::string_view what) {
  constexpr std::size_t kLongestShown = 40;
  peek();
  mark_ = position_;
  const std::string_view rest = text_.substr(position_, kLongestShown);
  const std::size_t length = std::max<std::size_t>(count_leading(rest, continues_word), 1);
  fail("expected {}, but found {}", what, rest.empty() ? "the end" : quote(rest.substr(0, length)));
}

std::size_t Scanner::place() {
  peek();
  return position_;
}

std::string_view Scanner::since(std::size_t place) const {
  return text_.substr(place, std::max(end_, place) - place);
}

std::int64_t Scanner::lines_between(std::size_t first, std::size_t last) const {
  return std::ranges::count(text_.substr(first, last - first), '\n');
}

Error Scanner::locate(const Error& error, std::string_view file_name,
                      std::int64_t first_line) const {
  // A line may hold a whole weight, so only this much is shown on each side of the mark.
  constexpr std::size_t kReach = 72;
  const std::size_t line_start = text_.substr(0, mark_).rfind('\n') + 1;  // 0 if there is none.
  const std::size_t column = mark_ - line_start;
  const std::size_t indent = std::min(column, kReach);
  const std::string_view around = text_.substr(mark_ - indent, indent + kReach);
  return {error.kind(),
          fmt::format("{}:{}:{}: {}\n  {}\n  {}^", file_name, first_line + lines_between(0, mark_),
                      column + 1, error.what(), visible(around.substr(0, around.find('\n'))),
                      std::string(indent, ' ')),
          error.where()};
}

template <typename T>
T to_number(std::string_view numeral) {
  T value{};
  const char* end = std::to_address(numeral.end());
  const auto [stop, error] = std::from_chars(std::to_address(numeral.begin()), end, value);
  require(error == std::errc() && stop == end, "{} is no number of this type", quote(numeral));
  return value;
}

template std::int64_t to_number(std::string_view);
template std::uint64_t to_number(std::string_view);
template float to_number(std::string_view);
template double to_number(std::string_view);

}  // namespace mxc::text
