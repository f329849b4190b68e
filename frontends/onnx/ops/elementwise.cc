// Arithmetic, logic, comparisons and casts.
#include "ir/ops/elementwise.h"

#include <array>
#include <limits>

#include "frontends/common/broadcasting.h"
#include "frontends/common/functions.h"
#include "frontends/onnx/ops/float_sizes.h"
#include "frontends/onnx/ops/table.h"
#include "ir/folding.h"
#include "ir/ops/source.h"

namespace mxc::from_onnx {
namespace {

template <const Op& kOp>
Values unary(Call& call) {
  return {call.input(0).apply(kOp)};
}

template <const Op& kOp>
Values binary(Call& call) {
  return {elementwise(call.builder(), kOp, {call.input(0), call.input(1)})};
}

template <const Op& kOp>
Values swapped(Call& call) {
  return {elementwise(call.builder(), kOp, {call.input(1), call.input(0)})};
}

template <const Op& kOp>
Values variadic(Call& call) {
  const Values inputs = call.inputs();
  Value* result = inputs.front();
  for (std::size_t index = 1; index < inputs.size(); ++index) {
    result = elementwise(call.builder(), kOp, {result, inputs[index]});
  }
  return {result};
}

Values mean(Call& call) {
  const Formula sum(call.builder(), variadic<ops::kAdd>(call).front());
  return {sum / static_cast<double>(call.inputs().size())};
}

Values where(Call& call) {
  return {elementwise(call.builder(), ops::kSelect, {call.input(0), call.input(1), call.input(2)})};
}

Values reciprocal(Call& call) {
  const Formula x = call.input(0);
  return {x.number(1) / x};
}

// The exponent may have a type of its own, and is not rounded to the base's unless that is wide.
Values power(Call& call) {
  const Formula base = call.input(0);
  const Formula exponent = call.input(1);
  DType dtype = base->dtype();
  if (exponent->dtype() != dtype && is_float(dtype)) {
    dtype = dtype == DType::kF64 ? dtype : DType::kF32;
  } else if (exponent->dtype() != dtype && is_float(exponent->dtype())) {
    dtype = DType::kF64;
  }
  return {elementwise(call.builder(), ops::kPow, {base.cast(dtype), exponent.cast(dtype)})
              .cast(base->dtype())};
}

// a - b·⌊a / b⌋, if both are sizes and b is one positive number.
Value* modulo_of_sizes(Builder& builder, const Value* a, const Value* b) {
  std::optional<std::vector<Dim>> sizes = contents_of(a);
  const std::optional<std::vector<Dim>> divisor = contents_of(b);
  if (!sizes || !divisor || divisor->size() != 1 || b->rank() > a->rank() ||
      a->dtype() != b->dtype() || constant_of(a) != nullptr ||
      !proved(at_least(divisor->front(), 1))) {
    return nullptr;
  }
  for (Dim& size : *sizes) {
    size = size - (divisor->front() * floor_div(size, divisor->front()));
  }
  return ops::dims(builder, *sizes, evaluate(a->shape()), a->dtype());
}

// Without `fmod`, the result has the divisor's sign.
Values modulo(Call& call) {
  Builder& builder = call.builder();
  if (call.get_flag("fmod")) {
    return binary<ops::kRem>(call);
  }
  require(is_integer(call.input(0)->dtype()), "fmod=0 needs integers");
  if (Value* sizes = modulo_of_sizes(builder, call.input(0), call.input(1))) {
    return {sizes};
  }
  const Values operands = stretch(builder, {call.input(0), call.input(1)});
  const Formula divisor(builder, operands[1]);
  const Formula rest = divisor.lift(operands[0]).apply(ops::kRem, divisor);
  const Formula zero = rest.number(0);
  const Formula signs_differ =
      rest.apply(ops::kLess, zero).apply(ops::kXor, divisor.apply(ops::kLess, zero));
  const Formula wraps =
      signs_differ.apply(ops::kAnd, rest.apply(ops::kEqual, zero).apply(ops::kNot));
  return {builder.create(ops::kSelect, {wraps, rest + divisor, rest})};
}

Values is_infinite(Call& call) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Formula x = call.input(0);
  require(is_float(x->dtype()), "it needs floats, not {}", x->dtype());
  const auto detect = [&](std::string_view flag, double infinity) {
    // Nothing equals NaN.
    const double wanted =
        call.get_flag(flag, true) ? infinity : std::numeric_limits<double>::quiet_NaN();
    return x.apply(ops::kEqual, x.number(wanted));
  };
  const Formula positive = detect("detect_positive", kInfinity);
  return {positive.apply(ops::kOr, detect("detect_negative", -kInfinity))};
}

template <Formula (*kFunction)(Builder&, const Formula&)>
Values function(Call& call) {
  const Formula x = call.input(0);
  require(is_float(x->dtype()), "it needs floats, not {}", x->dtype());
  return {kFunction(call.builder(), x.widened()).cast(x->dtype())};
}

// A product with, or a quotient by, a power of two. Shifting by the width or more leaves 0.
Values bit_shift(Call& call) {
  Builder& builder = call.builder();
  call.get<std::string>("direction");
  const bool is_left = call.get_choice<bool>("direction", {{"LEFT", true}, {"RIGHT", false}});
  const Values operands = stretch(builder, {call.input(0), call.input(1)});
  const Formula x(builder, operands[0]);
  const Formula count(builder, operands[1]);
  require(x->dtype() >= DType::kU8 && x->dtype() <= DType::kU64, "{} is not supported", x->dtype());
  const Formula most = x.number(static_cast<double>((8 * byte_width(x->dtype())) - 1));
  const Formula factor = x.number(2).apply(ops::kPow, count.apply(ops::kMin, most));
  return {builder.create(ops::kSelect, {count.apply(ops::kLessEqual, most),
                                        is_left ? x * factor : x / factor, x.number(0)})};
}

// The IR cannot show a float's bits.
Values bit_cast(Call& call) {
  const Formula x = call.input(0);
  const DType dtype = to_dtype(call.get<std::int64_t>("to"));
  require(byte_width(dtype) == byte_width(x->dtype()), "{} and {} differ in width", x->dtype(),
          dtype);
  require(dtype == x->dtype() || (is_integer(dtype) && !is_float(x->dtype())),
          "reading {} as {} is not supported", x->dtype(), dtype);
  return {x.cast(dtype)};
}

Value* cast_to(Call& call, DType dtype) {
  // These concern 8-bit floats only.
  call.ignore("saturate");
  call.ignore("round_mode");
  const Formula x = call.input(0);
  const bool may_be_size = is_float(x->dtype()) && constant_of(x) == nullptr &&
                           (dtype == DType::kI32 || dtype == DType::kI64);
  if (const auto sizes = may_be_size ? truncated_sizes(call.builder(), x) : std::nullopt) {
    return ops::dims(call.builder(), *sizes, evaluate(x->shape()), dtype);
  }
  return x.cast(dtype);
}

Values cast(Call& call) { return {cast_to(call, to_dtype(call.get<std::int64_t>("to")))}; }

Values cast_like(Call& call) { return {cast_to(call, call.input(1)->dtype())}; }

constexpr auto kConverters = std::to_array<Converter>({
    {"Abs", unary<ops::kAbs>},
    {"Acos", function<decompose::acos>},
    {"Acosh", function<decompose::acosh>},
    {"Add", binary<ops::kAdd>},
    {"And", binary<ops::kAnd>},
    {"Asin", function<decompose::asin>},
    {"Asinh", function<decompose::asinh>},
    {"Atan", function<decompose::atan>},
    {"Atanh", function<decompose::atanh>},
    {"BitCast", bit_cast},
    {"BitShift", bit_shift},
    {"BitwiseAnd", binary<ops::kAnd>},
    {"BitwiseNot", unary<ops::kNot>},
    {"BitwiseOr", binary<ops::kOr>},
    {"BitwiseXor", binary<ops::kXor>},
    {"Cast", cast},
    {"CastLike", cast_like},
    {"Ceil", unary<ops::kCeil>},
    {"Cos", unary<ops::kCos>},
    {"Cosh", function<decompose::cosh>},
    {"Div", binary<ops::kDiv>},
    {"Equal", binary<ops::kEqual>},
    {"Erf", unary<ops::kErf>},
    {"Exp", unary<ops::kExp>},
    {"Floor", unary<ops::kFloor>},
    {"Greater", swapped<ops::kLess>},
    {"GreaterOrEqual", swapped<ops::kLessEqual>},
    {"IsInf", is_infinite},
    {"IsNaN", unary<ops::kIsNan>},
    {"Less", binary<ops::kLess>},
    {"LessOrEqual", binary<ops::kLessEqual>},
    {"Log", unary<ops::kLog>},
    {"Max", variadic<ops::kMax>},
    {"Mean", mean},
    {"Min", variadic<ops::kMin>},
    {"Mod", modulo},
    {"Mul", binary<ops::kMul>},
    {"Neg", unary<ops::kNeg>},
    {"Not", unary<ops::kNot>},
    {"Or", binary<ops::kOr>},
    {"Pow", power},
    {"Reciprocal", reciprocal},
    {"Round", unary<ops::kRound>},
    {"Sigmoid", unary<ops::kSigmoid>},
    {"Sign", unary<ops::kSign>},
    {"Sin", unary<ops::kSin>},
    {"Sinh", function<decompose::sinh>},
    {"Sqrt", unary<ops::kSqrt>},
    {"Sub", binary<ops::kSub>},
    {"Sum", variadic<ops::kAdd>},
    {"Tan", function<decompose::tan>},
    {"Tanh", unary<ops::kTanh>},
    {"Where", where},
    {"Xor", binary<ops::kXor>},
});

}  // namespace

Converters elementwise_converters() { return kConverters; }

}  // namespace mxc::from_onnx
