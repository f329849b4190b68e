#include <algorithm>

#include "ir/folding.h"
#include "ir/ops/attention.h"
#include "ir/ops/gather.h"
#include "ir/ops/loops.h"
#include "ir/ops/quantization.h"
#include "passes/precision/precision.h"

namespace mxc {
namespace {

bool is_table_lookup(const Node& node) {
  const Constant* table = node.is(ops::kGather) ? constant_of(node.operand(0)) : nullptr;
  return table != nullptr && !table->is_small();
}

}  // namespace

bool is_layer(const Node& node) {
  return (node.is(ops::kLinear) || node.is(ops::kConv) || node.is(ops::kAttention) ||
          is_table_lookup(node)) &&
         node.result()->dtype() == DType::kF32;
}

bool takes_token_scales(const Node& layer) {
  if (!layer.is(ops::kConv)) {
    return layer.is(ops::kLinear);
  }
  const auto is_zero = [](const Dim& pad) { return pad == 0; };
  const Value* weight = layer.operand(ops::kWeightOperand);
  // A shared weight would be stored twice, once in each shape.
  return weight->has_one_use() && element_count(std::span(weight->shape()).subspan(2)) == 1 &&
         layer.get(attr::kGroups) == 1 && !layer.get(attr::kTransposed) &&
         std::ranges::all_of(layer.get(attr::kPadsBefore), is_zero) &&
         std::ranges::all_of(layer.get(attr::kPadsAfter), is_zero);
}

std::vector<const Node*> layers_of(const Module& module) {
  std::vector<const Node*> layers;
  walk(*module.graph, [&](const Node& node) {
    if (is_layer(node)) {
      layers.push_back(&node);
    }
  });
  return layers;
}

std::int64_t multiply_adds(const Node& node, const Bindings& bindings) {
  const auto size = [&](const Value* value) { return element_count(value->shape()); };
  Dim count = 0;
  if (node.is(ops::kLinear) || node.is(ops::kQuantizedLinear) || node.is(ops::kMatmul)) {
    count = size(node.result()) * node.operand(0)->dim(-1);
  } else if (node.is(ops::kConv) || node.is(ops::kQuantizedConv) || node.is(ops::kConvolve)) {
    // Each element on the side of the weight's first axis meets the rest of the weight.
    const Value* side = node.get(attr::kTransposed) ? node.operand(0) : node.result();
    count = size(side) * element_count(std::span(node.operand(1)->shape()).subspan(1));
  } else if (node.is(ops::kAttention)) {
    count = (size(node.operand(0)) + size(node.result())) * node.operand(1)->dim(1);
  }
  for (const Node* owner = node.graph().owner(); owner != nullptr; owner = owner->graph().owner()) {
    count = count * (owner->is(ops::kFor) ? owner->get(attr::kSize) : 1);
  }
  constexpr std::int64_t kSupposedSize = 128;
  SymbolRanges symbols;
  count.collect_symbols(symbols);
  Bindings sizes = bindings;
  for (const auto& [name, range] : symbols) {
    sizes.emplace(name, std::clamp(kSupposedSize, range.low, range.high));
  }
  return count.evaluate(sizes);
}

}  // namespace mxc
