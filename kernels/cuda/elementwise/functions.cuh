// What each opcode computes. The choice is made once for all of a thread's lanes.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "kernels/cuda/elementwise/arguments.h"
#include "kernels/cuda/simt/activation.cuh"
#include "kernels/cuda/simt/collectives.cuh"
#include "kernels/cuda/simt/faults.cuh"

namespace mxc::cuda {

// `function(a[i])` or `function(a[i], b[i])` in each lane.
template <typename T, int kLanes, typename Function>
MXC_DEVICE Vector<T, kLanes> map_lanes(const Vector<T, kLanes>& a, const Vector<T, kLanes>& b,
                                       const Function& function) {
  Vector<T, kLanes> result;
#pragma unroll
  for (int i = 0; i < kLanes; ++i) {
    if constexpr (std::is_invocable_v<Function, T>) {
      result[i] = static_cast<T>(function(a[i]));
    } else {
      result[i] = static_cast<T>(function(a[i], b[i]));
    }
  }
  return result;
}

template <Activation kActivation>
struct Activate {
  MXC_DEVICE float operator()(float x) const { return activate(kActivation, x); }
};

// On floats or doubles. A comparison gives 0 or 1, and a cast gives its operand.
template <typename T, int kLanes>
MXC_DEVICE Vector<T, kLanes> compute_floats(Opcode opcode, const Vector<T, kLanes>& a,
                                            const Vector<T, kLanes>& b) {
  const auto map = [&](const auto& function) { return map_lanes(a, b, function); };
  if constexpr (std::is_same_v<T, double>) {
    // The first two reduce a large angle in local memory, which the float machine does without.
    switch (opcode) {
      case Opcode::kSin:
        return map([](T x) { return std::sin(x); });
      case Opcode::kCos:
        return map([](T x) { return std::cos(x); });
      case Opcode::kRem:
        return map([](T x, T y) { return std::fmod(x, y); });
      default:
        break;
    }
  }
  switch (opcode) {
    case Opcode::kEqual:
      return map([](T x, T y) { return x == y; });
    case Opcode::kLess:
      return map([](T x, T y) { return x < y; });
    case Opcode::kLessEqual:
      return map([](T x, T y) { return x <= y; });
    case Opcode::kMin:
      return map(Min());
    case Opcode::kMax:
      return map(Max());
    case Opcode::kNeg:
      return map([](T x) { return -x; });
    case Opcode::kAbs:
      return map([](T x) { return std::abs(x); });
    case Opcode::kSign:
      return map([](T x) { return std::abs(x) > 0 ? std::copysign(T{1}, x) : x; });
    case Opcode::kAdd:
      return map([](T x, T y) { return x + y; });
    case Opcode::kSub:
      return map([](T x, T y) { return x - y; });
    case Opcode::kMul:
      return map([](T x, T y) { return x * y; });
    case Opcode::kDiv:
      return map([](T x, T y) { return x / y; });
    case Opcode::kPow:
      return map([](T x, T y) { return std::pow(x, y); });
    case Opcode::kFloor:
      return map([](T x) { return std::floor(x); });
    case Opcode::kCeil:
      return map([](T x) { return std::ceil(x); });
    case Opcode::kRound:
      return map([](T x) { return std::rint(x); });
    case Opcode::kSqrt:
      return map([](T x) { return std::sqrt(x); });
    case Opcode::kExp:
      return map([](T x) { return std::exp(x); });
    case Opcode::kLog:
      return map([](T x) { return std::log(x); });
    case Opcode::kTanh:
      return map([](T x) { return std::tanh(x); });
    case Opcode::kErf:
      return map([](T x) { return std::erf(x); });
    case Opcode::kSigmoid:
      return map([](T x) { return 1 / (1 + std::exp(-x)); });
    case Opcode::kIsNan:
      return map([](T x) { return std::isnan(x); });
    case Opcode::kGelu:
      return map(Activate<Activation::kGelu>());
    case Opcode::kGeluTanh:
      return map(Activate<Activation::kGeluTanh>());
    case Opcode::kSilu:
      return map(Activate<Activation::kSilu>());
    default:
      return a;
  }
}

// Arithmetic on integers of 64 bits that wraps, whether they have a sign or not.
class Integers {
 public:
  using Bits = std::uint64_t;

  MXC_DEVICE Integers(bool has_sign, const FaultSite& fault)
      : has_sign_(has_sign), fault_(&fault) {}

  MXC_DEVICE Bits compute(Opcode opcode, Bits x, Bits y) const {
    switch (opcode) {
      case Opcode::kEqual:
        return static_cast<Bits>(x == y);
      case Opcode::kLess:
        return static_cast<Bits>(less(x, y));
      case Opcode::kLessEqual:
        return static_cast<Bits>(!less(y, x));
      case Opcode::kMin:
        return less(x, y) ? x : y;
      case Opcode::kMax:
        return less(x, y) ? y : x;
      case Opcode::kNeg:
        return 0 - x;
      case Opcode::kAbs:
        return magnitude(x);
      case Opcode::kSign:
        return less(x, 0) ? ~Bits{0} : static_cast<Bits>(x != 0);
      case Opcode::kAdd:
        return x + y;
      case Opcode::kSub:
        return x - y;
      case Opcode::kMul:
        return x * y;
      case Opcode::kDiv:
        return divide(x, y);
      case Opcode::kRem:
        return x - (divide(x, y) * y);
      case Opcode::kPow:
        return power(less(y, 0) ? divide(1, x) : x, magnitude(y));
      case Opcode::kNot:
        return ~x;
      case Opcode::kAnd:
        return x & y;
      case Opcode::kOr:
        return x | y;
      case Opcode::kXor:
        return x ^ y;
      default:
        return x;
    }
  }

 private:
  MXC_DEVICE bool less(Bits x, Bits y) const {
    return has_sign_ ? static_cast<std::int64_t>(x) < static_cast<std::int64_t>(y) : x < y;
  }

  MXC_DEVICE Bits magnitude(Bits x) const { return less(x, 0) ? 0 - x : x; }

  MXC_DEVICE Bits divide(Bits x, Bits y) const {
    if (y == 0) {
      report(*fault_, FaultKind::kDivisionByZero);
      return 0;
    }
    const Bits quotient = magnitude(x) / magnitude(y);
    return less(x, 0) != less(y, 0) ? 0 - quotient : quotient;
  }

  static MXC_DEVICE Bits power(Bits base, Bits exponent) {
    Bits result = 1;
    for (; exponent != 0; exponent >>= 1U) {
      result *= (exponent & 1U) != 0 ? base : 1;
      base *= base;
    }
    return result;
  }

  bool has_sign_;
  const FaultSite* fault_;
};

}  // namespace mxc::cuda
