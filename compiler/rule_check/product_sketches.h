// What `fill_in` does for products, and for ops with a sliding window.
#pragma once

#include "compiler/rule_check/sketch.h"

namespace mxc::rule_check {

void sketch_attention(Sketch& s, const TensorType& result);
void sketch_matmul(Sketch& s, const TensorType& result);
void sketch_linear(Sketch& s, const TensorType& result);
void sketch_convolution(Sketch& s, const TensorType& result);
void sketch_pool(Sketch& s, const TensorType& wanted);

}  // namespace mxc::rule_check
