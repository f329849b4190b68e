// arg_sort, for every type. A line is sorted by one thread, as pairs of an integer key and a
// position. No two pairs are equal, which makes the order stable.
#pragma once

#include "kernels/cpu/factory.h"

namespace mxc::cpu {

extern const KernelFactory kArgSortKernel;

}  // namespace mxc::cpu
