#include "kernels/cpu/window/winograd_filters.h"

#include <algorithm>

#include "kernels/cpu/matmul/gemm.h"
#include "kernels/cpu/system/memory.h"

namespace mxc::cpu {
namespace {

constexpr std::int64_t kTaps = 9;
// Their taps stay in the L1 cache between being transposed and being transformed.
constexpr std::int64_t kChannelsAtOnce = 8;

}  // namespace

Packing winograd_packing(const Simd& simd, const WinogradTransforms& transforms,
                         const Extents& shape) {
  const std::int64_t filters = shape[0];
  const std::int64_t channels = shape[1];
  const std::int64_t matrix_size = packed_size(simd, channels, filters);
  const auto fill = [=, &simd, &transforms](const void* elements, Range panels, float* packed) {
    const auto buffer = std::reinterpret_pointer_cast<float>(
        allocate(checked_multiply(kChannelsAtOnce * kTaps * simd.panel_width, sizeof(float))));
    const Range columns{.begin = panels.begin * simd.panel_width,
                        .end = std::min(panels.end * simd.panel_width, filters)};
    for_each_block(columns, simd.panel_width, [&](Range panel) {
      const float* from = static_cast<const float*>(elements) + (panel.begin * channels * kTaps);
      const std::int64_t width = round_up(panel.size(), simd.lanes);
      const Rows<const float> taps{.data = buffer.get(), .stride = width};
      const Rows<float> points{.data = packed + (panel.begin * channels), .stride = matrix_size};
      for_each_block({.end = channels}, kChannelsAtOnce, [&](Range some) {
        simd.pack_panel({.data = from + (some.begin * kTaps),
                         .row_stride = 1,
                         .column_stride = channels * kTaps},
                        some.size() * kTaps, panel.size(), buffer.get());
        for (std::int64_t i = 0; i < some.size(); ++i) {
          transforms.transform_filters(taps.from(i * kTaps, 0),
                                       points.from(0, (some.begin + i) * width), width);
        }
      });
    });
  };
  const std::int64_t side = transforms.tile + 2;
  return {.format = fmt::format("Winograd {}", transforms.tile),
          .size = checked_multiply(side * side, matrix_size),
          .parts = ceil_div(filters, simd.panel_width),
          .fill = fill,
          .on_demand = true};
}

}  // namespace mxc::cpu
