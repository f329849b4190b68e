// Elementwise ops on several operands: arithmetic, logic, comparisons and selection.
#include "frontends/torch/ops/arithmetic.h"

#include <array>

#include "frontends/torch/ops/attention.h"
#include "frontends/torch/ops/operands.h"
#include "frontends/torch/ops/table.h"
#include "ir/ops/elementwise.h"

namespace mxc::from_torch {
namespace {

// The result's type, unless that is a 16-bit float and would round one of the numbers.
DType arithmetic_dtype(Call& call, std::string_view left, std::string_view right) {
  const DType dtype = call.result_dtype();
  const auto is_exact = [&](std::string_view name) {
    if (call.is_tensor(name)) {
      return call.tensor(name)->rank() > 0 || call.tensor(name)->dtype() == dtype;
    }
    const std::optional<double> number = call.get<Scalar>(name).number();
    return number && Tensor::from(dtype, {}, std::vector{*number}).values<double>()[0] == *number;
  };
  return is_exact(left) && is_exact(right) ? dtype : working_dtype(dtype);
}

Pair read_numbers(Call& call, std::string_view left = "self", std::string_view right = "other") {
  return read_pair(call, arithmetic_dtype(call, left, right), left, right);
}

Values finish(Call& call, const Formula& result) { return {result.cast(call.result_dtype())}; }

template <const Op& kOnNumbers, const Op& kOnBools = kOnNumbers>
Values binary(Call& call) {
  const auto [a, b] = read_numbers(call);
  return finish(call, a.apply(a->dtype() == DType::kBool ? kOnBools : kOnNumbers, b));
}

Values add(Call& call) {
  const auto [a, b] = read_numbers(call);
  const Op& op = a->dtype() == DType::kBool ? ops::kOr : ops::kAdd;
  return finish(call, a.apply(op, scaled_by(call, b, "alpha")));
}

Values subtract(Call& call) {
  const auto [a, b] = read_numbers(call);
  return finish(call, a - scaled_by(call, b, "alpha"));
}

Values subtract_reversed(Call& call) {
  const auto [a, b] = read_numbers(call);
  return finish(call, b - scaled_by(call, a, "alpha"));
}

// Whether a truncating division with this remainder lies above the floor.
Formula rounds_up(const Formula& rest, const Formula& divisor) {
  const Formula signs_differ = is_below(rest, 0).apply(ops::kXor, is_below(divisor, 0));
  return signs_differ.apply(ops::kAnd, is_exactly(rest, 0).apply(ops::kNot));
}

Values floor_divide(Call& call) {
  const auto [a, b] = read_pair(call, working_dtype(call.result_dtype()));
  return finish(call, floor_quotient(call.builder(), a, b));
}

Values divide(Call& call) {
  const auto mode = call.get<std::string>("rounding_mode", "");
  if (mode == "floor") {
    return floor_divide(call);
  }
  require(mode.empty() || mode == "trunc", "the rounding mode {} is unknown", quote(mode));
  const auto [a, b] = read_numbers(call);
  const Formula quotient = (a / b).cast(call.result_dtype());
  if (mode.empty() || !is_float(a->dtype())) {
    return {quotient};
  }
  return {quotient.apply(ops::kSign) * quotient.apply(ops::kAbs).apply(ops::kFloor)};
}

// As a product or quotient with a power of two, which the type must hold.
template <bool kLeft>
Values shift(Call& call) {
  const Formula x = call.operand("self", call.result_dtype());
  const auto count = call.get<std::int64_t>("other");
  require(count >= 0 && count < (8 * byte_width(x->dtype())) - 1,
          "shifting {} by {} is not supported", x->dtype(), count);
  const Formula factor = size_value(call.builder(), std::int64_t{1} << count, x->dtype());
  return {kLeft ? x * factor : floor_quotient(call.builder(), x, factor)};
}

// It has the divisor's sign.
Values remainder(Call& call) {
  const auto [a, b] = read_pair(call, call.result_dtype());
  const Formula rest = a.apply(ops::kRem, b);
  return {choose(call.builder(), rounds_up(rest, b), rest + b, rest)};
}

Values fmod(Call& call) {
  const auto [a, b] = read_pair(call, call.result_dtype());
  return {a.apply(ops::kRem, b)};
}

Values power(Call& call) {
  const auto [base, exponent] = read_numbers(call, "self", "exponent");
  if (is_number(call, "exponent", 0.5, 1)) {
    return finish(call, base.apply(ops::kSqrt));
  }
  if (is_number(call, "exponent", -0.5, 1)) {
    return finish(call, base.number(1) / base.apply(ops::kSqrt));
  }
  if (is_float(base->dtype()) || !call.is_tensor("exponent")) {
    return finish(call, base.apply(ops::kPow, exponent));
  }
  // To a negative power, PyTorch takes 0 to 0, as it does every integer but 1 and -1.
  const Formula is_pole = is_exactly(base, 0).apply(ops::kAnd, is_below(exponent, 0));
  return {choose(call.builder(), is_pole, base.number(2), base).apply(ops::kPow, exponent)};
}

// A NaN counts as missing.
template <const Op& kExtreme>
Values extreme_number(Call& call) {
  Builder& builder = call.builder();
  const auto [a, b] = read_pair(call, call.result_dtype());
  if (!is_float(a->dtype())) {
    return {a.apply(kExtreme, b)};
  }
  return {choose(builder, a.apply(ops::kIsNan), b,
                 choose(builder, b.apply(ops::kIsNan), a, a.apply(kExtreme, b)))};
}

// Where the limits cross, the upper one wins.
Values clamp(Call& call) {
  Formula x = call.operand("self", call.result_dtype());
  if (call.has("min")) {
    x = elementwise(call.builder(), ops::kMax, {x, call.operand("min", x->dtype())});
  }
  if (call.has("max")) {
    x = elementwise(call.builder(), ops::kMin, {x, call.operand("max", x->dtype())});
  }
  return {x};
}

// self + value · (tensor1 ∘ tensor2)
template <const Op& kCombine>
Values add_combined(Call& call) {
  const DType dtype = working_dtype(call.result_dtype());
  const auto [a, b] = read_pair(call, dtype, "tensor1", "tensor2");
  const Formula term = scaled_by(call, a, "value").apply(kCombine, b);
  return finish(call, elementwise(call.builder(), ops::kAdd, {call.operand("self", dtype), term}));
}

// Measured from the nearer end, so that both ends are exact.
Values lerp(Call& call) {
  const auto [start, end] = read_pair(call, working_dtype(call.result_dtype()), "self", "end");
  const Formula weight = call.operand("weight", start->dtype());
  const Formula span = end - start;
  return finish(call, choose(call.builder(), is_below(weight.apply(ops::kAbs), 0.5),
                             start + (weight * span), end - (span * (weight.number(1) - weight))));
}

template <const Op& kOp>
Values logical(Call& call) {
  const auto [a, b] = read_pair(call, DType::kBool);
  return {a.apply(kOp, b)};
}

template <const Op& kOp, bool kSwapped = false>
Values compare(Call& call) {
  const DType dtype = common_dtype(call, {"self", "other"});
  const auto [a, b] = read_pair(call, dtype);
  return {kSwapped ? b.apply(kOp, a) : a.apply(kOp, b)};
}

Values differs(Call& call) {
  return {call.builder().create(ops::kNot, compare<ops::kEqual>(call))};
}

// a = b, or |a - b| is finite and at most atol + rtol · |b|.
Values is_close(Call& call) {
  const DType given = call.tensor()->dtype();
  const auto [a, b] = read_pair(call, is_float(given) ? given : DType::kF32);
  const Formula distance = (a - b).apply(ops::kAbs);
  const Formula allowed =
      (b * call.get<double>("rtol", 1e-5)).apply(ops::kAbs) + call.get<double>("atol", 1e-8);
  const Formula is_near =
      distance.apply(ops::kLessEqual, allowed).apply(ops::kAnd, is_below(distance, kInfinity));
  const Formula close = a.apply(ops::kEqual, b).apply(ops::kOr, is_near);
  if (!call.get<bool>("equal_nan", false)) {
    return {close};
  }
  return {close.apply(ops::kOr, a.apply(ops::kIsNan).apply(ops::kAnd, b.apply(ops::kIsNan)))};
}

Values where(Call& call) {
  Builder& builder = call.builder();
  const auto [a, b] = read_pair(call, call.result_dtype());
  Value* condition = call.operand("condition", DType::kBool);
  Value* weights = as_guarded_softmax(builder, condition, a, b);
  return {weights != nullptr ? weights : choose(builder, condition, a, b)};
}

Values masked_fill(Call& call) {
  const Formula x = call.tensor();
  return {choose(call.builder(), call.tensor("mask"), call.operand("value", x->dtype()), x)};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"__and__", binary<ops::kAnd>},
    {"__lshift__.Scalar", shift<true>},
    {"__or__", binary<ops::kOr>},
    {"__rshift__.Scalar", shift<false>},
    {"__xor__", binary<ops::kXor>},
    {"add", add},
    {"addcdiv", add_combined<ops::kDiv>},
    {"addcmul", add_combined<ops::kMul>},
    {"bitwise_and", binary<ops::kAnd>},
    {"bitwise_or", binary<ops::kOr>},
    {"bitwise_xor", binary<ops::kXor>},
    {"clamp", clamp},
    {"clamp_max", clamp},
    {"clamp_min", clamp},
    {"clip", clamp},
    {"div", divide},
    {"divide", divide},
    {"eq", compare<ops::kEqual>},
    {"floor_divide", floor_divide},
    {"fmax", extreme_number<ops::kMax>},
    {"fmin", extreme_number<ops::kMin>},
    {"fmod", fmod},
    {"ge", compare<ops::kLessEqual, true>},
    {"greater", compare<ops::kLess, true>},
    {"greater_equal", compare<ops::kLessEqual, true>},
    {"gt", compare<ops::kLess, true>},
    {"isclose", is_close},
    {"le", compare<ops::kLessEqual>},
    {"lerp", lerp},
    {"less", compare<ops::kLess>},
    {"less_equal", compare<ops::kLessEqual>},
    {"logical_and", logical<ops::kAnd>},
    {"logical_or", logical<ops::kOr>},
    {"logical_xor", logical<ops::kXor>},
    {"lt", compare<ops::kLess>},
    {"masked_fill", masked_fill},
    {"max.other", binary<ops::kMax, ops::kOr>},
    {"maximum", binary<ops::kMax, ops::kOr>},
    {"min.other", binary<ops::kMin, ops::kAnd>},
    {"minimum", binary<ops::kMin, ops::kAnd>},
    {"mul", binary<ops::kMul, ops::kAnd>},
    {"multiply", binary<ops::kMul, ops::kAnd>},
    {"ne", differs},
    {"not_equal", differs},
    {"pow", power},
    {"remainder", remainder},
    {"rsub", subtract_reversed},
    {"sub", subtract},
    {"subtract", subtract},
    {"true_divide", divide},
    {"where", where},
});

}  // namespace

// On floats it goes by the remainder too, since a / b may be rounded up to a whole number.
Formula floor_quotient(Builder& builder, const Formula& a, const Formula& b) {
  const Formula rest = a.apply(ops::kRem, b);
  const Formula excess = rounds_up(rest, b).cast(a->dtype());
  if (!is_float(a->dtype())) {
    return (a / b) - excess;
  }
  return choose(builder, is_exactly(b, 0), a / b, (((a - rest) / b) - excess).apply(ops::kRound));
}

Converters arithmetic_converters() { return kConverters; }

}  // namespace mxc::from_torch
