#include "compiler/profile/statistics.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <numbers>

#include "ir/support/error.h"

namespace mxc {
namespace {

constexpr double kTailProbability = 0.025;

// The largest k for which the k-th least of `count` samples exceeds the median no more often than
// kTailProbability. That happens if fewer than k samples lie below it, which is a binomial tail.
std::size_t rank_of_lower_bound(std::size_t count) {
  const auto n = static_cast<double>(count);
  double log_probability = -n * std::numbers::ln2;  // Of exactly `rank` samples below the median.
  double tail = 0;
  for (std::size_t rank = 0;; ++rank) {
    tail += std::exp(log_probability);
    if (tail > kTailProbability) {
      return rank;
    }
    const auto k = static_cast<double>(rank);
    log_probability += std::log((n - k) / (k + 1));
  }
}

}  // namespace

double median(std::vector<double> values) {
  invariant(!values.empty(), "nothing has no median");
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

Ratio paired_ratio(std::span<const double> numerators, std::span<const double> denominators) {
  invariant(numerators.size() == denominators.size(), "the times are not in pairs");
  std::vector<double> ratios(numerators.size());
  std::ranges::transform(numerators, denominators, ratios.begin(), std::divides());
  std::ranges::sort(ratios);
  Ratio ratio{.median = median(ratios)};
  if (const std::size_t rank = rank_of_lower_bound(ratios.size()); rank > 0) {
    ratio.interval = {.low = ratios[rank - 1], .high = ratios[ratios.size() - rank]};
  }
  return ratio;
}

}  // namespace mxc
