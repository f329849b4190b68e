#include "frontends/torch/graph/memory.h"

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "ir/ops/assembly.h"
#include "ir/ops/layout.h"
#include "ir/ops/scatter.h"
#include "ir/ops/source.h"

namespace mxc::from_torch {
namespace {

bool is_invertible(const Node* node) {
  return node != nullptr && (node->is_any({&ops::kReshape, &ops::kTranspose}) ||
                             (node->is(ops::kSlice) && node->get(attr::kStep) == 1));
}

// The operand of `node`, changed so that the node would give `result`.
Value* invert(Builder& builder, const Node& node, Value* result) {
  Value* operand = node.operand(0);
  if (node.is(ops::kReshape)) {
    return ops::reshape(builder, result, operand->shape());
  }
  if (node.is(ops::kTranspose)) {
    const Axes& permutation = node.get(attr::kPermutation);
    Axes inverse(permutation.size());
    for (std::int64_t axis = 0; axis < std::ssize(permutation); ++axis) {
      inverse[permutation[axis]] = axis;
    }
    return ops::transpose(builder, result, inverse);
  }
  const std::int64_t axis = node.get(attr::kAxis);
  const Dim& start = node.get(attr::kStart);
  const Dim end = start + result->dim(axis);
  Values parts{ops::slice(builder, operand, axis, 0, start), result,
               ops::slice(builder, operand, axis, end, operand->dim(axis) - end)};
  std::erase_if(parts, [&](const Value* part) { return part != result && part->dim(axis) == 0; });
  return ops::concat(builder, parts, axis);
}

// The parent's value, with `value` where the view shows it. The view is up to date.
Value* write_through(Builder& builder, const Memory::Slot& view, Value* value) {
  Value* whole = view.parent->value;
  std::vector<const Node*> steps;
  const Value* reached = view.value;
  for (; reached != whole && is_invertible(reached->producer());
       reached = reached->producer()->operand(0)) {
    steps.push_back(reached->producer());
  }
  if (reached == whole) {
    for (const Node* step : steps) {
      value = invert(builder, *step, value);
    }
    return value;
  }
  // The same view of the elements' positions says where each one goes.
  const auto flat = [&](Value* x) { return ops::reshape(builder, x, {element_count(x->shape())}); };
  Value* positions =
      ops::reshape(builder, ops::iota(builder, element_count(whole->shape())), whole->shape());
  Value* targets = flat(view.derive(positions));
  Value* updates = flat(value);
  return ops::reshape(builder, ops::scatter(builder, flat(whole), targets, updates, 0),
                      whole->shape());
}

}  // namespace

Memory::Slot* Memory::allocate(Value* value, std::string refusal) {
  Slot& slot = slots_.emplace_back(Slot{.value = value, .refusal = std::move(refusal)});
  slot.owner = &slot;
  return &slot;
}

Memory::Slot* Memory::view(Slot* parent, Value* value, Derivation derive) {
  return &slots_.emplace_back(Slot{.value = value,
                                   .parent = parent,
                                   .owner = parent->owner,
                                   .derive = std::move(derive),
                                   .writes = parent->owner->writes});
}

Value* Memory::read(Slot* slot) {
  std::vector<Slot*> stale;
  for (Slot* view = slot; view->writes != slot->owner->writes; view = view->parent) {
    stale.push_back(view);
  }
  for (Slot* view : std::views::reverse(stale)) {
    view->value = view->derive(view->parent->value);
    view->writes = slot->owner->writes;
  }
  return slot->value;
}

// The views on the way are derived again too, since their elements may overlap.
void Memory::write(Slot* slot, Value* value) {
  Slot* owner = slot->owner;
  require(owner->refusal.empty(), "{}", owner->refusal);
  const TensorType type = read(slot)->type();
  require(value->dtype() == type.dtype && value->rank() == type.rank(),
          "it cannot write {} into {}", value->type(), type);
  for (; slot != owner; slot = slot->parent) {
    value = write_through(*builder_, *slot, ops::as_type(*builder_, value, slot->value->type()));
  }
  owner->value = ops::as_type(*builder_, value, owner->value->type());
  ++owner->writes;
}

}  // namespace mxc::from_torch
