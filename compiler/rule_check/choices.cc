#include "compiler/rule_check/choices.h"

#include <algorithm>

#include "ir/support/error.h"

namespace mxc::rule_check {

Choices::Choices(const Decisions& earlier, Missing missing, std::uint64_t seed)
    : missing_(missing), random_(seed) {
  for (const Decision& decision : earlier) {
    earlier_.emplace(decision.key, decision.value);
  }
}

std::int64_t Choices::decide(std::int64_t drawn, std::int64_t count, Site site) {
  const std::uint64_t place = mix(site.line(), site.column());
  std::uint64_t key = mix(scope_, place);
  while (!keys_.insert(key).second) {
    key = mix(key, place);
  }
  std::int64_t value = missing_ == Missing::kDrawn ? drawn : 0;
  if (const auto found = earlier_.find(key); found != earlier_.end()) {
    value = found->second;
  }
  made_.push_back({.key = key, .site = place, .value = std::min(value, count - 1)});
  return made_.back().value;
}

std::int64_t Choices::below(std::int64_t count, Site site) {
  require(count > 0, "an operand has too few axes");
  return decide(random_.integer(0, count - 1), count, site);
}

bool Choices::chance(double probability, Site site) {
  return decide(random_.real(0, 1) < probability ? 1 : 0, 2, site) != 0;
}

}  // namespace mxc::rule_check
