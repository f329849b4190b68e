// Linears and convolutions compute activation(product + bias + residual). Each rule adds one part,
// to a node that does not yet have the parts that come after it.
#include <algorithm>
#include <cmath>

#include "ir/folding.h"
#include "ir/formula.h"
#include "ir/ops/assembly.h"
#include "ir/ops/convolution.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/matmul.h"
#include "ir/ops/quantization.h"
#include "ir/ops/source.h"
#include "passes/fuse/channels.h"
#include "passes/fuse/rules.h"
#include "passes/rewrite/rebuild.h"
#include "passes/simplify/rules.h"

namespace mxc {
namespace {

using namespace pattern;

bool is_constant(const Value& value) { return constant_of(&value) != nullptr; }

Pattern unactivated() {
  return any_of({&ops::kLinear, &ops::kConv, &ops::kQuantizedLinear, &ops::kQuantizedConv})
      .where([](const Value& value) {
        return value.producer()->get(attr::kActivation) == Activation::kNone;
      });
}

Pattern affine() {
  return unactivated().where([](const Value& value) {
    return value.producer()->operand(ops::kResidualOperand) == nullptr;
  });
}

Rule linear() {
  const Pattern x = any();
  const Pattern stored = any_of({&ops::kConstant});
  const Pattern matrix =
      either({stored, op(ops::kCast, {stored}), op_starting(ops::kDequantize, {stored})})
          .where([](const Value& value) { return value.rank() == 2 && is_float(value.dtype()); });
  // Folding leaves the transpose of a weight that is used elsewhere, such as a tied embedding.
  const Pattern transposed = op(ops::kTranspose, {matrix});
  return simplification("linear", op(ops::kMatmul, {x, either({matrix, transposed})}))
      .rewrite([=](Match& m, Builder& b) {
        const bool swaps =
            m[transposed] != nullptr && m.node(transposed).get(attr::kPermutation) == Axes{1, 0};
        return b.create(ops::kLinear, {m[x], m[matrix]}, {attr::kTransposedWeight(swaps)});
      });
}

Rule conv() {
  return simplification("conv", any_of({&ops::kConvolve})).rewrite([](Match& m, Builder& b) {
    return b.create(ops::kConv, m.root().operands(), m.root().attributes());
  });
}

Rule channel_scale(const Op& combine) {
  const Pattern product = affine().where(
      [](const Value& value) { return value.producer()->is_any({&ops::kLinear, &ops::kConv}); });
  const Pattern factor = any().where(is_constant).where(is_per_channel);
  const auto owns_weight = [=](const Match& m) {
    return is_private_constant(m.node(product).operand(ops::kWeightOperand));
  };
  // An infinite factor times weights of both signs would give NaNs; 16-bit weights would underflow.
  const auto is_tame = [=, divides = &combine == &ops::kDiv](const Match& m) {
    const auto is_moderate = [&](double x) { return std::abs(divides ? 1 / x : x) < 0x1p24; };
    return byte_width(m[factor]->dtype()) > 2 &&
           std::ranges::all_of(constant_of(m[factor])->load().values<double>(), is_moderate);
  };
  return fusion("channel-scale", op(combine, {product, factor}))
      .when(owns_weight, "the weight is shared or is no constant")
      .when(is_tame, "the scaled weight might overflow or underflow")
      .rewrite([=, &combine](Match& m, Builder& b) {
        const Node& node = m.node(product);
        Value* factors = channel_vector(b, m[factor], m[product]->dim(-1));
        Value* bias = node.operand(ops::kBiasOperand);
        return rebuild(
            b, node,
            {node.operand(ops::kInputOperand),
             ops::by_output_channel(b, node, combine, node.operand(ops::kWeightOperand), factors),
             bias != nullptr ? b.create(combine, {bias, factors}) : nullptr});
      });
}

Rule channel_bias() {
  const Pattern product = affine();
  const Pattern addend = any().where(is_constant).where(is_per_channel);
  return fusion("channel-bias", product + addend).rewrite([=](Match& m, Builder& b) {
    Formula bias(b, channel_vector(b, m[addend], m[product]->dim(-1)));
    if (Value* earlier = m.node(product).operand(ops::kBiasOperand)) {
      bias = bias + earlier;
    }
    return rebuild(b, m.node(product), ops::kBiasOperand, bias);
  });
}

Rule residual() {
  const Pattern product = affine();
  const Pattern addend = any();
  return fusion("residual", product + addend).rewrite([=](Match& m, Builder& b) -> Value* {
    const bool fits = m[addend] != m[product] && m[addend]->shape() == m[product]->shape();
    return fits ? rebuild(b, m.node(product), ops::kResidualOperand, m[addend]) : nullptr;
  });
}

Rule activation() {
  const Pattern product = unactivated();
  std::vector<Pattern> activations;
  for (const Op* function : {&ops::kRelu, &ops::kGelu, &ops::kSilu, &ops::kSigmoid, &ops::kTanh}) {
    activations.push_back(op(*function, {product}));
  }
  return fusion("activation", either(activations)).rewrite([=](Match& m, Builder& b) {
    const Node& node = m.node(product);
    const Activation kind = ops::activation_of(m.root()).value_or(Activation::kNone);
    return b.create(node.op(), node.operands(), with(node.attributes(), attr::kActivation(kind)));
  });
}

Rule padded_conv() {
  const Pattern image = any();
  const Pattern padded = op(ops::kPad, {image, 0.0});
  // A model's input is padded before its channels are moved to the end.
  const Pattern arranged = op(ops::kTranspose, {padded});
  return fusion("padded-conv", op_starting(ops::kConv, {either({padded, arranged})}))
      .rewrite([=](Match& m, Builder& b) -> Value* {
        const Node& pad = m.node(padded);
        const Axes order = m[arranged] != nullptr ? m.node(arranged).get(attr::kPermutation)
                                                  : identity_permutation(m[image]->rank());
        const auto grows = [&](std::int64_t axis) {
          return m[image]->dim(axis) != m[padded]->dim(axis);
        };
        if (pad.get(attr::kPadMode) != PadMode::kConstant || m.root().get(attr::kTransposed) ||
            grows(order.front()) || grows(order.back())) {
          return nullptr;
        }
        Attributes attributes = m.root().attributes();
        for (const AttributeKey<Shape>* side : {&attr::kPadsBefore, &attr::kPadsAfter}) {
          Shape pads = m.root().get(*side);
          for (std::size_t axis = 0; axis < pads.size(); ++axis) {
            pads[axis] = pads[axis] + pad.get(*side)[order[axis + 1]];
          }
          attributes = with(attributes, (*side)(pads));
        }
        Values operands = m.root().operands();
        operands[ops::kInputOperand] = ops::transpose(b, m[image], order);
        return b.create(ops::kConv, operands, attributes);
      });
}

}  // namespace

Rules channel_affine_rules() {
  return {conv(), channel_scale(ops::kMul), channel_scale(ops::kDiv), channel_bias()};
}

Rules epilogue_rules() {
  return join({{linear(), padded_conv()}, channel_affine_rules(), {residual(), activation()}});
}

}  // namespace mxc
