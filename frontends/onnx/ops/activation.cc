// Activation functions.
#include "ir/ops/activation.h"

#include <array>
#include <limits>

#include "frontends/common/axes.h"
#include "frontends/common/broadcasting.h"
#include "frontends/onnx/ops/table.h"
#include "ir/ops/elementwise.h"

namespace mxc::from_onnx {
namespace {

Formula choose(Call& call, Value* condition, Value* if_true, Value* if_false) {
  return elementwise(call.builder(), ops::kSelect, {condition, if_true, if_false});
}

// x where it is not negative, and otherwise `negative_part`.
Formula rectify(Call& call, const Formula& x, Value* negative_part) {
  return choose(call, x.apply(ops::kLess, x.number(0)), negative_part, x);
}

Formula clamp_to_unit(const Formula& x) {
  return x.apply(ops::kMax, x.number(0)).apply(ops::kMin, x.number(1));
}

// log(1 + eˣ) = max(x, 0) + log(1 + e^-|x|), which cannot overflow.
Formula softplus_of(const Formula& x) {
  const Formula tail = ((-x.apply(ops::kAbs)).apply(ops::kExp) + 1.0).apply(ops::kLog);
  return x.apply(ops::kMax, x.number(0)) + tail;
}

Values relu(Call& call) {
  const Formula x = call.input(0);
  return {is_float(x->dtype()) ? x.apply(ops::kRelu) : x.apply(ops::kMax, x.number(0))};
}

Values leaky_relu(Call& call) {
  const Formula x = call.input(0);
  return {rectify(call, x, x * call.get_real("alpha", 0.01))};
}

Values parametric_relu(Call& call) {
  const Formula x = call.input(0);
  return {rectify(call, x, x * stretch_towards(call.builder(), call.input(1), x->shape()))};
}

Values thresholded_relu(Call& call) {
  const Formula x = call.input(0);
  const Formula threshold = x.number(call.get_real("alpha", 1));
  return {choose(call, threshold.apply(ops::kLess, x), x, x.number(0))};
}

Values elu(Call& call) {
  const Formula x = call.input(0);
  return {rectify(call, x, (x.apply(ops::kExp) - 1.0) * call.get_real("alpha", 1))};
}

Values selu(Call& call) {
  const Formula x = call.input(0);
  const double alpha = call.get_real("alpha", 1.6732632423543772);
  const double gamma = call.get_real("gamma", 1.0507009873554805);
  return {rectify(call, x, (x.apply(ops::kExp) - 1.0) * alpha) * gamma};
}

Values celu(Call& call) {
  const Formula x = call.input(0);
  const double alpha = call.get_real("alpha", 1);
  return {rectify(call, x, ((x / alpha).apply(ops::kExp) - 1.0) * alpha)};
}

Values hard_sigmoid(Call& call) {
  const Formula scaled = call.input(0) * call.get_real("alpha", 0.2);
  return {clamp_to_unit(scaled + call.get_real("beta", 0.5))};
}

Values hard_swish(Call& call) {
  const Formula x = call.input(0);
  return {x * clamp_to_unit((x * (1.0 / 6)) + 0.5)};
}

Values swish(Call& call) {
  const Formula x = call.input(0);
  const double alpha = call.get_real("alpha", 1);
  return {alpha == 1 ? x.apply(ops::kSilu) : x * (x * alpha).apply(ops::kSigmoid)};
}

Values softplus(Call& call) {
  const Formula x = call.input(0);
  return {softplus_of(x.widened()).cast(x->dtype())};
}

Values mish(Call& call) {
  const Formula x = call.input(0);
  return {x * softplus_of(x.widened()).apply(ops::kTanh).cast(x->dtype())};
}

Values softsign(Call& call) {
  const Formula x = call.input(0);
  return {x / (x.apply(ops::kAbs) + 1.0)};
}

Values shrink(Call& call) {
  const Formula input = call.input(0);
  const Formula x = is_float(input->dtype()) ? input : input.cast(DType::kF64);
  const double limit = call.get_real("lambd", 0.5);
  const double bias = call.get_real("bias", 0);
  const Formula upper = choose(call, x.number(limit).apply(ops::kLess, x), x - bias, x.number(0));
  const Formula is_below = x.apply(ops::kLess, x.number(-limit));
  return {choose(call, is_below, x + bias, upper).cast(input->dtype())};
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
    x = x.apply(ops::kMax, x.number(call.get_real("min", -kLargest)));
    return {x.apply(ops::kMin, x.number(call.get_real("max", kLargest)))};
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
    {"Celu", celu},
    {"Clip", clip},
    {"Elu", elu},
    {"Gelu", gelu},
    {"HardSigmoid", hard_sigmoid},
    {"HardSwish", hard_swish},
    {"LeakyRelu", leaky_relu},
    {"Mish", mish},
    {"PRelu", parametric_relu},
    {"Relu", relu},
    {"Selu", selu},
    {"Shrink", shrink},
    {"Softplus", softplus},
    {"Softsign", softsign},
    {"Swish", swish},
    {"ThresholdedRelu", thresholded_relu},
});

}  // namespace

Converters activation_converters() { return kConverters; }

}  // namespace mxc::from_onnx
