// Bounds the Euclidean length of the heads that a projection makes from a normalised row.
#pragma once

#include <optional>

#include "ir/graph.h"

namespace mxc {

// For f32 [B, S, H, D] that is a run of the columns of linear(norm(...)), all with constant
// parameters; nothing for any other value. It is far below the bound by elements.
std::optional<double> longest_head(const Value& heads);

}  // namespace mxc
