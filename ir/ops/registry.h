// Finds ops by name.
#pragma once

#include <span>
#include <string_view>

#include "ir/op.h"

namespace mxc::ops {

// The built-in ones.
std::span<const Op* const> all();

// A built-in op, or one of a loaded plug-in. Null if there is no such op.
const Op* find(std::string_view name);

}  // namespace mxc::ops
