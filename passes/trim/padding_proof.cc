#include "passes/trim/padding_proof.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "ir/ops/control.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/quantization.h"
#include "ir/ops/relative_attention.h"
#include "passes/trim/key_mask.h"

namespace mxc {
namespace {

bool is_product(const Node& node) {
  return node.is_any({&ops::kLinear, &ops::kQuantizedLinear, &ops::kMatmul}) ||
         ops::is_attention(node);
}

class Prover {
 public:
  Prover(const Graph& graph, const Tokens& tokens, ScoreBounds& bounds, RewriteLog& log)
      : graph_(&graph), bounds_(&bounds), log_(&log), proof_{.tokens = tokens} {}

  std::optional<PaddingProof> run() && {
    follow_inputs();
    for (const Node& node : *graph_ | std::views::reverse) {
      visit(node);
    }
    std::erase_if(proof_.attentions, [&](const HidingAttention& it) {
      return !proof_.is_packed(it.node->result()) && !proof_.is_packed(it.node->operand(1)) &&
             !proof_.is_packed(it.node->operand(2));
    });
    const auto saves = [](const Node* node) { return is_product(*node); };
    if (proof_.attentions.empty() || std::ranges::none_of(proof_.packed, saves)) {
      return std::nullopt;
    }
    for (const Node& node : *graph_) {
      if (proof_.packed.contains(&node)) {
        note_boundary(node);
      }
    }
    return std::move(proof_);
  }

 private:
  void follow_inputs() {
    for (const Value* input : graph_->arguments()) {
      from_inputs_.insert(input);
      if (is_float(input->dtype())) {
        from_floats_.insert(input);
      }
    }
    for (const Node& node : *graph_) {
      if (is_product(node) && !proof_.tokens.axes_of(node.result()).empty()) {
        proof_.late.insert(&node);
      }
      for (const Value* input : inputs_of(node)) {
        if (proof_.is_late(input)) {
          proof_.late.insert(&node);
        }
        for (auto* values : {&from_inputs_, &from_floats_}) {
          if (values->contains(input)) {
            values->insert(node.results().begin(), node.results().end());
          }
        }
      }
    }
  }

  // The users of the node have been visited.
  void visit(const Node& node) {
    const bool is_candidate = proof_.late.contains(&node) && proof_.tokens.is_row_wise(node);
    const Node* obstacle = is_candidate ? reader_of_all_rows(node) : nullptr;
    if (obstacle != nullptr) {
      obstacles_[&node] = obstacles_.contains(obstacle) ? obstacles_.at(obstacle) : obstacle;
    } else if (is_candidate) {
      proof_.packed.insert(&node);
    }
    if (ops::is_attention(node) && Tokens::of_keys(node) == proof_.tokens) {
      visit_attention(node);
    }
  }

  void visit_attention(const Node& node) {
    const std::optional<double> penalty = penalty_of(node);
    if (!penalty) {
      return;
    }
    const auto is_late = [&](std::size_t index) {
      return node.operand(index) != nullptr && proof_.is_late(node.operand(index));
    };
    if (obstacles_.contains(&node)) {
      const Node& reader = *obstacles_.at(&node);
      refuse(node, reader.is(ops::kYield)
                       ? "its padded positions reach an output; see --unused-padding"
                       : fmt::format("its padded positions reach {}", describe(reader)));
    } else if (is_late(ops::kAttentionBiasOperand) || is_late(ops::kAttentionMaskOperand) ||
               is_late(ops::kQueryMaskOperand)) {
      refuse(node, "its mask or bias depends on an earlier layer");
    } else if (const std::optional<LevelLimits> limits = bounds_->limits_for(node, *penalty)) {
      proof_.attentions.push_back({.node = &node, .limits = *limits});
    } else {
      refuse(node, fmt::format("its scores are not proved small against a mask of {}", -*penalty));
    }
  }

  // The layers before the last one that fails, fail because of it.
  void refuse(const Node& attention, std::string reason) {
    if (!std::exchange(refused_, true)) {
      log_->refusals.insert(
          {.rule = kSkipPadding, .node = describe(attention), .reason = std::move(reason)});
    }
  }

  const Node* reader_of_all_rows(const Node& node) const {
    for (const Value* result : node.results()) {
      for (const Use& use : result->uses()) {
        if (!stays_packed(use) && !few_rows(use) && !gate(use)) {
          return use.user;
        }
      }
    }
    return nullptr;
  }

  bool stays_packed(const Use& use) const {
    const bool is_key_or_value = use.operand == 1 || use.operand == 2;
    return (is_key_or_value && proof_.hides_keys(*use.user)) ||
           (proof_.packed.contains(use.user) && proof_.tokens.carries(*use.user, use.operand));
  }

  bool is_exit(const Use& use) const {
    return &use.user->graph() == graph_ && !proof_.packed.contains(use.user);
  }

  std::optional<Reading> few_rows(const Use& use) const {
    std::optional<Reading> reading = is_exit(use) ? reading_of(use) : std::nullopt;
    const bool counts =
        reading && reading->reader == use.user && reading->selection.is_narrow() &&
        reading->axes.back() == proof_.tokens.axes_of(use.user->operand(0)).back() &&
        (reading->selection.indices == nullptr || !proof_.is_late(use.user->operand(1)));
    return counts ? reading : std::nullopt;
  }

  std::optional<Gate> gate(const Use& use) const {
    const Node& user = *use.user;
    const Value* x = user.operand(use.operand);
    const Axes axes = proof_.tokens.axes_of(x);
    const auto by = [&](Gate::Kind kind, Value* mask, std::int64_t position) {
      const bool varies = with_rank(mask->shape(), x->rank())[position] != 1;
      return varies && from_inputs_.contains(mask) && !proof_.is_late(mask)
                 ? std::optional(Gate{.kind = kind, .gated = x, .mask = mask})
                 : std::nullopt;
    };
    if (!is_exit(use) || !user.is_any({&ops::kMul, &ops::kSelect, &ops::kMatmul}) ||
        user.result()->rank() != x->rank()) {
      return std::nullopt;
    }
    if (user.is(ops::kMatmul)) {
      return use.operand == 1 && x->rank() == 3 && axes.size() == 2 &&
                     user.result()->dim(0) == x->dim(0)
                 ? by(Gate::Kind::kWeights, user.operand(0), 2)
                 : std::nullopt;
    }
    if (proof_.tokens.axes_of(user.result()) != axes) {
      return std::nullopt;
    }
    if (user.is(ops::kMul)) {
      return by(Gate::Kind::kFactor, user.operand(1 - use.operand), axes.back());
    }
    return by(use.operand == 1 ? Gate::Kind::kIfTrue : Gate::Kind::kIfFalse, user.operand(0),
              axes.back());
  }

  void note_boundary(const Node& node) {
    for (const Value* result : node.results()) {
      for (const Use& use : result->uses()) {
        if (stays_packed(use)) {
          continue;
        }
        if (const std::optional<Reading> reading = few_rows(use)) {
          proof_.readings.push_back(*reading);
        } else {
          proof_.gates.push_back(gate(use).value());
        }
      }
    }
    for (Value* operand : node.operands()) {
      if (from_floats_.contains(operand) && is_float(operand->dtype()) &&
          !proof_.is_late(operand) && !proof_.tokens.axes_of(operand).empty() &&
          !is_score_term(node, operand)) {
        proof_.float_sources.push_back(operand);
      }
    }
  }

  static bool is_score_term(const Node& node, const Value* operand) {
    return ops::is_attention(node) && operand == node.operand(ops::kAttentionBiasOperand);
  }

  const Graph* graph_;
  ScoreBounds* bounds_;
  RewriteLog* log_;
  PaddingProof proof_;
  std::unordered_set<const Value*> from_inputs_;
  std::unordered_set<const Value*> from_floats_;
  // For a row-wise node that cannot be packed, the later node that needs all of the rows.
  std::unordered_map<const Node*, const Node*> obstacles_;
  bool refused_ = false;
};

}  // namespace

bool PaddingProof::hides_keys(const Node& node) const {
  return ops::is_attention(node) &&
         std::ranges::find(attentions, &node, &HidingAttention::node) != attentions.end();
}

const Reading* PaddingProof::reading_by(const Node& node) const {
  const auto found = std::ranges::find(readings, &node, &Reading::reader);
  return found != readings.end() ? &*found : nullptr;
}

std::optional<PaddingProof> prove_padding_unused(const Graph& graph, RewriteLog& log) {
  ScoreBounds bounds(graph);
  std::vector<Tokens> tried;
  for (const Node& node : graph) {
    if (!ops::is_attention(node) || Tokens::of_keys(node).length == 1 ||
        std::ranges::count(tried, Tokens::of_keys(node)) > 0) {
      continue;
    }
    tried.push_back(Tokens::of_keys(node));
    if (std::optional<PaddingProof> proof = Prover(graph, tried.back(), bounds, log).run()) {
      return proof;
    }
  }
  return std::nullopt;
}

}  // namespace mxc
