// Finds the places where a rule almost applies.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/blame/site.h"
#include "passes/rewrite/rule.h"

namespace mxc {

struct NearMiss {
  // From the furthest to the nearest.
  enum class Kind : std::uint8_t {
    kPartial,   // The pattern matches down to some node, and perhaps no further.
    kOneFault,  // The pattern matches but for one thing.
    kRefused,   // The pattern matches, and a condition does not hold.
  };

  Kind kind = Kind::kPartial;
  std::size_t matched_nodes = 0;
  Site site;
  std::string reason;
};

// Whether the miss says something even about a rule that nobody asked after.
bool is_telling(const NearMiss& miss);

// These leave the graph as it was.

// One for each node at which the rule does not apply, but whose op starts its pattern.
std::vector<NearMiss> misses_of(const Rule& rule, Graph& graph);
bool applies_somewhere(const Rule& rule, Graph& graph);

}  // namespace mxc
