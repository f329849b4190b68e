// Convolution on f32 as a WindowProduct with packed filters.
#pragma once

#include "kernels/cpu/factory.h"

namespace mxc::cpu {

// Whether the kernel below looks for zeros in the node's image, and skips them where they are many.
bool skips_zeros(const Simd& simd, const Node& node);

// For a convolution with one group that is not transposed.
Kernel make_gemm_convolution(const Node& node, const KernelContext& context);

}  // namespace mxc::cpu
