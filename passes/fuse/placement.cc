#include "passes/fuse/placement.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "passes/rewrite/search.h"

namespace mxc {
namespace {

constexpr std::size_t kMaxConjuncts = 16;
constexpr std::initializer_list<Role> kScoreRoles{Role::kBatch, Role::kHead, Role::kQuery,
                                                  Role::kKey};

Dim size_of(const Placed::Parts& parts) {
  Dim size = 1;
  for (const Placed::Part& part : parts) {
    size = size * part.size;
  }
  return size;
}

// Deals the parts out among the axes of a reshape's operand, which must not split any.
std::optional<Placed> regroup(const Placed::Parts& parts, Value* operand) {
  Placed placed{.value = operand};
  auto next = parts.begin();
  for (const Dim& size : operand->shape()) {
    Placed::Parts& axis = placed.axes.emplace_back();
    while (size_of(axis) != size) {
      if (next == parts.end()) {
        return std::nullopt;
      }
      axis.push_back(*next++);
    }
  }
  return next == parts.end() ? std::optional(placed) : std::nullopt;
}

std::optional<Placed> below_view(const Placed& placed) {
  if (const Node* node = placed.value->defined_by(ops::kReshape)) {
    return regroup(placed.parts(), node->operand(0));
  }
  if (const Node* node = placed.value->defined_by(ops::kTranspose)) {
    Placed below{.value = node->operand(0)};
    for (const std::int64_t axis : inverse_permutation(node->get(attr::kPermutation))) {
      below.axes.push_back(placed.axes[axis]);
    }
    return below;
  }
  return placed.value->defined_by(ops::kBroadcast) != nullptr ? operand_of(placed, 0)
                                                              : std::nullopt;
}

// What the node multiplies its first operand by.
std::optional<double> factor_of(const Node* node) {
  if (node == nullptr || !node->is_any({&ops::kMul, &ops::kDiv, &ops::kNeg}) ||
      !is_float(node->result()->dtype())) {
    return std::nullopt;
  }
  const std::optional<double> number = node->is(ops::kNeg) ? -1 : scalar_of(node->operand(1));
  if (!number || !std::isnormal(*number)) {
    return std::nullopt;
  }
  return node->is(ops::kDiv) ? 1 / *number : *number;
}

Literal without_negations(Literal literal) {
  literal.placed = below_views(literal.placed);
  while (const Node* negation = literal.placed.value->defined_by(ops::kNot)) {
    literal.placed = below_views({.value = negation->operand(0), .axes = literal.placed.axes});
    literal.is_negated = !literal.is_negated;
  }
  return literal;
}

}  // namespace

Placed::Parts Placed::parts() const {
  Parts all;
  for (const Parts& axis : axes) {
    all.insert(all.end(), axis.begin(), axis.end());
  }
  return all;
}

bool Placed::has(Role role) const {
  return std::ranges::any_of(parts(), [&](const Part& part) { return part.role == role; });
}

Placed::Parts axis_of(Role role, const Dim& size) {
  return size == 1 ? Placed::Parts() : Placed::Parts{{.role = role, .size = size}};
}

Placed place(Value* value, std::initializer_list<Role> roles) {
  Placed placed{.value = value};
  const Role* role = roles.end() - value->rank();
  for (const Dim& size : value->shape()) {
    placed.axes.push_back(axis_of(*role++, size));
  }
  return placed;
}

Placed place_in_scores(Value* value) { return place(value, kScoreRoles); }

std::optional<Placed> place_under(Value* value, const std::vector<Placed::Parts>& axes) {
  Placed placed{.value = value, .axes = {axes.end() - value->rank(), axes.end()}};
  for (std::int64_t axis = 0; axis < value->rank(); ++axis) {
    if (value->dim(axis) == 1) {
      placed.axes[axis].clear();
    } else if (value->dim(axis) != size_of(placed.axes[axis])) {
      return std::nullopt;
    }
  }
  return placed;
}

std::optional<Placed> operand_of(const Placed& result, std::size_t index) {
  return place_under(result.value->producer()->operand(index), result.axes);
}

Placed below_views(Placed placed) {
  while (std::optional<Placed> below = below_view(placed)) {
    placed = std::move(*below);
  }
  return placed;
}

ScaledSource source_of(Placed placed) {
  ScaledSource source{.placed = std::move(placed)};
  while (true) {
    Node* node = source.placed.value->producer();
    const std::optional<double> factor = factor_of(node);
    std::optional<Placed> below = factor ? operand_of(source.placed, 0) : below_view(source.placed);
    if (!below) {
      return source;
    }
    source.placed = std::move(*below);
    source.factor *= factor.value_or(1);
    source.path.push_back(node);
  }
}

Value* arrange(Builder& builder, const Placed& placed, std::initializer_list<Role> roles) {
  const Placed::Parts parts = placed.parts();
  Axes order;
  Shape shape;
  for (const Role role : roles) {
    const auto part = std::ranges::find(parts, role, &Placed::Part::role);
    shape.push_back(part != parts.end() ? part->size : Dim(1));
    if (part != parts.end()) {
      order.push_back(part - parts.begin());
    }
  }
  if (order.size() != parts.size()) {
    return nullptr;
  }
  if (std::ranges::is_sorted(order)) {
    return ops::reshape(builder, placed.value, shape);
  }
  Shape split(parts.size());
  std::ranges::transform(parts, split.begin(), &Placed::Part::size);
  Value* ordered = ops::transpose(builder, ops::reshape(builder, placed.value, split), order);
  return ops::reshape(builder, ordered, shape);
}

Value* arrange_as_scores(Builder& builder, const Placed& placed) {
  return arrange(builder, placed, kScoreRoles);
}

std::vector<Literal> conjuncts_of(const Literal& whole) {
  std::vector<Literal> literals{without_negations(whole)};
  for (std::size_t i = 0; i < literals.size() && literals.size() < kMaxConjuncts;) {
    const auto [placed, is_negated] = literals[i];
    const bool splits =
        placed.is_dense() && placed.value->defined_by(is_negated ? ops::kOr : ops::kAnd) != nullptr;
    const std::optional<Placed> left = splits ? operand_of(placed, 0) : std::nullopt;
    const std::optional<Placed> right = splits ? operand_of(placed, 1) : std::nullopt;
    if (left && right) {
      literals[i] = without_negations({.placed = *left, .is_negated = is_negated});
      literals.push_back(without_negations({.placed = *right, .is_negated = is_negated}));
    } else {
      ++i;
    }
  }
  return literals;
}

Value* conjoin(Builder& builder, Value* mask, const Literal& literal) {
  Value* holds = arrange_as_scores(builder, literal.placed);
  holds = literal.is_negated ? builder.create(ops::kNot, {holds}) : holds;
  return mask != nullptr ? builder.create(ops::kAnd, {mask, holds}) : holds;
}

}  // namespace mxc
