// NumPy's matrix product.
#pragma once

#include "ir/builder.h"

namespace mxc::decompose {

// Either may be a vector, and the leading axes broadcast.
Value* multiply_matrices(Builder& builder, Value* a, Value* b);

}  // namespace mxc::decompose
