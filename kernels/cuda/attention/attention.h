// Attention of each kind, and `rope`.
#pragma once

#include "kernels/cuda/factory.h"

namespace mxc::cuda {

// Also for packed and relative attention. It refuses f64, and heads that may have more than 128
// features.
extern const KernelFactory kAttentionKernel;
extern const KernelFactory kRopeKernel;

}  // namespace mxc::cuda
