// The narrowing ops that work a row at a time: `narrow`, the norms and `silu_gate`. Floats that are
// not kept go no further than a buffer of one row.
#pragma once

#include "kernels/cpu/factory.h"

namespace mxc::cpu {

extern const KernelFactory kNarrowRowsKernel;

}  // namespace mxc::cpu
