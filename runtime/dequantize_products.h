// Quantised products that a back end has no integer kernel for.
#pragma once

#include <optional>
#include <string>

#include "ir/graph.h"

namespace mxc {

// A `quantized_linear` or `quantized_conv` that has a refusal becomes a float product of its
// dequantised operands. Its decomposition would compute in f64.
void dequantize_refused_products(Graph& graph, std::optional<std::string> (*refusal)(const Node&));

}  // namespace mxc
