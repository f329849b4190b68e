// Attention on f32 tensors whose products may round their factors to bf16.
#pragma once

#include "ir/graph.h"

namespace mxc::cpu {

// Each has the operands and the attributes of the op that it is named after.
extern const Op kBFloatAttention;
extern const Op kBFloatPackedAttention;
extern const Op kBFloatRelativeAttention;

// The one of these that stands for an attention on bf16, and for any other node its own op.
const Op& bfloat_attention_for(const Node& node);
bool is_bfloat_attention(const Node& node);

}  // namespace mxc::cpu
