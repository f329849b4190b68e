#include "ir/ops/elementwise.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <type_traits>

#include "ir/evaluation.h"
#include "ir/inference.h"
#include "ir/support/faults.h"

namespace mxc::ops {
namespace {

// Type rules.

enum class Domain : std::uint8_t { kAny, kNumbers, kFloats, kBits };

Shape broadcast_operands(Inference& in) {
  Shape shape;
  for (std::size_t i = 0; i < in.operand_count(); ++i) {
    shape = in.broadcast(shape, in.operand(i).shape);
  }
  return shape;
}

template <Domain kDomain>
Types infer(Inference& in) {
  const DType dtype = kDomain == Domain::kFloats ? in.float_dtype() : in.common_dtype();
  require(kDomain != Domain::kNumbers || dtype != DType::kBool, "needs numbers, but has bools");
  require(kDomain != Domain::kBits || !is_float(dtype), "needs bools or integers, but has {}",
          dtype);
  return {{.dtype = dtype, .shape = broadcast_operands(in)}};
}

template <Domain kDomain>
Types infer_predicate(Inference& in) {
  return {{.dtype = DType::kBool, .shape = infer<kDomain>(in).front().shape}};
}

Types infer_select(Inference& in) {
  require(in.operand(0).dtype == DType::kBool, "needs a bool condition, but has {}", in.operand(0));
  return {{.dtype = in.common_dtype(1), .shape = broadcast_operands(in)}};
}

Types infer_cast(Inference& in) {
  return {{.dtype = in.get(attr::kDType), .shape = in.operand(0).shape}};
}

// Evaluators. `kFunction` takes and gives one wide type.

template <Wide T>
std::vector<T> stretched(const Evaluation& run, std::size_t index) {
  return run.operand(index).broadcast_to(run.result_shape()).values<T>();
}

template <Wide T, auto kFunction>
Tensors map(const Evaluation& run) {
  std::vector<T> x = stretched<T>(run, 0);
  if constexpr (std::is_invocable_v<decltype(kFunction), T>) {
    std::ranges::transform(x, x.begin(), kFunction);
  } else {
    std::ranges::transform(x, stretched<T>(run, 1), x.begin(), kFunction);
  }
  return run.result(x);
}

template <auto kFunction>
Tensors map_wide(const Evaluation& run) {
  return visit_wide(run.operand(0).dtype(), [&]<typename T>() { return map<T, kFunction>(run); });
}

// Signed integers compute as unsigned ones, which wrap.
template <auto kFunction>
Tensors map_wrapping(const Evaluation& run) {
  return is_float(run.result_dtype()) ? map<double, kFunction>(run)
                                      : map<std::uint64_t, kFunction>(run);
}

template <typename T>
T negate(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    return -x;
  } else {
    return static_cast<T>(0 - static_cast<std::uint64_t>(x));
  }
}

template <typename T>
bool is_negative(T x) {
  return std::signbit(static_cast<double>(x));
}

template <typename T>
T divide(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    if (y == 0) {
      throw division_by_zero();
    }
    if (is_negative(y) && y + 1 == 0) {
      return negate(x);
    }
  }
  return x / y;
}

template <typename T>
T remainder(T x, T y) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::fmod(x, y);
  } else {
    using Bits = std::uint64_t;
    return static_cast<T>(Bits(x) - (Bits(divide(x, y)) * Bits(y)));
  }
}

template <typename T>
T power(T base, T exponent) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::pow(base, exponent);
  } else {
    const bool inverted = is_negative(exponent);
    auto square = static_cast<std::uint64_t>(inverted ? divide(T{1}, base) : base);
    std::uint64_t result = 1;
    for (auto bits = static_cast<std::uint64_t>(inverted ? negate(exponent) : exponent); bits != 0;
         bits >>= 1U) {
      result *= (bits & 1U) != 0 ? square : 1;
      square *= square;
    }
    return static_cast<T>(result);
  }
}

template <typename T>
T sign(T x) {
  if (x == 0 || std::isnan(x)) {
    return x;
  }
  return is_negative(x) ? negate(T{1}) : T{1};
}

Tensors evaluate_not(const Evaluation& run) {
  return run.result_dtype() == DType::kBool
             ? map<std::uint64_t, [](std::uint64_t x) { return x ^ 1U; }>(run)
             : map<std::uint64_t, [](std::uint64_t x) { return ~x; }>(run);
}

Tensors evaluate_select(const Evaluation& run) {
  const Extents shape = run.result_shape();
  const Tensor condition = run.operand(0).broadcast_to(shape);
  const Tensor if_true = run.operand(1).broadcast_to(shape);
  const Tensor if_false = run.operand(2).broadcast_to(shape);
  Tensor result(if_true.dtype(), shape);
  const std::int64_t width = byte_width(result.dtype());
  for (std::int64_t i = 0; i < result.size(); ++i) {
    const Tensor& source = condition.data()[i] != std::byte{0} ? if_true : if_false;
    std::memcpy(result.mutable_data() + (i * width), source.data() + (i * width), width);
  }
  return {result};
}

Tensors evaluate_cast(const Evaluation& run) { return {run.operand(0).cast(run.result_dtype())}; }

// Definitions.

constexpr Op define(std::string_view name, std::size_t operands, Types (*type_rule)(Inference&),
                    Tensors (*evaluator)(const Evaluation&)) {
  return {.name = name,
          .arity = {.required = operands},
          .traits = {.elementwise = true},
          .infer = type_rule,
          .evaluate = evaluator};
}

constexpr Op commutative(Op op) {
  op.traits.commutative = true;
  return op;
}

template <auto kFunction>
constexpr Op on_floats(std::string_view name) {
  return define(name, 1, infer<Domain::kFloats>, map<double, kFunction>);
}

template <auto kFunction>
constexpr Op on_numbers(std::string_view name) {
  const std::size_t operands = std::is_invocable_v<decltype(kFunction), double> ? 1 : 2;
  return define(name, operands, infer<Domain::kNumbers>, map_wide<kFunction>);
}

template <auto kFunction>
constexpr Op wrapping(std::string_view name) {
  return define(name, 2, infer<Domain::kNumbers>, map_wrapping<kFunction>);
}

template <auto kFunction>
constexpr Op on_bits(std::string_view name) {
  return commutative(define(name, 2, infer<Domain::kBits>, map<std::uint64_t, kFunction>));
}

template <auto kFunction>
constexpr Op comparison(std::string_view name) {
  return define(name, 2, infer_predicate<Domain::kAny>, map_wide<kFunction>);
}

constexpr std::array kCastAttributes{required(attr::kDType)};

}  // namespace

constexpr Op kNeg = on_numbers<[](auto x) { return negate(x); }>("neg");
constexpr Op kAbs = on_numbers<[](auto x) { return is_negative(x) ? negate(x) : x; }>("abs");
constexpr Op kSign = on_numbers<[](auto x) { return sign(x); }>("sign");
constexpr Op kAdd = commutative(wrapping<std::plus<>{}>("add"));
constexpr Op kSub = wrapping<std::minus<>{}>("sub");
constexpr Op kMul = commutative(wrapping<std::multiplies<>{}>("mul"));
constexpr Op kDiv = on_numbers<[](auto x, auto y) { return divide(x, y); }>("div");
constexpr Op kRem = on_numbers<[](auto x, auto y) { return remainder<decltype(x)>(x, y); }>("rem");
constexpr Op kPow = on_numbers<[](auto x, auto y) { return power(x, y); }>("pow");
constexpr Op kMin =
    commutative(on_numbers<[](auto x, auto y) { return (x < y) || std::isnan(x) ? x : y; }>("min"));
constexpr Op kMax =
    commutative(on_numbers<[](auto x, auto y) { return (x > y) || std::isnan(x) ? x : y; }>("max"));

constexpr Op kFloor = on_floats<[](double x) { return std::floor(x); }>("floor");
constexpr Op kCeil = on_floats<[](double x) { return std::ceil(x); }>("ceil");
constexpr Op kRound = on_floats<[](double x) { return std::nearbyint(x); }>("round");
constexpr Op kSqrt = on_floats<[](double x) { return std::sqrt(x); }>("sqrt");
constexpr Op kExp = on_floats<[](double x) { return std::exp(x); }>("exp");
constexpr Op kLog = on_floats<[](double x) { return std::log(x); }>("log");
constexpr Op kSin = on_floats<[](double x) { return std::sin(x); }>("sin");
constexpr Op kCos = on_floats<[](double x) { return std::cos(x); }>("cos");
constexpr Op kTanh = on_floats<[](double x) { return std::tanh(x); }>("tanh");
constexpr Op kErf = on_floats<[](double x) { return std::erf(x); }>("erf");
constexpr Op kSigmoid = on_floats<[](double x) { return 1 / (1 + std::exp(-x)); }>("sigmoid");

constexpr Op kNot = define("not", 1, infer<Domain::kBits>, evaluate_not);
constexpr Op kAnd = on_bits<std::bit_and<>{}>("and");
constexpr Op kOr = on_bits<std::bit_or<>{}>("or");
constexpr Op kXor = on_bits<std::bit_xor<>{}>("xor");

constexpr Op kIsNan = define("is_nan", 1, infer_predicate<Domain::kFloats>,
                             map<double, [](double x) { return std::isnan(x); }>);
constexpr Op kEqual = commutative(comparison<std::equal_to<>{}>("equal"));
constexpr Op kLess = comparison<std::less<>{}>("less");
constexpr Op kLessEqual = comparison<std::less_equal<>{}>("less_equal");

constexpr Op kSelect = define("select", 3, infer_select, evaluate_select);
constexpr Op kCast{.name = "cast",
                   .arity = {.required = 1},
                   .attributes = kCastAttributes,
                   .traits = {.elementwise = true},
                   .infer = infer_cast,
                   .evaluate = evaluate_cast};

Value* cast(Builder& builder, Value* x, DType dtype) {
  return x->dtype() == dtype ? x : builder.create(kCast, {x}, {attr::kDType(dtype)});
}

}  // namespace mxc::ops
