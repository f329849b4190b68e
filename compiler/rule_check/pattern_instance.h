// Builds a graph from a pattern.
#pragma once

#include <map>
#include <string>

#include "compiler/rule_check/palette.h"
#include "ir/builder.h"
#include "passes/rewrite/pattern.h"

namespace mxc::rule_check {

struct Draft {
  Value* result = nullptr;                    // The value that should match.
  std::map<std::string, const Value*> names;  // Those that a text rule gives, with the `%`.
};

// Adds inputs and nodes, of which some may stay unused. Raises an Error if the choices lead to no
// graph.
Draft instantiate(const Pattern& pattern, Palette& palette, Builder& builder);

}  // namespace mxc::rule_check
