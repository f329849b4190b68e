// Division by a number that is known before the launch. A GPU has no instruction for it.
#pragma once

#include <bit>
#include <cstdint>

namespace mxc::cuda {

// n / d = ⌊n · ⌈2ˢ / d⌉ / 2ˢ⌋ with s = 31 + ⌈log₂ d⌉, for 0 ≤ n < 2³¹ and 0 < d < 2³¹.
class Divisor {
 public:
  struct Result {
    int quotient;
    int remainder;
  };

  constexpr Divisor() = default;
  constexpr explicit Divisor(int value)
      : value_(value),
        shift_(31 + std::bit_width(static_cast<std::uint32_t>(value - 1))),
        multiplier_(
            static_cast<std::uint32_t>(((std::uint64_t{1} << shift_) + value - 1) / value)) {}

  constexpr int value() const { return value_; }
  constexpr Result divide(int n) const {
    const auto quotient =
        static_cast<int>((std::uint64_t{multiplier_} * static_cast<std::uint32_t>(n)) >> shift_);
    return {.quotient = quotient, .remainder = n - (quotient * value_)};
  }

 private:
  int value_ = 1;
  int shift_ = 31;
  std::uint32_t multiplier_ = 1U << 31U;
};

}  // namespace mxc::cuda
