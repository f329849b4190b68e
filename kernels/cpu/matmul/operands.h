// What the kernels of `linear` and `conv` share: the epilogue's operands.
#pragma once

#include <cstdint>

#include "kernels/cpu/factory.h"

namespace mxc::cpu {

// The epilogue of a `linear` or a `conv`, whose result has `columns` along its last axis.
Epilogue epilogue_of(const Launch& launch, std::int64_t columns, Activation activation);

}  // namespace mxc::cpu
