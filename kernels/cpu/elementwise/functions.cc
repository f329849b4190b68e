#include "kernels/cpu/elementwise/functions.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <initializer_list>
#include <utility>

#include "ir/convert.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/quantization.h"
#include "ir/support/faults.h"
#include "kernels/cpu/factory.h"
#include "kernels/cpu/support/arithmetic.h"
#include "kernels/cpu/support/native_types.h"

namespace mxc::cpu {
namespace {

// These plain loops serve the ops that are cheap or rare; the compiler vectorises the cheap ones.
template <typename T, auto kFunction>
void unary(void* result, const void* a, const void* /*b*/, const void* /*c*/, std::int64_t count) {
  const auto* x = static_cast<const T*>(a);
  std::transform(x, x + count, static_cast<decltype(kFunction(*x))*>(result),
                 [](T value) { return kFunction(value); });
}

template <typename T, auto kFunction>
void binary(void* result, const void* a, const void* b, const void* /*c*/, std::int64_t count) {
  const auto* x = static_cast<const T*>(a);
  std::transform(x, x + count, static_cast<const T*>(b),
                 static_cast<decltype(kFunction(*x, *x))*>(result),
                 [](T left, T right) { return kFunction(left, right); });
}

template <typename T>
void select(void* result, const void* a, const void* b, const void* c, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    const T if_true = static_cast<const T*>(b)[i];
    const T if_false = static_cast<const T*>(c)[i];
    static_cast<T*>(result)[i] = static_cast<const std::uint8_t*>(a)[i] != 0 ? if_true : if_false;
  }
}

template <typename T>
T sign(T x) {
  if (x == 0 || is_nan(x)) {
    return x;
  }
  return static_cast<T>(x > 0 ? 1 : -1);
}

// Dividing the least integer by -1 overflows, and so would trap.
template <typename T>
bool is_minus_one(T divisor) {
  if (divisor == 0) {
    throw division_by_zero();
  }
  return std::cmp_equal(divisor, -1);
}

using Table = std::initializer_list<std::pair<const Op*, MapFunction>>;

MapFunction find_in(Table table, const Node& node) {
  const auto* entry = std::ranges::find(table, &node.op(), &Table::value_type::first);
  return entry != table.end() ? entry->second : nullptr;
}

MapFunction float_function(const Node& node, const FloatMaps& maps) {
  if (node.is(ops::kGelu)) {
    return node.get(attr::kGeluForm) == GeluForm::kErf ? maps.gelu : maps.gelu_tanh;
  }
  return find_in(
      {{&ops::kAdd, maps.add},
       {&ops::kSub, maps.sub},
       {&ops::kMul, maps.mul},
       {&ops::kDiv, maps.div},
       {&ops::kMin, maps.min},
       {&ops::kMax, maps.max},
       {&ops::kSqrt, maps.sqrt},
       {&ops::kExp, maps.exp},
       {&ops::kSin, maps.sin},
       {&ops::kCos, maps.cos},
       {&ops::kTanh, maps.tanh},
       {&ops::kErf, maps.erf},
       {&ops::kSigmoid, maps.sigmoid},
       {&ops::kRelu, maps.relu},
       {&ops::kSilu, maps.silu},
       {&ops::kSiluGate, maps.silu_gate},
       {&ops::kNeg, unary<float, wrapping_negate<float>>},
       {&ops::kSign, unary<float, sign<float>>},
       {&ops::kIsNan, unary<float, is_nan<float>>},
       {&ops::kAbs, unary<float, [](float x) { return std::abs(x); }>},
       {&ops::kFloor, unary<float, [](float x) { return std::floor(x); }>},
       {&ops::kCeil, unary<float, [](float x) { return std::ceil(x); }>},
       {&ops::kRound, unary<float, [](float x) { return std::rint(x); }>},
       {&ops::kLog, unary<float, [](float x) { return std::log(x); }>},
       {&ops::kRem, binary<float, [](float x, float y) { return std::fmod(x, y); }>},
       {&ops::kPow,
        binary<float, [](float x, float y) { return y == 2 ? x * x : std::pow(x, y); }>}},
      node);
}

template <typename T>
T quotient(T a, T b) {
  return is_minus_one(b) ? wrapping_negate(a) : static_cast<T>(a / b);
}
template <typename T>
T remainder(T a, T b) {
  return is_minus_one(b) ? T{0} : static_cast<T>(a % b);
}
template <typename T>
T magnitude(T a) {
  return std::cmp_less(a, 0) ? wrapping_negate(a) : a;
}

template <typename T>
MapFunction integer_function(const Node& node) {
  return find_in({{&ops::kAdd, binary<T, wrapping_add<T>>},
                  {&ops::kSub, binary<T, wrapping_subtract<T>>},
                  {&ops::kMul, binary<T, wrapping_multiply<T>>},
                  {&ops::kDiv, binary<T, quotient<T>>},
                  {&ops::kRem, binary<T, remainder<T>>},
                  {&ops::kMin, binary<T, least<T>>},
                  {&ops::kMax, binary<T, greatest<T>>},
                  {&ops::kNeg, unary<T, wrapping_negate<T>>},
                  {&ops::kAbs, unary<T, magnitude<T>>},
                  {&ops::kSign, unary<T, sign<T>>},
                  {&ops::kNot, unary<T, std::bit_not<T>{}>},
                  {&ops::kAnd, binary<T, std::bit_and<T>{}>},
                  {&ops::kOr, binary<T, std::bit_or<T>{}>},
                  {&ops::kXor, binary<T, std::bit_xor<T>{}>}},
                 node);
}

// A bool is a byte that holds 0 or 1.
MapFunction bool_function(const Node& node) {
  return node.is(ops::kNot) ? unary<std::uint8_t, std::logical_not<std::uint8_t>{}>
                            : integer_function<std::uint8_t>(node);
}

// The ops that every type has.
template <typename T>
MapFunction common_function(const Node& node) {
  if (node.is(ops::kCast)) {
    return visit_native(node.result()->dtype(),
                        []<typename To>() -> MapFunction { return unary<T, convert<To, T>>; });
  }
  return find_in({{&ops::kSelect, select<T>},
                  {&ops::kEqual, binary<T, std::equal_to<T>{}>},
                  {&ops::kLess, binary<T, std::less<T>{}>},
                  {&ops::kLessEqual, binary<T, std::less_equal<T>{}>}},
                 node);
}

template <typename T, bool kHasZeroPoint>
void dequantize(void* result, const void* a, const void* b, const void* c, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    const auto zero_point = kHasZeroPoint ? static_cast<float>(static_cast<const T*>(c)[i]) : 0;
    static_cast<float*>(result)[i] =
        (static_cast<float>(static_cast<const T*>(a)[i]) - zero_point) *
        static_cast<const float*>(b)[i];
  }
}

MapFunction quantization_function(const Node& node, const Conversions& conversions) {
  const bool has_zero_point = node.operand(2) != nullptr;
  if (node.is(ops::kDequantize)) {
    return visit_native(node.operand(0)->dtype(), [&]<typename T>() -> MapFunction {
      return has_zero_point ? dequantize<T, true> : dequantize<T, false>;
    });
  }
  switch (node.result()->dtype()) {
    case DType::kU8:
      return conversions.quantize_u8[has_zero_point ? 1 : 0];
    case DType::kI8:
      return conversions.quantize_i8[has_zero_point ? 1 : 0];
    default:
      return nullptr;
  }
}

// The only thing that is done with 16-bit floats.
MapFunction half_cast_function(DType from, DType to, const Conversions& conversions) {
  const auto by_type = [](DType half, MapFunction f16, MapFunction bf16) -> MapFunction {
    if (half == DType::kF16) {
      return f16;
    }
    return half == DType::kBF16 ? bf16 : nullptr;
  };
  if (to == DType::kF32) {
    return by_type(from, conversions.from_f16, conversions.from_bf16);
  }
  return from == DType::kF32 ? by_type(to, conversions.to_f16, conversions.to_bf16) : nullptr;
}

}  // namespace

MapFunction map_function(const Node& node, const Simd& simd) {
  if (!node.op().traits.elementwise) {
    return nullptr;
  }
  if (refuse_unless_native(node)) {
    return node.is(ops::kCast) ? half_cast_function(node.operand(0)->dtype(),
                                                    node.result()->dtype(), simd.conversions)
                               : nullptr;
  }
  if (node.is(ops::kQuantize) || node.is(ops::kDequantize)) {
    return quantization_function(node, simd.conversions);
  }
  return visit_native(node.operands().back()->dtype(), [&]<typename T>() {
    if (const MapFunction function = common_function<T>(node)) {
      return function;
    }
    if constexpr (std::is_same_v<T, float>) {
      return float_function(node, simd.maps);
    } else if constexpr (std::is_same_v<T, bool>) {
      return bool_function(node);
    } else {
      return integer_function<T>(node);
    }
  });
}

}  // namespace mxc::cpu
