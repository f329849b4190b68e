// Convolution on f32 with a product for each group: [pixels, taps · the group's channels] times the
// group's packed filters. A group with fewer filters than a vector has lanes leaves the rest idle.
#pragma once

#include "kernels/cpu/factory.h"

namespace mxc::cpu {

// For a convolution that is not transposed.
Kernel make_grouped_convolution(const Node& node, const KernelContext& context);

}  // namespace mxc::cpu
