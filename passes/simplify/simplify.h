// The simplifications that are no rules, and the loop that runs them all.
#pragma once

#include <cstdint>
#include <string_view>

#include "passes/rewrite/log.h"
#include "passes/rewrite/rule.h"

namespace mxc {

// Replaces each node with an equal one before it, in its own graph or one around it. Returns how
// many.
std::int64_t eliminate_common_subexpressions(Graph& graph, const RewriteLog& log = {});

// Replaces each `if` whose condition is a constant with the branch taken. Returns how many.
std::int64_t inline_decided_branches(Graph& graph, const RewriteLog& log = {});

// Replaces the composites that `wanted` picks with their decompositions.
void decompose(Graph& graph, bool (*wanted)(const Node&));

// What the log calls the rewrites above.
inline constexpr std::string_view kMergeEqualNodes = "cse";
inline constexpr std::string_view kInlineBranch = "inline-branch";

Rules simplification_rules();

// Applies the simplification rules and then `more`, merges equal nodes and inlines branches, until
// nothing changes.
void simplify(Graph& graph, const Rules& more, RewriteLog& log);

}  // namespace mxc
