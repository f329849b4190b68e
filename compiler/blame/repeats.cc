#include "compiler/blame/repeats.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace mxc {
namespace {

constexpr std::size_t kMaxDigits = 9;

// words[0] numbers[0] words[1] ... words.back()
struct SplitLine {
  std::vector<std::string> words{""};
  std::vector<std::string> numbers;
};

SplitLine split(std::string_view line) {
  SplitLine parts;
  bool is_quoted = false;
  while (!line.empty()) {
    const std::size_t digits = std::min(line.find_first_not_of("0123456789"), line.size());
    const std::size_t length = std::max<std::size_t>(digits, line.front() == '\\' ? 2 : 1);
    const std::string_view token = line.substr(0, length);
    if (is_quoted && digits > 0 && digits <= kMaxDigits) {
      parts.numbers.emplace_back(token);
      parts.words.emplace_back();
    } else {
      is_quoted = is_quoted != (token == "\"");
      parts.words.back() += token;
    }
    line.remove_prefix(token.size());
  }
  return parts;
}

std::string range_of(const std::vector<SplitLine>& group, std::size_t place) {
  std::set<int> values;
  for (const SplitLine& line : group) {
    values.insert(std::stoi(line.numbers[place]));
  }
  const int low = *values.begin();
  const int high = *values.rbegin();
  if (low == high) {
    return group.front().numbers[place];
  }
  return high - low + 1 == std::ssize(values) ? fmt::format("{{{}..{}}}", low, high) : "*";
}

}  // namespace

std::vector<Repeat> join_repeats(std::span<const std::string> lines) {
  std::map<std::vector<std::string>, std::size_t> group_of;
  std::vector<std::vector<SplitLine>> groups;
  for (const std::string& line : lines) {
    SplitLine parts = split(line);
    const std::size_t group = group_of.emplace(parts.words, groups.size()).first->second;
    groups.resize(group_of.size());
    groups[group].push_back(std::move(parts));
  }
  std::vector<Repeat> repeats;
  for (const std::vector<SplitLine>& group : groups) {
    const std::vector<std::string>& words = group.front().words;
    std::string text = words.front();
    for (std::size_t i = 1; i < words.size(); ++i) {
      text += range_of(group, i - 1) + words[i];
    }
    repeats.push_back({.text = std::move(text), .count = group.size()});
  }
  return repeats;
}

}  // namespace mxc
