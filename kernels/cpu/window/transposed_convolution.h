// Transposed convolution in two passes. The product [input pixels, channels] × [channels,
// taps · output channels] gives what each pixel contributes through each tap; then each line of the
// output adds up the contributions that land on it. Each group has a product of its own.
#pragma once

#include "kernels/cpu/factory.h"

namespace mxc::cpu {

Kernel make_transposed_convolution(const Node& node, const KernelContext& context);

}  // namespace mxc::cpu
