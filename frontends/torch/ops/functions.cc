// Mathematical functions, element by element.
#include "frontends/common/functions.h"

#include <array>
#include <cmath>
#include <numbers>

#include "frontends/torch/ops/operands.h"
#include "frontends/torch/ops/table.h"
#include "ir/ops/elementwise.h"

namespace mxc::from_torch {
namespace {

using Function = Formula (*)(Builder&, const Formula&);

// Integers and bools become floats.
template <const Op& kOp>
Values primitive(Call& call) {
  return {call.operand("self", call.result_dtype()).apply(kOp)};
}

// A formula of several steps, which is rounded only once if the result is a 16-bit float.
template <Function kFunction>
Values formula(Call& call) {
  const Formula x = call.operand("self", working_dtype(call.result_dtype()));
  return {kFunction(call.builder(), x).cast(call.result_dtype())};
}

template <Formula (*kFunction)(Builder&, const Formula&, const Formula&)>
Values binary_formula(Call& call) {
  const auto [a, b] = read_pair(call, working_dtype(call.result_dtype()));
  return {kFunction(call.builder(), a, b).cast(call.result_dtype())};
}

template <const Op& kOp>
Values rounded(Call& call) {
  const Formula x = call.tensor();
  return {is_float(x->dtype()) ? x.apply(kOp) : x};
}

Values round_to_decimals(Call& call) {
  const Formula x = call.tensor().widened();
  const auto decimals = call.get<double>("decimals");
  if (!is_float(x->dtype())) {
    require(decimals == 0, "integers cannot be rounded to decimals");
    return {x};
  }
  const double unit = std::pow(10, std::abs(decimals));
  const Formula result =
      decimals < 0 ? (x / unit).apply(ops::kRound) * unit : (x * unit).apply(ops::kRound) / unit;
  return {result.cast(call.result_dtype())};
}

Formula truncate(Builder& builder, const Formula& x) {
  return is_float(x->dtype())
             ? choose(builder, is_below(x, 0), x.apply(ops::kCeil), x.apply(ops::kFloor))
             : x;
}

Formula fraction(Builder& builder, const Formula& x) { return x - truncate(builder, x); }

// The sign of NaN is 0.
Formula sign(Builder& builder, const Formula& x) {
  if (is_float(x->dtype())) {
    return choose(builder, x.apply(ops::kIsNan), x.number(0), x.apply(ops::kSign));
  }
  return x->dtype() == DType::kBool ? x : x.apply(ops::kSign);
}

// 1 / x tells -0 from 0. A NaN counts as positive.
Formula has_minus(const Formula& x) {
  return is_float(x->dtype()) ? is_below(x, 0).apply(ops::kOr, is_below(x.number(1) / x, 0))
                              : is_below(x, 0);
}

Values sign_bit(Call& call) { return {has_minus(call.tensor().widened())}; }

Formula copy_sign(Builder& builder, const Formula& x, const Formula& model) {
  return choose(builder, has_minus(model), -x.apply(ops::kAbs), x.apply(ops::kAbs));
}

Formula square(Builder&, const Formula& x) { return x * x; }

Formula reciprocal(Builder&, const Formula& x) { return x.number(1) / x; }

Formula reciprocal_root(Builder&, const Formula& x) { return x.number(1) / x.apply(ops::kSqrt); }

Formula exp2(Builder&, const Formula& x) { return x.number(2).apply(ops::kPow, x); }

// In f64, so that a power of the base gives a whole number.
template <int kBase>
Formula logarithm(Builder&, const Formula& x) {
  return x.cast(DType::kF64).apply(ops::kLog) / std::log(kBase);
}

Formula erfc(Builder&, const Formula& x) {
  const Formula wide = x.cast(DType::kF64);
  return wide.number(1) - wide.apply(ops::kErf);
}

Formula sinc(Builder& builder, const Formula& x) {
  const Formula angle = x * std::numbers::pi;
  return choose(builder, is_exactly(x, 0), x.number(1), angle.apply(ops::kSin) / angle);
}

Formula to_radians(Builder&, const Formula& x) { return x * (std::numbers::pi / 180); }

Formula to_degrees(Builder&, const Formula& x) { return x * (180 / std::numbers::pi); }

Values logit(Call& call) {
  Formula x = call.operand("self", working_dtype(call.result_dtype()));
  if (const auto margin = call.get<double>("eps", -1); margin >= 0) {
    x = clamped(x, margin, 1 - margin);
  }
  return {(x / (x.number(1) - x)).apply(ops::kLog).cast(call.result_dtype())};
}

// The angle of the point (x, y). Zeros count by their signs, and two infinities as equals.
Formula atan2(Builder& builder, const Formula& y, const Formula& x) {
  const Formula rise = y.apply(ops::kAbs);
  const Formula run = x.apply(ops::kAbs);
  const Formula slope =
      choose(builder, rise.apply(ops::kEqual, run), rise.apply(ops::kSign), rise / run);
  const Formula acute = atan(builder, slope);
  const Formula angle = choose(builder, has_minus(x), x.number(std::numbers::pi) - acute, acute);
  return choose(builder, has_minus(y), -angle, angle);
}

// In f64, where the squares of narrower floats cannot overflow.
Formula hypotenuse(Builder&, const Formula& a, const Formula& b) {
  const Formula x = a.cast(DType::kF64);
  const Formula y = b.cast(DType::kF64);
  return ((x * x) + (y * y)).apply(ops::kSqrt);
}

Formula log_add_exp(Builder& builder, const Formula& a, const Formula& b) {
  const Formula gap =
      choose(builder, a.apply(ops::kEqual, b), a.number(0), (a - b).apply(ops::kAbs));
  return a.apply(ops::kMax, b) + log1p(builder, (-gap).apply(ops::kExp));
}

// x · log y, which is 0 where x is, unless y is NaN.
Formula x_log_y(Builder& builder, const Formula& x, const Formula& y) {
  const Formula vanishes = is_exactly(x, 0).apply(ops::kAnd, y.apply(ops::kEqual, y));
  return choose(builder, vanishes, x.number(0), x * y.apply(ops::kLog));
}

// Integers are tested as floats, which keeps them finite.
template <Formula (*kTest)(const Formula&)>
Values classify(Call& call) {
  const Formula x = call.tensor();
  return {kTest(is_float(x->dtype()) ? x : x.cast(DType::kF32))};
}

Formula is_nan(const Formula& x) { return x.apply(ops::kIsNan); }
Formula is_finite(const Formula& x) { return is_below(x.apply(ops::kAbs), kInfinity); }
Formula is_infinite(const Formula& x) { return is_exactly(x.apply(ops::kAbs), kInfinity); }
Formula is_plus_infinity(const Formula& x) { return is_exactly(x, kInfinity); }
Formula is_minus_infinity(const Formula& x) { return is_exactly(x, -kInfinity); }

// (2 - ε) · 2^(largest exponent)
double largest_finite(DType dtype) {
  const int exponent = dtype == DType::kF64 ? 1023 : 127;
  return std::ldexp(2 - machine_epsilon(dtype), dtype == DType::kF16 ? 15 : exponent);
}

Values make_finite(Call& call) {
  Builder& builder = call.builder();
  const Formula x = call.tensor();
  const double largest = is_float(x->dtype()) ? largest_finite(x->dtype()) : 0;
  Formula result = x;
  const auto replace = [&](Formula (*test)(const Formula&), std::string_view name,
                           double fallback) {
    const auto value = call.get<double>(name, fallback);
    result = is_float(x->dtype()) ? choose(builder, test(x), x.number(value), result) : x;
  };
  replace(is_nan, "nan", 0);
  replace(is_plus_infinity, "posinf", largest);
  replace(is_minus_infinity, "neginf", -largest);
  return {result};
}

Values logical_not(Call& call) { return {call.operand("self", DType::kBool).apply(ops::kNot)}; }

constexpr auto kConverters = std::to_array<Converter>({
    {"abs", primitive<ops::kAbs>},
    {"acos", formula<acos>},
    {"acosh", formula<acosh>},
    {"asin", formula<asin>},
    {"asinh", formula<asinh>},
    {"atan", formula<atan>},
    {"atan2", binary_formula<atan2>},
    {"atanh", formula<atanh>},
    {"bitwise_not", primitive<ops::kNot>},
    {"ceil", rounded<ops::kCeil>},
    {"copysign", binary_formula<copy_sign>},
    {"cos", primitive<ops::kCos>},
    {"cosh", formula<cosh>},
    {"deg2rad", formula<to_radians>},
    {"erf", primitive<ops::kErf>},
    {"erfc", formula<erfc>},
    {"exp", primitive<ops::kExp>},
    {"exp2", formula<exp2>},
    {"expm1", formula<expm1>},
    {"floor", rounded<ops::kFloor>},
    {"frac", formula<fraction>},
    {"hypot", binary_formula<hypotenuse>},
    {"isfinite", classify<is_finite>},
    {"isinf", classify<is_infinite>},
    {"isnan", classify<is_nan>},
    {"isneginf", classify<is_minus_infinity>},
    {"isposinf", classify<is_plus_infinity>},
    {"log", primitive<ops::kLog>},
    {"log10", formula<logarithm<10>>},
    {"log1p", formula<log1p>},
    {"log2", formula<logarithm<2>>},
    {"logaddexp", binary_formula<log_add_exp>},
    {"logical_not", logical_not},
    {"logit", logit},
    {"nan_to_num", make_finite},
    {"neg", primitive<ops::kNeg>},
    {"rad2deg", formula<to_degrees>},
    {"reciprocal", formula<reciprocal>},
    {"round", rounded<ops::kRound>},
    {"round.decimals", round_to_decimals},
    {"rsqrt", formula<reciprocal_root>},
    {"sgn", formula<sign>},
    {"sigmoid", primitive<ops::kSigmoid>},
    {"sign", formula<sign>},
    {"signbit", sign_bit},
    {"sin", primitive<ops::kSin>},
    {"sinc", formula<sinc>},
    {"sinh", formula<sinh>},
    {"special_erf", primitive<ops::kErf>},
    {"special_expit", primitive<ops::kSigmoid>},
    {"sqrt", primitive<ops::kSqrt>},
    {"square", formula<square>},
    {"tan", formula<tan>},
    {"tanh", primitive<ops::kTanh>},
    {"trunc", formula<truncate>},
    {"xlogy", binary_formula<x_log_y>},
});

}  // namespace

Converters function_converters() { return kConverters; }

}  // namespace mxc::from_torch
