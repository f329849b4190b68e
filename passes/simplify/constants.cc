#include <algorithm>
#include <mutex>
#include <utility>

#include "ir/clone.h"
#include "ir/folding.h"
#include "ir/interpreter.h"
#include "ir/ops/convolution.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/matmul.h"
#include "ir/ops/source.h"
#include "ir/support/limits.h"
#include "passes/simplify/rules.h"

namespace mxc {
namespace {

// What one fold may add to the model.
constexpr std::int64_t kFreeBytes = std::int64_t{64} << 10U;
// A longer chain of recipes is run at once, since every load would repeat it.
constexpr std::int64_t kMaxSteps = 16;

bool is_product(const Node& node) {
  return node.is_any({&ops::kMatmul, &ops::kLinear, &ops::kConvolve, &ops::kConv});
}

// Whether only slices use the constant, which together are no larger. They take its place.
bool is_only_cut_up(const Value* constant) {
  std::int64_t left = constant_of(constant)->size();
  return std::ranges::all_of(constant->uses(), [&](const Use& use) {
    if (!use.user->is(ops::kSlice) || !is_static(*use.user)) {
      return false;
    }
    left -= element_count(use.user->result()->shape()).value();
    return left >= 0;
  });
}

// The bytes that folding adds to the model, or nothing if it is not worth them. The result takes
// the place of the operands that only this node uses. A product saves so much time that it may be
// as large as all of its operands, even if they stay.
std::optional<std::int64_t> growth_by_folding(const Node& node) {
  std::int64_t allowance = kFreeBytes;
  std::int64_t freed = 0;
  for (const Value* operand : inputs_of(node)) {
    const bool dies =
        std::ranges::all_of(operand->uses(), [&](const Use& use) { return use.user == &node; });
    const std::int64_t bytes = constant_of(operand)->byte_size();
    const bool goes = dies || is_only_cut_up(operand);
    freed += goes ? bytes : 0;
    allowance += goes || is_product(node) ? bytes : 0;
  }
  const Value* result = node.result();
  const std::int64_t size = element_count(result->shape()).value() * byte_width(result->dtype());
  return size <= allowance ? std::optional(std::max<std::int64_t>(size - freed, 0)) : std::nullopt;
}

// Indices and integer divisors can be wrong, which must show here and not when the model is saved.
bool may_fail(const Node& node) {
  return node.is(ops::kGather) || node.is(ops::kGatherElements) ||
         (!is_float(node.result()->dtype()) && !node.op().traits.moves_data);
}

using Recipe = std::function<Tensor()>;

Recipe recipe_for(const Node& node) {
  std::vector<std::optional<Constant>> inputs;
  for (const Value* operand : node.operands()) {
    inputs.push_back(operand != nullptr ? std::optional(*constant_of(operand)) : std::nullopt);
  }
  return [inputs, graph = std::shared_ptr<const Graph>(extract(node))] {
    Tensors operands;
    for (const std::optional<Constant>& input : inputs) {
      operands.push_back(input ? input->load() : Tensor());
    }
    Tensor result = interpret(*graph->begin(), operands).front();
    std::ranges::for_each(operands, &Tensor::release_pages);
    return result;
  };
}

Recipe run_once(Recipe recipe) {
  auto memory = std::make_shared<std::pair<std::once_flag, Tensor>>();
  return [recipe = std::move(recipe), memory] {
    std::call_once(memory->first, [&] { memory->second = recipe(); });
    return memory->second;
  };
}

std::optional<Constant> fold(const Node& node) {
  std::int64_t steps = 1;
  for (const Value* operand : node.operands()) {
    steps += operand != nullptr ? constant_of(operand)->steps() : 0;
  }
  if (steps > kMaxSteps || may_fail(node)) {
    return evaluate_now(node);
  }
  const Value* result = node.result();
  const Recipe recipe = recipe_for(node);
  return Constant::deferred(result->dtype(), evaluate(result->shape()),
                            is_product(node) ? run_once(recipe) : recipe, steps);
}

}  // namespace

bool is_private_constant(const Value* value) {
  const Constant* constant = constant_of(value);
  return constant != nullptr && (value->has_one_use() || constant->byte_size() <= kFreeBytes);
}

Rules shape_folding_rules() {
  return {simplification("fold-shape", pattern::any()).rewrite([](Match& m, Builder& b) {
    return fold_small(b, m.root());
  })};
}

Rules constant_folding_rules() {
  const auto room = std::make_shared<std::int64_t>(limits::kFoldedBytes.most);
  const auto replace = [room](Match& m, Builder& b) -> Value* {
    const std::optional<std::int64_t> growth =
        is_constant_expression(m.root()) ? growth_by_folding(m.root()) : std::nullopt;
    const std::optional<Constant> folded =
        growth && *growth <= *room ? fold(m.root()) : std::nullopt;
    if (!growth || !folded) {
      return nullptr;
    }
    *room -= *growth;
    return ops::constant(b, *folded);
  };
  return {simplification("fold-constant", pattern::any()).rewrite(replace)};
}

}  // namespace mxc
