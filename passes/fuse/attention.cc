// Attention is anchored on matmul, softmax, matmul. Further rules then move the scale of the
// queries and keys, and the repetition of grouped keys, into the op.
#include "ir/ops/attention.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/ops/matmul.h"
#include "ir/ops/normalization.h"
#include "passes/fuse/rules.h"
#include "passes/fuse/scores.h"
#include "passes/rewrite/rebuild.h"
#include "passes/simplify/regrouping.h"

namespace mxc {
namespace {

using namespace pattern;

// [B, H, S, D] to [B, S, H, D], and back.
Value* swap_heads(Builder& b, Value* x) { return ops::transpose(b, x, {0, 2, 1, 3}); }

// Whether the casts and reshapes between the softmax and the product leave the weights what they
// are.
bool carries_weights(const Match& m) {
  return std::ranges::all_of(m.covered(), [](const Node* node) {
    return (!node->is(ops::kReshape) || keeps_matrices(*node->result())) &&
           (!node->is(ops::kCast) || is_float(node->result()->dtype()));
  });
}

Rule attention() {
  const std::vector<const Op*> carriers{&ops::kReshape, &ops::kCast};
  const Pattern logits = any();
  const Pattern softmax = op(ops::kSoftmax, {logits});
  const Pattern plain = through(carriers, softmax);
  const Pattern guarded = op(ops::kSelect, {op(ops::kIsNan, {plain}), 0.0, plain});
  const Pattern weights = through(carriers, either({guarded, plain}));
  const Pattern values = any();

  const auto is_along_keys = [=](const Match& m) {
    return m.node(softmax).get(attr::kAxis) == m[softmax]->rank() - 1;
  };
  // The op mixes the values in the softmax's type, and rounds only its result to theirs.
  const auto keeps_precision = [=](const Match& m) {
    const DType wide = m[softmax]->dtype();
    const DType result = m[values]->dtype();
    const auto holds = [](DType outer, DType inner) {
      return outer == inner || byte_width(outer) > byte_width(inner);
    };
    return holds(wide, result) && std::ranges::all_of(m.covered(), [&](const Node* node) {
             return !node->is(ops::kCast) || holds(node->result()->dtype(), result);
           });
  };
  const auto uses_weights_once = [=](const Match& m) {
    const Shape& shape = m[weights]->shape();
    return std::equal(shape.begin(), shape.end() - 1, m.shape().begin(), m.shape().end() - 1);
  };
  return fusion("attention", op(ops::kMatmul, {weights, values}))
      .when(is_along_keys, "the softmax is not along the last axis")
      .when(carries_weights, "the weights are regrouped or truncated before they are used")
      .when(keeps_precision, "the weights are less precise than the values")
      .when(uses_weights_once, "the weights are shared by several batches of values")
      .rewrite([=](Match& m, Builder& b) -> Value* {
        const std::vector<Node*> path = find_score_path(m[logits]);
        if (path.empty()) {
          return m.refuse("the scores are not a scaled, masked and biased product");
        }
        for (Node* node : std::views::reverse(path)) {
          m.cover(*node);
        }
        const std::optional<Scores> scores = read_scores(b, path);
        if (!scores) {
          return m.refuse("the scores are masked with two different values");
        }
        Value* stacked = restack(b, m[values], m.shape(), scores->shape);
        Value* mixed = b.create(
            ops::kAttention,
            {swap_heads(b, scores->query), swap_heads(b, scores->key),
             swap_heads(b, ops::cast(b, stacked, m[softmax]->dtype())), scores->bias, scores->mask},
            {attr::kScale(scores->scale), attr::kMaskedScore(scores->masked_score),
             attr::kNanToZero(m[guarded] != nullptr)});
        return ops::cast(b, ops::reshape(b, swap_heads(b, mixed), m.shape()), m[values]->dtype());
      });
}

Rule attention_scale(std::size_t side) {
  const Pattern x = any();
  const Pattern product = scaled(x);
  const Pattern arranged = through({&ops::kReshape, &ops::kTranspose, &ops::kBroadcast}, product);
  const std::vector operands = side == 0 ? std::vector{arranged} : std::vector{any(), arranged};
  return simplification("attention-scale", op_starting(ops::kAttention, operands))
      .rewrite([=](Match& m, Builder& b) -> Value* {
        const Node& node = m.root();
        const double scale = node.get(attr::kScale) * m.number(product);
        if (m[product] == m[x] || !std::isnormal(static_cast<float>(scale))) {
          return nullptr;
        }
        Values changed = node.operands();
        changed[side] = m.replay(b, arranged, product, m[x]);
        return b.create(ops::kAttention, changed, with(node.attributes(), attr::kScale(scale)));
      });
}

// The [B, T, G, D] of which `x` repeats each head in place; null if it is no such repetition.
Value* distinct_heads(Builder& b, Value* x) {
  // By now a repetition is broadcast(y), or reshape(broadcast(y)) with or without a transpose.
  const Node* swap = x->defined_by(ops::kTranspose);
  const std::int64_t head_axis = swap != nullptr ? swap->get(attr::kPermutation)[2] : 2;
  const Value* merged = swap != nullptr ? swap->operand(0) : x;
  const Node* reshape = merged->defined_by(ops::kReshape);
  const Value* wide = reshape != nullptr ? reshape->operand(0) : merged;
  if (wide->defined_by(ops::kBroadcast) == nullptr) {
    return nullptr;
  }
  Value* source = wide->producer()->operand(0);
  const Shape narrow = with_rank(source->shape(), wide->rank());
  Shape shape = merged->shape();
  for (const AxisGroup& group : regrouping(wide->shape(), merged->shape())) {
    Shape expected = permute(wide->shape(), group.from);
    if (group.to == Axes{head_axis} && !expected.empty()) {
      expected.back() = 1;
      shape[head_axis] = element_count(expected);
    }
    if (permute(narrow, group.from) != expected) {
      return nullptr;
    }
  }
  if (shape == merged->shape()) {
    return nullptr;
  }
  Value* distinct = ops::reshape(b, source, shape);
  return swap != nullptr ? ops::transpose(b, distinct, swap->get(attr::kPermutation)) : distinct;
}

Rule grouped_keys() {
  return simplification("grouped-keys", any_of({&ops::kAttention}))
      .rewrite([](Match& m, Builder& b) -> Value* {
        Values operands = m.root().operands();
        operands[1] = distinct_heads(b, operands[1]);
        operands[2] = distinct_heads(b, operands[2]);
        if (operands[1] == nullptr || operands[2] == nullptr ||
            operands[1]->dim(2) != operands[2]->dim(2)) {
          return nullptr;
        }
        return rebuild(b, m.root(), operands);
      });
}

}  // namespace

Rules attention_rules() {
  return {attention(), attention_scale(0), attention_scale(1), grouped_keys()};
}

}  // namespace mxc
