// The inner kernel of every matrix product: rows of A, read in place, times one packed panel of B.
//
// A tile of C stays in registers for the whole depth. Each step loads one row of the panel, and
// broadcasts one word from each row of A. The tile is 6 × 2 vectors with 16 registers and 6 × 4
// with 32; a narrower panel gets more rows, to keep enough independent sums in flight.
#if defined(MXC_SIMD_PANEL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MXC_SIMD_PANEL_INL_H
#undef MXC_SIMD_PANEL_INL_H
#else
#define MXC_SIMD_PANEL_INL_H
#endif

#include <hwy/cache_control.h>

#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

#include "kernels/cpu/simd/arithmetic-inl.h"
#include "kernels/cpu/simd/conversions-inl.h"
#include "kernels/cpu/simd/maps-inl.h"
#include "kernels/cpu/simd/simd.h"
#include "kernels/cpu/support/range.h"

HWY_BEFORE_NAMESPACE();
namespace mxc::cpu::HWY_NAMESPACE {

inline constexpr int kTileRows = 6;
inline constexpr int kTileVectors = HWY_REGISTERS / 8;
inline constexpr std::int64_t kPanelWidth = kTileVectors * kLanes;
inline constexpr std::int64_t kLineFloats = 16;
inline constexpr int kUnroll = 4;

// Two FMA units with a latency of 4 need 8 independent sums.
constexpr int tile_rows_for(int vectors) { return vectors == 1 ? 8 : kTileRows; }

// `count` tiles, one below the other. Of the epilogue, they apply the sums and a relu.
struct Tiles {
  Rows<const float> a;
  const float* panel;
  Rows<float> c;
  std::int64_t count;
  std::int64_t depth;
  Scaling scaling;
  Epilogue epilogue;
};

// Walks through the upcoming panel, up to two lines for each kUnroll steps of the depth.
struct Prefetcher {
  const float* next;
  const float* end;
  std::int64_t stride;
};

template <int kRows, int kVectors>
using Sums = std::array<std::array<Vector, kVectors>, kRows>;

template <int kRows, int kVectors, typename Visit>
HWY_INLINE void for_each_sum(Sums<kRows, kVectors>& sums, const Visit& visit) {
#pragma GCC unroll 8
  for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 4
    for (int vector = 0; vector < kVectors; ++vector) {
      visit(sums[row][vector], row, vector * kLanes);
    }
  }
}

template <typename Products, int kRows, int kVectors>
HWY_INLINE void accumulate(Sums<kRows, kVectors>& sums, Rows<const float> a, const float* panel) {
  std::array<Vector, kVectors> b;
#pragma GCC unroll 4
  for (int vector = 0; vector < kVectors; ++vector) {
    b[vector] = hn::Load(kFloats, panel + (vector * kLanes));
  }
#pragma GCC unroll 8
  for (int row = 0; row < kRows; ++row) {
    const Vector element = splat(*a.row(row));
    if constexpr (kVectors % 2 == 0 && requires { &Products::add_two; }) {
#pragma GCC unroll 2
      for (int first = 0; first < kVectors; first += 2) {
        Products::add_two(sums[row][first], sums[row][first + 1], element, b[first], b[first + 1]);
      }
    } else {
#pragma GCC unroll 4
      for (int vector = 0; vector < kVectors; ++vector) {
        Products::add(sums[row][vector], element, b[vector]);
      }
    }
  }
}

// A sum of bytes starts out as its correction for the zero point.
template <typename Products>
HWY_INLINE Vector initial_sum(const Scaling& scaling, int row, std::int64_t column) {
  if constexpr (Products::kArithmetic == Arithmetic::kByteQuads) {
    return hn::BitCast(kFloats, hn::Set(kIntegers, -*scaling.row_zero_points.row(row)) *
                                    hn::LoadU(kIntegers, scaling.column_sums + column));
  } else {
    return splat(0);
  }
}

// What an integer sum stands for.
HWY_INLINE Vector scaled(Vector sum, const Scaling& scaling, int row, std::int64_t column) {
  return hn::ConvertTo(kFloats, words_as<std::int32_t>(sum)) * splat(*scaling.row_scales.row(row)) *
         hn::LoadU(kFloats, scaling.column_scales + column);
}

template <int kRows, int kVectors>
HWY_INLINE void store_tile(Sums<kRows, kVectors>& sums, Rows<float> c, const Epilogue& epilogue) {
  const auto each = [&](const auto& visit) HWY_ATTR { for_each_sum<kRows, kVectors>(sums, visit); };
  if (epilogue.bias != nullptr) {
    each([&](Vector& sum, int /*row*/, std::int64_t column)
             HWY_ATTR { sum += hn::LoadU(kFloats, epilogue.bias + column); });
  }
  if (epilogue.residual.data != nullptr) {
    each([&](Vector& sum, int row, std::int64_t column)
             HWY_ATTR { sum += hn::LoadU(kFloats, epilogue.residual.row(row) + column); });
  }
  if (epilogue.activation == Activation::kRelu) {
    each([&](Vector& sum, int /*row*/, std::int64_t /*column*/) HWY_ATTR { sum = relu(sum); });
  }
  each([&](Vector& sum, int row, std::int64_t column)
           HWY_ATTR { hn::StoreU(sum, kFloats, c.row(row) + column); });
}

template <int kRows, int kVectors, typename T>
HWY_INLINE void prefetch_tile(Rows<T> rows) {
#pragma GCC unroll 8
  for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 4
    for (std::int64_t column = 0; column < kVectors * kLanes; column += kLineFloats) {
      if constexpr (std::is_const_v<T>) {
        hwy::Prefetch(rows.row(row) + column);
      } else {
        prefetch_for_writing(rows.row(row) + column);
      }
    }
  }
}

template <typename Products, int kRows, int kVectors>
HWY_INLINE Sums<kRows, kVectors> sum_products(Rows<const float> a, const float* panel,
                                              std::int64_t depth, const Scaling& scaling,
                                              Prefetcher& prefetcher) {
  constexpr std::int64_t kWidth = kVectors * kLanes;
  Sums<kRows, kVectors> sums;
  for_each_sum<kRows, kVectors>(sums, [&](Vector& sum, int row, std::int64_t column) HWY_ATTR {
    sum = initial_sum<Products>(scaling, row, column);
  });
  const float* upcoming = prefetcher.next;
  const std::int64_t stride = upcoming < prefetcher.end ? prefetcher.stride : 0;
  for (; depth >= kUnroll; depth -= kUnroll, upcoming += stride) {
    __builtin_prefetch(upcoming, 0, 2);  // As far as the L2 cache.
    __builtin_prefetch(upcoming + kLineFloats, 0, 2);
#pragma GCC unroll 4
    for (int step = 0; step < kUnroll; ++step, ++a.data, panel += kWidth) {
      accumulate<Products, kRows, kVectors>(sums, a, panel);
    }
  }
#pragma GCC unroll 1
  for (; depth > 0; --depth, ++a.data, panel += kWidth) {
    accumulate<Products, kRows, kVectors>(sums, a, panel);
  }
  prefetcher.next = upcoming;
  return sums;
}

template <typename Products, int kRows, int kVectors>
HWY_FLATTEN void multiply_tiles(const Tiles& tiles, Prefetcher& prefetcher) {
  for (std::int64_t row = 0; row < tiles.count * kRows; row += kRows) {
    const Rows<float> c{.data = tiles.c.row(row), .stride = tiles.c.stride};
    const Epilogue epilogue = tiles.epilogue.from(row, 0);
    prefetch_tile<kRows, kVectors>(c);
    if (epilogue.residual.data != nullptr) {
      prefetch_tile<kRows, kVectors>(epilogue.residual);
    }
    const Scaling scaling = tiles.scaling.from(row, 0);
    Sums<kRows, kVectors> sums = sum_products<Products, kRows, kVectors>(
        tiles.a.from(row, 0), tiles.panel, tiles.depth, scaling, prefetcher);
    if constexpr (has_integer_sums(Products::kArithmetic)) {
      for_each_sum<kRows, kVectors>(sums, [&](Vector& sum, int i, std::int64_t column)
                                              HWY_ATTR { sum = scaled(sum, scaling, i, column); });
    }
    store_tile<kRows, kVectors>(sums, c, epilogue);
  }
}

using TileFunction = void (*)(const Tiles&, Prefetcher&);
inline constexpr int kMostTileRows = tile_rows_for(1);

// Indexed by the vectors and the rows, each less 1.
template <typename Products>
inline constexpr auto kTileFunctions = []<int... kVector>(std::integer_sequence<int, kVector...>) {
  const auto of_width = []<int kVectors, int... kRow>(std::integer_sequence<int, kRow...>) {
    return std::array<TileFunction, kMostTileRows>{multiply_tiles<Products, kRow + 1, kVectors>...};
  };
  return std::array{of_width.template operator()<kVector + 1>(
      std::make_integer_sequence<int, tile_rows_for(kVector + 1)>())...};
}(std::make_integer_sequence<int, kTileVectors>());

// Whether a tile can apply all of the epilogue, and store whole vectors.
HWY_INLINE bool finishes_in_registers(const PanelProduct& product) {
  const Activation activation = product.epilogue.activation;
  return product.columns % kLanes == 0 &&
         (activation == Activation::kNone || activation == Activation::kRelu);
}

// Does the rest for each tile while it is in the L1 cache: the epilogue for columns that end inside
// a vector or an activation that needs the sums' registers, and the narrowing.
inline void multiply_staged(TileFunction function, const PanelProduct& product, Range rows,
                            std::int64_t tile_rows, Prefetcher& prefetcher) {
  HWY_ALIGN std::array<float, kMostTileRows * kPanelWidth> floats;
  const Rows<float> staged{.data = floats.data(), .stride = kPanelWidth};
  const bool in_registers = finishes_in_registers(product);
  for (std::int64_t row = rows.begin; row < rows.end; row += tile_rows) {
    const Rows<float> c = product.c.data != nullptr ? product.c.from(row, 0) : staged;
    const Epilogue epilogue = product.epilogue.from(row, 0);
    const Narrowing narrowing = product.narrowing.from(row, 0);
    for (std::int64_t i = 0; i < tile_rows; ++i) {
      prefetch_tile<1, kTileVectors>(c.from(i, 0));
      prefetch_for_writing(narrowing.bytes.from(i, 0).data);
    }
    function({.a = product.a.from(row, 0),
              .panel = product.panel,
              .c = in_registers ? c : staged,
              .count = 1,
              .depth = product.depth,
              .scaling = product.scaling.from(row, 0),
              .epilogue = in_registers ? epilogue : Epilogue()},
             prefetcher);
    if (!in_registers) {
      finish(staged, c, tile_rows, product.columns, epilogue);
    }
    if (narrowing.present()) {
      narrow_rows(c, tile_rows, product.columns, narrowing);
    }
  }
}

HWY_NOINLINE static void finish_row(const PanelProduct& product, Rows<float> sums, Range columns) {
  const Rows<float> c = product.c.data != nullptr ? product.c.from(0, columns.begin) : sums;
  finish(sums, c, 1, columns.size(), product.epilogue.from(0, columns.begin));
  if (product.narrowing.present()) {
    narrow_rows(c, 1, columns.size(), product.narrowing.from(0, columns.begin));
  }
}

// One row gives a panel too few independent sums, so it meets several panels at a time. Each sum
// keeps its order. Returns how many columns are done.
template <typename Products>
HWY_FLATTEN std::int64_t multiply_row(const PanelProduct& product) {
  constexpr int kPanels = 4;
  constexpr std::int64_t kWidth = kPanels * kPanelWidth;
  HWY_ALIGN std::array<float, kWidth> floats;
  const Rows<float> staged{.data = floats.data(), .stride = kPanelWidth};
  std::int64_t column = 0;
  for (; column + kWidth <= product.columns; column += kWidth) {
    const float* panels = product.panel + (column * product.depth);
    Sums<kPanels, kTileVectors> sums;
    for_each_sum<kPanels, kTileVectors>(
        sums, [&](Vector& sum, int panel, std::int64_t at) HWY_ATTR {
          sum = initial_sum<Products>(product.scaling, 0, column + (panel * kPanelWidth) + at);
        });
    for (std::int64_t step = 0; step < product.depth; ++step) {
      const Vector element = splat(product.a.data[step]);
      for_each_sum<kPanels, kTileVectors>(
          sums, [&](Vector& sum, int panel, std::int64_t at) HWY_ATTR {
            Products::add(
                sum, element,
                hn::Load(kFloats, panels + (((panel * product.depth) + step) * kPanelWidth) + at));
          });
    }
    if constexpr (has_integer_sums(Products::kArithmetic)) {
      for_each_sum<kPanels, kTileVectors>(
          sums, [&](Vector& sum, int panel, std::int64_t at) HWY_ATTR {
            sum = scaled(sum, product.scaling, 0, column + (panel * kPanelWidth) + at);
          });
    }
    store_tile<kPanels, kTileVectors>(sums, staged, {});
    finish_row(product, staged, {.begin = column, .end = column + kWidth});
  }
  return column;
}

template <typename Products>
void multiply_one_panel(const PanelProduct& product) {
  const auto vectors = static_cast<int>(ceil_div(product.columns, kLanes));
  const std::int64_t tiles = ceil_div(product.rows, tile_rows_for(vectors));
  const std::int64_t rounds = std::max<std::int64_t>(tiles * (product.depth / kUnroll), 1);
  const std::span upcoming =
      product.upcoming.empty() ? std::span(product.panel, 0) : product.upcoming;
  Prefetcher prefetcher{
      .next = upcoming.data(),
      .end = upcoming.data() + upcoming.size(),
      .stride = std::min(2 * kLineFloats, ceil_div(std::ssize(upcoming), rounds))};
  const bool is_staged = !finishes_in_registers(product) || product.narrowing.present();

  const auto run = [&](std::int64_t first_row, std::int64_t tile_rows, std::int64_t count) {
    const TileFunction function = kTileFunctions<Products>[vectors - 1][tile_rows - 1];
    if (is_staged) {
      const Range rows{.begin = first_row, .end = first_row + (count * tile_rows)};
      multiply_staged(function, product, rows, tile_rows, prefetcher);
      return;
    }
    function({.a = product.a.from(first_row, 0),
              .panel = product.panel,
              .c = product.c.from(first_row, 0),
              .count = count,
              .depth = product.depth,
              .scaling = product.scaling.from(first_row, 0),
              .epilogue = product.epilogue.from(first_row, 0)},
             prefetcher);
  };
  // The rows are shared out evenly: a last tile of one or two rows would leave the FMA units idle.
  const std::int64_t height = product.rows / tiles;
  const std::int64_t taller = product.rows % tiles;
  if (taller > 0) {
    run(0, height + 1, taller);
  }
  run(taller * (height + 1), height, tiles - taller);
}

template <typename Products>
void multiply_panel(const PanelProduct& product) {
  if (product.columns <= kPanelWidth) {
    multiply_one_panel<Products>(product);
    return;
  }
  for (std::int64_t column = multiply_row<Products>(product); column < product.columns;
       column += kPanelWidth) {
    multiply_one_panel<Products>({.a = product.a,
                                  .panel = product.panel + (column * product.depth),
                                  .c = product.c.from(0, column),
                                  .rows = 1,
                                  .depth = product.depth,
                                  .columns = std::min(kPanelWidth, product.columns - column),
                                  .scaling = product.scaling.from(0, column),
                                  .epilogue = product.epilogue.from(0, column),
                                  .narrowing = product.narrowing.from(0, column)});
  }
}

}  // namespace mxc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
