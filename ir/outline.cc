#include "ir/outline.h"

#include <memory>
#include <ranges>
#include <utility>

#include "ir/clone.h"
#include "ir/folding.h"
#include "ir/ops/control.h"
#include "ir/ops/source.h"

namespace mxc {

Value* outline(Builder builder, std::span<const Node* const> chain) {
  auto body = std::make_unique<Graph>(&builder.graph());
  Builder inside(*body);
  Cloner copies;
  Values operands;
  Origin origin;
  for (const Node* node : std::views::reverse(chain)) {
    for (Value* operand : node->operands()) {
      if (copies[operand] != operand) {
        continue;
      }
      if (const Constant* constant = operand->rank() == 0 ? constant_of(operand) : nullptr) {
        copies.map(operand, ops::constant(inside, *constant));
      } else {
        copies.map(operand, body->add_argument(operand->type()));
        operands.push_back(operand);
      }
    }
    if (node->is(ops::kFused)) {
      copies.map(node->result(),
                 Cloner().inline_graph(inside, node->region(0), copies[node->operands()]).front());
    } else {
      copies.clone(inside, *node);
    }
    origin.merge(node->origin());
  }
  ops::yield(inside, {copies[chain.front()->result()]});
  builder.set_origin(origin);
  return ops::fused(builder, operands, std::move(body)).front();
}

}  // namespace mxc
