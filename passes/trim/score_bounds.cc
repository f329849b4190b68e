#include "passes/trim/score_bounds.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/ops/relative_attention.h"
#include "passes/trim/head_lengths.h"

namespace mxc {
namespace {

constexpr double kOverwhelmingPenalty = 1e30;
constexpr double kAssumedBound = 1e28;
// exp(-128) is far below the least f32, and below the rounding of f64.
constexpr double kUnderflow = 128;
// The share of the gap that is left for rounding, and for the ordinary bias of an open key.
constexpr double kSlack = 1.0 / 32;

}  // namespace

std::optional<LevelLimits> ScoreBounds::limits_for(const Node& attention, double penalty) {
  // A causal distance bias has no bound. But nothing makes up for -inf, and with nan_to_zero no
  // query depends on the keys at that level, even one that sees no other.
  if (attention.operand(ops::kDistanceBiasOperand) != nullptr && std::isinf(penalty) &&
      attention.get(attr::kNanToZero)) {
    return LevelLimits{.open = std::numeric_limits<float>::lowest(), .hidden = -penalty};
  }
  const double bound =
      (penalty >= kOverwhelmingPenalty ? kAssumedBound : bound_of_products(attention)) +
      bound_of(attention.operand(ops::kDistanceBiasOperand));
  const double gap = (2 * bound) + kUnderflow;
  const LevelLimits limits{.open = -gap * kSlack, .hidden = -gap * (1 + (2 * kSlack))};
  return -limits.hidden <= std::min(penalty, kOverwhelmingPenalty) ? std::optional(limits)
                                                                   : std::nullopt;
}

double ScoreBounds::bound_of(const Value* value) {
  if (value == nullptr) {
    return 0;
  }
  const Magnitude magnitude = (magnitudes_ ? *magnitudes_ : magnitudes_.emplace(*graph_)).of(value);
  return magnitude.proved ? magnitude.bound : std::numeric_limits<double>::infinity();
}

double ScoreBounds::length_of(const Value* heads) {
  if (heads == nullptr) {
    return 0;
  }
  if (const std::optional<double> length =
          heads->rank() == 4 ? longest_head(*heads) : std::nullopt) {
    return *length;
  }
  return std::sqrt(static_cast<double>(heads->dim(-1).bounds().high)) * bound_of(heads);
}

// By Cauchy and Schwarz. The result is a NaN, which proves nothing, for 0 · infinity.
double ScoreBounds::bound_of_products(const Node& attention) {
  const auto length = [&](std::size_t operand) { return length_of(attention.operand(operand)); };
  const double query = length(0);
  const double key = length(1);
  return std::abs(attention.get(attr::kScale)) *
         ((query * (key + length(ops::kPositionKeysOperand))) +
          (key * length(ops::kPositionQueriesOperand)));
}

}  // namespace mxc
