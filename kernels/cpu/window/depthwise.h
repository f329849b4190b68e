// Convolution on f32 with a filter for each channel, along any axes and with any window.
#pragma once

#include "kernels/cpu/factory.h"

namespace mxc::cpu {

// For a convolution that is not transposed: whether each of its groups has one channel in and out.
bool is_depthwise(const Node& node);

Kernel make_depthwise_convolution(const Node& node, const KernelContext& context);

}  // namespace mxc::cpu
