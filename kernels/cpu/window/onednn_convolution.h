// Grouped and depthwise convolutions, and those whose weight is no constant, on oneDNN.
//
// A constant weight is packed ahead of the runs, and a variable one in each. The scratchpad comes
// from the arena. oneDNN runs on one thread at a time, for one image and some of the groups, so
// OpenMP starts no threads. The epilogue is ours, because its relu loses NaNs.
#pragma once

#include "kernels/cpu/factory.h"

namespace mxc::cpu {

Refusal onednn_refusal(const Node& node);
Kernel make_onednn_convolution(const Node& node, const KernelContext& context);

}  // namespace mxc::cpu
