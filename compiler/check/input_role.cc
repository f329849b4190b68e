#include "compiler/check/input_role.h"

#include <cmath>
#include <optional>
#include <unordered_set>

#include "ir/folding.h"
#include "ir/ops/control.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/loops.h"
#include "ir/ops/relative_attention.h"

namespace mxc {
namespace {

// A factor this large is there to drive a softmax weight to zero.
constexpr double kPenaltyFactor = 1e3;
// Larger shifts are no offsets into a table.
constexpr double kMaxShift = 1e9;

// A value whose elements are the input's, moved about and changed by constants only.
struct Trace {
  const Value* value = nullptr;
  // What was added to them; nothing if more than that happened.
  std::optional<std::int64_t> shift = 0;
};

bool is_index(const Use& use) {
  return use.operand == 1 && (use.user->is(ops::kGather) || use.user->is(ops::kGatherElements));
}

// The other operand of a binary op, if it is one known number.
std::optional<double> partner_of(const Use& use) {
  const Node& user = *use.user;
  return user.op().traits.elementwise && user.operands().size() == 2
             ? splat_of(user.operand(1 - use.operand))
             : std::nullopt;
}

bool acts_as_mask(const Use& use, DType input_dtype) {
  const Node& user = *use.user;
  const std::optional<double> partner = partner_of(use);
  if (user.is(ops::kMul)) {
    return partner
               ? std::abs(*partner) >= kPenaltyFactor
               : !is_float(input_dtype) && constant_of(user.operand(1 - use.operand)) == nullptr;
  }
  if (user.is(ops::kEqual)) {
    return partner == 0.0 || partner == 1.0;
  }
  return (user.is(ops::kCast) && user.result()->dtype() == DType::kBool) ||
         (user.is(ops::kSelect) && use.operand == 0) ||
         (ops::is_attention(user) &&
          (use.operand == ops::kAttentionMaskOperand || use.operand == ops::kQueryMaskOperand));
}

std::optional<std::int64_t> shift_after(const Use& use, const Trace& trace, double partner) {
  const bool adds = use.user->is(ops::kAdd);
  const bool subtracts = use.user->is(ops::kSub) && use.operand == 0;
  if (trace.shift && (adds || subtracts) && std::abs(partner) <= kMaxShift) {
    return *trace.shift + static_cast<std::int64_t>(adds ? partner : -partner);
  }
  return std::nullopt;
}

// Where the traced elements are after this use, if they can still be told.
std::optional<Trace> follow(const Use& use, const Trace& trace) {
  const Node& user = *use.user;
  if (ops::is_fusion(user.op())) {
    return Trace{.value = user.region(0).arguments()[use.operand], .shift = trace.shift};
  }
  if (user.is(ops::kYield)) {
    const Node* owner = user.graph().owner();
    const std::size_t skipped = owner != nullptr && owner->is(ops::kWhile) ? 1 : 0;
    if (owner == nullptr || use.operand < skipped) {
      return std::nullopt;
    }
    return Trace{.value = owner->results()[use.operand - skipped], .shift = trace.shift};
  }
  const bool keeps_elements = user.op().traits.moves_data || user.is(ops::kCast) ||
                              user.is(ops::kMin) || user.is(ops::kMax) ||
                              (user.is(ops::kSelect) && use.operand > 0);
  if (keeps_elements) {
    return Trace{.value = user.result(), .shift = trace.shift};
  }
  if (user.is(ops::kNot) || user.is(ops::kAnd) || user.is(ops::kNeg)) {
    return Trace{.value = user.result(), .shift = std::nullopt};
  }
  const std::optional<double> partner = partner_of(use);
  if (partner && user.result()->dtype() != DType::kBool) {
    return Trace{.value = user.result(), .shift = shift_after(use, trace, *partner)};
  }
  return std::nullopt;
}

// A length that the model computes is not known from its inputs. It is taken to be small.
Dim foreseen(const Dim& length, const Graph& model) {
  SymbolRanges computed;
  length.collect_symbols(computed);
  for (const Value* input : model.arguments()) {
    for (const Dim& dim : input->shape()) {
      if (const Symbol* symbol = dim.symbol()) {
        computed.erase(symbol->name);
      }
    }
  }
  return computed.empty() ? length : 1;
}

}  // namespace

InputRole role_of(const Value& input) {
  InputRole role;
  std::vector<Trace> pending = {{.value = &input}};
  std::unordered_set<const Value*> seen = {&input};
  while (!pending.empty()) {
    const Trace trace = pending.back();
    pending.pop_back();
    for (const Use& use : trace.value->uses()) {
      if (is_index(use)) {
        if (trace.shift) {
          const Dim& length = use.user->operand(0)->dim(use.user->get(attr::kAxis));
          const Dim limit = foreseen(length, input.graph()) - *trace.shift;
          role.index_limit = min(role.index_limit.value_or(limit), limit);
        }
        continue;
      }
      role.is_mask = role.is_mask || acts_as_mask(use, input.dtype());
      const std::optional<Trace> next = follow(use, trace);
      if (next && seen.insert(next->value).second) {
        pending.push_back(*next);
      }
    }
  }
  return role;
}

std::string format_as(const InputRole& role) {
  if (role.index_limit) {
    return fmt::format("indices below {}", *role.index_limit);
  }
  return role.is_mask ? "mask" : "";
}

}  // namespace mxc
