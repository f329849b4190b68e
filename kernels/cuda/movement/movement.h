// The kernels that move elements of any type, and those of the ops without operands.
#pragma once

#include "kernels/cuda/factory.h"

namespace mxc::cuda {

Kernel make_copy_kernel();

extern const KernelFactory kConcatKernel;
extern const KernelFactory kPadKernel;
extern const KernelFactory kDimsKernel;
extern const KernelFactory kIotaKernel;

extern const KernelFactory kGatherKernel;
extern const KernelFactory kGatherElementsKernel;
extern const KernelFactory kScatterKernel;

}  // namespace mxc::cuda
