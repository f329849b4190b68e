// The window of a pool or a convolution, at one shape.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/cuda/factory.h"
#include "kernels/cuda/window/arguments.h"

namespace mxc::cuda {

// If the result cannot fit a PixelGrid, even in the largest shares for a thread.
Refusal refuse_large_grid(const Node& node);
// That, or unless the image's spatial axes fit a SlidingWindow.
Refusal refuse_large_image(const Node& node);

// `taps` has an entry for each spatial axis.
SlidingWindow sliding_window(const Node& node, std::span<const std::int64_t> taps,
                             const Signature& signature, bool transposed = false);

}  // namespace mxc::cuda
