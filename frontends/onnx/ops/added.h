// ONNX nodes that stand for an op of a plug-in.
#pragma once

#include "frontends/onnx/ops/call.h"

namespace mxc::from_onnx {

// The node's inputs are the op's operands, and its attributes are the op's of the same names.
Values convert_added_op(const Op& op, Call& call);

}  // namespace mxc::from_onnx
