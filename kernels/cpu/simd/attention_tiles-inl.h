// Attention's two products, the softmax between them, and the packing of their operands.
//
// A register tile is two vectors wide, and 6 rows high with 16 registers or 8 with 32. It is
// narrower than that of panel-inl.h so that a panel of scores stays in the L1 cache.
#if defined(MXC_SIMD_ATTENTION_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MXC_SIMD_ATTENTION_TILES_INL_H
#undef MXC_SIMD_ATTENTION_TILES_INL_H
#else
#define MXC_SIMD_ATTENTION_TILES_INL_H
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "kernels/cpu/simd/arithmetic-inl.h"
#include "kernels/cpu/simd/attention.h"
#include "kernels/cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace mxc::cpu::HWY_NAMESPACE::attention {

inline constexpr std::int64_t kWidth = 2 * kLanes;
inline constexpr int kMostRows = HWY_REGISTERS >= 32 ? 8 : 6;
inline constexpr std::int64_t kLineFloats = 16;
static_assert(kWidth <= kWidestPanel);

template <typename Products>
inline constexpr bool kPairs = Products::kArithmetic == Arithmetic::kBFloatPairs;

// Two finite floats, rounded to bf16, in one word.
HWY_INLINE Vector bfloat_pair(Vector low, Vector high) {
  const hn::RebindToUnsigned<Floats> words;
  const auto rounded = [&](Vector x)
                           HWY_ATTR { return hn::BitCast(words, x) + hn::Set(words, 0x8000); };
  return hn::BitCast(kFloats, hn::OrAnd(hn::ShiftRight<16>(rounded(low)), rounded(high),
                                        hn::Set(words, 0xffff0000)));
}

// As integers, magnitudes keep their order, and NaNs come last.
class LargestMagnitude {
 public:
  HWY_INLINE LargestMagnitude() : bits_(hn::Zero(kIntegers)) {}

  HWY_INLINE Vector note(Vector x) {
    bits_ = hn::Max(bits_, hn::BitCast(kIntegers, hn::Abs(x)));
    return x;
  }
  HWY_INLINE float value() const { return std::bit_cast<float>(hn::ReduceMax(kIntegers, bits_)); }

 private:
  hn::Vec<Integers> bits_;
};

// The rows of a head lie too far apart for the hardware to fetch them ahead.
HWY_INLINE void prefetch_later_row(Rows<const float> rows, std::int64_t row, std::int64_t count,
                                   std::int64_t columns) {
  constexpr std::int64_t kAhead = 6;
  const float* later = rows.row(std::min(row + kAhead, count - 1));
  for (std::int64_t column = 0; column < columns; column += kLineFloats) {
    __builtin_prefetch(later + column);
  }
}

// A pair is an element from each half of the row, which takes no shuffles.
template <typename Products>
HWY_FLATTEN float pack_rows(Rows<const float> from, std::int64_t rows, std::int64_t columns,
                            float scale, Rows<float> to) {
  LargestMagnitude largest;
  for (std::int64_t row = 0; row < rows; ++row) {
    prefetch_later_row(from, row, rows, columns);
    const float* x = from.row(row);
    if constexpr (kPairs<Products>) {
      const std::int64_t half = columns / 2;
      for_each_step(half, [&](auto step) HWY_ATTR {
        step.store(bfloat_pair(largest.note(step.load(x)), largest.note(step.load(x + half))),
                   to.row(row));
      });
      if (columns % 2 != 0) {
        to.row(row)[half] = hn::GetLane(bfloat_pair(splat(0), largest.note(splat(x[2 * half]))));
      }
    } else {
      for_each_step(columns, [&](auto step) HWY_ATTR {
        step.store(largest.note(step.load(x)) * splat(scale), to.row(row));
      });
    }
  }
  return largest.value();
}

template <typename Products>
HWY_FLATTEN float pack_values(Rows<const float> from, std::int64_t rows, std::int64_t columns,
                              Rows<float> panels) {
  LargestMagnitude largest;
  for (std::int64_t row = 0; row < rows; row += kPairs<Products> ? 2 : 1, panels.data += kWidth) {
    prefetch_later_row(from, row, rows, columns);
    for_each_step(columns, [&](auto step) HWY_ATTR {
      Vector words = largest.note(step.load(from.row(row)));
      if constexpr (kPairs<Products>) {
        words = bfloat_pair(words,
                            row + 1 < rows ? largest.note(step.load(from.row(row + 1))) : splat(0));
      }
      const auto column = static_cast<std::size_t>(step.first);
      hn::Store(words, kFloats, panels.row(column / kWidth) + (column % kWidth));
    });
  }
  return largest.value();
}

template <int kRows, int kVectors>
struct Tile {
  template <typename Visit>
  HWY_INLINE void for_each(const Visit& visit) {
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 2
      for (int vector = 0; vector < kVectors; ++vector) {
        visit(sums[row][vector], row, vector);
      }
    }
  }

  // The left operand's element for a row and a step is a[row · row_stride + step · step_stride].
  template <typename Products>
  HWY_INLINE void multiply(const float* a, std::int64_t row_stride, std::int64_t step_stride,
                           const float* panel, std::int64_t depth) {
    for_each([](Vector& sum, int /*row*/, int /*vector*/) HWY_ATTR { sum = splat(0); });
#pragma GCC unroll 2
    for (const float* end = panel + (depth * kWidth); panel != end;
         panel += kWidth, a += step_stride) {
      const std::array b{hn::Load(kFloats, panel), hn::Load(kFloats, panel + kLanes)};
      for_each([&](Vector& sum, int row, int vector)
                   HWY_ATTR { Products::add(sum, splat(a[row * row_stride]), b[vector]); });
    }
  }

  std::array<std::array<Vector, kVectors>, kRows> sums;
};

HWY_INLINE void advance(Lookahead& lookahead) {
  for (Lookahead::Matrix& matrix : lookahead.matrices) {
    if (matrix.rows > 0) {
      for (std::int64_t column = 0; column < matrix.columns; column += kLineFloats) {
        __builtin_prefetch(matrix.next.data + column, 0, 2);  // As far as the L2 cache.
      }
      matrix.next.data += matrix.next.stride;
      --matrix.rows;
    }
  }
}

template <typename Products>
struct ScoreTiles {
  template <int kRows, int kVectors>
  HWY_FLATTEN static void run(const ScoreProduct& arguments, Range rows) {
    const ScoreProduct product = arguments;  // A copy that the stores cannot alias.
    for (std::int64_t first = rows.begin; first < rows.end; first += kRows) {
      if (product.lookahead != nullptr) {
        advance(*product.lookahead);
      }
      Tile<kRows, kVectors> tile;
      tile.template multiply<Products>(product.a.row(first), product.a.stride, 1, product.panel,
                                       product.depth);
      tile.for_each([&](Vector& sum, int row, int vector) HWY_ATTR {
        if constexpr (kPairs<Products>) {
          sum *= splat(product.late_scale);
        }
        hn::Store(sum, kFloats, product.c.row(first + row) + (vector * kLanes));
      });
      if (product.largest != nullptr) {
        std::array<Vector, kVectors> largest;
        tile.for_each([&](Vector& sum, int row, int vector) HWY_ATTR {
          float* lanes = product.largest + (vector * kLanes);
          largest[vector] = hn::Max(row == 0 ? hn::Load(kFloats, lanes) : largest[vector], sum);
          if (row == kRows - 1) {
            hn::Store(largest[vector], kFloats, lanes);
          }
        });
      }
    }
  }
};

template <typename Products>
struct MixTiles {
  template <int kRows, int kVectors>
  HWY_FLATTEN static void run(const MixProduct& arguments, Range queries) {
    const MixProduct product = arguments;  // A copy that the stores cannot alias.
    for (std::int64_t first = queries.begin; first < queries.end; first += kRows) {
      const Rows<float> to = product.to.from(first, 0);
      Tile<kRows, kVectors> tile;
      tile.for_each([&](Vector& /*sum*/, int row, int vector) HWY_ATTR {
        if (vector * kLanes % kLineFloats == 0) {
          prefetch_for_writing(to.row(row) + (vector * kLanes));
        }
      });
      tile.template multiply<Products>(product.weights + first, 1, kWidth, product.values,
                                       product.depth);
      tile.for_each([&](Vector& sum, int row, int /*vector*/)
                        HWY_ATTR { sum *= splat(product.softmax->gain[first + row]); });
      if (product.from.data != nullptr) {
        tile.for_each([&](Vector& sum, int row, int vector) HWY_ATTR {
          sum = hn::MulAdd(hn::LoadU(kFloats, product.from.row(first + row) + (vector * kLanes)),
                           splat(product.softmax->keep[first + row]), sum);
        });
      }
      tile.for_each([&](Vector& sum, int row, int vector)
                        HWY_ATTR { hn::StoreU(sum, kFloats, to.row(row) + (vector * kLanes)); });
    }
  }
};

// The rows are shared out evenly: a last tile of one or two rows would leave the FMA units idle.
template <typename Tiles, typename Product>
void cover_with(const Product& product, std::int64_t rows) {
  static constexpr auto kFunctions = []<int... kRow>(std::integer_sequence<int, kRow...>) {
    return std::array{std::array{Tiles::template run<kRow + 1, 1>...},
                      std::array{Tiles::template run<kRow + 1, 2>...}};
  }(std::make_integer_sequence<int, kMostRows>());
  const auto& of_height = kFunctions[product.columns > kLanes ? 1 : 0];
  const std::int64_t tiles = ceil_div(rows, kMostRows);
  const std::int64_t height = rows / tiles;
  const std::int64_t in_taller = rows % tiles * (height + 1);
  if (in_taller > 0) {
    of_height[height](product, {.end = in_taller});
  }
  of_height[height - 1](product, {.begin = in_taller, .end = rows});
}

template <typename Products>
void score(const ScoreProduct& product) {
  cover_with<ScoreTiles<Products>>(product, product.rows);
}

template <typename Products>
void mix(const MixProduct& product) {
  cover_with<MixTiles<Products>>(product, product.queries);
}

HWY_FLATTEN inline void raise_largest(Panel scores, float* largest) {
  Vector left = hn::Load(kFloats, largest);
  Vector right = hn::Load(kFloats, largest + kLanes);
  for (std::int64_t key = 0; key < scores.rows; ++key) {
    left = hn::Max(left, hn::Load(kFloats, scores.data + (key * kWidth)));
    right = hn::Max(right, hn::Load(kFloats, scores.data + (key * kWidth) + kLanes));
  }
  hn::Store(left, kFloats, largest);
  hn::Store(right, kFloats, largest + kLanes);
}

// Returns the sum of the weights. A NaN among the scores, or an infinite maximum, makes it a NaN.
template <typename Products>
HWY_INLINE Vector weigh_lanes(float* scores, std::int64_t keys, Vector largest) {
  Vector sum = splat(0);
  const auto weight = [&](std::int64_t key) HWY_ATTR {
    const Vector value = softmax_exp(hn::Load(kFloats, scores + (key * kWidth)) - largest);
    sum += value;
    return value;
  };
  if constexpr (kPairs<Products>) {
    for (std::int64_t key = 0; key < keys; key += 2) {
      const Vector first = weight(key);
      hn::Store(bfloat_pair(first, key + 1 < keys ? weight(key + 1) : splat(0)), kFloats,
                scores + (key / 2 * kWidth));
    }
  } else {
    for (std::int64_t key = 0; key < keys; ++key) {
      hn::Store(weight(key), kFloats, scores + (key * kWidth));
    }
  }
  return sum;
}

template <typename Products>
HWY_FLATTEN void weigh(Panel scores, bool is_last, RunningSoftmax& softmax) {
  for (std::int64_t lane = 0; lane < scores.columns; lane += kLanes) {
    const Vector largest = hn::Load(kFloats, &softmax.largest[lane]);
    const Vector decay = softmax_exp(hn::Load(kFloats, &softmax.reference[lane]) - largest);
    const Vector total =
        hn::MulAdd(hn::Load(kFloats, &softmax.total[lane]), decay,
                   weigh_lanes<Products>(scores.data + lane, scores.rows, largest));
    const Vector gain = is_last ? splat(1) / total : splat(1);
    hn::Store(largest, kFloats, &softmax.reference[lane]);
    hn::Store(total, kFloats, &softmax.total[lane]);
    hn::Store(decay * gain, kFloats, &softmax.keep[lane]);
    hn::Store(gain, kFloats, &softmax.gain[lane]);
  }
}

}  // namespace mxc::cpu::HWY_NAMESPACE::attention
HWY_AFTER_NAMESPACE();

#endif
