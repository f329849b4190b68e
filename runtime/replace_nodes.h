// The walk that a back end's adapt steps share.
#pragma once

#include <memory>

#include "ir/builder.h"
#include "ir/ops/layout.h"
#include "ir/ops/op_set.h"

namespace mxc {

// Calls `rewrite(builder, node)` for each node, in regions too. Where it gives a value, that
// replaces the node. The body of a plug-in's fusion stays: the interpreter checks the kernel by it.
template <typename Rewrite>
void replace_nodes(Graph& graph, const Rewrite& rewrite) {
  for (Node* node = graph.first(); node != nullptr;) {
    for (const std::unique_ptr<Graph>& region : node->regions()) {
      if (ops::op_set_of(node->op()) == nullptr) {
        replace_nodes(*region, rewrite);
      }
    }
    Node* next = node->next();
    Builder builder = Builder::before(*node);
    if (Value* replacement = rewrite(builder, *node)) {
      node->result()->replace_uses_with(ops::as_type(builder, replacement, node->result()->type()));
      graph.erase(*node);
    }
    node = next;
  }
}

}  // namespace mxc
