// Highway includes this file once for each instruction set.
#include "kernels/cpu/simd/attention.h"

#include <algorithm>

#include "ir/support/error.h"
#include "kernels/cpu/simd/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd/attention.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd/attention_rows-inl.h"
#include "kernels/cpu/simd/attention_terms-inl.h"
#include "kernels/cpu/simd/attention_tiles-inl.h"

namespace mxc::cpu::HWY_NAMESPACE::attention {
namespace {

template <typename Products>
constexpr AttentionRoutines kRoutines{.panel_width = kWidth,
                                      .word_elements = kPairs<Products> ? 2 : 1,
                                      .pack_rows = pack_rows<Products>,
                                      .pack_values = pack_values<Products>,
                                      .score = score<Products>,
                                      .raise_largest = raise_largest,
                                      .weigh = weigh<Products>,
                                      .mix = mix<Products>,
                                      .apply_terms = apply_terms,
                                      .survey = survey,
                                      .add_query_products = add_query_products,
                                      .add_key_products = add_key_products,
                                      .add_distance_bias = add_distance_bias,
                                      .dot_rows = dot_rows,
                                      .sum_rows = sum_rows};

const AttentionRoutines* routines(Arithmetic arithmetic) {
#if HWY_TARGET != HWY_AVX2
  if (arithmetic == Arithmetic::kBFloatPairs) {
    return &kRoutines<BFloatPairProducts>;
  }
#endif
  return arithmetic == Arithmetic::kFloat ? &kRoutines<FloatProducts> : nullptr;
}

}  // namespace
}  // namespace mxc::cpu::HWY_NAMESPACE::attention

#if HWY_ONCE
namespace mxc::cpu {

const AttentionRoutines& attention_routines(const Simd& simd, Arithmetic arithmetic) {
  const AttentionRoutines* found = nullptr;
#define MXC_TRY_TARGET(TARGET, NAMESPACE)               \
  if (simd.name.starts_with(hwy::TargetName(TARGET))) { \
    found = NAMESPACE::attention::routines(arithmetic); \
  }
  HWY_VISIT_TARGETS(MXC_TRY_TARGET)
#undef MXC_TRY_TARGET
  invariant(found != nullptr, "{} has no attention in this arithmetic", simd.name);
  return *found;
}

}  // namespace mxc::cpu
#endif
