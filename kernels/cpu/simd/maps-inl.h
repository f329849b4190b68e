// Elementwise functions on arrays of floats, and the epilogue of products and convolutions.
#if defined(MXC_SIMD_MAPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MXC_SIMD_MAPS_INL_H
#undef MXC_SIMD_MAPS_INL_H
#else
#define MXC_SIMD_MAPS_INL_H
#endif

#include "kernels/cpu/simd/math-inl.h"
#include "kernels/cpu/simd/simd.h"

HWY_BEFORE_NAMESPACE();
namespace mxc::cpu::HWY_NAMESPACE {

HWY_INLINE Vector identity(Vector x) { return x; }
HWY_INLINE Vector sqrt(Vector x) { return hn::Sqrt(x); }
HWY_INLINE Vector add(Vector a, Vector b) { return a + b; }
HWY_INLINE Vector sub(Vector a, Vector b) { return a - b; }
HWY_INLINE Vector mul(Vector a, Vector b) { return a * b; }
HWY_INLINE Vector div(Vector a, Vector b) { return a / b; }
HWY_INLINE Vector min(Vector a, Vector b) {
  return hn::IfThenElse(hn::IsEitherNaN(a, b), a + b, hn::Min(a, b));
}
HWY_INLINE Vector max(Vector a, Vector b) {
  return hn::IfThenElse(hn::IsEitherNaN(a, b), a + b, hn::Max(a, b));
}
HWY_INLINE Vector silu_gate(Vector gate, Vector up) { return silu(gate) * up; }

template <Vector (*kFunction)(Vector)>
HWY_FLATTEN void map_unary(void* result, const void* a, const void* /*b*/, const void* /*c*/,
                           std::int64_t count) {
  for_each_step(count, [&](auto step) HWY_ATTR {
    step.store(kFunction(step.load(static_cast<const float*>(a))), static_cast<float*>(result));
  });
}

template <Vector (*kFunction)(Vector, Vector)>
HWY_FLATTEN void map_binary(void* result, const void* a, const void* b, const void* /*c*/,
                            std::int64_t count) {
  for_each_step(count, [&](auto step) HWY_ATTR {
    const Vector left = step.load(static_cast<const float*>(a));
    const Vector right = step.load(static_cast<const float*>(b));
    step.store(kFunction(left, right), static_cast<float*>(result));
  });
}

inline constexpr FloatMaps kFloatMaps{.add = map_binary<add>,
                                      .sub = map_binary<sub>,
                                      .mul = map_binary<mul>,
                                      .div = map_binary<div>,
                                      .min = map_binary<min>,
                                      .max = map_binary<max>,
                                      .sqrt = map_unary<sqrt>,
                                      .exp = map_unary<exp>,
                                      .sin = map_unary<sin>,
                                      .cos = map_unary<cos>,
                                      .tanh = map_unary<tanh>,
                                      .erf = map_unary<erf>,
                                      .sigmoid = map_unary<sigmoid>,
                                      .relu = map_unary<relu>,
                                      .gelu = map_unary<gelu>,
                                      .gelu_tanh = map_unary<gelu_tanh>,
                                      .silu = map_unary<silu>,
                                      .silu_gate = map_binary<silu_gate>};

template <Vector (*kFunction)(Vector, Vector)>
HWY_FLATTEN void combine_rows(Rows<const float> from, Rows<float> to, std::int64_t rows,
                              std::int64_t columns) {
  for (std::int64_t row = 0; row < rows; ++row) {
    map_binary<kFunction>(to.row(row), to.row(row), from.row(row), nullptr, columns);
  }
}

template <Vector (*kActivation)(Vector)>
HWY_FLATTEN void finish_with(Rows<const float> from, Rows<float> to, std::int64_t rows,
                             std::int64_t columns, Epilogue epilogue) {
  for (std::int64_t row = 0; row < rows; ++row) {
    for_each_step(columns, [&](auto step) HWY_ATTR {
      Vector value = step.load(from.row(row));
      if (epilogue.bias != nullptr) {
        value += step.load(epilogue.bias);
      }
      if (epilogue.residual.data != nullptr) {
        value += step.load(epilogue.residual.row(row));
      }
      step.store(kActivation(value), to.row(row));
    });
  }
}

inline void finish(Rows<const float> from, Rows<float> to, std::int64_t rows, std::int64_t columns,
                   const Epilogue& epilogue) {
  // In the order of Activation.
  static constexpr std::array kFinishers{
      finish_with<identity>, finish_with<relu>,    finish_with<gelu>, finish_with<gelu_tanh>,
      finish_with<silu>,     finish_with<sigmoid>, finish_with<tanh>};
  static_assert(kFinishers.size() == attr::kActivations.size());
  kFinishers[static_cast<std::size_t>(epilogue.activation)](from, to, rows, columns, epilogue);
}

}  // namespace mxc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
