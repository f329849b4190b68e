#include <numbers>

#include "ir/ops/activation.h"
#include "ir/ops/elementwise.h"
#include "passes/fuse/rules.h"

namespace mxc {
namespace {

using namespace pattern;

Rule activation(std::string_view name, const Pattern& formula, const Pattern& x, Activation kind) {
  return fusion(name, formula).rewrite([=](Match& m, Builder& b) {
    return ops::activate(b, m[x], kind);
  });
}

Rule erf_gelu() {
  const Pattern x = any();
  const Pattern curve = op(ops::kErf, {x / std::numbers::sqrt2});
  return activation("erf-gelu", x * 0.5 * (curve + 1.0), x, Activation::kGelu);
}

Rule tanh_gelu() {
  const Pattern x = any();
  const Pattern cubic = (x + (x * x * x * kGeluCubicWeight)) * kGeluTanhScale;
  const Pattern factored = x * ((x * x * kGeluCubicWeight) + 1.0) * kGeluTanhScale;
  const Pattern curve = op(ops::kTanh, {either({cubic, factored})});
  return activation("tanh-gelu", x * 0.5 * (curve + 1.0), x, Activation::kGeluTanh);
}

Rule silu() {
  const Pattern x = any();
  return activation("silu", x * op(ops::kSigmoid, {x}), x, Activation::kSilu);
}

Rule silu_gate() {
  const Pattern gate = any();
  const Pattern up = any();
  return fusion("silu-gate", op(ops::kMul, {op(ops::kSilu, {gate}), up}))
      .when([=](const Match& m) { return m[gate]->shape() == m[up]->shape(); },
            "the gate and the gated value differ in shape")
      .rewrite([=](Match& m, Builder& b) { return b.create(ops::kSiluGate, {m[gate], m[up]}); });
}

}  // namespace

Rules activation_rules() { return {erf_gelu(), tanh_gelu(), silu(), silu_gate()}; }

}  // namespace mxc
