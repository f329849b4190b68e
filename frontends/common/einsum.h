// Einsum, as matrix products of two operands at a time, from left to right.
#pragma once

#include <string>

#include "ir/builder.h"

namespace mxc::decompose {

Value* einsum(Builder& builder, std::string equation, const Values& inputs);

}  // namespace mxc::decompose
