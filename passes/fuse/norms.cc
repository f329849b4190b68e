// Norms are found in stages: the bare RMS norm, then the centring that makes it a layer norm, then
// the scale, the shift and the residual.
#include "ir/ops/elementwise.h"
#include "ir/ops/normalization.h"
#include "ir/ops/reduction.h"
#include "passes/fuse/channels.h"
#include "passes/fuse/rules.h"
#include "passes/rewrite/rebuild.h"
#include "passes/rules/rule_file.h"

namespace mxc {
namespace {

using namespace pattern;

// A norm that has none of these operands yet.
Pattern norm_without(std::vector<std::size_t> operands) {
  return any_of({&ops::kLayerNorm, &ops::kRmsNorm})
      .where([operands = std::move(operands)](const Value& value) {
        return std::ranges::none_of(
            operands, [&](std::size_t i) { return value.producer()->operand(i) != nullptr; });
      });
}

// x / √(mean(x²) + ε)
Rule rms_norm() {
  const Pattern x = any();
  const Pattern epsilon = scalar();
  const Pattern mean = op(ops::kReduce, {x * x}).where([](const Value& value) {
    return value.producer()->get(attr::kReduction) == Reduction::kMean;
  });
  const Pattern variance = mean + epsilon;
  const Pattern deviation = op(ops::kSqrt, {variance});
  const Pattern inverse = either({1.0 / deviation, op(ops::kPow, {variance, -0.5})});
  // Some models multiply by the scale first.
  const Pattern scale = any().where(is_per_channel);
  return fusion("rms-norm",
                either({x / deviation, x * inverse, x * inverse * scale, (x * scale) / deviation}))
      .when([=](const Match& m) { return m.node(mean).get(attr::kAxes) == Axes{m[x]->rank() - 1}; },
            "the mean is not over the last axis alone")
      .when([=](const Match& m) { return m.number(epsilon) >= 0; }, "epsilon is negative")
      .rewrite([=](Match& m, Builder& b) {
        Value* vector = m[scale] != nullptr ? channel_vector(b, m[scale], m[x]->dim(-1)) : nullptr;
        return b.create(ops::kRmsNorm, {m[x], vector}, {attr::kEpsilon(m.number(epsilon))});
      });
}

Rule norm_vector(std::string_view name, const Op& combine, const Pattern& norm, std::size_t slot) {
  const Pattern vector = any().where(is_per_channel);
  return fusion(name, op(combine, {norm, vector})).rewrite([=](Match& m, Builder& b) {
    return rebuild(b, m.node(norm), slot, channel_vector(b, m[vector], m[norm]->dim(-1)));
  });
}

Rule norm_residual() {
  return fusion("norm-residual", norm_without({ops::kNormResidualOperand}))
      .rewrite([](Match& m, Builder& b) -> Value* {
        Node* sum = m.root().operand(0)->defined_by(ops::kAdd);
        // A sum with other users is left for the product before it to take in.
        if (sum == nullptr || !sum->result()->has_one_use() ||
            sum->operand(0)->shape() != sum->operand(1)->shape()) {
          return nullptr;
        }
        m.cover(*sum);
        const Node& norm = m.root();
        return rebuild(b, norm,
                       {sum->operand(0), norm.operand(ops::kNormScaleOperand),
                        norm.operand(ops::kNormShiftOperand), sum->operand(1)});
      });
}

}  // namespace

Rules norm_rules() {
  return join({{rms_norm()},
               builtin_rules("norms.mxrules"),
               {norm_vector("norm-scale", ops::kMul,
                            norm_without({ops::kNormScaleOperand, ops::kNormShiftOperand}),
                            ops::kNormScaleOperand),
                norm_vector("norm-shift", ops::kAdd, norm_without({ops::kNormShiftOperand}),
                            ops::kNormShiftOperand),
                norm_residual()}});
}

}  // namespace mxc
