// Cuts a part out of a graph, as a model of its own.
#pragma once

#include <span>
#include <vector>

#include "ir/module.h"

namespace mxc {

struct Extract {
  Module module;  // Its inputs are called x0, x1, ..., and its outputs y0, y1, ...
  // The values of the whole graph that the inputs and the outputs stand for.
  Values inputs;
  Values outputs;
};

// Copies `nodes`, which belong to one graph and may come in any order, with the constants and other
// nodes without operands that they read. Whatever else they read becomes an input, and each result
// that another node uses becomes an output. `sizes` is applied to every dimension.
//
// The module fails the verifier if it has a symbol that its inputs' shapes do not determine.
Extract extract_module(std::span<const Node* const> nodes, const Substitution& sizes = {});

}  // namespace mxc
