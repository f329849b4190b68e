// Resampling.
#pragma once

#include "kernels/cuda/factory.h"

namespace mxc::cuda {

extern const KernelFactory kResizeKernel;

}  // namespace mxc::cuda
