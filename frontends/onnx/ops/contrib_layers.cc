// The norms, activations and products that ONNX Runtime's optimiser fuses.
#include <algorithm>
#include <array>
#include <utility>

#include "frontends/common/axes.h"
#include "frontends/common/broadcasting.h"
#include "frontends/onnx/ops/contrib.h"
#include "frontends/onnx/ops/table.h"
#include "ir/ops/activation.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/normalization.h"
#include "ir/ops/reduction.h"
#include "ir/ops/source.h"

namespace mxc::from_onnx {
namespace {

Value* normalize(Call& call, const Op& norm, Values operands) {
  return call.builder().create(norm, std::move(operands),
                               {attr::kEpsilon(call.get_real("epsilon", 1e-12F))});
}

Values simplified_norm(Call& call) { return {as_standard(call, "RMSNormalization")}; }

// A simplified norm has no shift among its inputs.
template <bool kSimplified>
Values skip_norm(Call& call) {
  require(!call.wants_output(1) && !call.wants_output(2),
          "the outputs of the mean and the inverse deviation are not supported");
  const Formula biased = plus_optional(call, call.input(0), kSimplified ? 3 : 4);
  Value* sum = biased + stretch_towards(call.builder(), call.input(1), biased->shape());
  Value* result =
      kSimplified ? normalize(call, ops::kRmsNorm, {sum, call.input(2)})
                  : normalize(call, ops::kLayerNorm, {sum, call.input(2), call.optional_input(3)});
  return {result, nullptr, nullptr, sum};
}

// The count of ones in each row of the mask, or zeros if there is none.
Value* mask_index(Call& call) {
  Builder& builder = call.builder();
  call.ignore("mask_index_type");  // It only guides the inference of shapes.
  if (!call.has_input(7)) {
    return ops::broadcast(builder, ops::scalar(builder, DType::kI32, 0), {call.input(0)->dim(0)});
  }
  const Formula mask = call.input(7);
  require_rank(mask, 2, "the mask");
  Value* ones = mask.apply(ops::kEqual, mask.number(1)).cast(DType::kI32);
  return squeeze(builder, ops::reduce(builder, ones, Reduction::kSum, {1}), {1});
}

Values embed_norm(Call& call) {
  Builder& builder = call.builder();
  Value* ids = call.input(0);
  require_rank(ids, 2, "the input ids");
  const auto rows = [&](std::size_t table, Value* indices) {
    require_rank(call.input(table), 2, "an embedding");
    return ops::gather(builder, call.input(table), indices, 0);
  };
  const Formula words(builder, rows(2, ids));
  Value* places = call.has_input(8) ? rows(3, call.input(8))
                                    : ops::slice(builder, call.input(3), 0, 0, ids->dim(1));
  Formula sum = words + stretch_towards(builder, places, words->shape());
  if (call.has_input(1) || call.has_input(4)) {
    sum = sum + rows(4, call.input(1));
  }
  Value* result = normalize(call, ops::kLayerNorm, {sum, call.input(5), call.input(6)});
  return {result, mask_index(call), sum};
}

template <Activation kForm>
Values gelu(Call& call) {
  return {ops::activate(call.builder(), plus_optional(call, call.input(0), 1), kForm)};
}

Values quick_gelu(Call& call) {
  return {standard(call, "Swish", {call.input(0)}, {{"alpha", call.get_real("alpha", 1.702F)}})};
}

// Transposing the batch moves the first axis to just before the last.
Value* arrange_matrices(Call& call, std::size_t index, std::string_view batch_flag,
                        std::string_view flag) {
  Value* x = call.input(index);
  if (call.get_flag(batch_flag)) {
    require_rank_at_least(x, 3, "an input whose batch is transposed");
    Axes order = identity_permutation(x->rank());
    std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    x = ops::transpose(call.builder(), x, order);
  }
  return call.get_flag(flag) && x->rank() > 1 ? ops::transpose_matrices(call.builder(), x) : x;
}

Values fused_matmul(Call& call) {
  Value* a = arrange_matrices(call, 0, "transBatchA", "transA");
  Value* b = arrange_matrices(call, 1, "transBatchB", "transB");
  const Formula product = standard(call, "MatMul", {a, b});
  const double alpha = call.get_real("alpha", 1);
  return {alpha == 1 ? product : product * alpha};
}

constexpr auto kActivations = std::to_array<std::string_view>(
    {"Clip", "Elu", "HardSigmoid", "HardSwish", "LeakyRelu", "Relu", "Selu", "Sigmoid", "Softplus",
     "Softsign", "Tanh", "ThresholdedRelu"});

// The standard op that ends a fused product.
std::string activation_of(Call& call) {
  const auto name = call.get<std::string>("activation");
  require(std::ranges::find(kActivations, name) != kActivations.end(),
          "the activation {} is not supported", quote(name));
  return name;
}

Values fused_gemm(Call& call) {
  SourceAttributes attributes;
  for (const std::string_view name : {"alpha", "beta", "gamma"}) {
    pass_on<double>(call, name, attributes, "activation_");
  }
  return {standard(call, activation_of(call), {as_standard(call, "Gemm")}, attributes)};
}

// The activation's parameters are a Clip's limits, or else alpha and beta.
Values fused_conv(Call& call) {
  const Formula x = plus_optional(call, as_standard(call, "Conv"), 3);
  if (!call.find<std::string>("activation")) {
    return {x};
  }
  const std::string activation = activation_of(call);
  const Reals parameters = call.find<Reals>("activation_params").value_or(Reals());
  const bool clips = activation == "Clip";
  require(clips ? parameters.size() == 2 : parameters.size() <= 2,
          "the activation {} does not take {} parameters", quote(activation), parameters.size());
  if (clips) {
    return {standard(call, activation, {x, x.number(parameters[0]), x.number(parameters[1])})};
  }
  SourceAttributes attributes;
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    attributes.emplace(index == 0 ? "alpha" : "beta", parameters[index]);
  }
  return {standard(call, activation, {x}, attributes)};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"SimplifiedLayerNormalization", simplified_norm},
    {"com.microsoft.BiasGelu", gelu<Activation::kGelu>},
    {"com.microsoft.EmbedLayerNormalization", embed_norm},
    {"com.microsoft.FastGelu", gelu<Activation::kGeluTanh>},
    {"com.microsoft.FusedConv", fused_conv},
    {"com.microsoft.FusedGemm", fused_gemm},
    {"com.microsoft.FusedMatMul", fused_matmul},
    {"com.microsoft.Gelu", gelu<Activation::kGelu>},
    {"com.microsoft.QuickGelu", quick_gelu},
    {"com.microsoft.SkipLayerNormalization", skip_norm<false>},
    {"com.microsoft.SkipSimplifiedLayerNormalization", skip_norm<true>},
});

}  // namespace

Converters contrib_layer_converters() { return kConverters; }

}  // namespace mxc::from_onnx
