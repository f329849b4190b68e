#include "passes/trim/key_mask.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <unordered_set>

#include "ir/clone.h"
#include "ir/folding.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/ops/reduction.h"
#include "ir/ops/relative_attention.h"
#include "ir/ops/source.h"

namespace mxc {
namespace {

// A smaller constant is no attempt to hide a key.
constexpr double kLeastPenalty = 1e3;

struct Sources {
  bool input = false;
  bool float_input = false;
  double largest_number = 0;
};

Sources sources_of(const Value* root) {
  Sources sources;
  std::unordered_set<const Value*> seen{nullptr};
  for (std::vector pending{root}; !pending.empty();) {
    const Value* value = pending.back();
    pending.pop_back();
    if (!seen.insert(value).second) {
      continue;
    }
    if (value->producer() == nullptr) {
      sources.input = true;
      sources.float_input = sources.float_input || is_float(value->dtype());
      continue;
    }
    if (const std::optional<double> number = splat_of(value)) {
      sources.largest_number = std::max(sources.largest_number, std::abs(*number));
    }
    std::ranges::copy(inputs_of(*value->producer()), std::back_inserter(pending));
  }
  return sources;
}

Value* as_scores(Builder& builder, Value* x) {
  return ops::reshape(builder, x, with_rank(x->shape(), 4));
}

Formula levels_of(Builder& builder, const Node& attention, const Cloner& cloner) {
  const DType dtype = attention.result()->dtype() == DType::kF64 ? DType::kF64 : DType::kF32;
  Value* levels = nullptr;
  if (Value* mask = cloner[attention.operand(ops::kAttentionMaskOperand)]) {
    levels = builder.create(ops::kSelect,
                            {mask, ops::scalar(builder, dtype, 0),
                             ops::scalar(builder, dtype, attention.get(attr::kMaskedScore))});
  }
  if (Value* bias = cloner[attention.operand(ops::kAttentionBiasOperand)]) {
    bias = ops::cast(builder, bias, dtype);
    levels = levels != nullptr ? builder.create(ops::kAdd, {levels, bias}) : bias;
  }
  return {builder, as_scores(builder, levels)};
}

}  // namespace

std::optional<double> penalty_of(const Node& attention) {
  const Value* mask = attention.operand(ops::kAttentionMaskOperand);
  const Sources bias = sources_of(attention.operand(ops::kAttentionBiasOperand));
  double penalty = bias.input ? bias.largest_number : 0;
  if (sources_of(mask).input) {
    penalty = std::max(penalty, -attention.get(attr::kMaskedScore));
  }
  if (penalty >= kLeastPenalty) {
    return penalty;
  }
  return bias.float_input && hides_keys_alike(attention)
             ? std::optional(std::numeric_limits<double>::infinity())
             : std::nullopt;
}

bool hides_keys_alike(const Node& attention) {
  const auto is_alike = [&](std::size_t index) {
    const Value* operand = attention.operand(index);
    const Shape shape = with_rank(operand != nullptr ? operand->shape() : Shape(), 4);
    return shape[1] == 1 && shape[2] == 1;
  };
  return is_alike(ops::kAttentionBiasOperand) && is_alike(ops::kAttentionMaskOperand);
}

bool hide_same_keys(const Node& attention, const Node& other) {
  const auto same = [&](std::size_t i) { return attention.operand(i) == other.operand(i); };
  return same(ops::kAttentionBiasOperand) && same(ops::kAttentionMaskOperand) &&
         attention.get(attr::kMaskedScore) == other.get(attr::kMaskedScore);
}

KeyLevels::KeyLevels(Builder& builder, const Node& attention, const Cloner& cloner)
    : builder_(&builder),
      levels_(levels_of(builder, attention, cloner)),
      query_mask_(cloner[attention.operand(ops::kQueryMaskOperand)]),
      masked_score_(attention.get(attr::kMaskedScore)) {}

Formula KeyLevels::any_above(double floor) const {
  const Formula highest = collapse(*builder_, levels_, Reduction::kMax, {1, 2});
  return highest.apply(ops::kLessEqual, highest.number(floor)).apply(ops::kNot);
}

Formula KeyLevels::highest(double floor) const {
  Formula highest = collapse(*builder_, levels_, Reduction::kMax, {3});
  if (query_mask_ != nullptr) {
    Value* asks = collapse(*builder_, as_scores(*builder_, query_mask_), Reduction::kMin, {3});
    highest = highest.lift(builder_->create(
        ops::kSelect, {asks, highest, highest.number(std::min(floor, masked_score_))}));
  }
  return collapse(*builder_, highest, Reduction::kMin, {1});
}

Formula collapse(Builder& builder, Value* x, Reduction kind, const Axes& axes) {
  Axes reduced;
  Shape shape;
  for (std::int64_t axis = 0; axis < x->rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) {
      shape.push_back(x->dim(axis));
    } else if (x->dim(axis) != 1) {
      reduced.push_back(axis);
    }
  }
  x = reduced.empty() ? x : ops::reduce(builder, x, kind, reduced);
  return {builder, ops::reshape(builder, x, shape)};
}

}  // namespace mxc
