// Elementwise ops and `fused` regions of them, in one launch, for operands of any type and strides.
#pragma once

#include "kernels/cuda/factory.h"

namespace mxc::cuda {

extern const KernelFactory kElementwiseKernel;

}  // namespace mxc::cuda
