// A rewrite rule: a pattern, conditions, and a replacement.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "passes/rewrite/match.h"
#include "passes/rewrite/pattern.h"

namespace mxc {

// A rule only builds the replacement for the root's result. The driver does the rest, and refuses a
// replacement that has another type or that needs a new guard.
struct Rule {
  enum class Kind : std::uint8_t {
    // Takes the place of all covered nodes, so only the root's result may be used outside them.
    kFusion,
    // Takes the place of the root. Other covered nodes stay for as long as they are used.
    kSimplification,
  };

  struct Requirement {
    std::string refusal;
    std::function<bool(const Match&)> holds;
  };

  // Returns the new value, or null for no change.
  using Replacement = std::function<Value*(Match&, Builder&)>;

  // `refusal` says what is wrong where the condition does not hold.
  Rule when(std::function<bool(const Match&)> holds, std::string_view refusal) && {
    requirements.push_back({.refusal = std::string(refusal), .holds = std::move(holds)});
    return std::move(*this);
  }

  Rule rewrite(Replacement build) && {
    replacement = std::move(build);
    return std::move(*this);
  }

  std::string name;
  Kind kind = Kind::kFusion;
  Pattern pattern;
  std::vector<Requirement> requirements;
  Replacement replacement;
  // Numbers that the conditions mention. `check-rules` tries them as sizes and as constants.
  std::vector<double> numbers;
};

using Rules = std::vector<Rule>;

inline Rule fusion(std::string_view name, Pattern pattern) {
  return {.name = std::string(name), .kind = Rule::Kind::kFusion, .pattern = std::move(pattern)};
}

inline Rule simplification(std::string_view name, Pattern pattern) {
  return {.name = std::string(name),
          .kind = Rule::Kind::kSimplification,
          .pattern = std::move(pattern)};
}

inline Rules join(const std::vector<Rules>& sets) {
  Rules all;
  for (const Rules& rules : sets) {
    all.insert(all.end(), rules.begin(), rules.end());
  }
  return all;
}

}  // namespace mxc
