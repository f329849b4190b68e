// What the bias and the masks of an attention hide.
//
// The level of a key, for a query, is what they make of a score of 0:
//   level = select(mask, 0, masked_score) + bias
#pragma once

#include <optional>

#include "ir/formula.h"
#include "ir/ops/reduction.h"

namespace mxc {

class Cloner;

// How far down the constants of its mask or bias can take a key's level; infinite for a bias that
// is an input. It is only a guess at what to look for. Nothing if the attention hides no keys, or
// the same ones whatever the inputs are.
std::optional<double> penalty_of(const Node& attention);

// Whether its bias and mask are the same for all heads and queries.
bool hides_keys_alike(const Node& attention);

// Whether the two give their keys the same levels.
bool hide_same_keys(const Node& attention, const Node& other);

// The levels of an attention's keys. Each result has two axes, either of which may be stretched.
class KeyLevels {
 public:
  // `cloner` gives the values that stand for the attention's operands.
  KeyLevels(Builder& builder, const Node& attention, const Cloner& cloner);

  // bool [B, T]: whether the key's level is above `floor`, or a NaN, for any head and query.
  Formula any_above(double floor) const;
  // [B, S]: the highest level that the query gives a key, in the head where that is lowest. For a
  // query that is masked itself, it is at most `floor`.
  Formula highest(double floor) const;

 private:
  Builder* builder_;
  Formula levels_;
  Value* query_mask_;
  double masked_score_;
};

// Reduces those of the axes that are not 1, and drops them all.
Formula collapse(Builder& builder, Value* x, Reduction kind, const Axes& axes);

}  // namespace mxc
