// Kernels that work along axes.
#pragma once

#include "kernels/cuda/factory.h"

namespace mxc::cuda {

extern const KernelFactory kSoftmaxKernel;
extern const KernelFactory kReduceKernel;
extern const KernelFactory kArgReduceKernel;
extern const KernelFactory kArgSortKernel;
extern const KernelFactory kScanKernel;

}  // namespace mxc::cuda
