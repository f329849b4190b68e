// Random ops. A model has no state, so the noise is a hash of a seed and each element's position,
// and is the same on every run.
#include "ir/support/random.h"

#include <array>
#include <bit>
#include <cstdint>
#include <numbers>

#include "frontends/onnx/ops/table.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/ops/reduction.h"
#include "ir/ops/source.h"

namespace mxc::from_onnx {
namespace {

// Without a seed, the node's name tells its noise from that of other nodes.
Random keys_of(Call& call) {
  if (const std::optional<double> seed = call.find<double>("seed")) {
    return Random(std::bit_cast<std::uint64_t>(*seed));
  }
  std::uint64_t state = 0;
  for (const std::string& name : call.builder().origin().names()) {
    for (const unsigned char letter : name) {
      state = Random(state + letter).bits();
    }
  }
  return Random(state);
}

// An f32 in (0, 1): 23 bits of the hash, and half a step. The hash has rounds of xor with a key,
// multiplication and xor-shift on 32-bit words. They are held in i64, where no product overflows.
Formula unit_noise(Builder& builder, Random& keys, const Shape& shape) {
  Formula word(builder, ops::iota(builder, element_count(shape)));
  const Formula low_bits = word.number(0x1p32 - 1);
  for (const double factor : {0x21f0aaad, 0x735a2d97, 0x21f0aaad}) {
    const Formula key = word.number(static_cast<double>(keys.bits() >> 32U));
    word = (word.apply(ops::kXor, key) * factor).apply(ops::kAnd, low_bits);
    word = word.apply(ops::kXor, word / 0x1p15);
  }
  const Formula unit = ((word / 0x1p9).cast(DType::kF32) + 0.5) * 0x1p-23;
  return unit.lift(ops::reshape(builder, unit, shape));
}

// f64 stays f64, so that adding a large mean or bound loses nothing.
Formula for_result(const Formula& noise, DType dtype) {
  require(is_float(dtype), "it makes floats, not {}", dtype);
  return dtype == DType::kF64 ? noise.cast(dtype) : noise;
}

Formula uniform(Call& call, const Shape& shape, DType dtype) {
  Random keys = keys_of(call);
  const double low = call.get_real("low", 0);
  const Formula unit = for_result(unit_noise(call.builder(), keys, shape), dtype);
  return (unit * (call.get_real("high", 1) - low)) + low;
}

// Box and Muller's √(-2 log u) · cos 2πv.
Formula normal(Call& call, const Shape& shape, DType dtype) {
  Random keys = keys_of(call);
  const Formula radius =
      (unit_noise(call.builder(), keys, shape).apply(ops::kLog) * -2.0).apply(ops::kSqrt);
  const Formula angle = unit_noise(call.builder(), keys, shape) * (2 * std::numbers::pi);
  const Formula scaled =
      for_result(radius * angle.apply(ops::kCos), dtype) * call.get_real("scale", 1);
  return scaled + call.get_real("mean", 0);
}

DType result_type(Call& call, DType fallback) {
  return to_dtype(call.get_integer("dtype", element_type_code(fallback)));
}

using Distribution = Formula (*)(Call&, const Shape&, DType);

template <Distribution kDraw>
Values of_shape(Call& call) {
  const DType dtype = result_type(call, DType::kF32);
  return {kDraw(call, to_shape(call.get<Integers>("shape")), dtype).cast(dtype)};
}

template <Distribution kDraw>
Values like_input(Call& call) {
  const Value* x = call.input(0);
  const DType dtype = result_type(call, x->dtype());
  return {kDraw(call, x->shape(), dtype).cast(dtype)};
}

Values bernoulli(Call& call) {
  Random keys = keys_of(call);
  const Formula chance = call.input(0).widened();
  const Formula unit =
      for_result(unit_noise(call.builder(), keys, chance->shape()), chance->dtype());
  return {unit.apply(ops::kLess, chance).cast(result_type(call, call.input(0)->dtype()))};
}

// The class with the largest logit - log(-log u) has the softmax's distribution.
Values multinomial(Call& call) {
  Builder& builder = call.builder();
  Random keys = keys_of(call);
  const Formula logits = call.input(0).widened();
  require_rank(logits, 2, "the input");
  const Shape shape{logits->dim(0), call.get_integer("sample_size", 1), logits->dim(1)};
  const Formula unit = for_result(unit_noise(builder, keys, shape), logits->dtype());
  const Formula penalty = (-unit.apply(ops::kLog)).apply(ops::kLog);
  Value* best = ops::arg_reduce(builder, logits.lift(unsqueeze(builder, logits, {1})) - penalty,
                                Reduction::kMax, 2, false);
  return {ops::cast(builder, squeeze(builder, best, {2}), result_type(call, DType::kI32))};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"Bernoulli", bernoulli},
    {"Multinomial", multinomial},
    {"RandomNormal", of_shape<normal>},
    {"RandomNormalLike", like_input<normal>},
    {"RandomUniform", of_shape<uniform>},
    {"RandomUniformLike", like_input<uniform>},
});

}  // namespace

Converters random_converters() { return kConverters; }

}  // namespace mxc::from_onnx
