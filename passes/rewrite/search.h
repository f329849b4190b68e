// Finds the ways in which a pattern matches.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "passes/rewrite/match.h"
#include "passes/rewrite/pattern.h"

namespace mxc {

// Calls `accept` with each match at `root`, until it returns true. Returns whether it did.
// Raises an Error if that takes more than a fixed number of steps.
bool search(const Pattern& pattern, Node& root, const std::function<bool(const Match&)>& accept);

// The one thing that keeps a pattern from matching, or else where the search came furthest.
struct Miss {
  std::size_t matched_nodes = 0;        // The root included; 0 if its op is not the pattern's.
  const Pattern::Form* part = nullptr;  // What was wanted.
  const Value* value = nullptr;         // What was there; null for an absent operand.
  std::string reason;                   // Both in words; for text, with the statement and its line.
  bool is_only_fault = false;           // All else matches, and is counted.
};

// Nothing if the pattern matches at `root`. A rule's conditions are no part of its pattern.
std::optional<Miss> nearest_miss(const Pattern& pattern, Node& root);

// Whether `actual` is `wanted` but for rounding to `dtype`.
bool is_rounding_of(double actual, double wanted, DType dtype);

// The value of a constant without axes.
std::optional<double> scalar_of(const Value* value);

}  // namespace mxc
