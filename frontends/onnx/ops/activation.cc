// Activation functions.
#include "ir/ops/activation.h"

#include <array>
#include <limits>

#include "frontends/common/activations.h"
#include "frontends/common/axes.h"
#include "frontends/common/broadcasting.h"
#include "frontends/common/comparisons.h"
#include "frontends/onnx/ops/table.h"
#include "ir/ops/elementwise.h"

namespace mxc::from_onnx {
namespace {

// A formula of several steps, which is rounded only once if the input is a 16-bit float.
template <Formula (*kFormula)(Call&, const Formula&)>
Values widened(Call& call) {
  const Formula x = call.input(0);
  return {kFormula(call, x.widened()).cast(x->dtype())};
}

Values relu(Call& call) { return {decompose::relu(call.input(0))}; }

Values leaky_relu(Call& call) {
  const Formula x = call.input(0);
  return {rectify(call.builder(), x, x * call.get_real("alpha", 0.01))};
}

Values parametric_relu(Call& call) {
  const Formula x = call.input(0);
  return {
      rectify(call.builder(), x, x * stretch_towards(call.builder(), call.input(1), x->shape()))};
}

Values thresholded_relu(Call& call) {
  const Formula x = call.input(0);
  return {choose(call.builder(), is_above(x, call.get_real("alpha", 1)), x, x.number(0))};
}

Formula elu(Call& call, const Formula& x) {
  return decompose::elu(call.builder(), x, call.get_real("alpha", 1));
}

Formula selu(Call& call, const Formula& x) {
  const double gamma = call.get_real("gamma", kSeluScale);
  return decompose::elu(call.builder(), x, call.get_real("alpha", kSeluAlpha)) * gamma;
}

Formula celu(Call& call, const Formula& x) {
  return decompose::celu(call.builder(), x, call.get_real("alpha", 1));
}

Values hard_sigmoid(Call& call) {
  const Formula scaled = call.input(0) * call.get_real("alpha", 0.2);
  return {clamped(scaled + call.get_real("beta", 0.5), 0, 1)};
}

Values hard_swish(Call& call) {
  const Formula x = call.input(0);
  return {x * clamped((x * (1.0 / 6)) + 0.5, 0, 1)};
}

Values swish(Call& call) {
  const Formula x = call.input(0);
  const double alpha = call.get_real("alpha", 1);
  return {alpha == 1 ? x.apply(ops::kSilu) : x * (x * alpha).apply(ops::kSigmoid)};
}

Formula softplus(Call& call, const Formula& x) { return decompose::softplus(call.builder(), x); }

Formula mish(Call& call, const Formula& x) { return decompose::mish(call.builder(), x); }

Values softsign(Call& call) {
  const Formula x = call.input(0);
  return {x / (x.apply(ops::kAbs) + 1.0)};
}

Values shrink(Call& call) {
  const Formula input = call.input(0);
  const Formula x = is_float(input->dtype()) ? input : input.cast(DType::kF64);
  const double limit = call.get_real("lambd", 0.5);
  const double bias = call.get_real("bias", 0);
  const Formula upper = choose(call.builder(), is_above(x, limit), x - bias, x.number(0));
  return {choose(call.builder(), is_below(x, -limit), x + bias, upper).cast(input->dtype())};
}

Values gelu(Call& call) {
  const auto form = call.get_choice<GeluForm>(
      "approximate", {{"none", GeluForm::kErf}, {"tanh", GeluForm::kTanh}});
  return {call.builder().create(ops::kGelu, {call.input(0)}, {attr::kGeluForm(form)})};
}

// The limits were attributes until opset 11. Where they cross, the upper one wins.
Values clip(Call& call) {
  Formula x = call.input(0);
  if (call.opset() < 11) {
    constexpr double kLargest = std::numeric_limits<float>::max();
    return {clamped(x, call.get_real("min", -kLargest), call.get_real("max", kLargest))};
  }
  if (Value* low = call.optional_input(1)) {
    x = x.apply(ops::kMax, as_scalar(call.builder(), low));
  }
  if (Value* high = call.optional_input(2)) {
    x = x.apply(ops::kMin, as_scalar(call.builder(), high));
  }
  return {x};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"Celu", widened<celu>},
    {"Clip", clip},
    {"Elu", widened<elu>},
    {"Gelu", gelu},
    {"HardSigmoid", hard_sigmoid},
    {"HardSwish", hard_swish},
    {"LeakyRelu", leaky_relu},
    {"Mish", widened<mish>},
    {"PRelu", parametric_relu},
    {"Relu", relu},
    {"Selu", widened<selu>},
    {"Shrink", shrink},
    {"Softplus", widened<softplus>},
    {"Softsign", softsign},
    {"Swish", swish},
    {"ThresholdedRelu", thresholded_relu},
});

}  // namespace

Converters activation_converters() { return kConverters; }

}  // namespace mxc::from_onnx
