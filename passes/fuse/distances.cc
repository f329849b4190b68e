#include "passes/fuse/distances.h"

#include <algorithm>
#include <cstring>

#include "ir/folding.h"
#include "ir/formula.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/relative_attention.h"
#include "ir/ops/source.h"
#include "passes/rewrite/rebuild.h"

namespace mxc {

DistanceReader::DistanceReader(Builder& builder, Dim queries, Dim keys)
    : builder_(&builder),
      queries_(std::move(queries)),
      keys_(std::move(keys)),
      count_(ops::distance_count(queries_, keys_)) {}

Value* DistanceReader::read(const Placed& placed) {
  const Placed below = below_views(placed);
  const auto found = std::ranges::find(known_, below, &std::pair<Placed, Value*>::first);
  if (found != known_.end()) {
    return found->second;
  }
  Value* by_distance = --nodes_left_ >= 0 ? compute(below) : nullptr;
  known_.emplace_back(below, by_distance);
  return by_distance;
}

Value* DistanceReader::compute(const Placed& placed) {
  if (placed.value->rank() == 0) {
    return placed.value;
  }
  if (!placed.has(Role::kQuery) && !placed.has(Role::kKey)) {
    return arrange(*builder_, placed, {Role::kHead, Role::kKey});
  }
  const Node* node = placed.value->producer();
  if (node == nullptr) {
    return nullptr;
  }
  if (const std::optional<Ramp> ramp = ramp_of(placed.value)) {
    return read_ramp(*ramp, placed);
  }
  if (node->is(ops::kConstant)) {
    return read_constant(placed);
  }
  if (node->is(ops::kGather)) {
    return read_lookup(placed);
  }
  if (Value* compared = read_comparison(placed)) {
    return compared;
  }
  return node->op().traits.elementwise ? read_elementwise(placed) : nullptr;
}

// offset + step · (i - j) = offset - step · (keys - 1) + step · distance
Value* DistanceReader::read_ramp(const Ramp& ramp, const Placed& placed) {
  Dim step = 0;
  Dim key_step = 0;
  for (std::size_t axis = 0; axis < placed.axes.size(); ++axis) {
    if (placed.axes[axis] == axis_of(Role::kQuery, queries_)) {
      step = ramp.strides[axis];
    } else if (placed.axes[axis] == axis_of(Role::kKey, keys_)) {
      key_step = ramp.strides[axis];
    } else if (ramp.strides[axis] != 0) {
      return nullptr;
    }
  }
  if (step != -key_step) {
    return nullptr;
  }
  const Formula distance(*builder_,
                         ops::reshape(*builder_, ops::iota(*builder_, count_), {1, count_}));
  return (distance * ops::dims(*builder_, {step}, {})) +
         ops::dims(*builder_, {ramp.offset - (step * (keys_ - 1))}, {});
}

// Neither side of j <= i depends on the distance, but their difference does.
Value* DistanceReader::read_comparison(const Placed& placed) {
  const Node& node = *placed.value->producer();
  if (!node.is_any({&ops::kLess, &ops::kLessEqual, &ops::kEqual})) {
    return nullptr;
  }
  const Shape& shape = placed.value->shape();
  const std::optional<Ramp> excess = ramp_of_difference(node.operand(0), node.operand(1), shape);
  Value* difference = excess && is_bounded(*excess, shape) ? read_ramp(*excess, placed) : nullptr;
  return difference != nullptr
             ? rebuild(*builder_, node, {difference, ops::scalar(*builder_, DType::kI64, 0)})
             : nullptr;
}

Value* DistanceReader::read_elementwise(const Placed& placed) {
  const Node& node = *placed.value->producer();
  Values operands;
  for (std::size_t index = 0; index < node.operands().size(); ++index) {
    const std::optional<Placed> operand = operand_of(placed, index);
    operands.push_back(operand ? read(*operand) : nullptr);
    if (operands.back() == nullptr) {
      return nullptr;
    }
  }
  return rebuild(*builder_, node, operands);
}

// The table may differ among the heads, and the indices may not.
Value* DistanceReader::read_lookup(const Placed& placed) {
  const Node& node = *placed.value->producer();
  const std::int64_t axis = node.get(attr::kAxis);
  const auto first = placed.axes.begin() + axis;
  const auto last = first + node.operand(1)->rank();
  Placed table{.value = node.operand(0), .axes = {placed.axes.begin(), first}};
  table.axes.push_back(axis_of(Role::kRow, table.value->dim(axis)));
  table.axes.insert(table.axes.end(), last, placed.axes.end());

  Value* rows = read({.value = node.operand(1), .axes = {first, last}});
  Value* entries = arrange(*builder_, table, {Role::kHead, Role::kRow});
  if (rows == nullptr || entries == nullptr || with_rank(rows->shape(), 2).front() != 1) {
    return nullptr;
  }
  return ops::gather(*builder_, entries,
                     ops::reshape(*builder_, rows, {element_count(rows->shape())}), 1);
}

Value* DistanceReader::read_constant(const Placed& placed) {
  const Constant& constant = *constant_of(placed.value);
  if (!placed.is_dense() || constant.size() == 0 || !queries_.is_constant() ||
      !keys_.is_constant()) {
    return nullptr;
  }
  // An element belongs in the slot keys - 1 + index · strides.
  const std::int64_t count = count_.value();
  std::int64_t heads = 1;
  Extents sizes;
  Extents strides;
  for (const auto& [role, size] : placed.parts()) {
    sizes.push_back(size.value());
    heads = role == Role::kHead ? size.value() : heads;
    strides.push_back((role == Role::kHead ? count : 0) + (role == Role::kQuery ? 1 : 0) -
                      (role == Role::kKey ? 1 : 0));
  }
  const Tensor dense = constant.load();
  const std::int64_t width = byte_width(dense.dtype());
  Tensor slots(dense.dtype(), {heads, count});
  std::vector<bool> is_filled(slots.size());
  Extents index(sizes.size());
  for (std::int64_t i = 0; i < dense.size(); ++i, next_index(index, sizes)) {
    const std::int64_t slot = keys_.value() - 1 + offset_of(index, strides);
    const std::byte* element = dense.data() + (i * width);
    if (is_filled[slot] && std::memcmp(slots.data() + (slot * width), element, width) != 0) {
      return nullptr;
    }
    std::memcpy(slots.mutable_data() + (slot * width), element, width);
    is_filled[slot] = true;
  }
  return ops::constant(*builder_, slots);
}

}  // namespace mxc
