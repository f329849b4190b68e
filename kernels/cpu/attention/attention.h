// The kernels of attention, relative_attention and packed_attention, and of their bf16 twins.
#pragma once

#include "kernels/cpu/factory.h"

namespace mxc::cpu {

extern const KernelFactory kAttentionKernel;  // Also for relative_attention.
extern const KernelFactory kPackedAttentionKernel;

}  // namespace mxc::cpu
