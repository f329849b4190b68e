#include "kernels/cuda/adapt/norms.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "ir/ops/control.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/normalization.h"
#include "kernels/cuda/reduction/arguments.h"
#include "kernels/cuda/reduction/norm.h"

namespace mxc::cuda {
namespace {

bool fits_f32(DType dtype) { return is_float(dtype) && dtype != DType::kF64; }

// A cast that changes no value.
bool is_widening(const Node* node) {
  return node != nullptr && node->is(ops::kCast) && node->result()->dtype() == DType::kF32 &&
         fits_f32(node->operand(0)->dtype());
}

// `value` may be null.
Value* before_widening(Value* value) {
  while (value != nullptr && is_widening(value->producer())) {
    value = value->producer()->operand(0);
  }
  return value;
}

// Sums are lists of addends, to be added from the left. Either of the first two may be replaced by
// its own addends, in front of the others, without a change in what is rounded.
void expand(Values& sum, std::size_t which, const Values& addends) {
  sum.erase(sum.begin() + static_cast<std::ptrdiff_t>(which));
  sum.insert(sum.begin(), addends.begin(), addends.end());
}

// The operands of a `fused` node, if all that it does is widen them and add them one by one.
Values fused_addends(const Node& fused) {
  if (fused.results().size() != 1) {
    return {};
  }
  Values sum{before_widening(fused.region(0).results().front())};
  for (std::size_t i = 0; i < std::min<std::size_t>(sum.size(), 2);) {
    const Node* add = sum[i]->defined_by(ops::kAdd);
    if (add != nullptr && sum.size() < kMostNormTerms) {
      expand(sum, i, {before_widening(add->operand(0)), before_widening(add->operand(1))});
      i = 0;
    } else {
      ++i;
    }
  }
  for (Value*& addend : sum) {
    if (addend->producer() != nullptr) {
      return {};
    }
    addend = fused.operand(addend->index());
  }
  return sum;
}

// Empty unless the node is a sum.
Values addends_of(const Node& node) {
  if (node.is(ops::kFused)) {
    return fused_addends(node);
  }
  return node.is(ops::kAdd) ? node.operands() : Values{};
}

// The norm's operand, if it has other users for which the norm could make it: they all come later.
Value* shareable_operand(const Node& norm) {
  Value* x = norm.operand(0);
  if (x->has_one_use() || x->producer() == nullptr || &x->graph() != &norm.graph() ||
      norm.operand(ops::kNormResidualOperand) != nullptr ||
      std::ranges::count(norm.operands(), x) > 1) {
    return nullptr;
  }
  for (const Node* node = x->producer()->next(); node != &norm; node = node->next()) {
    if (std::ranges::count(inputs_of(*node), x) > 0) {
      return nullptr;
    }
  }
  return x;
}

class NormFusion {
 public:
  explicit NormFusion(Node& norm)
      : norm_(&norm), origin_(norm.origin()), shared_sum_(shareable_operand(norm)) {}

  void run() {
    SumNorm parts{.scale = before_widening(norm_->operand(ops::kNormScaleOperand)),
                  .shift = before_widening(norm_->operand(ops::kNormShiftOperand))};
    for (Value* addend : collect_addends()) {
      parts.terms.push_back(term_for(addend));
    }
    // In the order of the new node's results.
    Values replaced{norm_->result()};
    if (Node* cast = cast_of_result()) {
      origin_.merge(cast->origin());
      if (norm_->result()->has_one_use()) {
        replaced.clear();
      }
      replaced.push_back(cast->result());
    }
    parts.dtype = replaced.front()->dtype();
    if (replaced.size() > 1) {
      parts.cast_dtype = replaced.back()->dtype();
    }
    if (shared_sum_ != nullptr && parts.terms.front().data != shared_sum_) {
      parts.yields_sum = true;
      replaced.push_back(shared_sum_);
    }
    if (is_unchanged(parts)) {
      return;
    }
    Builder builder = Builder::before(*norm_);
    builder.set_origin(origin_);
    const Node& fused = sum_norm(builder, *norm_, parts);
    for (std::size_t i = 0; i < replaced.size(); ++i) {
      replaced[i]->replace_uses_with(fused.results().at(i));
    }
  }

 private:
  bool is_unchanged(const SumNorm& parts) const {
    const auto is_operand = [&](const Value* value) {
      return value == nullptr || std::ranges::count(norm_->operands(), value) > 0;
    };
    return parts.dtype == norm_->result()->dtype() && !parts.cast_dtype &&
           is_operand(parts.scale) && is_operand(parts.shift) &&
           std::ranges::all_of(parts.terms, [&](const SumTerm& term) {
             return is_operand(term.data) && term.indices == nullptr;
           });
  }

  // Whether `value` has the norm's rows, or some that broadcast to them.
  bool has_rows(const Value* value) const {
    const Shape& shape = norm_->result()->shape();
    if (!can_broadcast_terms(shape)) {
      return value->shape() == shape;
    }
    return value->rank() > 0 && value->dim(-1) == shape.back() &&
           broadcasts_to(value->shape(), shape);
  }

  // What computes `value` or what it widens, if that would then be dead. Otherwise null.
  const Node* private_producer(const Value* value) const {
    const auto is_private = [&](const Value* it) { return it->has_one_use() || it == shared_sum_; };
    while (is_private(value) && is_widening(value->producer())) {
      value = value->producer()->operand(0);
    }
    return is_private(value) && &value->graph() == &norm_->graph() ? value->producer() : nullptr;
  }

  bool try_to_expand(Values& sum, std::size_t which) {
    const Node* producer = private_producer(sum[which]);
    const Values addends = producer != nullptr ? addends_of(*producer) : Values{};
    if (addends.empty() || sum.size() + addends.size() - 1 > kMostNormTerms ||
        !std::ranges::all_of(addends, [&](const Value* addend) { return has_rows(addend); })) {
      return false;
    }
    expand(sum, which, addends);
    origin_.merge(producer->origin());
    return true;
  }

  Values collect_addends() {
    Values sum{norm_->operand(0)};
    if (Value* residual = norm_->operand(ops::kNormResidualOperand)) {
      sum.push_back(residual);
    }
    for (std::size_t i = 0; i < std::min<std::size_t>(sum.size(), 2);) {
      i = try_to_expand(sum, i) ? 0 : i + 1;
    }
    return sum;
  }

  SumTerm term_for(Value* addend) {
    const Node* gather = private_producer(addend);
    if (gather == nullptr || !gather->is(ops::kGather) || gather->get(attr::kAxis) != 0 ||
        gather->operand(0)->rank() != 2 || !can_broadcast_terms(norm_->result()->shape())) {
      return {.data = before_widening(addend)};
    }
    origin_.merge(gather->origin());
    return {.data = before_widening(gather->operand(0)), .indices = gather->operand(1)};
  }

  Node* cast_of_result() const {
    for (const Use& use : norm_->result()->uses()) {
      if (use.user->is(ops::kCast) && fits_f32(use.user->result()->dtype()) &&
          &use.user->graph() == &norm_->graph()) {
        return use.user;
      }
    }
    return nullptr;
  }

  Node* norm_;
  Origin origin_;
  Value* shared_sum_;  // May be null.
};

void fuse_in(Graph& graph) {
  for (Node& node : graph) {
    if (node.is_any({&ops::kLayerNorm, &ops::kRmsNorm}) && !kNormKernel.refusal(node)) {
      NormFusion(node).run();
    } else if (!ops::is_fusion(node.op())) {
      for (const std::unique_ptr<Graph>& region : node.regions()) {
        fuse_in(*region);
      }
    }
  }
}

}  // namespace

void fuse_norm_neighbours(Graph& graph) {
  fuse_in(graph);
  erase_dead_nodes(graph);
}

}  // namespace mxc::cuda
