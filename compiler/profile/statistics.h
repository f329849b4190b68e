// Summaries of noisy times, which assume nothing about their distribution.
#pragma once

#include <optional>
#include <span>
#include <vector>

namespace mxc {

// Of at least one value.
double median(std::vector<double> values);

struct Bounds {
  double low = 0;
  double high = 0;
};

// How many times as long one thing takes as another.
struct Ratio {
  // Whether 1 may be the true ratio.
  bool within_noise() const { return !interval || (interval->low <= 1 && 1 <= interval->high); }

  double median = 1;
  // It holds the true median with a probability of at least 95%. Fewer than 6 pairs give none.
  std::optional<Bounds> interval;
};

// Of `numerators[i] / denominators[i]`. The two of a pair were timed close together, so a drift in
// the machine's speed cancels.
Ratio paired_ratio(std::span<const double> numerators, std::span<const double> denominators);

}  // namespace mxc
