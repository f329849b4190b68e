#include "kernels/cpu/matmul/gemm.h"

#include <algorithm>

#include "kernels/cpu/system/parallel.h"

namespace mxc::cpu {
namespace {

// A slice of A, of at most 132 × 512 floats, and two panels fit in an L2 cache of 512 KiB.
constexpr std::int64_t kMostRows = 132;
constexpr std::int64_t kMostDepth = 512;
// A block of work has about this much of B, and enough panels to pay for fetching its rows of A.
constexpr std::int64_t kBlockFloats = 48 * 1024;
constexpr std::int64_t kLeastBlockPanels = 3;

Range depth_slice(const Product& product, std::int64_t begin) {
  // An integer sum is exact only as long as it stays in its register.
  if (product.depth <= kMostDepth || has_integer_sums(product.arithmetic)) {
    return {.begin = begin, .end = product.depth};
  }
  const std::int64_t step = even_step(product.depth, kMostDepth, 16);
  return {.begin = begin, .end = std::min(begin + step, product.depth)};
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

// The rows of A stay in the L2 cache while the panels stream past them.
void multiply_slice(const Simd& simd, const Product& product, Range depth,
                    std::span<const float> upcoming) {
  const Epilogue epilogue = slice_epilogue(product, depth);
  const bool is_one_row =
      product.rows == 1 && depth.size() == product.depth && !has_integer_sums(product.arithmetic);
  const std::int64_t step = std::max(simd.panel_width, is_one_row ? product.columns : 0);
  for_each_block({.end = product.columns}, step, [&](Range columns) {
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
         .upcoming = last ? upcoming : panel_part(simd, product, columns.end, depth)});
  });
}

}  // namespace

std::int64_t packed_size(const Simd& simd, std::int64_t depth, std::int64_t columns) {
  return checked_multiply(depth, round_up(columns, simd.lanes));
}

void pack(const Simd& simd, StridedMatrix from, std::int64_t depth, std::int64_t columns,
          float* packed) {
  // A few rows at a time, so that neighbouring panels find the source's pages in the TLB.
  const std::int64_t step = from.column_stride == 1 ? 64 : std::max<std::int64_t>(depth, 1);
  for_each_block({.end = depth}, step, [&](Range rows) {
    for_each_block({.end = columns}, simd.panel_width, [&](Range panel) {
      StridedMatrix part = from;
      part.data += (rows.begin * from.row_stride) + (panel.begin * from.column_stride);
      simd.pack_panel(part, rows.size(), panel.size(),
                      packed + (panel.begin * depth) + packed_size(simd, rows.begin, panel.size()));
    });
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
          .epilogue = epilogue.from(block.rows.begin, block.columns.begin)};
}

std::span<const float> first_panel(const Simd& simd, const Product& product) {
  return panel_part(simd, product, 0, depth_slice(product, 0));
}

void multiply(const Simd& simd, const Product& product) {
  if (product.rows == 0) {
    return;
  }
  Range depth = depth_slice(product, 0);
  while (depth.end < product.depth) {
    const Range next = depth_slice(product, depth.end);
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
  const std::int64_t columns =
      std::max(kBlockFloats / (product.depth + 1), kLeastBlockPanels * simd.panel_width);
  const BlockGrid grid = BlockGrid(simd, product.rows, product.columns, launch.stream.threads())
                             .with_rows(kMostRows)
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

}  // namespace mxc::cpu
