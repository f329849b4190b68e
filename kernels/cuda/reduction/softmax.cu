// Softmax along any axis, in f32.
//
// A team takes a line. A contiguous line of up to 512 · 4 aligned packets stays in registers. Any
// other is read three times: for its maximum, for its sum and for the result.
#include <cmath>

#include "kernels/cuda/reduction/arguments.h"
#include "kernels/cuda/reduction/row_tile.cuh"

namespace mxc::cuda {
namespace {

struct SoftmaxParameters {
  SoftmaxArguments arguments;
  RowTeam team;
};

template <int kWidth, bool kOneTile>
__global__ void __launch_bounds__(RowTeam::kLargest)
    softmax_lines(const __grid_constant__ SoftmaxParameters p) {
  using Tile = RowTile<kWidth>;
  const auto& [x, result, lines] = p.arguments;
  const bool has_line = p.team.row() < lines.count;
  const std::int64_t start = has_line ? lines.start_of(static_cast<int>(p.team.row())) : 0;
  const std::int64_t stride = kWidth == 1 ? lines.inner.value() : 1;
  const TypedInput input = offset_floats(x, start);
  const TypedOutput output = offset_floats(result, start);
  const Tile first_tile(p.team, has_line ? lines.length : 0);

  typename Tile::Floats values{};
  const auto read = [&](const Tile& tile) {
    tile.merge(values, tile.read(input, stride), input.dtype,
               [](float /*old*/, float value) { return value; });
  };

  float largest = -kInfinity;
  first_tile.template for_each_tile<kOneTile>([&](const Tile& tile) {
    read(tile);
    // This maximum may pass over a NaN, because that reaches every result through the sum.
    tile.for_each(values, [&](float value) { largest = fmaxf(largest, value); });
  });
  largest = p.team.reduce(largest, Max{}, -kInfinity);

  const auto exponentiate = [&](const Tile& tile) {
    if constexpr (!kOneTile) {
      read(tile);
    }
    tile.for_each(values, [&](float& value) { value = expf(value - largest); });
  };
  float total = 0;
  first_tile.template for_each_tile<kOneTile>([&](const Tile& tile) {
    exponentiate(tile);
    float subtotal = 0;
    tile.for_each(values, [&](float value) { subtotal += value; });
    total += subtotal;
  });
  const float factor = 1.0f / p.team.reduce(total, Sum{}, 0.0f);

  first_tile.template for_each_tile<kOneTile>([&](const Tile& tile) {
    if constexpr (!kOneTile) {
      exponentiate(tile);
    }
    tile.for_each(values, [&](float& value) { value *= factor; });
    tile.write(output, values, stride);
  });
}

}  // namespace

void enqueue(const SoftmaxArguments& arguments, Queue& queue) {
  const AxisLines& lines = arguments.lines;
  const bool is_contiguous = lines.inner.value() == 1;
  PacketWidth packet;
  packet.divide(is_contiguous ? lines.length : 1);
  packet.reach(arguments.x);
  packet.reach(arguments.result);
  const int width = packet.value();
  const RowTeam team =
      is_contiguous
          ? RowTeam::for_rows(lines.count, lines.length / width, kPacketsPerMember, queue.limits())
          : RowTeam::for_columns(lines.count, lines.length, queue.limits());
  void (*kernel)(SoftmaxParameters) =
      width == 1 ? softmax_lines<1, false> : softmax_lines<4, false>;
  if (width > 1 && is_one_tile(lines.length, width, team)) {
    kernel = width == 8 ? softmax_lines<8, true> : softmax_lines<4, true>;
  }
  queue.launch(kernel, team.geometry(lines.count), {.arguments = arguments, .team = team});
}

}  // namespace mxc::cuda
