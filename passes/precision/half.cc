// Each node that is lowered gets casts around it, so the graph is valid at every step, in regions
// too. A cast to f32 and the next one back are never both made.
#include <algorithm>
#include <cmath>

#include "ir/clone.h"
#include "ir/folding.h"
#include "ir/formula.h"
#include "ir/ops/control.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/op_set.h"
#include "ir/ops/packed_attention.h"
#include "ir/ops/quantization.h"
#include "ir/ops/relative_attention.h"
#include "ir/ops/source.h"
#include "passes/precision/half_hazards.h"
#include "passes/precision/lowering.h"
#include "passes/rewrite/rebuild.h"

namespace mxc {
namespace {

std::size_t bias_operand_of(const Node& attention) {
  return attention.is(ops::kPackedAttention) ? ops::kPackedBiasOperand : ops::kAttentionBiasOperand;
}

bool is_f32(const Value* value) { return value != nullptr && value->dtype() == DType::kF32; }

// Whether the node turns f32 operands into an f32 result, and would do the same in another type.
bool is_convertible(const Node& node) {
  return node.results().size() == 1 && is_f32(node.result()) && node.regions().empty() &&
         std::ranges::any_of(node.operands(), is_f32) &&
         !node.is_any(
             {&ops::kCast, &ops::kDequantize, &ops::kQuantizedLinear, &ops::kQuantizedConv});
}

class HalfLowering {
 public:
  HalfLowering(const Module& source, const HalfOptions& options)
      : copy_(source), dtype_(options.dtype), kept_(copy_.translate(options.kept)) {
    for (const auto& [value, range] : copy_.translate(options.observations)) {
      double& largest = observed_[value];
      for (std::size_t i = 0; i < range.low.size(); ++i) {
        largest = std::max<double>({largest, -range.low[i], range.high[i]});
      }
    }
  }

  Lowered run() && {
    inline_fused_nodes();
    // All is decided first: the hazards are those of the graph as it is now.
    const HalfHazards hazards(copy_.graph(), dtype_, observed_);
    std::vector<std::pair<Node*, Action>> plan;
    for (Node* node : copy_.nodes()) {
      if (node->is(ops::kConstant) && !hazards.of(node->result()).empty()) {
        wide_constants_.insert(node->result());
      } else if (ops::op_set_of(node->op()) != nullptr) {
        copy_.report_kept(*node, "a plug-in's op keeps its types");
      } else if (is_convertible(*node)) {
        plan.emplace_back(node, decide(*node, hazards));
      }
    }
    for (const auto& [node, action] : plan) {
      apply(*node, action);
    }
    return std::move(copy_).finish();
  }

 private:
  enum class Action : std::uint8_t {
    kKeep,
    kStoreWeights,     // It computes in f32, but its large constants are stored in 16 bits.
    kLowerProduct,     // Its residual is added afterwards, in f32.
    kLowerButForBias,  // An attention.
    kLower,
  };

  void inline_fused_nodes() {
    for (Node* node : copy_.nodes()) {
      if (!node->is(ops::kFused)) {
        continue;
      }
      Builder builder = Builder::before(*node);
      builder.set_origin({});
      const Values results = node->op().decompose(builder, *node);
      for (Value* result : node->results()) {
        if (auto entry = observed_.extract(result)) {
          observed_[results[result->index()]] = entry.mapped();
        }
        result->replace_uses_with(results[result->index()]);
      }
      if (auto entry = kept_.extract(node)) {
        for (const Value* result : results) {
          kept_[result->producer()] = entry.mapped();
        }
      }
      node->graph().erase(*node);
    }
  }

  Action decide(const Node& node, const HalfHazards& hazards) {
    if (const auto kept = kept_.find(&node); kept != kept_.end()) {
      copy_.report_kept(node, kept->second);
      return Action::kKeep;
    }
    const std::string_view hazard = hazards.of(node);
    if (hazard.empty()) {
      const bool has_wide_bias = (ops::is_attention(node) || node.is(ops::kPackedAttention)) &&
                                 !hazards.of(node.operand(bias_operand_of(node))).empty();
      return has_wide_bias ? Action::kLowerButForBias : Action::kLower;
    }
    if (node.is_any({&ops::kLinear, &ops::kConv}) &&
        node.operand(ops::kResidualOperand) != nullptr && hazards.is_product_safe(node)) {
      return Action::kLowerProduct;
    }
    if (!node.op().traits.moves_data) {
      copy_.report_kept(node, hazard);
    }
    return Action::kStoreWeights;
  }

  void apply(Node& node, Action action) {
    Builder builder = Builder::before(node);
    if (action == Action::kStoreWeights) {
      store_weights(builder, node);
    } else if (action == Action::kLowerProduct) {
      const Values& operands = node.operands();
      const Formula product(
          builder,
          builder.create(node.op(), narrow(builder, Values(operands.begin(), operands.end() - 1)),
                         with(node.attributes(), attr::kActivation(Activation::kNone))));
      replace(node, ops::activate(builder, product.cast(DType::kF32) + operands.back(),
                                  node.get(attr::kActivation)));
    } else if (action != Action::kKeep && is_worth_lowering(node)) {
      Values operands = narrow(builder, node.operands());
      if (action == Action::kLowerButForBias) {
        operands[bias_operand_of(node)] = node.operand(bias_operand_of(node));
      }
      if (node.is(ops::kRelativeAttention) && operands.size() > ops::kDistanceBiasOperand) {
        operands[ops::kDistanceBiasOperand] = node.operand(ops::kDistanceBiasOperand);
      }
      replace(node, ops::cast(builder, rebuild(builder, node, operands), DType::kF32));
    }
  }

  // Merely moving f32 data gains nothing from rounding it.
  bool is_worth_lowering(const Node& node) const {
    return !node.op().traits.moves_data ||
           std::ranges::all_of(node.operands(), [&](const Value* operand) {
             return !is_f32(operand) || narrow_source(operand) != nullptr ||
                    constant_of(operand) != nullptr;
           });
  }

  void store_weights(Builder& builder, Node& node) {
    for (std::size_t i = 0; i < node.operands().size(); ++i) {
      Value* operand = node.operand(i);
      const Constant* constant = is_f32(operand) ? constant_of(operand) : nullptr;
      if (constant != nullptr && !constant->is_small() && !wide_constants_.contains(operand)) {
        node.set_operand(i, ops::cast(builder, narrow(builder, operand), DType::kF32));
      }
    }
  }

  Value* narrow_source(const Value* value) const {
    const Node* cast = value->defined_by(ops::kCast);
    return cast != nullptr && cast->operand(0)->dtype() == dtype_ ? cast->operand(0) : nullptr;
  }

  Value* narrow(Builder& builder, Value* value) {
    if (!is_f32(value)) {
      return value;
    }
    if (Value* source = narrow_source(value)) {
      return source;
    }
    const Constant* constant = constant_of(value);
    if (constant == nullptr) {
      return ops::cast(builder, value, dtype_);
    }
    const auto [entry, is_new] = narrowed_.try_emplace(constant->identity());
    if (is_new) {
      entry->second = Constant::deferred(
          dtype_, constant->shape(),
          [wide = *constant, dtype = dtype_] {
            const Tensor tensor = wide.load();
            Tensor narrowed = tensor.cast(dtype);
            tensor.release_pages();
            return narrowed;
          },
          constant->steps() + 1);
    }
    return add_constant(builder, entry->second);
  }

  Values narrow(Builder& builder, Values values) {
    for (Value*& value : values) {
      value = narrow(builder, value);
    }
    return values;
  }

  WorkingCopy copy_;
  DType dtype_;
  std::unordered_map<const Node*, std::string> kept_;
  std::unordered_map<const Value*, double> observed_;
  std::unordered_set<const Value*> wide_constants_;
  std::unordered_map<const void*, Constant> narrowed_;
};

}  // namespace

Lowered lower_to_half(const Module& module, const HalfOptions& options) {
  invariant(options.dtype == DType::kF16 || options.dtype == DType::kBF16, "{} is no 16-bit float",
            options.dtype);
  return HalfLowering(module, options).run();
}

}  // namespace mxc
