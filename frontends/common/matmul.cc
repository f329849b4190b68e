#include "frontends/common/matmul.h"

#include "frontends/common/axes.h"
#include "frontends/common/broadcasting.h"
#include "ir/ops/matmul.h"

namespace mxc::decompose {

Value* multiply_matrices(Builder& builder, Value* a, Value* b) {
  require_rank_at_least(a, 1, "the first input");
  require_rank_at_least(b, 1, "the second input");
  Axes added;
  if (a->rank() == 1) {
    a = unsqueeze(builder, a, {0});
    added.push_back(-2);
  }
  if (b->rank() == 1) {
    b = unsqueeze(builder, b, {1});
    added.push_back(-1);
  }
  const Values operands = stretch(builder, {a, b}, /*kept_axes=*/2);
  return squeeze(builder, ops::matmul(builder, operands[0], operands[1]), added);
}

}  // namespace mxc::decompose
