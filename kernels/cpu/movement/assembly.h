// Kernels that copy runs of elements, of any type and strides, into a dense result.
#pragma once

#include "kernels/cpu/factory.h"

namespace mxc::cpu {

Kernel make_copy_kernel(const Simd& simd);
extern const KernelFactory kConcatKernel;
extern const KernelFactory kPadKernel;

}  // namespace mxc::cpu
