// Pooling.
#pragma once

#include "kernels/cuda/factory.h"

namespace mxc::cuda {

extern const KernelFactory kPoolKernel;

}  // namespace mxc::cuda
