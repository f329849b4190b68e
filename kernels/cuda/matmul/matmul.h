// `matmul` and `linear`.
#pragma once

#include "kernels/cuda/factory.h"

namespace mxc::cuda {

// It takes no activation: see adapt/activations.h.
extern const KernelFactory kProductKernel;

}  // namespace mxc::cuda
