// Times two things in turns, so that whatever else the machine does affects both alike.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "compiler/profile/timing.h"

namespace mxc {

// Each runs its side once, and returns the milliseconds that this took.
using Contenders = std::array<std::function<double()>, 2>;

// Returns each side's time in each round. The sides go first in alternate rounds. A turn is the
// median of a few runs, so a quick side is not charged for the caches that the other has filled.
std::array<std::vector<double>, 2> time_in_turns(const Contenders& sides, const Series& rounds);

}  // namespace mxc
