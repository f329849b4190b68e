// An elementwise node, or a `fused` region of them, as code for the kernel in program.cu.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "ir/graph.h"
#include "kernels/cuda/elementwise/arguments.h"

namespace mxc::cuda {

// The payload, if `value` is a constant of one element. A program has those in its code.
const Constant* scalar_of(const Value* value);

struct Program {
  // Nothing if a region is more than elementwise ops and scalar constants that give one result, or
  // is too large for the kernel.
  static std::optional<Program> of(const Node& node);

  Code code;
  // The operands of the node that the code loads, in the order of their numbers there.
  std::vector<std::size_t> loaded;
};

}  // namespace mxc::cuda
