#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <utility>

#include "ir/folding.h"
#include "ir/formula.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/quantization.h"
#include "ir/ops/relative_attention.h"
#include "passes/precision/equalization.h"
#include "passes/precision/lowering.h"
#include "passes/precision/quantized_weight.h"

namespace mxc {

struct FittedWeights {
  struct Entry {
    std::vector<float> factors;  // To divide the input's channels by, if there are any.
    QuantizedWeight weight;
    std::vector<double> shortfall;  // For the bias to make up, if the input's mean is known.
  };

  std::map<std::pair<const Node*, InputGrid>, Entry> by_layer;
};

namespace {

using FittedWeight = FittedWeights::Entry;

// The longest sum of u8 · i8 products that cannot overflow 32 bits.
constexpr std::int64_t kMaxDepth = std::numeric_limits<std::int32_t>::max() / (255 * 128);

struct QuantizedInput {
  Value* integers = nullptr;
  Value* scale = nullptr;
  Value* zero_point = nullptr;
};

Value* add_scalar(const Builder& builder, DType dtype, double value) {
  return add_constant(builder, Tensor::from(dtype, {}, std::vector{value}));
}

QuantizedInput quantize_per_token(Builder& builder, Value* x) {
  const Values& results =
      builder.create_node(ops::kQuantizeDynamic, {x}, {attr::kGranularity(Granularity::kRow)})
          .results();
  return {.integers = results[0], .scale = results[1], .zero_point = results[2]};
}

// `factors` have been divided out of x since it was observed.
QuantizedInput quantize_statically(Builder& builder, Value* x, const ObservedRange& range,
                                   const std::vector<float>& factors, InputGrid grid) {
  const bool symmetric = grid == InputGrid::kSymmetric;
  const StaticSteps steps = StaticSteps::of(range, factors, grid);
  const double step = steps.step >= std::numeric_limits<float>::min() ? steps.step : 1;
  QuantizedInput input{.scale = add_scalar(builder, DType::kF32, step)};
  if (!symmetric) {
    input.zero_point = add_scalar(builder, DType::kU8, std::round(-steps.low / step));
  }
  input.integers =
      ops::quantize(builder, x, input.scale, input.zero_point, symmetric ? DType::kI8 : DType::kU8);
  return input;
}

Value* divide_channels(Builder& builder, Value* x, const std::vector<float>& factors) {
  std::vector<double> inverses(factors.size());
  std::ranges::transform(factors, inverses.begin(), [](double factor) { return 1 / factor; });
  return Formula(builder, x) *
         add_constant(builder, Tensor::from(DType::kF32, {std::ssize(factors)}, inverses));
}

// The operands and attributes of a quantised product.
struct Product {
  const Op* op = nullptr;
  Value* input = nullptr;  // Still in f32.
  Constant weight;
  Attributes attributes;
};

// For a convolution with one tap: a linear on the pixels that its strides pick.
Product on_each_pixel(Builder& builder, const Node& conv, const Constant& weight) {
  Value* pixels = conv.operand(ops::kInputOperand);
  const Extents& strides = conv.get(attr::kStrides);
  for (std::int64_t axis = 1; axis <= std::ssize(strides); ++axis) {
    pixels = ops::slice(builder, pixels, axis, 0, conv.result()->dim(axis), strides[axis - 1]);
  }
  return {.op = &ops::kQuantizedLinear,
          .input = pixels,
          .weight = weight.load().reshaped({weight.shape()[0], weight.shape()[1]}),
          .attributes = {attr::kTransposedWeight(true),
                         attr::kActivation(conv.get(attr::kActivation))}};
}

Product product_for(Builder& builder, const Node& layer, const Constant& weight, InputGrid grid) {
  if (layer.is(ops::kConv) && grid == InputGrid::kPerToken) {
    return on_each_pixel(builder, layer, weight);
  }
  return {.op = layer.is(ops::kConv) ? &ops::kQuantizedConv : &ops::kQuantizedLinear,
          .input = layer.operand(ops::kInputOperand),
          .weight = weight,
          .attributes = layer.attributes()};
}

class Int8Lowering {
 public:
  Int8Lowering(const Module& source, const Int8Options& options)
      : copy_(source), options_(&options) {
    for (const Node* layer : layers_of(source)) {
      sources_.emplace(layer, layer);
    }
    sources_ = copy_.translate(sources_);
  }

  Lowered run() && {
    for (Node* node : copy_.nodes()) {
      if (node->is(ops::kMatmul) && node->result()->dtype() == DType::kF32) {
        copy_.report_kept(*node, "it has no constant weight");
      } else if (!is_layer(*node)) {
        continue;
      } else if (const std::string reason = obstacle(*node); !reason.empty()) {
        copy_.report_kept(*node, reason);
      } else if (node->is(ops::kGather)) {
        lower_lookup(*node);
      } else {
        lower_product(*node);
      }
    }
    return std::move(copy_).finish();
  }

 private:
  static const Constant* weight_of(const Node& layer) {
    return constant_of(layer.operand(layer.is(ops::kGather) ? 0 : ops::kWeightOperand));
  }

  const ObservedRange* range_of(const Node& layer) const {
    const auto found = options_->observations.find(sources_.at(&layer)->operand(0));
    return found != options_->observations.end() ? &found->second : nullptr;
  }

  std::string obstacle(const Node& layer) const {
    if (const auto kept = options_->kept.find(sources_.at(&layer)); kept != options_->kept.end()) {
      return kept->second;
    }
    const Constant* weight = weight_of(layer);
    if (ops::is_attention(layer) || weight == nullptr || weight->size() == 0) {
      return "it has no constant weight";
    }
    if (layer.is(ops::kGather)) {
      if (!options_->embeddings) {
        return "embeddings are quantised only with --quantize-embeddings";
      }
      if (layer.get(attr::kAxis) != 0 || weight->shape().size() != 2) {
        return "it does not look up the rows of a matrix";
      }
    } else if (layer.is(ops::kConv) && layer.get(attr::kTransposed)) {
      return "a transposed convolution has no integer kernel";
    } else if (layer.is(ops::kConv) && range_of(layer) == nullptr) {
      return "a convolution needs the range of its input, from --calibrate";
    } else if (WeightLayout::of(layer).depth() > kMaxDepth) {
      return "its sums could overflow 32 bits";
    }
    return std::isfinite(largest_magnitude(*weight)) ? "" : "its weight is not finite";
  }

  // A weight that several layers share, such as a tied embedding, is still stored once.
  QuantizedWeight quantized(const Constant& weight, const WeightLayout& layout) {
    const auto [entry, is_new] = weights_.try_emplace({weight.identity(), layout.outputs_first});
    if (is_new) {
      entry->second = quantize_weight(weight, layout);
    }
    return entry->second;
  }

  void lower_lookup(Node& lookup) {
    const Constant& table = *weight_of(lookup);
    const std::int64_t rows = table.shape()[0];
    const QuantizedWeight stored =
        quantized(table, {.outputs = rows, .channels = table.shape()[1]});
    Builder builder = Builder::before(lookup);
    const auto look_up = [&](const Constant& data) {
      return ops::gather(builder, add_constant(builder, data), lookup.operand(1), 0);
    };
    Value* integers = look_up(stored.integers);
    Value* scales = look_up(stored.scales.load().reshaped({rows, 1}));
    replace(lookup, ops::dequantize(builder, integers, scales, nullptr));
  }

  FittedWeight fit(const Node& layer, InputGrid grid) {
    const Constant& weight = *weight_of(layer);
    const WeightLayout layout = WeightLayout::of(layer);
    const ObservedRange* range = range_of(layer);
    if (range == nullptr || std::ssize(range->low) != layout.channels) {
      return {.weight = quantized(weight, layout)};
    }
    FittedWeight fitted;
    // Fitting would give each user of a shared weight a copy of its own.
    if (sources_.at(&layer)->operand(ops::kWeightOperand)->has_one_use()) {
      fitted.factors = equalizing_factors(weight, layout, *range, grid);
      fitted.weight = quantize_weight(weight, layout, fitted.factors, *range);
    } else {
      fitted.weight = quantized(weight, layout);
    }
    if (!range->mean.empty()) {
      fitted.shortfall = mean_shortfall(weight, layout, fitted.factors, fitted.weight, range->mean);
    }
    return fitted;
  }

  // Only a weight that is the layer's own outlasts this lowering.
  FittedWeight fitted_weight(const Node& layer, InputGrid grid) {
    const Node* source = sources_.at(&layer);
    if (range_of(layer) == nullptr || !source->operand(ops::kWeightOperand)->has_one_use()) {
      return fit(layer, grid);
    }
    auto& known = options_->fitted->by_layer;
    if (!known.contains({source, grid})) {
      known.emplace(std::pair(source, grid), fit(layer, grid));
    }
    return known.at({source, grid});
  }

  // Puts back what rounding the weights takes from the mean output.
  static Value* corrected_bias(const Builder& builder, Value* bias, std::vector<double> shortfall) {
    const Constant* known = constant_of(bias);
    if (shortfall.empty() || (bias != nullptr && known == nullptr)) {
      return bias;
    }
    if (known != nullptr) {
      std::ranges::transform(shortfall, known->load().values<double>(), shortfall.begin(),
                             std::plus<>());
    }
    return add_constant(builder, Tensor::from(DType::kF32, {std::ssize(shortfall)}, shortfall));
  }

  InputGrid grid_of(const Node& layer) const {
    const auto own = options_->scales_by_layer.find(sources_.at(&layer));
    const ActivationScales scales =
        own != options_->scales_by_layer.end() ? own->second : options_->scales;
    if (range_of(layer) == nullptr ||
        (scales == ActivationScales::kPerToken && takes_token_scales(*sources_.at(&layer)))) {
      return InputGrid::kPerToken;
    }
    return options_->symmetric ? InputGrid::kSymmetric : InputGrid::kStatic;
  }

  void lower_product(Node& layer) {
    const InputGrid grid = grid_of(layer);
    const auto [factors, weight, shortfall] = fitted_weight(layer, grid);

    Builder builder = Builder::before(layer);
    const Product product = product_for(builder, layer, weight.integers, grid);
    Value* x = factors.empty() ? product.input : divide_channels(builder, product.input, factors);
    const QuantizedInput input =
        grid == InputGrid::kPerToken
            ? quantize_per_token(builder, x)
            : quantize_statically(builder, x, *range_of(layer), factors, grid);
    replace(layer,
            builder.create(*product.op,
                           {input.integers, add_constant(builder, product.weight),
                            corrected_bias(builder, layer.operand(ops::kBiasOperand), shortfall),
                            layer.operand(ops::kResidualOperand), input.scale,
                            add_constant(builder, weight.scales), input.zero_point},
                           product.attributes));
  }

  WorkingCopy copy_;
  const Int8Options* options_;
  // From the copy's layers to those that the options speak of.
  std::unordered_map<const Node*, const Node*> sources_;
  std::map<std::pair<const void*, bool>, QuantizedWeight> weights_;
};

}  // namespace

std::shared_ptr<FittedWeights> make_fitted_weights() { return std::make_shared<FittedWeights>(); }

Lowered lower_to_int8(const Module& module, const Int8Options& options) {
  return Int8Lowering(module, options).run();
}

}  // namespace mxc
