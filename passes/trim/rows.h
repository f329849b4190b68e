// Computes only the rows that are used.
#pragma once

#include "ir/graph.h"
#include "passes/rewrite/log.h"

namespace mxc {

// A slice or a gather moves towards the inputs, through each op that treats those rows one by one
// and whose other rows nothing reads. A classifier that reads one token then runs its last layer
// for that token alone.
void trim_rows(Graph& graph, RewriteLog& log);

}  // namespace mxc
