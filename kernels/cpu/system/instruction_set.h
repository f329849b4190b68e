// Which of the CPU's instruction sets the kernels run.
#pragma once

#include <string_view>

#include "kernels/cpu/simd/simd.h"

namespace mxc::cpu {

// The table of this name. Without one, that which MXC_CPU_ISA names, to which oneDNN is then held
// too, or else the best. Raises an Error of kind kResource that lists the sets if it is not there.
const Simd& select_simd(std::string_view name);

}  // namespace mxc::cpu
