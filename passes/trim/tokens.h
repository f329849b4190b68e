// The shapes of values that have a row for each token of a padded batch.
#pragma once

#include <cstdint>

#include "ir/graph.h"

namespace mxc {

struct Tokens {
  bool operator==(const Tokens&) const = default;

  // Those of an attention's keys.
  static Tokens of_keys(const Node& attention) {
    return {.batch = attention.operand(1)->dim(0), .length = attention.operand(1)->dim(1)};
  }

  Shape shape() const { return {batch, length}; }
  Dim count() const { return batch * length; }

  // The leading axes of `x` that count the tokens: [batch, length], [batch · length], or none.
  Axes axes_of(const Value* x) const {
    if (x->rank() >= 2 && x->dim(0) == batch && x->dim(1) == length) {
      return {0, 1};
    }
    return x->rank() >= 1 && x->dim(0) == count() ? Axes{0} : Axes{};
  }

  // The shape of one token's row.
  Shape row_of(const Value* x) const {
    return {x->shape().begin() + std::ssize(axes_of(x)), x->shape().end()};
  }

  // Whether the results of `node` have a row for each token, which needs no other token's row of
  // any operand but the keys and values of an attention.
  bool is_row_wise(const Node& node) const;
  // For such a node: whether it reads this operand token by token.
  bool carries(const Node& node, std::size_t operand) const;

  Dim batch;
  Dim length;
};

}  // namespace mxc
