// Words for where a pattern and a graph part ways.
#pragma once

#include <cstdint>
#include <string>

#include "passes/rewrite/pattern.h"

namespace mxc {

// From the furthest miss to the nearest.
enum class Mismatch : std::uint8_t {
  kKind,  // Another op, no scalar, or an operand that is there or not.
  kFactors,
  kOtherValue,  // A part that the pattern has twice meets two values.
  kAttribute,
  kMoreOperands,
  kTest,
  kInTheWay,  // A node, such as a cast, stands between the part and what it would match.
  kNumber,
};

// What the part matches; for one that was read from text, its statement and line.
std::string wanted(const Pattern::Form& part);

// `value` is null where there is none. `number` is the one that was found, for kNumber.
std::string describe(Mismatch mismatch, const Pattern::Form& part, const Value* value,
                     double number);

// "the rule NAME (FILE:LINE)", for a part that was read from text.
std::string owner_of(const Pattern::Form& part);

}  // namespace mxc
