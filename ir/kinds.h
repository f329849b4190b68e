// The enumerations that device code shares with the IR. It includes nothing else of ours, so that
// any compiler can take it.
#pragma once

#include <cstdint>

namespace mxc {

// A bool takes one byte, which holds 0 or 1.
enum class DType : std::uint8_t {
  kBool,
  kI8,
  kI16,
  kI32,
  kI64,
  kU8,
  kU16,
  kU32,
  kU64,
  kF16,
  kBF16,
  kF32,
  kF64,
};

enum class Activation : std::uint8_t { kNone, kRelu, kGelu, kGeluTanh, kSilu, kSigmoid, kTanh };
inline constexpr double kGeluCubicWeight = 0.044715;
inline constexpr double kGeluTanhScale = 0.7978845608028654;  // √(2/π)

enum class PadMode : std::uint8_t { kConstant, kEdge, kReflect, kWrap };

// The mean divides by the taps that fall in the image; the padded mean also counts those in the
// pads, but not those that ceil_mode puts beyond them.
enum class Pooling : std::uint8_t { kMax, kMean, kPaddedMean };

enum class Reduction : std::uint8_t { kSum, kMean, kProduct, kMin, kMax };

enum class ScatterMode : std::uint8_t { kReplace, kAdd, kMultiply, kMin, kMax };

}  // namespace mxc
