// The geometry that Conv shares with other ops.
#pragma once

#include "frontends/onnx/ops/call.h"
#include "ir/ops/window.h"

namespace mxc::from_onnx {

// The window as its attributes give it, before any automatic padding.
ops::Window given_window(Call& call, std::size_t rank);

// For the image in the call's first input.
ops::Window convolution_window(Call& call, const Value* weight, bool transposed);

}  // namespace mxc::from_onnx
