// The multiply-add of each Arithmetic, on vectors of words.
//
// On x86 these are assembly, for two reasons. Given intrinsics, GCC moves the sums of an unrolled
// tile between registers, and spills some. And the dot products come in more combinations than
// Highway has targets, so the CPU is asked for each one.
#if defined(MXC_SIMD_ARITHMETIC_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MXC_SIMD_ARITHMETIC_INL_H
#undef MXC_SIMD_ARITHMETIC_INL_H
#else
#define MXC_SIMD_ARITHMETIC_INL_H
#endif

#include "kernels/cpu/simd/simd.h"
#include "kernels/cpu/simd/vector-inl.h"

#undef MXC_AVX
#define MXC_AVX (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2)

HWY_BEFORE_NAMESPACE();
namespace mxc::cpu::HWY_NAMESPACE {

struct FloatProducts {
  static constexpr Arithmetic kArithmetic = Arithmetic::kFloat;

  static HWY_INLINE void add(Vector& sum, Vector a, Vector b) {
#if MXC_AVX
    asm("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#else
    sum = hn::MulAdd(a, b, sum);
#endif
  }
};

template <typename T>
HWY_INLINE auto words_as(Vector words) {
  return hn::BitCast(hn::Repartition<T, Floats>(), words);
}

struct ShortPairProducts {
  static constexpr Arithmetic kArithmetic = Arithmetic::kShortPairs;

  static HWY_INLINE void add(Vector& sum, Vector a, Vector b) {
#if MXC_AVX
    Vector products;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
        : "+v"(sum.raw), "=&v"(products.raw)
        : "v"(a.raw), "v"(b.raw));
#else
    const auto products =
        hn::WidenMulPairwiseAdd(kIntegers, words_as<std::int16_t>(a), words_as<std::int16_t>(b));
    sum = hn::BitCast(kFloats, words_as<std::int32_t>(sum) + products);
#endif
  }

#if MXC_AVX
  // The additions compete with the multiplications for their units, and least so in this order.
  static HWY_INLINE void add_two(Vector& sum0, Vector& sum1, Vector a, Vector b0, Vector b1) {
    Vector products0;
    Vector products1;
    asm("vpmaddwd %5, %4, %2\n\tvpmaddwd %6, %4, %3\n\tvpaddd %2, %0, %0\n\tvpaddd %3, %1, %1"
        : "+v"(sum0.raw), "+v"(sum1.raw), "=&v"(products0.raw), "=v"(products1.raw)
        : "v"(a.raw), "v"(b0.raw), "v"(b1.raw));
  }
#endif
};

struct ByteQuadProducts {
  static constexpr Arithmetic kArithmetic = Arithmetic::kByteQuads;

  static HWY_INLINE void add(Vector& sum, Vector a, Vector b) {
#if MXC_AVX && HWY_TARGET == HWY_AVX2
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
#elif MXC_AVX
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#else
    sum = hn::BitCast(
        kFloats, hn::SumOfMulQuadAccumulate(kIntegers, words_as<std::uint8_t>(a),
                                            words_as<std::int8_t>(b), words_as<std::int32_t>(sum)));
#endif
  }
};

struct BFloatPairProducts {
  static constexpr Arithmetic kArithmetic = Arithmetic::kBFloatPairs;

  static HWY_INLINE void add(Vector& sum, Vector a, Vector b) {
#if MXC_AVX
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#else
    sum += hn::WidenMulPairwiseAdd(kFloats, words_as<hwy::bfloat16_t>(a),
                                   words_as<hwy::bfloat16_t>(b));
#endif
  }
};

}  // namespace mxc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
