// Transposes matrices, and copies columns of a strided matrix into a panel, whose rows are padded
// with zeros to whole vectors.
#if defined(MXC_SIMD_PACKING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MXC_SIMD_PACKING_INL_H
#undef MXC_SIMD_PACKING_INL_H
#else
#define MXC_SIMD_PACKING_INL_H
#endif

#include <algorithm>

#include "ir/support/integers.h"
#include "kernels/cpu/simd/simd.h"
#include "kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace mxc::cpu::HWY_NAMESPACE {

inline constexpr std::int64_t kQuad = 4;

HWY_INLINE void transpose_quad(Rows<const float> from, Rows<float> to) {
  const hn::FixedTag<float, kQuad> quad;
  const auto row0 = hn::LoadU(quad, from.row(0));
  const auto row1 = hn::LoadU(quad, from.row(1));
  const auto row2 = hn::LoadU(quad, from.row(2));
  const auto row3 = hn::LoadU(quad, from.row(3));
  const auto low02 = hn::InterleaveLower(quad, row0, row2);
  const auto low13 = hn::InterleaveLower(quad, row1, row3);
  const auto high02 = hn::InterleaveUpper(quad, row0, row2);
  const auto high13 = hn::InterleaveUpper(quad, row1, row3);
  hn::StoreU(hn::InterleaveLower(quad, low02, low13), quad, to.row(0));
  hn::StoreU(hn::InterleaveUpper(quad, low02, low13), quad, to.row(1));
  hn::StoreU(hn::InterleaveLower(quad, high02, high13), quad, to.row(2));
  hn::StoreU(hn::InterleaveUpper(quad, high02, high13), quad, to.row(3));
}

// It takes one cache line of each row at a time, so that the lines that it writes stay at hand.
HWY_FLATTEN inline void transpose(Rows<const float> from, Rows<float> to, std::int64_t rows,
                                  std::int64_t columns) {
  constexpr std::int64_t kSide = 16;
  const std::int64_t quad_rows = rows / kQuad * kQuad;
  const std::int64_t quad_columns = columns / kQuad * kQuad;
  for (std::int64_t left = 0; left < quad_columns; left += kSide) {
    const std::int64_t right = std::min(left + kSide, quad_columns);
    for (std::int64_t row = 0; row < quad_rows; row += kQuad) {
      for (std::int64_t column = left; column < right; column += kQuad) {
        transpose_quad({.data = from.row(row) + column, .stride = from.stride},
                       {.data = to.row(column) + row, .stride = to.stride});
      }
    }
  }
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = row < quad_rows ? quad_columns : 0; column < columns; ++column) {
      to.row(column)[row] = from.row(row)[column];
    }
  }
}

HWY_FLATTEN inline void pack_panel(StridedMatrix from, std::int64_t depth, std::int64_t columns,
                                   float* panel) {
  const Rows<float> to{.data = panel, .stride = round_up(columns, kLanes)};
  if (from.column_stride == 1) {
    for (std::int64_t row = 0; row < depth; ++row) {
      for_each_step(columns, [&](auto step) HWY_ATTR {
        hn::Store(step.load(from.data + (row * from.row_stride)), kFloats,
                  to.row(row) + step.first);
      });
    }
    return;
  }
  // Where the columns are contiguous, all but a fringe is transposed in squares.
  const std::int64_t quad_rows = from.row_stride == 1 ? depth / kQuad * kQuad : 0;
  const std::int64_t quad_columns = columns / kQuad * kQuad;
  const Rows<const float> transposed{.data = from.data, .stride = from.column_stride};
  for (std::int64_t column = 0; column < quad_columns; column += kQuad) {
    for (std::int64_t row = 0; row < quad_rows; row += kQuad) {
      transpose_quad({.data = transposed.row(column) + row, .stride = transposed.stride},
                     to.from(row, column));
    }
  }
  for (std::int64_t row = 0; row < depth; ++row) {
    for (std::int64_t column = row < quad_rows ? quad_columns : 0; column < to.stride; ++column) {
      to.row(row)[column] =
          column < columns ? from.data[(row * from.row_stride) + (column * from.column_stride)] : 0;
    }
  }
}

}  // namespace mxc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
