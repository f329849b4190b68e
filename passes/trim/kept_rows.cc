#include "passes/trim/kept_rows.h"

#include <algorithm>
#include <limits>

#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/ops/relative_attention.h"
#include "ir/ops/scatter.h"
#include "ir/ops/source.h"
#include "passes/trim/key_mask.h"

namespace mxc {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// An `or` of terms that broadcast to the tokens.
class Union {
 public:
  Union(Builder& builder, const Tokens& tokens) : builder_(&builder), tokens_(&tokens) {}

  void add(Value* term) {
    value_ = value_ != nullptr ? builder_->create(ops::kOr, {value_, term}) : term;
  }
  Value* value() const { return ops::broadcast(*builder_, value_, tokens_->shape()); }

 private:
  Builder* builder_;
  const Tokens* tokens_;
  Value* value_ = nullptr;
};

// Combines each token's row of `x`, whose first `leading` axes count the tokens or are stretched.
Formula by_token(Builder& builder, const Tokens& tokens, Value* x, std::int64_t leading,
                 Reduction kind) {
  Axes row = identity_permutation(x->rank());
  row.erase(row.begin(), row.begin() + leading);
  const Formula combined = collapse(builder, x, kind, row);
  return leading == 2 ? combined : combined.lift(ops::reshape(builder, combined, tokens.shape()));
}

Value* let_through(Builder& builder, const Tokens& tokens, const Gate& gate, Value* mask) {
  Formula open(builder, ops::reshape(builder, mask, with_rank(mask->shape(), gate.gated->rank())));
  if (gate.kind == Gate::Kind::kWeights) {
    open = open.lift(ops::transpose_matrices(builder, open));
  }
  open = gate.kind == Gate::Kind::kIfFalse ? open.apply(ops::kNot) : open.cast(DType::kBool);
  return by_token(builder, tokens, open, std::ssize(tokens.axes_of(gate.gated)), Reduction::kMax);
}

// The reading is applied to the tokens' numbers, which also raises its error for a bad index.
Value* taken(Builder& builder, const Tokens& tokens, const Reading& reading, const Cloner& cloner) {
  Selection selection = reading.selection;
  if (selection.kind == Selection::Kind::kSlice && selection.sizes[0] == 1 &&
      reading.axes == Axes{1}) {
    return builder.create(ops::kEqual, {ops::iota(builder, tokens.length),
                                        ops::dims(builder, {selection.start}, {})});
  }
  selection.indices = cloner[selection.indices];
  Value* numbers = ops::iota(builder, tokens.count());
  if (reading.axes.back() == 1) {
    numbers = ops::reshape(builder, numbers, tokens.shape());
  }
  numbers = selection.take(builder, numbers, reading.axes);
  numbers = ops::reshape(builder, numbers, {element_count(numbers->shape())});
  const auto filled = [&](double value, const Shape& shape) {
    return ops::broadcast(builder, ops::scalar(builder, DType::kI64, value), shape);
  };
  Value* marks =
      ops::scatter(builder, filled(0, {tokens.count()}), numbers, filled(1, numbers->shape()), 0);
  return ops::cast(builder, ops::reshape(builder, marks, tokens.shape()), DType::kBool);
}

Value* not_finite(Builder& builder, const Tokens& tokens, Value* x) {
  const Formula sum = by_token(builder, tokens, x, std::ssize(tokens.axes_of(x)), Reduction::kSum);
  return sum.apply(ops::kAbs).apply(ops::kLess, sum.number(kInfinity)).apply(ops::kNot);
}

// bool [batch, 1]
Value* any_in_sequence(Builder& builder, Value* x) {
  return x->dim(1) == 1 ? x : ops::reduce(builder, x, Reduction::kMax, {1});
}

// Whether the two hide the same keys from the same queries.
bool are_interchangeable(const PaddingProof& proof, const Node& a, const Node& b) {
  const Value* query_mask = a.operand(ops::kQueryMaskOperand);
  const bool same_for_all_queries = hides_keys_alike(a) && query_mask == nullptr;
  return hide_same_keys(a, b) && query_mask == b.operand(ops::kQueryMaskOperand) &&
         a.get(attr::kNanToZero) == b.get(attr::kNanToZero) &&
         (same_for_all_queries || proof.packed.contains(&a) == proof.packed.contains(&b));
}

// One for each different mask, with the strictest limits of those that share it.
std::vector<HidingAttention> distinct_masks(const PaddingProof& proof) {
  std::vector<HidingAttention> distinct;
  for (const HidingAttention& attention : proof.attentions) {
    const auto equal = std::ranges::find_if(distinct, [&](const HidingAttention& it) {
      return are_interchangeable(proof, *it.node, *attention.node);
    });
    if (equal == distinct.end()) {
      distinct.push_back(attention);
    } else if (attention.limits.hidden < equal->limits.hidden) {
      equal->limits = attention.limits;
    }
  }
  return distinct;
}

}  // namespace

Value* kept_rows(Builder& builder, const PaddingProof& proof, const Cloner& cloner) {
  const Tokens& tokens = proof.tokens;
  Union kept(builder, tokens);
  for (const Reading& reading : proof.readings) {
    kept.add(taken(builder, tokens, reading, cloner));
  }
  for (const Gate& gate : proof.gates) {
    kept.add(let_through(builder, tokens, gate, cloner[gate.mask]));
  }
  for (Value* source : proof.float_sources) {
    kept.add(not_finite(builder, tokens, cloner[source]));
  }

  Values blind_tokens;  // Queries without an open key, which matter only if they are kept.
  Values whole;         // [batch, 1]
  for (const auto& [node, limits] : distinct_masks(proof)) {
    const KeyLevels levels(builder, *node, cloner);
    const Formula visible = levels.any_above(limits.hidden);
    kept.add(visible);
    const Formula highest = levels.highest(limits.hidden);
    const Formula blind =
        highest.number(limits.open).apply(ops::kLessEqual, highest).apply(ops::kNot);
    if (blind->dim(1) == 1) {
      whole.push_back(blind);
      continue;
    }
    whole.push_back(visible.lift(any_in_sequence(builder, visible)).apply(ops::kNot));
    if (!proof.packed.contains(node)) {
      whole.push_back(any_in_sequence(builder, blind));
      continue;
    }
    blind_tokens.push_back(blind);
    if (!node->get(attr::kNanToZero)) {
      // The row of such a query is NaN, and the next layer spreads that.
      kept.add(highest.apply(ops::kEqual, highest.number(-kInfinity)));
    }
  }
  for (Value* blind : blind_tokens) {
    whole.push_back(any_in_sequence(builder, builder.create(ops::kAnd, {kept.value(), blind})));
  }
  for (Value* sequences : whole) {
    kept.add(sequences);
  }
  return kept.value();
}

}  // namespace mxc
