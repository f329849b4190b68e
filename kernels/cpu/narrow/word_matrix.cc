#include "kernels/cpu/narrow/word_matrix.h"

#include <algorithm>
#include <vector>

#include "ir/ops/matmul.h"
#include "kernels/cpu/matmul/gemm.h"

namespace mxc::cpu {
namespace {

// A convolution's weight and a transposed one of a linear layer both have their columns first.
Layout arrange(const Node& node, const Constant& weight) {
  const Extents& shape = weight.shape();
  if (shape.size() == 2 && !node.get(attr::kTransposedWeight)) {
    return {.dtype = weight.dtype(), .shape = {shape[1], 1, shape[0]}, .strides = {1, 0, shape[1]}};
  }
  const auto [columns, channels, taps] = split_at(shape, 1);
  return {.dtype = weight.dtype(),
          .shape = {columns, taps, channels},
          .strides = {channels * taps, 1, taps}};
}

struct Columns {
  Layout layout;
  const std::byte* elements = nullptr;
};

// Where the elements of a column lie pages apart, the columns are first copied into `slab`.
Columns columns_of(Layout layout, const void* elements, Range columns,
                   std::vector<std::byte>& slab) {
  const std::int64_t width = byte_width(layout.dtype);
  const auto* first =
      static_cast<const std::byte*>(elements) + (columns.begin * layout.strides.front() * width);
  layout.shape.front() = columns.size();
  if (layout.strides.front() != 1 || layout.size() == 0) {
    return {.layout = layout, .elements = first};
  }
  slab.resize(layout.size() * width);
  StridedReader({.dtype = layout.dtype,
                 .shape = {layout.shape.back(), columns.size()},
                 .strides = {layout.strides.back(), 1}})
      .copy(first, {.end = layout.size()}, slab.data());
  layout.strides.back() = columns.size();
  return {.layout = layout, .elements = slab.data()};
}

}  // namespace

WordMatrix::WordMatrix(const Node& node, const Constant& weight, Arithmetic words)
    : arithmetic(words),
      layout(arrange(node, weight)),
      columns(layout.shape[0]),
      taps(layout.shape[1]),
      channels(layout.shape[2]) {}

void WordMatrix::pack(const Simd& simd, const void* elements, Range panels, float* packed,
                      FunctionRef<void(std::int64_t, const void*, float*)> encode) const {
  std::vector<std::byte> slab;
  std::vector<float> tap_elements(channels);
  std::vector<float> words(simd.panel_width * depth());
  const Range own{.begin = panels.begin * simd.panel_width,
                  .end = std::min(panels.end * simd.panel_width, columns)};
  for_each_block(own, simd.panel_width, [&](Range panel) {
    const Columns source = columns_of(layout, elements, panel, slab);
    const StridedReader reader(source.layout);
    float* to = words.data();
    for (std::int64_t tap = 0; tap < panel.size() * taps; ++tap) {
      const Range range{.begin = tap * channels, .end = (tap + 1) * channels};
      encode(panel.begin + (tap / taps),
             reader.read<void>(source.elements, range, tap_elements.data()), to);
      to += words_in_tap();
    }
    simd.pack_panel({.data = words.data(), .row_stride = 1, .column_stride = depth()}, depth(),
                    panel.size(), packed + (panel.begin * depth()));
  });
}

std::string WordMatrix::format() const {
  return fmt::format("words {} with columns {} apart", static_cast<int>(arithmetic),
                     layout.strides.front());
}

}  // namespace mxc::cpu
