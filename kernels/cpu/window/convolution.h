// Picks the kernel for `conv`, `convolve` and `joined_conv` on f32.
#pragma once

#include "kernels/cpu/factory.h"

namespace mxc::cpu {

extern const KernelFactory kConvolutionKernel;

// kNone for a `convolve`.
Activation convolution_activation(const Node& node);

// Whether the graph allows Winograd's algorithm for the node, and there is a kernel for it.
bool may_use_winograd(const Node& node);

}  // namespace mxc::cpu
