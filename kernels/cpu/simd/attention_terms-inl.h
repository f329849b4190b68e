// What attention adds to its products: a bias, a mask, and the terms of relative positions.
#if defined(MXC_SIMD_ATTENTION_TERMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MXC_SIMD_ATTENTION_TERMS_INL_H
#undef MXC_SIMD_ATTENTION_TERMS_INL_H
#else
#define MXC_SIMD_ATTENTION_TERMS_INL_H
#endif

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "kernels/cpu/simd/attention_tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace mxc::cpu::HWY_NAMESPACE::attention {

template <typename Step>
HWY_INLINE hn::Mask<Floats> is_masked(const TermRow& terms, Step step) {
  const hn::Rebind<std::uint8_t, Floats> bytes;
  return hn::RebindMask(
      kFloats, hn::PromoteTo(kIntegers, step.load_as(bytes, terms.mask)) == hn::Zero(kIntegers));
}

template <typename Step>
HWY_INLINE Vector with_terms(Vector score, const TermRow& terms, Step step) {
  if (terms.mask != nullptr) {
    score = hn::IfThenElse(is_masked(terms, step), splat(terms.masked_score), score);
  }
  return terms.bias != nullptr ? score + step.load(terms.bias) : score;
}

HWY_FLATTEN inline void apply_terms(const TermRow& arguments, float* scores, std::int64_t keys) {
  const TermRow terms = arguments;  // A copy that the stores cannot alias.
  for_each_step(keys, [&](auto step) HWY_ATTR {
    step.store(with_terms(step.load(scores), terms, step), scores);
  });
}

// A NaN offset is never below anything, so it is live.
HWY_FLATTEN inline KeySpan survey(const TermRow& terms, const float* addends, std::int64_t keys) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const auto offset_at = [&](auto step) HWY_ATTR {
    return with_terms(addends != nullptr ? step.load(addends) : splat(0), terms, step);
  };
  Vector largest = splat(-kInfinity);
  for_each_step(keys, [&](auto step) HWY_ATTR {
    largest = hn::Max(largest, step.padded(offset_at(step), -kInfinity));
  });
  const float best = hn::ReduceMax(kFloats, largest);
  // Masks are written as -10,000 or less. The gap is also far more than the offsets' rounding.
  const Vector threshold = splat(best - 4096 - (std::abs(best) * 0x1p-10F));

  Range live{.begin = keys};
  Range plain{.begin = keys, .end = keys};  // The first run of such keys.
  Vector best_dead = splat(-kInfinity);
  for_each_step(keys, [&](auto step) HWY_ATTR {
    const auto first_of = [&](hn::Mask<Floats> lanes) HWY_ATTR {
      const std::int64_t lane = hn::FindFirstTrue(kFloats, lanes);
      return lane < 0 ? keys : std::min(step.first + lane, keys);
    };
    const Vector offset = offset_at(step);
    const auto present = hn::FirstN(kFloats, step.count);
    const auto dead = hn::And(present, offset < threshold);
    best_dead = hn::IfThenElse(dead, hn::Max(best_dead, offset), best_dead);
    if (const auto alive = hn::AndNot(dead, present); !hn::AllFalse(kFloats, alive)) {
      live = {.begin = std::min(live.begin, first_of(alive)),
              .end = step.first + hn::FindLastTrue(kFloats, alive) + 1};
    }
    if (plain.end == keys) {
      auto is_plain = (terms.bias != nullptr ? step.load(terms.bias) : splat(0)) == splat(0);
      if (terms.mask != nullptr) {
        is_plain = hn::AndNot(is_masked(terms, step), is_plain);
      }
      plain.begin = std::min(plain.begin, first_of(is_plain));
      const std::int64_t before = std::clamp<std::int64_t>(plain.begin - step.first, 0, kLanes);
      plain.end = first_of(hn::Not(hn::Or(is_plain, hn::FirstN(kFloats, before))));
    }
  });
  return {.live = live, .margin = best - hn::ReduceMax(kFloats, best_dead), .plain = plain};
}

// Adds term(key, lane) to each vector of scores.
template <typename Term>
HWY_INLINE void add_to_scores(Panel scores, const Term& term) {
  for (std::int64_t key = 0; key < scores.rows; ++key) {
    for (std::int64_t lane = 0; lane < scores.columns; lane += kLanes) {
      float* lanes = scores.data + (key * kWidth) + lane;
      hn::Store(hn::Load(kFloats, lanes) + term(key, lane), kFloats, lanes);
    }
  }
}

// Delays lane i of a stream of vectors by i steps: by kDelay if i has that bit, and so on.
template <int kDelay = 1>
class Skew {
 public:
  HWY_INLINE Skew() {
#pragma GCC unroll 8
    for (int i = 0; i < kDelay; ++i) {
      waiting_[i] = splat(0);
    }
  }

  HWY_INLINE Vector pass(Vector x) {
    const auto is_late = hn::TestBit(hn::Iota(kIntegers, 0), hn::Set(kIntegers, kDelay));
    const Vector skewed = hn::IfThenElse(hn::RebindMask(kFloats, is_late), waiting_[0], x);
#pragma GCC unroll 8
    for (int i = 1; i < kDelay; ++i) {
      waiting_[i - 1] = waiting_[i];
    }
    waiting_[kDelay - 1] = x;
    return rest_.pass(skewed);
  }

 private:
  std::array<Vector, kDelay> waiting_;
  Skew<2 * kDelay> rest_;
};

template <>
class Skew<kLanes> {
 public:
  static HWY_INLINE Vector pass(Vector x) { return x; }
};

// Query i meets key j at the distance at which query 0 met key j - i. So the rows that query 0
// needs serve all queries, with a delay.
HWY_FLATTEN inline void add_query_products(Panel scores, std::int64_t first,
                                           const std::int32_t* rows, const float* products) {
  for (std::int64_t lane = 0; lane < scores.columns; lane += kLanes) {
    Skew skew;
    const auto term = [&](std::int64_t key) HWY_ATTR {
      return skew.pass(hn::Load(kFloats, products + (rows[first + lane - key] * kWidth) + lane));
    };
    for (std::int64_t key = 1 - kLanes; key < 0; ++key) {
      term(key);
    }
#pragma GCC unroll 4
    for (std::int64_t key = 0; key < scores.rows; ++key) {
      float* lanes = scores.data + (key * kWidth) + lane;
      hn::Store(hn::Load(kFloats, lanes) + term(key), kFloats, lanes);
    }
  }
}

HWY_FLATTEN inline void add_key_products(Panel scores, std::int64_t first, DistanceRows table,
                                         Rows<const float> products) {
  if (table.least == nullptr) {
    add_to_scores(scores, [&](std::int64_t key, std::int64_t lane) HWY_ATTR {
      return hn::GatherIndex(kFloats, products.row(key),
                             hn::LoadU(kIntegers, table.rows + first + lane - key));
    });
    return;
  }
  add_to_scores(scores, [&](std::int64_t key, std::int64_t lane) HWY_ATTR {
    const std::int64_t distance = first + lane - key;
    const std::int32_t least = table.least[distance];
    const auto picks = hn::LoadU(kIntegers, table.rows + distance) - hn::Set(kIntegers, least);
    return hn::TableLookupLanes(hn::LoadU(kFloats, products.row(key) + least),
                                hn::IndicesFromVec(kFloats, picks));
  });
}

HWY_FLATTEN inline void add_distance_bias(Panel scores, std::int64_t first, const float* bias) {
  add_to_scores(scores, [&](std::int64_t key, std::int64_t lane) HWY_ATTR {
    const float* terms = bias + first + lane - key;
    return lane + kLanes <= scores.columns ? hn::LoadU(kFloats, terms)
                                           : hn::LoadN(kFloats, terms, scores.columns - lane);
  });
}

}  // namespace mxc::cpu::HWY_NAMESPACE::attention
HWY_AFTER_NAMESPACE();

#endif
