// Finds the subgraphs that could become one kernel.
#pragma once

#include <vector>

#include "compiler/suggest/saving.h"

namespace mxc {

// Subgraphs of two launches or more, in the order of their roots. Each is made of whole launches
// and the views between them, and has only nodes that a rule can match. The search grows the most
// promising ones first, and looks at a bounded number.
std::vector<Subgraph> find_candidates(const Graph& graph, const SavingModel& model);

}  // namespace mxc
