#include "ir/outline.h"

#include <algorithm>
#include <memory>
#include <ranges>
#include <utility>

#include "ir/clone.h"
#include "ir/folding.h"
#include "ir/ops/control.h"
#include "ir/ops/source.h"

namespace mxc {
namespace {

class Outliner {
 public:
  explicit Outliner(Builder builder)
      : builder_(std::move(builder)), body_(std::make_unique<Graph>(&builder_.graph())) {}

  void pass(Value* operand) {
    Value* argument = body_->add_argument(operand->type());
    if (is_outside(operand)) {
      copies_.map(operand, argument);
    }
    operands_.push_back(operand);
  }

  // Copies the value into the body, with all that it is computed from.
  void sink(Value* value) {
    if (const Constant* constant = constant_of(value)) {
      copies_.map(value, ops::constant(inside_, *constant));
      return;
    }
    invariant(value->producer() != nullptr, "a fusion reads an input that is not its operand");
    copy(*value->producer(), [this](Value* operand) { sink(operand); });
  }

  // `bring` gets each value that the chain reads and that the body does not have yet.
  Value* finish(std::span<const Node* const> chain, const Op& op,
                const std::function<void(Value*)>& bring) {
    Origin origin;
    for (const Node* node : std::views::reverse(chain)) {
      copy(*node, bring);
      origin.merge(node->origin());
    }
    ops::yield(inside_, {copies_[chain.front()->result()]});
    builder_.set_origin(origin);
    Regions regions;
    regions.push_back(std::move(body_));
    return builder_.create_node(op, operands_, {}, std::move(regions)).result();
  }

 private:
  bool is_outside(Value* value) const { return value != nullptr && copies_[value] == value; }

  void copy(const Node& node, const std::function<void(Value*)>& bring) {
    for (Value* operand : node.operands()) {
      if (is_outside(operand)) {
        bring(operand);
      }
    }
    if (node.is(ops::kFused)) {
      copies_.map(node.result(),
                  Cloner().inline_graph(inside_, node.region(0), copies_[node.operands()]).front());
    } else {
      copies_.clone(inside_, node);
    }
  }

  Builder builder_;
  std::unique_ptr<Graph> body_;
  Builder inside_{*body_};
  Cloner copies_;
  Values operands_;
};

}  // namespace

Value* outline(Builder builder, std::span<const Node* const> chain) {
  Outliner outliner(std::move(builder));
  return outliner.finish(chain, ops::kFused, [&](Value* operand) {
    if (operand->rank() == 0 && constant_of(operand) != nullptr) {
      outliner.sink(operand);
    } else {
      outliner.pass(operand);
    }
  });
}

Value* outline(Builder builder, std::span<const Node* const> chain, const Op& op,
               const Values& operands) {
  Outliner outliner(std::move(builder));
  for (Value* operand : operands) {
    outliner.pass(operand);
  }
  return outliner.finish(chain, op, [&](Value* operand) { outliner.sink(operand); });
}

bool is_mixed_fusion(const Node& node) {
  return node.is(ops::kFused) && !std::ranges::all_of(node.region(0), [](const Node& inner) {
           return inner.op().traits.elementwise || inner.is_any({&ops::kConstant, &ops::kYield});
         });
}

void inline_mixed_fusions(Graph& graph) {
  for (Node* node = graph.first(); node != nullptr;) {
    if (is_mixed_fusion(*node)) {
      node = decompose_in_place(*node);
      continue;
    }
    for (const std::unique_ptr<Graph>& region : node->regions()) {
      if (!ops::is_fusion(node->op())) {
        inline_mixed_fusions(*region);
      }
    }
    node = node->next();
  }
}

}  // namespace mxc
