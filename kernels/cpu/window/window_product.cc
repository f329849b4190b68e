#include "kernels/cpu/window/window_product.h"

#include <algorithm>
#include <utility>

#include "kernels/cpu/system/parallel.h"
#include "kernels/cpu/window/gather.h"

namespace mxc::cpu {
namespace {

// Each pass over the weights serves this many pixels.
constexpr std::int64_t kGatheredPixels = 60;

bool is_pointwise(const WindowGeometry& window) {
  return std::ranges::all_of(window.axes, [](const WindowAxis& axis) {
    return axis.taps == 1 && axis.stride == 1 && axis.pad_before == 0 && axis.pad_after == 0;
  });
}

}  // namespace

WindowProduct::WindowProduct(const Simd& simd, const WindowGeometry& window, int threads,
                             ScratchPlan& scratch, std::vector<ImagePart> parts)
    : simd_(&simd),
      window_(window),
      parts_(std::move(parts)),
      threads_(threads),
      in_place_(parts_.empty() && is_pointwise(window)),
      windows_(scratch.per_thread<float>(in_place_
                                             ? 0
                                             : std::min(window.output_pixels(), kGatheredPixels) *
                                                   window.tap_count() * window.input_channels)) {}

void WindowProduct::multiply(const Launch& launch, const Product& product, float padding) const {
  if (in_place_) {
    multiply_in_parallel(*simd_, launch, product);
    return;
  }
  const BlockGrid grid =
      BlockGrid(column_unit(*simd_, product), product.rows, product.columns, threads_)
          .with_rows(kGatheredPixels);
  // However few the filters, gathering takes as long as multiplying by a panel.
  const std::int64_t cost = product_cost(*simd_, grid[0].rows.size(), product.depth,
                                         grid[0].columns.size() + simd_->panel_width);
  parallel_for(launch, grid.size(), cost, [&](Range blocks, int thread) {
    const Rows<float> windows{.data = windows_.in(launch, thread), .stride = product.depth};
    for (std::int64_t index = blocks.begin; index < blocks.end; ++index) {
      const Block block = grid[index];
      if (parts_.empty()) {
        gather_windows(window_, product.a.data, padding, block.rows, windows);
      } else {
        gather_windows(window_, parts_, launch, block.rows, windows);
      }
      Product part = product.part(block);
      part.a = windows;
      cpu::multiply(*simd_, part);
    }
  });
}

}  // namespace mxc::cpu
