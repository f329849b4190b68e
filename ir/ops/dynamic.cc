#include "ir/ops/dynamic.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "ir/evaluation.h"
#include "ir/folding.h"
#include "ir/inference.h"
#include "ir/ops/control.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/verifier.h"

namespace mxc::ops {
namespace {

Types infer_bind(Inference& in) {
  const Shape& symbols = in.get(attr::kSymbols);
  const TensorType sizes{.dtype = DType::kI64, .shape = {std::ssize(symbols)}};
  require(in.operand(0) == sizes, "needs its sizes as {}, but has {}", sizes, in.operand(0));
  for (const Dim& symbol : symbols) {
    require(symbol.symbol() != nullptr, "binds symbols, not {}", symbol);
  }
  require(in.region(0).arguments().empty(), "needs a region without arguments");
  Types types;
  std::ranges::transform(in.region(0).results(), std::back_inserter(types), &Value::type);
  return types;
}

// The interpreter, which owns the bindings, has added the symbols.
Tensors evaluate_bind(const Evaluation& run) { return run.run_region(0, {}); }

Types infer_assert(Inference& in) {
  const TensorType& condition = in.operand(0);
  require(condition.dtype == DType::kBool && element_count(condition.shape) == 1,
          "needs one bool, but has {}", condition);
  return {};
}

Tensors evaluate_assert(const Evaluation& run) {
  if (run.operand(0).values<std::int64_t>().front() == 0) {
    fail_assertion();
  }
  return {};
}

// The region of a `bind` always runs, so what it asks of older symbols belongs to the graph around
// it. There it is checked before any work is done, and narrows the ranges of the inputs.
void hoist_guards(Graph& region, const Shape& symbols) {
  const std::vector<Guard> guards(region.guards().begin(), region.guards().end());
  region.drop_guards_from(0);
  for (const Guard& guard : guards) {
    SymbolRanges mentioned;
    guard.condition.left.collect_symbols(mentioned);
    guard.condition.right.collect_symbols(mentioned);
    const bool stays = std::ranges::any_of(
        symbols, [&](const Dim& it) { return mentioned.contains(it.symbol()->name); });
    (stays ? region : *region.parent()).assume(guard);
  }
}

constexpr std::array kBindAttributes{required(attr::kSymbols)};

}  // namespace

constexpr Op kBind{.name = "bind",
                   .arity = {.required = 1},
                   .attributes = kBindAttributes,
                   .regions = 1,
                   .infer = infer_bind,
                   .evaluate = evaluate_bind};
constexpr Op kAssert{
    .name = "assert", .arity = {.required = 1}, .infer = infer_assert, .evaluate = evaluate_assert};

void bind_symbols(const Node& node, std::span<const std::int64_t> sizes, Bindings& bindings) {
  const Shape& symbols = node.get(attr::kSymbols);
  for (std::size_t i = 0; i < symbols.size(); ++i) {
    const auto& [name, range] = *symbols[i].symbol();
    require(range.contains(sizes[i]), "the size {} is {}, but must be from {} to {}", symbols[i],
            sizes[i], range.low, range.high);
    bindings.insert_or_assign(name, sizes[i]);
  }
}

void fail_assertion() { fail("the model assumes this, but it does not hold for these inputs"); }

void assert_true(Builder& builder, Value* condition) {
  if (splat_of(condition) != 1) {
    builder.create_node(kAssert, {condition});
  }
}

// A region uses the values of those around it, so it has to go first.
SizeBinder::~SizeBinder() {
  for (; !open_.empty(); open_.pop_back()) {
    *builder_ = open_.back().outer;
  }
}

Shape SizeBinder::bind(Value* sizes, const std::vector<Symbol>& symbols) {
  Builder& builder = *builder_;
  require(std::ssize(open_) < kMaxRegionDepth,
          "too many computed sizes follow one another; the limit is {}", kMaxRegionDepth);
  Value* vector = reshape(builder, cast(builder, sizes, DType::kI64), {std::ssize(symbols)});
  const Open& open = open_.emplace_back(builder, vector, Shape(symbols.begin(), symbols.end()),
                                        std::make_unique<Graph>(&builder.graph()));
  builder = Builder(*open.region);
  builder.set_origin(open.outer.origin());
  builder.set_folding(open.outer.folding());
  return open.symbols;
}

Values SizeBinder::finish(Values results) {
  for (; !open_.empty(); open_.pop_back()) {
    Open& open = open_.back();
    yield(*builder_, std::move(results));
    hoist_guards(*open.region, open.symbols);
    *builder_ = open.outer;
    Regions regions;
    regions.push_back(std::move(open.region));
    results =
        builder_
            ->create_node(kBind, {open.sizes}, {attr::kSymbols(open.symbols)}, std::move(regions))
            .results();
  }
  return results;
}

}  // namespace mxc::ops
