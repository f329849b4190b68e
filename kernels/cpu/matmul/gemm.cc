#include "kernels/cpu/matmul/gemm.h"

#include <algorithm>
#include <utility>

#include "kernels/cpu/simd/convolutions.h"
#include "kernels/cpu/system/caches.h"
#include "kernels/cpu/system/parallel.h"

namespace mxc::cpu {
namespace {

// Fewer rows would wait for B. More rows, or a greater depth, measure no faster.
constexpr std::int64_t kLeastRows = 66;
constexpr std::int64_t kMostRows = 132;
constexpr std::int64_t kLeastDepth = 256;
constexpr std::int64_t kMostDepth = 768;
// A block of work has about this much of B, and enough panels to pay for fetching its rows of A.
constexpr std::int64_t kBlockFloats = 48 * 1024;
constexpr std::int64_t kLeastBlockPanels = 3;

// Where B is packed while running, a block has more rows to pay for that.
constexpr std::int64_t kUnpackedBlockRows = 512;
constexpr std::int64_t kUnpackedBlockColumns = 64;

std::int64_t l2_floats() { return l2_cache_bytes() / std::int64_t{sizeof(float)}; }

// The panel in use and the upcoming one take a quarter of the L2 cache.
std::int64_t most_depth(const Simd& simd) {
  return std::clamp(round_up(l2_floats() / (8 * simd.panel_width), 16), kLeastDepth, kMostDepth);
}

// The slices do not depend on the number of rows, and so neither does the order of a sum.
Range depth_slice(const Simd& simd, const Product& product, std::int64_t begin) {
  // An integer sum is exact only in its register, and without `c` no sum has another place.
  if (product.depth <= kLeastDepth || has_integer_sums(product.arithmetic) ||
      product.c.data == nullptr) {
    return {.begin = begin, .end = product.depth};
  }
  const std::int64_t step = even_step(product.depth, most_depth(simd), 16);
  return {.begin = begin, .end = std::min(begin + step, product.depth)};
}

// A block's slice of A takes half of the L2 cache.
std::int64_t most_rows(const Simd& simd, const Product& product) {
  const std::int64_t depth = std::max<std::int64_t>(depth_slice(simd, product, 0).size(), 1);
  return std::clamp(l2_floats() / (2 * depth), kLeastRows, kMostRows);
}

std::span<const float> panel_part(const Simd& simd, const Product& product, std::int64_t column,
                                  Range depth) {
  const std::int64_t width =
      std::min(simd.panel_width, round_up(product.columns - column, simd.lanes));
  return {product.packed_b + (column * product.depth) + (depth.begin * width),
          static_cast<std::size_t>(depth.size() * width)};
}

// The first slice of the depth adds the bias and the residual, later ones add to what is there,
// and the last one activates.
Epilogue slice_epilogue(const Product& product, Range depth) {
  Epilogue epilogue = product.epilogue;
  if (depth.begin > 0) {
    epilogue.bias = nullptr;
    epilogue.residual = product.c;
  }
  if (depth.end < product.depth) {
    epilogue.activation = Activation::kNone;
  }
  return epilogue;
}

// A long formula runs faster over a whole block than between two tiles, if the block stays at hand.
bool activates_afterwards(const Product& product, Activation activation) {
  return activation != Activation::kNone && activation != Activation::kRelu &&
         !product.narrowing.present() && product.rows * product.columns <= l2_floats() / 4;
}

// Returns how many columns it has done: all whole stripes, or none if too few elements are zero.
std::int64_t multiply_if_sparse(const Simd& simd, const Product& product, Range depth,
                                const Epilogue& epilogue, std::span<const float> upcoming) {
  const ConvolutionRoutines& routines = *simd.convolutions;
  const std::int64_t columns = product.columns - (product.columns % routines.stripe_width);
  const float* panels = product.packed_b + (depth.begin * simd.panel_width);
  if (columns == 0 ||
      !routines.multiply_sparse({.a = product.a.from(0, depth.begin),
                                 .panels = panels,
                                 .panel_stride = product.depth * simd.panel_width,
                                 .c = product.c,
                                 .rows = product.rows,
                                 .depth = depth.size(),
                                 .columns = columns,
                                 .epilogue = epilogue,
                                 .upcoming = upcoming.empty() ? panels : upcoming.data()})) {
    return 0;
  }
  return columns;
}

// The rows of A stay in the L2 cache while the panels stream past them.
void multiply_slice(const Simd& simd, const Product& product, Range depth,
                    std::span<const float> upcoming) {
  Epilogue epilogue = slice_epilogue(product, depth);
  const Activation deferred = activates_afterwards(product, epilogue.activation)
                                  ? std::exchange(epilogue.activation, Activation::kNone)
                                  : Activation::kNone;
  const Narrowing narrowing = depth.end == product.depth ? product.narrowing : Narrowing();
  const bool is_one_row = product.rows == 1 && depth.size() == product.depth;
  const std::int64_t step = std::max(simd.panel_width, is_one_row ? product.columns : 0);
  const std::int64_t done =
      product.skips_zeros ? multiply_if_sparse(simd, product, depth, epilogue, upcoming) : 0;
  for_each_block({.begin = done, .end = product.columns}, step, [&](Range columns) {
    const bool last = columns.end == product.columns;
    simd.multiplier(product.arithmetic)(
        {.a = product.a.from(0, depth.begin),
         .panel = panel_part(simd, product, columns.begin, depth).data(),
         .c = product.c.from(0, columns.begin),
         .rows = product.rows,
         .depth = depth.size(),
         .columns = columns.size(),
         .scaling = product.scaling.from(0, columns.begin),
         .epilogue = epilogue.from(0, columns.begin),
         .narrowing = narrowing.from(0, columns.begin),
         .upcoming = last ? upcoming : panel_part(simd, product, columns.end, depth)});
  });
  if (deferred != Activation::kNone) {
    simd.finish(product.c, product.c, product.rows, product.columns, {.activation = deferred});
  }
}

void pack_rows(const Simd& simd, StridedMatrix from, Range rows, std::int64_t depth,
               std::int64_t columns, float* packed) {
  for_each_block({.end = columns}, simd.panel_width, [&](Range panel) {
    simd.pack_panel(part_of(from, rows.begin, panel.begin), rows.size(), panel.size(),
                    packed + (panel.begin * depth) + packed_size(simd, rows.begin, panel.size()));
  });
}

void multiply_unpacked(const Simd& simd, const Product& product, StridedMatrix b, float* panels) {
  Range depth;
  do {
    depth = depth_slice(simd, product, depth.end);
    pack_from_memory(simd, part_of(b, depth.begin, 0), depth.size(), product.columns, panels);
    Product slice = product;
    slice.a = product.a.from(0, depth.begin);
    slice.packed_b = panels;
    slice.depth = depth.size();
    slice.epilogue = slice_epilogue(product, depth);
    multiply(simd, slice);
  } while (depth.end < product.depth);
}

}  // namespace

std::int64_t packed_size(const Simd& simd, std::int64_t depth, std::int64_t columns) {
  return checked_multiply(depth, round_up(columns, simd.lanes));
}

void pack(const Simd& simd, StridedMatrix from, std::int64_t depth, std::int64_t columns,
          float* packed) {
  // A few rows at a time, so that neighbouring panels find the source's pages in the TLB.
  const std::int64_t step = from.column_stride == 1 ? 64 : std::max<std::int64_t>(depth, 1);
  for_each_block({.end = depth}, step,
                 [&](Range rows) { pack_rows(simd, from, rows, depth, columns, packed); });
}

// Short pieces of rows that lie pages apart are no stream that the CPU would prefetch by itself.
void pack_from_memory(const Simd& simd, StridedMatrix from, std::int64_t depth,
                      std::int64_t columns, float* packed) {
  constexpr std::int64_t kRowsAtOnce = 4;
  constexpr std::int64_t kRowsAhead = 32;
  constexpr std::int64_t kLineFloats = 16;
  constexpr std::int64_t kLongRow = 256;
  if (from.column_stride != 1 || columns >= kLongRow) {
    pack(simd, from, depth, columns, packed);
    return;
  }
  for_each_block({.end = depth}, kRowsAtOnce, [&](Range rows) {
    for (std::int64_t row = rows.begin + kRowsAhead; row < std::min(rows.end + kRowsAhead, depth);
         ++row) {
      for (std::int64_t column = 0; column < columns; column += kLineFloats) {
        __builtin_prefetch(part_of(from, row, column).data, 0, 2);  // As far as the L2 cache.
      }
    }
    pack_rows(simd, from, rows, depth, columns, packed);
  });
}

Product Product::part(const Block& block) const {
  return {.a = a.from(block.rows.begin, 0),
          .packed_b = packed_b != nullptr ? packed_b + (block.columns.begin * depth) : nullptr,
          .c = c.from(block.rows.begin, block.columns.begin),
          .rows = block.rows.size(),
          .depth = depth,
          .columns = block.columns.size(),
          .arithmetic = arithmetic,
          .scaling = scaling.from(block.rows.begin, block.columns.begin),
          .epilogue = epilogue.from(block.rows.begin, block.columns.begin),
          .narrowing = narrowing.from(block.rows.begin, block.columns.begin),
          .skips_zeros = skips_zeros};
}

std::int64_t column_unit(const Simd& simd, const Product& product) {
  const std::int64_t stripe = simd.convolutions->stripe_width;
  return product.skips_zeros && product.columns % stripe == 0 ? stripe : simd.panel_width;
}

std::span<const float> first_panel(const Simd& simd, const Product& product) {
  return panel_part(simd, product, 0, depth_slice(simd, product, 0));
}

void multiply(const Simd& simd, const Product& product) {
  if (product.rows == 0) {
    return;
  }
  Range depth = depth_slice(simd, product, 0);
  while (depth.end < product.depth) {
    const Range next = depth_slice(simd, product, depth.end);
    multiply_slice(simd, product, depth, panel_part(simd, product, 0, next));
    depth = next;
  }
  multiply_slice(simd, product, depth, product.upcoming);
}

std::int64_t product_cost(const Simd& simd, std::int64_t rows, std::int64_t depth,
                          std::int64_t columns) {
  // A product of few rows takes as long as its right operand takes to arrive.
  return std::max(rows, simd.tile_rows) * depth * ceil_div(columns, 2 * simd.lanes);
}

void multiply_in_parallel(const Simd& simd, const Launch& launch, const Product& product) {
  const std::int64_t unit = column_unit(simd, product);
  const std::int64_t columns =
      std::max(kBlockFloats / (product.depth + 1), kLeastBlockPanels * unit);
  const BlockGrid grid = BlockGrid(unit, product.rows, product.columns, launch.stream.threads())
                             .with_rows(most_rows(simd, product))
                             .with_columns(columns);
  const std::int64_t cost =
      product_cost(simd, grid[0].rows.size(), product.depth, grid[0].columns.size());
  parallel_for(launch, grid.size(), cost, [&](Range blocks, int /*thread*/) {
    for (std::int64_t block = blocks.begin; block < blocks.end; ++block) {
      Product part = product.part(grid[block]);
      part.upcoming = first_panel(simd, product.part(grid[(block + 1) % grid.size()]));
      multiply(simd, part);
    }
  });
}

std::int64_t unpacked_scratch_size(const Simd& simd, std::int64_t depth, std::int64_t columns) {
  return packed_size(simd, std::min(depth, most_depth(simd)),
                     std::min(columns, round_up(kUnpackedBlockColumns, simd.panel_width)));
}

void multiply_unpacked_in_parallel(const Simd& simd, const Launch& launch, const Product& product,
                                   StridedMatrix b, ScratchArray<float> panels) {
  const BlockGrid grid = BlockGrid(simd, product.rows, product.columns, launch.stream.threads())
                             .with_rows(kUnpackedBlockRows)
                             .with_columns(kUnpackedBlockColumns);
  const std::int64_t cost =
      product_cost(simd, grid[0].rows.size(), product.depth, grid[0].columns.size());
  parallel_for(launch, grid.size(), cost, [&](Range blocks, int thread) {
    for (std::int64_t index = blocks.begin; index < blocks.end; ++index) {
      const Block block = grid[index];
      multiply_unpacked(simd, product.part(block), part_of(b, 0, block.columns.begin),
                        panels.in(launch, thread));
    }
  });
}

}  // namespace mxc::cpu
