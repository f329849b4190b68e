#include "passes/trim/unused_padding.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <unordered_set>

#include "ir/clone.h"
#include "ir/interpreter.h"
#include "ir/ops/control.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/relative_attention.h"
#include "ir/ops/source.h"
#include "passes/trim/key_mask.h"
#include "passes/trim/tokens.h"

namespace mxc {
namespace {

// Marks the node that tells, for each token, whether it is real.
constexpr const char* kOriginName = "unpadded tokens";
// A key at this level or below counts as masked. The mildest mask in use is -10000.
constexpr double kMaskedLevel = -1e3;

std::string metadata_key(const std::string& output) { return "mxc.unused_padding." + output; }

// What `value` was projected from. Its chain of first operands ends at an input, an embedding or
// an earlier attention.
const Value* source_of(const Value* value) {
  while (value->producer() != nullptr && !value->producer()->operands().empty() &&
         !value->producer()->is(ops::kGather) && !ops::is_attention(*value->producer())) {
    value = value->producer()->operand(0);
  }
  return value;
}

// A decoder may happen to have as many queries as its encoder has keys.
bool is_masked_self_attention(const Node& node) {
  return ops::is_attention(node) && Tokens::of_keys(node).is_row_wise(node) &&
         source_of(node.operand(0)) == source_of(node.operand(1)) && penalty_of(node);
}

// A shape alone does not tell: a pooled [batch, 128] may come from a length of 128.
std::unordered_set<const Value*> values_by_token(const Graph& graph, const Tokens& tokens) {
  std::unordered_set<const Value*> values;
  for (const Node& node : graph) {
    const bool is_row_wise = tokens.is_row_wise(node);
    bool by_token = is_row_wise && is_masked_self_attention(node);
    for (std::size_t i = 0; i < node.operands().size() && !node.results().empty(); ++i) {
      if (values.contains(node.operand(i))) {
        const bool keeps_shape = !node.op().traits.moves_data && !ops::is_attention(node) &&
                                 node.operand(i)->shape() == node.results().front()->shape();
        by_token = by_token || keeps_shape || (is_row_wise && tokens.carries(node, i));
      }
    }
    if (by_token) {
      values.insert(node.results().front());
    }
  }
  return values;
}

// bool [batch, length]
Value* unpadded_tokens(Builder& builder, const Tokens& tokens) {
  std::vector<const Node*> distinct;
  for (const Node& node : builder.graph()) {
    const auto has_same_mask = [&](const Node* other) { return hide_same_keys(node, *other); };
    if (is_masked_self_attention(node) && Tokens::of_keys(node) == tokens &&
        std::ranges::none_of(distinct, has_same_mask)) {
      distinct.push_back(&node);
    }
  }
  Value* seen = nullptr;
  for (const Node* attention : distinct) {
    const Formula visible = KeyLevels(builder, *attention, Cloner()).any_above(kMaskedLevel);
    seen = seen != nullptr ? visible.apply(ops::kOr, seen) : visible;
  }
  seen = ops::broadcast(builder, seen, tokens.shape());
  seen->producer()->merge_origin(Origin(kOriginName));
  return seen;
}

// A module with the same inputs, which computes only `value` of the outermost graph.
Module part_for(const Module& module, const Value* value) {
  std::unordered_set<const Node*> needed{value->producer()};
  for (const Node& node : *module.graph | std::views::reverse) {
    if (needed.contains(&node)) {
      std::ranges::transform(inputs_of(node), std::inserter(needed, needed.end()),
                             &Value::producer);
    }
  }
  Module part{.input_names = module.input_names, .output_names = {kOriginName}};
  Cloner cloner;
  for (const Value* argument : module.graph->arguments()) {
    cloner.map(argument, part.graph->add_argument(argument->type()));
  }
  Builder builder(*part.graph);
  for (const Node& node : *module.graph) {
    if (needed.contains(&node)) {
      cloner.clone(builder, node);
    }
  }
  ops::yield(builder, {cloner.at(value)});
  return part;
}

}  // namespace

void zero_padding(Module& module, RewriteLog& log) {
  Graph& graph = *module.graph;
  const auto attention = std::ranges::find_if(graph, is_masked_self_attention);
  if (attention == graph.end() || !outputs_with_zero_padding(module).empty()) {
    return;
  }
  const Tokens tokens = Tokens::of_keys(*attention);
  const std::unordered_set<const Value*> by_token = values_by_token(graph, tokens);
  Node& yield = *graph.last();
  Builder builder = Builder::before(yield);
  Value* unpadded = nullptr;
  for (std::size_t i = 0; i < yield.operands().size(); ++i) {
    Value* output = yield.operand(i);
    if (!by_token.contains(output)) {
      continue;
    }
    unpadded = unpadded != nullptr ? unpadded : unpadded_tokens(builder, tokens);
    Shape shape = permute(output->shape(), tokens.axes_of(output));
    shape.resize(output->rank(), 1);
    yield.set_operand(i,
                      builder.create(ops::kSelect, {ops::reshape(builder, unpadded, shape), output,
                                                    ops::scalar(builder, output->dtype(), 0)}));
    module.metadata[metadata_key(module.output_names[i])] = "zeros";
    log.count(kZeroPadding);
  }
}

std::vector<std::string> outputs_with_zero_padding(const Module& module) {
  std::vector<std::string> names = module.output_names;
  std::erase_if(names,
                [&](const std::string& it) { return !module.metadata.contains(metadata_key(it)); });
  return names;
}

Tensor with_zero_padding(const Module& module, std::span<const Tensor> inputs,
                         const std::string& name, const Tensor& output) {
  if (!module.metadata.contains(metadata_key(name)) || output.size() == 0) {
    return output;
  }
  const auto is_marked = [](const Node& node) {
    return node.results().size() == 1 && node.result()->dtype() == DType::kBool &&
           std::ranges::count(node.origin().names(), kOriginName) > 0;
  };
  const auto marked = std::ranges::find_if(*module.graph, is_marked);
  require(marked != module.graph->end(),
          "the padding of the output {} is declared unused, but the model does not say where it is",
          quote(name));
  const Extents unpadded =
      interpret(part_for(module, marked->result()), inputs).front().values<std::int64_t>();
  if (unpadded.empty() || output.size() % std::ssize(unpadded) != 0) {
    return output;  // Its shape is wrong, which the comparison reports.
  }
  Tensor zeroed(output.dtype(), output.shape());
  const std::int64_t row_size = output.byte_size() / std::ssize(unpadded);
  for (std::int64_t token = 0; token < std::ssize(unpadded); ++token) {
    if (unpadded[token] != 0) {
      std::copy_n(output.data() + (token * row_size), row_size,
                  zeroed.mutable_data() + (token * row_size));
    }
  }
  return zeroed;
}

}  // namespace mxc
