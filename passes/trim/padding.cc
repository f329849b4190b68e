#include "passes/trim/padding.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "ir/ops/assembly.h"
#include "ir/ops/control.h"
#include "ir/ops/dynamic.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/packed_attention.h"
#include "ir/ops/relative_attention.h"
#include "ir/ops/sort.h"
#include "ir/ops/source.h"
#include "passes/fuse/rules.h"
#include "passes/simplify/simplify.h"
#include "passes/trim/kept_rows.h"
#include "passes/trim/key_mask.h"
#include "passes/trim/row_wise.h"

namespace mxc {
namespace {

// Stands in for a source node's name on what this pass adds.
constexpr const char* kOriginName = "kept tokens";

Shape joined(Shape leading, const Shape& row) {
  leading.insert(leading.end(), row.begin(), row.end());
  return leading;
}

Symbol fresh_symbol(const Module& module, const Tokens& tokens) {
  SymbolRanges taken = module.symbols();
  walk(*module.graph, [&](const Node& node) {
    if (node.is(ops::kBind)) {
      for (const Dim& symbol : node.get(attr::kSymbols)) {
        symbol.collect_symbols(taken);
      }
    }
  });
  Symbol symbol{.name = "tokens",
                .range = {.high = std::min(tokens.count().bounds().high, kAnySize.high)}};
  while (taken.contains(symbol.name)) {
    symbol.name += '_';
  }
  return symbol;
}

// Copies a graph: first what is not late, then the rest in a `bind` of the number N of kept tokens.
// There a packed [batch, length, ...] is [1, N, ...], so that its nodes keep their attributes, and
// a packed [batch · length, ...] is [N, ...].
class Packer {
 public:
  Packer(const PaddingProof& proof, Graph& target)
      : proof_(&proof), tokens_(proof.tokens), builder_(target) {}

  void copy(const Graph& source, const Symbol& count) {
    for (const Value* argument : source.arguments()) {
      dense_.map(argument, builder_.graph().add_argument(argument->type()));
    }
    for (const Guard& guard : source.guards()) {
      builder_.graph().assume(guard);
    }
    for (const Node& node : source) {
      if (!proof_->late.contains(&node) && !node.is(ops::kYield)) {
        dense_.clone(builder_, node);
      }
    }
    ops::SizeBinder binder(builder_);
    number_tokens(binder, count);
    for (const Node& node : source) {
      if (proof_->late.contains(&node) && !node.is(ops::kYield)) {
        builder_.set_origin(node.origin());
        copy_late(node);
      }
    }
    builder_.set_origin({});
    const Values results = binder.finish(dense_[source.results()]);
    ops::yield(builder_, results);
  }

 private:
  // What turns out not to be needed is erased later.
  void number_tokens(ops::SizeBinder& binder, const Symbol& count) {
    Builder& b = builder_;
    b.set_origin(Origin(kOriginName));
    Value* kept = ops::cast(b, kept_rows(b, *proof_, dense_), DType::kI64);
    Value* flat = ops::reshape(b, kept, {tokens_.count()});
    Value* ends = ops::scan(b, collapse(b, kept, Reduction::kSum, {1}), Reduction::kSum, 0);
    starts_ = ops::concat(b, {ops::dims(b, {0}, {1}), ends}, 0);

    // A dropped token takes the row of a kept one in its own sequence.
    const Formula passed(b, ops::reshape(b, ops::scan(b, flat, Reduction::kSum, 0), kept->shape()));
    Value* first = ops::reshape(b, ops::slice(b, starts_, 0, 0, tokens_.batch), {tokens_.batch, 1});
    slots_ = (passed - 1).apply(ops::kMax, first);

    Value* kept_first = ops::arg_sort(b, flat, 0, /*descending=*/true);
    count_ = binder.bind(ops::slice(b, starts_, 0, tokens_.batch, 1), {count}).front();
    // A slice would need a guard, which users would take for a condition on their inputs.
    numbers_ = ops::gather(b, kept_first, ops::iota(b, count_), 0);
  }

  Selection kept_along(const Axes& axes) const {
    if (axes.size() == 1) {
      return {.kind = Selection::Kind::kGather,
              .from = {tokens_.count()},
              .sizes = {count_},
              .indices = numbers_};
    }
    return {.kind = Selection::Kind::kAcrossSequences,
            .from = tokens_.shape(),
            .sizes = {1, count_},
            .indices = numbers_};
  }

  Value* pack(Value* dense) {
    const Axes axes = tokens_.axes_of(dense);
    return kept_along(axes).take(builder_, dense, axes);
  }

  Value* packed(Value* x) { return proof_->is_packed(x) ? packed_.at(x) : pack(dense_[x]); }

  // As [N, ...].
  Value* rows(Value* x) {
    return ops::reshape(builder_, packed(x), joined({count_}, tokens_.row_of(x)));
  }

  Value* slots_for(const Value* x) {
    return tokens_.axes_of(x).size() == 2 ? slots_
                                          : ops::reshape(builder_, slots_, {tokens_.count()});
  }

  void unpack_operands(const Node& node) {
    for (Value* x : node.operands()) {
      if (x != nullptr && proof_->is_packed(x)) {
        dense_.map(x, ops::gather(builder_, rows(x), slots_for(x), 0));
      }
    }
  }

  void copy_late(const Node& node) {
    const bool is_packed = proof_->packed.contains(&node);
    if (node.is(ops::kAttention) && proof_->hides_keys(node) && hides_keys_alike(node)) {
      attend_packed(node, is_packed);
    } else if (is_packed && !ops::is_attention(node)) {
      copy_packed(node);
    } else if (const Reading* reading = proof_->reading_by(node)) {
      read_packed(*reading);
    } else {
      unpack_operands(node);
      dense_.clone(builder_, node);
      if (is_packed) {
        packed_[node.result()] = pack(dense_[node.result()]);
      }
    }
  }

  void copy_packed(const Node& node) {
    const Value* first = node.results().front();
    const Axes axes = tokens_.axes_of(first);
    const Selection kept = kept_along(axes);
    Values operands = node.operands();
    for (std::size_t i = 0; i < operands.size(); ++i) {
      operands[i] = tokens_.carries(node, i)
                        ? packed(operands[i])
                        : kept.take_operand(builder_, node, dense_[operands[i]],
                                            operand_axes(node, axes).value()[i]);
    }
    const Values results =
        rebuild_on_rows(builder_, node, operands, kept.shape_after(first->shape(), axes));
    for (const Value* result : node.results()) {
      packed_[result] = results[result->index()];
    }
  }

  void read_packed(const Reading& reading) {
    Value* x = reading.reader->operand(0);
    Selection selection = reading.selection;
    selection.indices = dense_[selection.indices];
    // The first token is kept if it is read, and then its slot is the start of its sequence.
    const bool reads_first = selection.kind == Selection::Kind::kSlice && selection.start == 0 &&
                             selection.sizes[0] == 1 && reading.axes == Axes{1};
    Value* slots = reads_first ? ops::slice(builder_, starts_, 0, 0, tokens_.batch)
                               : selection.take(builder_, slots_for(x), reading.axes);
    Value* result = reading.reader->result();
    dense_.map(result,
               ops::reshape(builder_, ops::gather(builder_, rows(x), slots, 0), result->shape()));
  }

  // A bias or a mask, as [N].
  Value* for_each_key(Value* x) {
    if (x == nullptr) {
      return nullptr;
    }
    const Shape shape = with_rank(x->shape(), 4);
    x = ops::reshape(builder_, dense_[x], {shape[0], shape[3]});
    return ops::reshape(builder_, pack(ops::broadcast(builder_, x, tokens_.shape())), {count_});
  }

  // Queries that are not packed, such as the one of a trimmed layer, are all computed.
  void attend_packed(const Node& node, bool is_packed) {
    Builder& b = builder_;
    Value* query = node.operand(0);
    const Dim& queries = query->dim(1);
    Value* starts = starts_;
    if (is_packed) {
      query = rows(query);
    } else {
      query =
          ops::reshape(b, dense_[query], {tokens_.batch * queries, query->dim(2), query->dim(3)});
      starts = ops::iota(b, tokens_.batch + 1);
      starts = queries == 1 ? starts : b.create(ops::kMul, {starts, ops::dims(b, {queries}, {})});
    }
    const Dim longest = max(tokens_.length, queries);
    Value* mixed = b.create(ops::kPackedAttention,
                            {query, rows(node.operand(1)), rows(node.operand(2)), starts, starts_,
                             for_each_key(node.operand(ops::kAttentionBiasOperand)),
                             for_each_key(node.operand(ops::kAttentionMaskOperand))},
                            with(node.attributes(), attr::kLongest(longest)));
    const Value* result = node.result();
    if (is_packed) {
      packed_[result] = ops::reshape(b, mixed, joined({1, count_}, tokens_.row_of(result)));
    } else {
      dense_.map(result, ops::reshape(b, mixed, result->shape()));
    }
  }

  const PaddingProof* proof_;
  Tokens tokens_;
  Builder builder_;
  Cloner dense_;
  std::unordered_map<const Value*, Value*> packed_;
  Dim count_;
  Value* numbers_ = nullptr;  // [N]: the place of each kept token among all.
  Value* slots_ = nullptr;    // [batch, length]: the place of each token among the kept.
  Value* starts_ = nullptr;   // [batch + 1]: the slot at which each sequence starts.
};

bool has_mask(const Node& node) { return ops::is_attention(node) && penalty_of(node).has_value(); }

}  // namespace

void skip_padding(Module& module, RewriteLog& log) {
  const Graph& graph = *module.graph;
  const auto masked = std::ranges::find_if(graph, has_mask);
  if (masked == graph.end() || skips_padding(module)) {
    return;
  }
  if (std::ranges::any_of(graph, [](const Node& node) { return node.is(ops::kBind); })) {
    log.refusals.insert({.rule = kSkipPadding,
                         .node = describe(*masked),
                         .reason = "the model computes a size of its own"});
    return;
  }
  // A gate may be inside a chain.
  const Module unfused = clone(module);
  decompose(*unfused.graph, [](const Node& node) { return node.is(ops::kFused); });
  const std::optional<PaddingProof> proof = prove_padding_unused(*unfused.graph, log);
  if (!proof || !log.allows(kSkipPadding)) {
    return;
  }
  auto packed = std::make_unique<Graph>();
  Packer(*proof, *packed).copy(*unfused.graph, fresh_symbol(module, proof->tokens));
  eliminate_common_subexpressions(*packed);
  erase_dead_nodes(*packed);
  RewriteLog counted_before;
  fuse_elementwise_chains(*packed, counted_before);
  module.graph = std::move(packed);
  log.count(kSkipPadding);
}

bool skips_padding(const Module& module) {
  return std::ranges::any_of(*module.graph, [](const Node& node) {
    return node.is(ops::kBind) && std::ranges::count(node.origin().names(), kOriginName) > 0;
  });
}

}  // namespace mxc
