// Where a pool finds its maxima.
#pragma once

#include "ir/ops/window.h"

namespace mxc::from_onnx {

// For channels-first images: the position in all of `x` of the first tap that has each of the
// `maxima`. Within a channel, positions count the last axis fastest unless `is_column_major`.
Value* positions_of_maxima(Builder& builder, Value* x, Value* maxima, const Extents& taps,
                           const ops::Window& window, bool is_column_major);

}  // namespace mxc::from_onnx
