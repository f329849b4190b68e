// Matrix products with a packed right operand, blocked for the caches.
//
// A packed matrix is a sequence of panels, each [depth, Simd::panel_width] but for a narrower last
// one. The left operand is read in place, so nothing is prepared for a particular number of rows.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/cpu/matmul/block_grid.h"
#include "kernels/cpu/simd/simd.h"
#include "kernels/cpu/support/scratch.h"
#include "runtime/kernel.h"

namespace mxc::cpu {

// The part from this row and column on.
inline StridedMatrix part_of(StridedMatrix matrix, std::int64_t row, std::int64_t column) {
  matrix.data += (row * matrix.row_stride) + (column * matrix.column_stride);
  return matrix;
}

// In floats.
std::int64_t packed_size(const Simd& simd, std::int64_t depth, std::int64_t columns);
// `packed` is aligned to a vector.
void pack(const Simd& simd, StridedMatrix from, std::int64_t depth, std::int64_t columns,
          float* packed);
// The same, for columns of a large matrix that is in no cache.
void pack_from_memory(const Simd& simd, StridedMatrix from, std::int64_t depth,
                      std::int64_t columns, float* packed);

// c[rows, columns] = epilogue(a[rows, depth] · b[depth, columns])
struct Product {
  Product part(const Block& block) const;

  Rows<const float> a;
  const float* packed_b = nullptr;
  Rows<float> c;
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  std::int64_t columns = 0;
  Arithmetic arithmetic = Arithmetic::kFloat;  // The depth counts its words.
  Scaling scaling;
  Epilogue epilogue;
  Narrowing narrowing;              // With it, `c` may be absent.
  std::span<const float> upcoming;  // What the caller reads next; it is prefetched at the end.
  // Where many elements of `a` are zero, they may be skipped. It needs finite floats in `b`, and no
  // narrowing.
  bool skips_zeros = false;
};

// A block of the product is best a multiple of so many columns.
std::int64_t column_unit(const Simd& simd, const Product& product);

// The part of its right operand that a product reads first.
std::span<const float> first_panel(const Simd& simd, const Product& product);

// On the calling thread.
void multiply(const Simd& simd, const Product& product);

// On the launch's threads.
void multiply_in_parallel(const Simd& simd, const Launch& launch, const Product& product);

// The same sums, bit for bit, from a right operand of floats that is not packed. Each thread packs
// a block at a time into its `panels`, which have the size below. The product has no narrowing.
void multiply_unpacked_in_parallel(const Simd& simd, const Launch& launch, const Product& product,
                                   StridedMatrix b, ScratchArray<float> panels);
std::int64_t unpacked_scratch_size(const Simd& simd, std::int64_t depth, std::int64_t columns);

// The rough cost, in CPU cycles, that parallel_for asks for.
std::int64_t product_cost(const Simd& simd, std::int64_t rows, std::int64_t depth,
                          std::int64_t columns);

}  // namespace mxc::cpu
