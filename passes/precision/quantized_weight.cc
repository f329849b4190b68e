#include "passes/precision/quantized_weight.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "passes/precision/error_feedback.h"

namespace mxc {
namespace {

Tensor to_vector(const std::vector<float>& values) {
  return Tensor::from(DType::kF32, {std::ssize(values)},
                      std::vector<double>(values.begin(), values.end()));
}

}  // namespace

std::vector<float> weight_steps(const Tensor& weight, const WeightLayout& layout,
                                const std::vector<float>& factors) {
  std::vector<float> steps(layout.outputs);
  for_each_weight(weight, layout, [&](std::int64_t output, std::int64_t channel, float w) {
    steps[output] = std::max(steps[output], std::abs(w * factors[channel]));
  });
  for (float& step : steps) {
    step /= kLargestWeightInteger;
  }
  return steps;
}

QuantizedWeight quantize_weight(const Constant& weight, const WeightLayout& layout,
                                const std::vector<float>& channel_factors,
                                const ObservedRange& input) {
  const std::vector<float> factors =
      channel_factors.empty() ? std::vector<float>(layout.channels, 1) : channel_factors;
  std::vector<float> scales = weight_steps(weight.load(), layout, factors);
  std::ranges::replace_if(
      scales, [](float scale) { return scale < std::numeric_limits<float>::min(); }, 1.0F);
  if (input.products != nullptr) {
    return {.integers = round_with_feedback(weight.load(), layout, factors, scales, input),
            .scales = to_vector(scales)};
  }
  const auto recipe = [=] {
    Tensor integers(DType::kI8, weight.shape());
    auto* next = reinterpret_cast<std::int8_t*>(integers.mutable_data());
    for_each_weight(weight.load(), layout, [&](std::int64_t output, std::int64_t channel, float w) {
      *next++ = static_cast<std::int8_t>(round_to_even(w * factors[channel] / scales[output]));
    });
    return integers;
  };
  return {.integers = Constant::deferred(DType::kI8, weight.shape(), recipe, weight.steps() + 1),
          .scales = to_vector(scales)};
}

std::vector<double> mean_shortfall(const Constant& weight, const WeightLayout& layout,
                                   const std::vector<float>& channel_factors,
                                   const QuantizedWeight& quantized,
                                   const std::vector<float>& means) {
  const std::vector<double> scales = quantized.scales.load().values<double>();
  const Tensor integers = quantized.integers.load();
  const auto* next = reinterpret_cast<const std::int8_t*>(integers.data());
  std::vector<double> shortfall(layout.outputs);
  for_each_weight(weight.load(), layout, [&](std::int64_t output, std::int64_t channel, float w) {
    const double factor = channel_factors.empty() ? 1 : channel_factors[channel];
    shortfall[output] += (w - (*next++ * scales[output] / factor)) * means[channel];
  });
  return shortfall;
}

}  // namespace mxc
