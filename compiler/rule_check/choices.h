// The random decisions from which an instance of a rule is built. They are recorded, so that an
// instance can be varied by forgetting a few of them, and shrunk by lowering them.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <source_location>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "ir/support/random.h"

namespace mxc::rule_check {

// A decision is known by the call that makes it and by the part of the pattern that it is for, so a
// change to one leaves the others as they were. Of its values, 0 is the simplest.
struct Decision {
  std::uint64_t key = 0;
  std::uint64_t site = 0;
  std::int64_t value = 0;
};
using Decisions = std::vector<Decision>;

class Choices {
 public:
  using Site = std::source_location;
  // What becomes of a decision that is not among the earlier ones.
  enum class Missing : std::uint8_t { kDrawn, kSimplest };

  Choices(const Decisions& earlier, Missing missing, std::uint64_t seed);

  // A number in [0, count), for which the caller has drawn a candidate.
  std::int64_t decide(std::int64_t drawn, std::int64_t count, Site site = Site::current());
  std::int64_t below(std::int64_t count, Site site = Site::current());
  bool chance(double probability, Site site = Site::current());
  // An item that is listed twice is twice as likely.
  template <typename T>
  T among(std::initializer_list<T> items, Site site = Site::current()) {
    return std::data(items)[below(std::ssize(items), site)];
  }

  // Calls `action`, whose decisions are for this part of the current part.
  template <typename Action>
  auto within(std::uint64_t part, const Action& action) {
    const std::uint64_t outer = std::exchange(scope_, mix(scope_, part));
    auto result = action();
    scope_ = outer;
    return result;
  }

  // For what shapes the candidates, and need not be recorded.
  Random& random() { return random_; }
  const Decisions& made() const { return made_; }

 private:
  static std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
    return Random(Random(a).bits() + b).bits();
  }

  std::unordered_map<std::uint64_t, std::int64_t> earlier_;
  Missing missing_;
  Random random_;
  std::uint64_t scope_ = 0;
  Decisions made_;
  std::unordered_set<std::uint64_t> keys_;
};

}  // namespace mxc::rule_check
