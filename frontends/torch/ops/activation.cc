// Activation functions and softmax.
#include "ir/ops/activation.h"

#include <array>

#include "frontends/common/activations.h"
#include "frontends/common/functions.h"
#include "frontends/torch/ops/operands.h"
#include "frontends/torch/ops/table.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/ops/normalization.h"
#include "ir/ops/reduction.h"

namespace mxc::from_torch {
namespace {

// A formula of several steps, which is rounded only once if the input is a 16-bit float.
template <Formula (*kFormula)(Call&, const Formula&)>
Values widened(Call& call) {
  const Formula x = call.tensor();
  return {kFormula(call, x.widened()).cast(x->dtype())};
}

Values relu(Call& call) { return {decompose::relu(call.tensor())}; }

Values relu6(Call& call) { return {clamped(call.tensor(), 0, 6)}; }

Values hardtanh(Call& call) {
  return {clamped(call.tensor(), call.get<double>("min_val", -1), call.get<double>("max_val", 1))};
}

Values silu(Call& call) { return {call.tensor().apply(ops::kSilu)}; }

Values gelu(Call& call) {
  const auto name = call.get<std::string>("approximate", "none");
  require(name == "none" || name == "tanh", "the approximation {} is unknown", quote(name));
  const GeluForm form = name == "tanh" ? GeluForm::kTanh : GeluForm::kErf;
  return {call.builder().create(ops::kGelu, {call.tensor()}, {attr::kGeluForm(form)})};
}

Formula leaky_relu(Call& call, const Formula& x) {
  return rectify(call.builder(), x, x * call.get<double>("negative_slope", 0.01));
}

// Out of training, the slope is the middle of its range.
Formula random_relu(Call& call, const Formula& x) {
  require(!call.get<bool>("training", false),
          "it is random in training; call model.eval() before exporting");
  call.ignore("noise");
  const double slope = (call.get<double>("lower", 0.125) + call.get<double>("upper", 1.0 / 3)) / 2;
  return rectify(call.builder(), x, x * slope);
}

Values random_relu_with_noise(Call& call) {
  return {widened<random_relu>(call).front(), call.tensor("noise")};
}

// There is one slope, or one for each position along axis 1.
Values parametric_relu(Call& call) {
  const Formula x = call.tensor();
  Value* slopes = call.tensor("weight");
  if (slopes->rank() == 1) {
    slopes = x->rank() < 2 ? as_scalar(call.builder(), slopes)
                           : along_axis(call.builder(), slopes, 1, x->rank());
  }
  return {rectify(call.builder(), x, x * slopes)};
}

Formula elu(Call& call, const Formula& x) {
  const Formula tail = expm1(call.builder(), scaled_by(call, x, "input_scale"));
  return scaled_by(call, rectify(call.builder(), x, scaled_by(call, tail, "alpha")), "scale");
}

Formula selu(Call& call, const Formula& x) {
  return decompose::elu(call.builder(), x, kSeluAlpha) * kSeluScale;
}

Formula celu(Call& call, const Formula& x) {
  return decompose::celu(call.builder(), x, call.get<double>("alpha", 1));
}

Formula hardsigmoid(Call&, const Formula& x) { return clamped(x + 3.0, 0, 6) / 6.0; }

Formula hardswish(Call& call, const Formula& x) { return x * hardsigmoid(call, x); }

// Above the threshold it is x itself.
Formula softplus(Call& call, const Formula& x) {
  const Formula scaled = scaled_by(call, x, "beta");
  return choose(call.builder(), is_above(scaled, call.get<double>("threshold", 20)), x,
                decompose::softplus(call.builder(), scaled) / call.get<double>("beta", 1));
}

Formula mish(Call& call, const Formula& x) { return decompose::mish(call.builder(), x); }

Formula log_sigmoid(Call& call, const Formula& x) {
  return -decompose::softplus(call.builder(), -x);
}

// Makes 0 of what lies within ±lambd. The rest stays, or if kSoft moves towards 0 by as much.
template <bool kSoft>
Formula shrink(Call& call, const Formula& x) {
  const auto limit = call.get<double>("lambd", 0.5);
  const Formula is_small = x.apply(ops::kAbs).apply(ops::kLessEqual, x.number(limit));
  return choose(call.builder(), is_small, x.number(0),
                kSoft ? x - (x.apply(ops::kSign) * limit) : x);
}

Formula threshold(Call& call, const Formula& x) {
  const Formula is_low = x.apply(ops::kLessEqual, call.operand("threshold", x->dtype()));
  return choose(call.builder(), is_low, call.operand("value", x->dtype()), x);
}

// The first half, gated by the second.
Values glu(Call& call) {
  const auto [x, axis] = read_along(call, -1);
  const Dim half = floor_div(x->dim(axis), 2);
  call.builder().assume(equal(half * 2, x->dim(axis)), "an axis of even length");
  const Formula gate = x.lift(ops::slice(call.builder(), x, axis, half, half));
  return {gate.apply(ops::kSigmoid) * ops::slice(call.builder(), x, axis, 0, half)};
}

template <Value* (*kApply)(Builder&, Value*, std::int64_t)>
Values softmax_like(Call& call) {
  call.ignore("dtype");
  call.ignore("half_to_float");
  const auto [x, axis] = read_along(call);
  Value* result = kApply(call.builder(), x.cast(call.result_dtype()), axis);
  return {ops::reshape(call.builder(), result, call.tensor()->shape())};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"_log_softmax", softmax_like<log_softmax>},
    {"_prelu_kernel", parametric_relu},
    {"_softmax", softmax_like<ops::softmax>},
    {"celu", widened<celu>},
    {"elu", widened<elu>},
    {"gelu", gelu},
    {"glu", glu},
    {"hardshrink", widened<shrink<false>>},
    {"hardsigmoid", widened<hardsigmoid>},
    {"hardswish", widened<hardswish>},
    {"hardtanh", hardtanh},
    {"leaky_relu", widened<leaky_relu>},
    {"log_sigmoid", widened<log_sigmoid>},
    {"log_sigmoid_forward", widened<log_sigmoid>},
    {"log_softmax", softmax_like<log_softmax>},
    {"mish", widened<mish>},
    {"prelu", parametric_relu},
    {"relu", relu},
    {"relu6", relu6},
    {"rrelu", widened<random_relu>},
    {"rrelu_with_noise_functional", random_relu_with_noise},
    {"selu", widened<selu>},
    {"silu", silu},
    {"softmax", softmax_like<ops::softmax>},
    {"softplus", widened<softplus>},
    {"softshrink", widened<shrink<true>>},
    {"threshold", widened<threshold>},
});

}  // namespace

Converters activation_converters() { return kConverters; }

}  // namespace mxc::from_torch
