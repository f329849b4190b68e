// Writes a subgraph as a rule that fuses it.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "compiler/suggest/saving.h"

namespace mxc {

// Equal for subgraphs with the same ops, wiring, attributes, scalars, element types and ranks, and
// with axes of size 1 in the same places. Other sizes, and weights, do not count.
std::string structure_of(const Subgraph& subgraph);

// A `fusion` that matches all of `occurrences`, which have one structure. Sizes that are equal in
// each of them share a name, and the others are left free.
std::string write_rule(std::string_view name, std::span<const Subgraph> occurrences);

}  // namespace mxc
