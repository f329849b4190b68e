// Translates a model's graph into the IR, node by node.
#pragma once

#include <cstddef>
#include <set>

#include "frontends/onnx/import.h"
#include "frontends/onnx/source.h"
#include "ir/graph.h"

namespace mxc::from_onnx {

// Fills `graph`, whose arguments are the inputs with these names. Constants stand for the `fixed`
// ones. After an Error, the graph holds the guards made until then, and `wanted` the positions of
// the inputs whose values would get past it, if there are such.
void translate(const SourceModel& model, const Names& input_names, const InputValues& fixed,
               Graph& graph, std::set<std::size_t>& wanted);

}  // namespace mxc::from_onnx
