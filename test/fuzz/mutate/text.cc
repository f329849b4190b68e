#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <vector>

#include "test/fuzz/mutate/mutators.h"

namespace mxc::fuzz {
namespace {

enum class Kind : std::uint8_t { kWord, kNumber, kString, kGroup, kMark };

struct Token {
  Kind kind = Kind::kMark;
  std::string_view text;
  // The same, but a group goes on to its closing bracket.
  std::string_view whole;
};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

Token first_token(std::string_view text) {
  std::size_t end = 1;
  Kind kind = Kind::kMark;
  if (text[0] == '"' || text[0] == '\'') {
    kind = Kind::kString;
    while (end < text.size() && text[end] != text[0]) {
      end += text[end] == '\\' ? 2 : 1;
    }
    ++end;
  } else if (std::string_view("([{").find(text[0]) != std::string_view::npos) {
    kind = Kind::kGroup;
  } else if (const bool is_negative = text[0] == '-' && text.size() > 1 && is_digit(text[1]);
             is_negative || std::isalnum(static_cast<unsigned char>(text[0])) != 0) {
    kind = is_negative || is_digit(text[0]) ? Kind::kNumber : Kind::kWord;
    while (end < text.size() &&
           (std::isalnum(static_cast<unsigned char>(text[end])) != 0 || text[end] == '_' ||
            text[end] == '.' || (text[end] == '-' && text[end - 1] == 'e'))) {
      ++end;
    }
  }
  return {.kind = kind, .text = text.substr(0, end), .whole = text.substr(0, end)};
}

class Text {
 public:
  explicit Text(std::string_view text) : text_(text) {
    std::vector<std::size_t> open;
    while (!text.empty()) {
      const Token token = first_token(text);
      text.remove_prefix(token.text.size());
      if (token.kind == Kind::kGroup) {
        open.push_back(tokens_.size());
      } else if (!open.empty() && (token.text == ")" || token.text == "]" || token.text == "}")) {
        Token& group = tokens_[open.back()];
        group.whole = text_.substr(offset_of(group.text), offset_of(text) - offset_of(group.text));
        open.pop_back();
      }
      if (token.text != " " && token.text != "\n") {
        tokens_.push_back(token);
      }
    }
  }

  const std::vector<Token>& tokens() const { return tokens_; }

  // The token `distance` places before that at `index`, if there is one.
  std::string_view before(std::size_t index, std::size_t distance) const {
    return distance <= index ? tokens_[index - distance].text : "";
  }

  template <typename Predicate>
  std::vector<std::size_t> indices(const Predicate& is_wanted) const {
    std::vector<std::size_t> found;
    for (std::size_t index = 0; index < tokens_.size(); ++index) {
      if (is_wanted(index)) {
        found.push_back(index);
      }
    }
    return found;
  }

  std::string with(std::string_view part, std::string_view replacement) const {
    return std::string(text_).replace(offset_of(part), part.size(), replacement);
  }

  std::string with_each(std::string_view token, std::string_view replacement) const {
    std::string result;
    std::size_t copied = 0;
    for (const Token& other : tokens_) {
      if (other.text == token) {
        result.append(text_.substr(copied, offset_of(other.text) - copied)).append(replacement);
        copied = offset_of(other.text) + token.size();
      }
    }
    return result.append(text_.substr(copied));
  }

 private:
  std::size_t offset_of(std::string_view part) const { return part.data() - text_.data(); }

  std::string_view text_;
  std::vector<Token> tokens_;
};

std::string_view inside(std::string_view enclosed) {
  return enclosed.substr(1, std::max<std::size_t>(enclosed.size(), 2) - 2);
}

// The pieces between the separators that no bracket or string encloses.
std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t place = 0; place < text.size();) {
    const Token token = first_token(text.substr(place));
    depth += token.kind == Kind::kGroup ? 1 : 0;
    depth -= token.text == ")" || token.text == "]" || token.text == "}" ? 1 : 0;
    if (depth == 0 && token.text[0] == separator) {
      pieces.push_back(text.substr(start, place - start));
      start = place + 1;
    }
    place += token.text.size();
  }
  if (start < text.size()) {
    pieces.push_back(text.substr(start));
  }
  return pieces;
}

// The items of a block are its lines, and those of any other group lie between commas.
std::string mutate_group(std::string_view group, std::string_view donor, Chance& chance) {
  const char separator = group.starts_with("{\n") ? '\n' : ',';
  std::vector<std::string_view> items = split(inside(group), separator);
  chance.change_list(items, split(inside(donor), separator));
  std::string result(1, group.front());
  for (std::size_t index = 0; index < items.size(); ++index) {
    result.append(index > 0 ? 1 : 0, separator).append(items[index]);
  }
  return result + group.back();
}

std::string mutate_number(std::string_view number, Chance& chance) {
  std::int64_t value = 0;
  const char* end = std::to_address(number.end());
  const bool is_integer = std::from_chars(std::to_address(number.begin()), end, value).ptr == end;
  return is_integer == chance.one_in(16) ? fmt::to_string(chance.real())
                                         : fmt::to_string(chance.integer(value));
}

// A token of `donor` that could stand where that at `index` does, since the same ones lead up to
// it.
std::string_view counterpart(const Text& text, std::size_t index, const Text& donor,
                             Chance& chance) {
  const Token& token = text.tokens()[index];
  for (std::size_t context = chance.one_in(4) ? 1 : 2; context > 0; --context) {
    const std::vector<std::size_t> candidates = donor.indices([&](std::size_t other) {
      const Token& candidate = donor.tokens()[other];
      return candidate.kind == token.kind && candidate.whole != token.whole &&
             (token.kind != Kind::kGroup || candidate.text == token.text) &&
             donor.before(other, 1) == text.before(index, 1) &&
             donor.before(other, context) == text.before(index, context);
    });
    if (!candidates.empty()) {
      return donor.tokens()[chance.pick(candidates)].whole;
    }
  }
  return token.whole;
}

std::string scrambled(std::string_view text, Chance& chance) {
  std::string bytes(text);
  chance.scramble(bytes);
  return bytes;
}

std::string replacement_for(const Token& token, std::string_view other, Chance& chance) {
  if (token.kind == Kind::kNumber) {
    return mutate_number(token.text, chance);
  }
  if (other != token.whole && (token.kind == Kind::kWord || chance.one_in(2))) {
    return std::string(other);
  }
  if (token.kind == Kind::kGroup) {
    return mutate_group(token.whole, other, chance);
  }
  // Strings hold expressions, and even JSON.
  if (token.kind == Kind::kString) {
    return fmt::format("{0}{1}{0}", token.text[0],
                       mutate_text(inside(token.text), inside(other), chance));
  }
  return scrambled(token.text, chance);
}

}  // namespace

std::string mutate_text(std::string_view file, std::string_view donor, Chance& chance) {
  const Text text(file);
  const Kind kind = chance.pick(
      std::array{Kind::kNumber, Kind::kNumber, Kind::kWord, Kind::kString, Kind::kGroup});
  // Another key only makes its entry go missing, so those are mostly left alone.
  const bool takes_keys = chance.one_in(8);
  std::vector<std::size_t> places = text.indices([&](std::size_t index) {
    const bool is_key = index + 1 < text.tokens().size() && text.tokens()[index + 1].text == ":";
    return text.tokens()[index].kind == kind && (takes_keys || !is_key);
  });
  if (places.empty()) {
    places =
        text.indices([&](std::size_t index) { return text.tokens()[index].kind != Kind::kMark; });
  }
  if (places.empty() || chance.one_in(8)) {
    return scrambled(file, chance);
  }
  const std::size_t index = chance.pick(places);
  const Token& token = text.tokens()[index];
  const std::string_view other =
      token.kind == Kind::kNumber ? "" : counterpart(text, index, Text(donor), chance);
  const std::string replacement = replacement_for(token, other, chance);
  // A size or a type that changes everywhere leaves the text consistent.
  return token.kind != Kind::kGroup && chance.one_in(4) ? text.with_each(token.text, replacement)
                                                        : text.with(token.whole, replacement);
}

}  // namespace mxc::fuzz
