// What `run_decompositions()` leaves of scaled_dot_product_attention.
#pragma once

#include "ir/builder.h"

namespace mxc::from_torch {

// PyTorch spells the weights as where(every score of the row is -inf, 0, softmax(scores)). If the
// operands are those, gives the same weights as the attention op has them; otherwise null.
Value* as_guarded_softmax(Builder& builder, Value* condition, Value* if_true, Value* if_false);

}  // namespace mxc::from_torch
