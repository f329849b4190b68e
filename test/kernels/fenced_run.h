// Shows that kernels can work on a caller's buffers, which have no slack around them.
#pragma once

#include <span>

#include "runtime/session.h"

namespace mxc::testing {

// Each input and output ends where an inaccessible page begins, and so is aligned no better than
// its size. Inputs cannot be written, and outputs start out dirty. The session runs on the host.
Tensors run_fenced(Session& session, std::span<const Tensor> inputs);

}  // namespace mxc::testing
