#include "passes/precision/equalization.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "passes/precision/quantized_weight.h"

namespace mxc {
namespace {

// How much of a channel's excess goes to its weights. At 1, every channel would be clipped at its
// own observed extreme, which other inputs exceed.
constexpr std::array kStrengths{0.25, 0.5, 0.75};
// Factors must leave at most this share of the squared error.
constexpr double kUsefulShare = 0.8;
// In standard deviations from the mean: how far a channel goes in a usual token, and how far it is
// taken to go in some token even if the samples were too few to show that.
constexpr double kUsualDeviations = 3;
constexpr double kRareDeviations = 4;
// A channel that the samples hardly showed is given the room of one this far below the median.
constexpr double kLeastImportance = 0.5;
constexpr double kLargestFactor = 0x1p24;

// Of the values above 0; a ReLU leaves some channels dead. It is 0 if there are none.
double median(std::vector<double> values) {
  std::erase(values, 0.0);
  const auto middle = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, middle);
  return values.empty() ? 0 : *middle;
}

// How far each channel is expected to go, and its variance.
struct Spread {
  ObservedRange range;
  std::vector<double> variances;
};

Spread spread_of(const ObservedRange& observed, InputGrid grid) {
  Spread spread{.range = {.low = observed.low, .high = observed.high}};
  const bool is_static = grid != InputGrid::kPerToken;
  for (std::int64_t i = 0; i < std::ssize(observed.low); ++i) {
    float& low = spread.range.low[i];
    float& high = spread.range.high[i];
    if (observed.products == nullptr) {
      spread.variances.push_back(std::pow((high - low) / (2 * kRareDeviations), 2));
      continue;
    }
    spread.variances.push_back(observed.variance(i));
    const auto distance = static_cast<float>((is_static ? kRareDeviations : kUsualDeviations) *
                                             std::sqrt(observed.variance(i)));
    const float below = observed.mean[i] - distance;
    const float above = observed.mean[i] + distance;
    if (is_static) {  // A side that was never seen, as after a ReLU, stays empty.
      low = low < 0 ? std::min(low, below) : low;
      high = high > 0 ? std::max(high, above) : high;
    } else {
      low = std::max(low, below);
      high = std::min(high, above);
    }
  }
  return spread;
}

class Equalizer {
 public:
  Equalizer(const Constant& weight, const WeightLayout& layout, const ObservedRange& range,
            InputGrid grid)
      : weight_(weight.load()),
        layout_(layout),
        grid_(grid),
        spread_(spread_of(range, grid)),
        covered_(grid == InputGrid::kPerToken ? spread_.range : range),
        norms_(layout.channels) {
    for_each_weight(weight_, layout_, [&](std::int64_t, std::int64_t channel, double w) {
      norms_[channel] += w * w;
    });
    std::ranges::transform(norms_, norms_.begin(), [](double sum) { return std::sqrt(sum); });
  }

  // With p = size · norm, which no factor changes: the norm of a channel's weights becomes
  // p^strength, and its size the rest of p. The median factor is 1.
  std::vector<float> factors(double strength) const {
    const double least_norm = std::ranges::max(norms_) / kLargestFactor;
    std::vector<double> importances(layout_.channels);
    for (std::int64_t i = 0; i < layout_.channels; ++i) {
      const double size = std::max(-spread_.range.low[i], spread_.range.high[i]);
      importances[i] = size * std::max(norms_[i], least_norm);
    }
    const double least_importance = kLeastImportance * median(importances);
    if (least_importance <= 0) {
      return std::vector<float>(layout_.channels, 1);
    }
    std::vector<double> exact(layout_.channels);
    for (std::int64_t i = 0; i < layout_.channels; ++i) {
      exact[i] = std::pow(std::max(importances[i], least_importance), strength) /
                 std::max(norms_[i], least_norm);
    }
    std::vector<float> factors(layout_.channels);
    std::ranges::transform(exact, factors.begin(), [usual = median(exact)](double factor) {
      return static_cast<float>(std::clamp(factor / usual, 1 / kLargestFactor, kLargestFactor));
    });
    return factors;
  }

  // In proportion to the outputs' squared error, if each rounding is noise as wide as its step:
  //   Σᵢ (input step · fᵢ · normᵢ)² + Σₒ weight stepₒ² · Σᵢ varianceᵢ / fᵢ²
  double error(const std::vector<float>& factors) const {
    const double input_step = StaticSteps::of(covered_, factors, grid_).step;
    double sum = 0;
    std::vector<double> group_variances(layout_.groups);
    for (std::int64_t i = 0; i < layout_.channels; ++i) {
      sum += std::pow(input_step * factors[i] * norms_[i], 2);
      group_variances[i / layout_.group_channels()] +=
          spread_.variances[i] / std::pow(factors[i], 2);
    }
    const std::vector<float> steps = weight_steps(weight_, layout_, factors);
    for (std::int64_t output = 0; output < layout_.outputs; ++output) {
      sum += std::pow(steps[output], 2) * static_cast<double>(layout_.taps) *
             group_variances[output / layout_.group_outputs()];
    }
    return sum;
  }

 private:
  Tensor weight_;
  WeightLayout layout_;
  InputGrid grid_;
  Spread spread_;
  ObservedRange covered_;      // By the input's steps.
  std::vector<double> norms_;  // Of each input channel's weights.
};

}  // namespace

StaticSteps StaticSteps::of(const ObservedRange& range, const std::vector<float>& factors,
                            InputGrid grid) {
  double low = 0;
  double high = 0;
  for (std::size_t i = 0; i < range.low.size(); ++i) {
    const double factor = factors.empty() ? 1 : factors[i];
    low = std::min(low, range.low[i] / factor);
    high = std::max(high, range.high[i] / factor);
  }
  return {.low = low,
          .step = grid == InputGrid::kSymmetric ? std::max(-low, high) / 127 : (high - low) / 255};
}

std::vector<float> equalizing_factors(const Constant& weight, const WeightLayout& layout,
                                      const ObservedRange& range, InputGrid grid) {
  const Equalizer equalizer(weight, layout, range, grid);
  std::vector<float> best;
  double least_error = kUsefulShare * equalizer.error(std::vector<float>(layout.channels, 1));
  for (const double strength : kStrengths) {
    std::vector<float> factors = equalizer.factors(strength);
    if (const double error = equalizer.error(factors); error < least_error) {
      least_error = error;
      best = std::move(factors);
    }
  }
  return best;
}

}  // namespace mxc
