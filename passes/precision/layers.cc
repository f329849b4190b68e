#include <algorithm>

#include "ir/folding.h"
#include "ir/ops/gather.h"
#include "ir/ops/joined_convolution.h"
#include "ir/ops/loops.h"
#include "ir/ops/packed_attention.h"
#include "ir/ops/quantization.h"
#include "ir/ops/relative_attention.h"
#include "passes/precision/precision.h"

namespace mxc {
namespace {

bool is_table_lookup(const Node& node) {
  const Constant* table = node.is(ops::kGather) ? constant_of(node.operand(0)) : nullptr;
  return table != nullptr && !table->is_small();
}

}  // namespace

bool is_layer(const Node& node) {
  return (node.is(ops::kLinear) || node.is(ops::kConv) || ops::is_attention(node) ||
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

Dim multiply_adds_of(const Node& node) {
  const auto size = [&](const Value* value) { return element_count(value->shape()); };
  Dim count = 0;
  if (node.is(ops::kLinear) || node.is(ops::kQuantizedLinear) || node.is(ops::kMatmul)) {
    count = size(node.result()) * node.operand(0)->dim(-1);
  } else if (node.is_any({&ops::kConv, &ops::kJoinedConv, &ops::kQuantizedConv, &ops::kConvolve})) {
    // Each element on the side of the weight's first axis meets the rest of the weight.
    const Value* side = node.get(attr::kTransposed) ? node.operand(0) : node.result();
    count = size(side) * element_count(std::span(node.operand(1)->shape()).subspan(1));
  } else if (node.is(ops::kPackedAttention)) {
    count = (size(node.operand(0)) + size(node.result())) * node.get(attr::kLongest);  // At most.
  } else if (ops::is_attention(node)) {
    count = (size(node.operand(0)) + size(node.result())) * node.operand(1)->dim(1);
    // A query meets a position for each key, or else the whole table; and so does a key.
    if (const Value* table = node.operand(ops::kPositionKeysOperand)) {
      count = count + (size(node.operand(0)) * min(table->dim(1), node.operand(1)->dim(1)));
    }
    if (const Value* table = node.operand(ops::kPositionQueriesOperand)) {
      count = count + (size(node.operand(1)) * min(table->dim(1), node.operand(0)->dim(1)));
    }
  }
  return count;
}

std::int64_t multiply_adds(const Node& node, const Bindings& bindings) {
  Dim count = multiply_adds_of(node);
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
