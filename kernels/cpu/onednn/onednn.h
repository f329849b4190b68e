// All that the back end asks of oneDNN. Without MXC_ONEDNN, absent.cc stands in for this folder.
#pragma once

#include <string_view>

#include "kernels/cpu/factory.h"

namespace mxc::cpu {

// Keeps oneDNN to its counterpart of one of our instruction sets, if it has one.
void limit_onednn(std::string_view instruction_set);

// Of a convolution.
Refusal onednn_refusal(const Node& node);

// A constant weight is packed ahead of the runs, and a variable one in each. The scratchpad comes
// from the arena. oneDNN runs on one thread at a time, for one image and some of the groups, so
// OpenMP starts no threads. The epilogue is ours, because its relu loses NaNs.
Kernel make_onednn_convolution(const Node& node, const KernelContext& context);

}  // namespace mxc::cpu
