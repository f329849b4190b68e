// The elements of an instance's inputs and constants.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "ir/module.h"
#include "ir/support/random.h"

namespace mxc::rule_check {

// What fills a tensor.
enum class Filling : std::uint8_t {
  kOrdinary,  // Of both signs, around 1, with few digits.
  kSimple,    // Halves and small integers, among which are zeros and ties.
  kPositive,
  kBits,
  kRamp,     // 0, 1, 2, ...
  kEqual,    // One number throughout.
  kNotable,  // At and beside the numbers that the rule mentions.
  kScaled,   // Ordinary ones, times one power of ten from 1e-6 to 1e6.
  kTiny,     // Floats whose squares underflow.
  kHuge,     // Numbers whose squares overflow.
  kSpecial,  // Ordinary ones, zeros, the type's limits, infinities and NaNs.
};
inline constexpr std::int64_t kFillings = static_cast<std::int64_t>(Filling::kSpecial) + 1;

Tensor make_tensor(DType dtype, const Extents& shape, Filling filling,
                   std::span<const double> notable, Random& random);

// How the inputs of one run are filled.
enum class Plan : std::uint8_t {
  kOrdinary,
  kSimple,
  kOneSpecial,  // The other inputs are ordinary, so that this one's effect is not hidden.
  kOneUnusual,
  kAllAlike,
  kEachItsOwn,
};
inline constexpr std::int64_t kPlans = static_cast<std::int64_t>(Plan::kEachItsOwn) + 1;

inline constexpr std::int64_t kLargestSymbol = 5;

// Gives the symbols small sizes, 0 and 1 included. Nothing if it finds none that the guards allow.
std::optional<Tensors> make_inputs(const Module& module, Plan plan, std::span<const double> notable,
                                   Random& random);

struct FloatRange {
  double least_normal = 0;
  double greatest = 0;
};
FloatRange float_range(DType dtype);

}  // namespace mxc::rule_check
