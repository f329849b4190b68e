// Softmax and the norms.
#include "ir/ops/normalization.h"

#include <array>
#include <utility>

#include "frontends/common/axes.h"
#include "frontends/common/broadcasting.h"
#include "frontends/common/functions.h"
#include "frontends/common/moments.h"
#include "frontends/onnx/ops/table.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/ops/pooling.h"
#include "ir/ops/reduction.h"

namespace mxc::from_onnx {
namespace {

Value* hardmax(Builder& builder, Value* x, std::int64_t axis) {
  const Formula best(builder, ops::arg_reduce(builder, x, Reduction::kMax, axis, false));
  return best.apply(ops::kEqual, positions(builder, x->dim(axis), axis, x->rank()))
      .cast(x->dtype());
}

// Until opset 13, these ops took all the axes from `axis` on as one.
template <Value* (*kApply)(Builder&, Value*, std::int64_t)>
Values softmax_like(Call& call) {
  Builder& builder = call.builder();
  Value* x = call.input(0);
  if (call.opset() >= 13) {
    return {kApply(builder, x, call.get_axis(-1, x->rank()))};
  }
  const std::int64_t axis = call.get_axis(1, x->rank());
  Value* rows = merge_axes(builder, x, axis, x->rank());
  return {ops::reshape(builder, kApply(builder, rows, axis), x->shape())};
}

double epsilon_of(Call& call) { return call.get_real("epsilon", 1e-5F); }

// The IR's norms take their statistics in f32, or in f64 for f64.
void check_stash_type(Call& call) {
  const DType dtype = to_dtype(call.get_integer("stash_type", 1));
  require(dtype == DType::kF32 || dtype == call.input(0)->dtype(),
          "stash_type {} is not supported for {}", dtype, call.input(0)->dtype());
}

// Normalises over the axes from `axis` on. `scale` and `shift` are null, or broadcast to those.
Value* normalize(Call& call, const Op& norm, Value* x, std::int64_t axis, Value* scale = nullptr,
                 Value* shift = nullptr) {
  Builder& builder = call.builder();
  const Shape row = dims_between(x, axis, x->rank());
  const auto as_vector = [&](Value* parameter) {
    return parameter == nullptr
               ? nullptr
               : merge_axes(builder, ops::broadcast(builder, parameter, row), 0, std::ssize(row));
  };
  Value* rows = builder.create(
      norm, {merge_axes(builder, x, axis, x->rank()), as_vector(scale), as_vector(shift)},
      {attr::kEpsilon(epsilon_of(call))});
  return ops::reshape(builder, rows, x->shape());
}

// A scale or shift that differs from row to row, or has a type of its own, is applied afterwards.
Value* normalize_and_scale(Call& call, const Op& norm, std::int64_t axis, Value* shift) {
  Builder& builder = call.builder();
  check_stash_type(call);
  const Formula x = call.input(0);
  Value* scale = call.input(1);
  const auto fits_row = [&](const Value* parameter) {
    return parameter == nullptr ||
           (parameter->rank() <= x->rank() - axis && parameter->dtype() == x->dtype());
  };
  if (fits_row(scale) && fits_row(shift)) {
    return normalize(call, norm, x, axis, scale, shift);
  }
  const Formula normalized = x.lift(normalize(call, norm, x, axis)).cast(scale->dtype());
  const Formula scaled = normalized * stretch_towards(builder, scale, x->shape());
  return shift == nullptr ? scaled : scaled + stretch_towards(builder, shift, x->shape());
}

Values layer_norm(Call& call) {
  const Formula x = call.input(0);
  const std::int64_t axis = call.get_axis(-1, x->rank());
  Value* result = normalize_and_scale(call, ops::kLayerNorm, axis, call.optional_input(2));
  if (!call.wants_output(1) && !call.wants_output(2)) {
    return {result};
  }
  const Formula stashed = x.cast(to_dtype(call.get_integer("stash_type", 1)));
  const auto [mean, variance] = moments_of(call.builder(), stashed, axis_range(axis, x->rank()));
  return {result, mean, mean.number(1) / (variance + epsilon_of(call)).apply(ops::kSqrt)};
}

Values rms_norm(Call& call) {
  const std::int64_t axis = call.get_axis(-1, call.input(0)->rank());
  return {normalize_and_scale(call, ops::kRmsNorm, axis, nullptr)};
}

// x · scale + shift, where inputs 1 and 2 have an entry for each position along axis 1.
Value* scale_channels(Call& call, Value* x) {
  Builder& builder = call.builder();
  const auto parameter = [&](std::size_t index) {
    Value* vector = call.input(index);
    require_rank(vector, 1, "a scale or bias");
    builder.assume(equal(vector->dim(0), x->dim(1)), "a scale and a bias for each channel");
    return along_axis(builder, vector, 1, x->rank());
  };
  const Formula scaled = Formula(builder, x) * parameter(1);
  return scaled + parameter(2);
}

Values instance_norm(Call& call) {
  Value* x = call.input(0);
  require_rank_at_least(x, 3, "the input");
  return {scale_channels(call, normalize(call, ops::kLayerNorm, x, 2))};
}

// Until opset 21, the scale and the bias had an entry for each group.
Values group_norm(Call& call) {
  Builder& builder = call.builder();
  Value* x = call.input(0);
  require_rank_at_least(x, 2, "the input");
  check_stash_type(call);
  Value* groups = split_axis(builder, x, 1, call.get<std::int64_t>("num_groups"));
  groups = normalize(call, ops::kLayerNorm, groups, 2);
  return {call.opset() < 21 ? ops::reshape(builder, scale_channels(call, groups), x->shape())
                            : scale_channels(call, ops::reshape(builder, groups, x->shape()))};
}

// The five inputs, which may have types of their own, in the widest of those.
Values batch_norm_operands(Call& call) {
  Values operands{call.input(0), call.input(1), call.input(2), call.input(3), call.input(4)};
  DType widest = operands.front()->dtype();
  for (const Value* operand : operands) {
    require(is_float(operand->dtype()), "it needs floats, not {}", operand->dtype());
    widest = byte_width(operand->dtype()) > byte_width(widest) ? operand->dtype() : widest;
  }
  for (Value*& operand : operands) {
    operand = ops::cast(call.builder(), operand, widest);
  }
  return operands;
}

// In training mode, which is how exports standardise weights, the statistics are the input's own.
// The given ones then only go into the running averages, which are two more outputs.
Values batch_norm(Call& call) {
  Builder& builder = call.builder();
  call.require_default("spatial", 1);
  const double momentum = call.get_real("momentum", 0.9F);
  require_rank_at_least(call.input(0), 2, "the input");
  Values operands = batch_norm_operands(call);
  Values outputs;
  if (call.get_flag("training_mode")) {
    const Formula x(builder, operands[0]);
    Axes axes = axis_range(1, x->rank());
    axes.front() = 0;
    const auto [mean, variance] = moments_of(builder, x.widened(), axes);
    for (const auto& [index, moment] : {std::pair{3, mean}, std::pair{4, variance}}) {
      const Formula current = x.lift(squeeze(builder, moment, axes)).cast(x->dtype());
      const Formula running = (x.lift(operands[index]) * momentum) + (current * (1 - momentum));
      outputs.push_back(running.cast(call.input(index)->dtype()));
      operands[index] = current;
    }
  }
  Value* result =
      builder.create(ops::kBatchNorm, operands, {attr::kAxis(1), attr::kEpsilon(epsilon_of(call))});
  outputs.insert(outputs.begin(), ops::cast(builder, result, call.input(0)->dtype()));
  return outputs;
}

// A vector of zeros stays as it is.
Values lp_norm(Call& call) {
  Builder& builder = call.builder();
  const Formula input = call.input(0);
  const Formula x = input.widened();
  const std::int64_t order = call.get_integer("p", 2);
  require(order == 1 || order == 2, "p={} is not supported", order);
  const Formula sum = x.lift(ops::reduce(builder, order == 1 ? x.apply(ops::kAbs) : x * x,
                                         Reduction::kSum, {call.get_axis(-1, x->rank())}));
  const Formula norm = order == 1 ? sum : sum.apply(ops::kSqrt);
  const Formula is_zero = norm.apply(ops::kEqual, x.number(0));
  return {(x / builder.create(ops::kSelect, {is_zero, x.number(1), norm})).cast(input->dtype())};
}

Values mean_variance_norm(Call& call) {
  constexpr double kEpsilon = 1e-9;
  const Formula input = call.input(0);
  const Formula x = input.widened();
  const Axes axes = normalize_axes(call.find<Integers>("axes").value_or(Axes{0, 2, 3}), x->rank());
  const auto [mean, variance] = moments_of(call.builder(), x, axes);
  return {((x - mean) / (variance.apply(ops::kSqrt) + kEpsilon)).cast(input->dtype())};
}

// x / (bias + alpha · mean of x² over neighbouring channels)^beta. Seen as [batch, channels, rest],
// the input is a channels-last image whose one spatial axis is the model's channels.
Values local_response_norm(Call& call) {
  Builder& builder = call.builder();
  const Formula x = call.input(0);
  require_rank_at_least(x, 2, "the input");
  const auto size = call.get<std::int64_t>("size");
  require(size > 0, "size must be positive, not {}", size);
  const ops::Window window{
      .strides = {1}, .dilations = {1}, .pads_before = {(size - 1) / 2}, .pads_after = {size / 2}};
  Value* squares = merge_axes(builder, x * x, 2, x->rank());
  Value* pooled = ops::pool(builder, squares, Pooling::kPaddedMean, {size}, window);
  const Formula mean = x.lift(ops::reshape(builder, pooled, x->shape()));
  const Formula base = (mean * call.get_real("alpha", 1e-4F)) + call.get_real("bias", 1);
  return {x / base.apply(ops::kPow, x.number(call.get_real("beta", 0.75)))};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"BatchNormalization", batch_norm},
    {"GroupNormalization", group_norm},
    {"Hardmax", softmax_like<hardmax>},
    {"InstanceNormalization", instance_norm},
    {"LRN", local_response_norm},
    {"LayerNormalization", layer_norm},
    {"LogSoftmax", softmax_like<log_softmax>},
    {"LpNormalization", lp_norm},
    {"MeanVarianceNormalization", mean_variance_norm},
    {"RMSNormalization", rms_norm},
    {"Softmax", softmax_like<ops::softmax>},
});

}  // namespace

Converters normalization_converters() { return kConverters; }

}  // namespace mxc::from_onnx
