// Layer and RMS norms of a sum of rows, in f32.
//
// A team takes a row. A row of up to 512 · 4 packets (16,384 16-bit or 8,192 f32 elements) stays in
// registers, so memory is passed over once. One that is longer, or does not divide into aligned
// packets, is read again for each statistic.
//
// The variance is that of the deviations from a first mean. Their own mean, which is the first
// one's rounding error, corrects both, so a constant row gives exactly its shift.
#include <bit>
#include <cmath>

#include "kernels/cuda/reduction/arguments.h"
#include "kernels/cuda/reduction/row_tile.cuh"
#include "kernels/cuda/simt/faults.cuh"

namespace mxc::cuda {
namespace {

struct NormParameters {
  NormArguments arguments;
  RowTeam team;
};

// Null for an index that is out of range.
MXC_DEVICE TypedInput row_of(const NormArguments& norm, const NormTerm& term, int row) {
  const std::int64_t offset = term.rows.offset(row);
  if (!term.indices) {
    return offset_floats(term.data, offset);
  }
  const std::int64_t index =
      term.indices.dtype == DType::kI64
          ? load(reinterpret_cast<const std::int64_t*>(term.indices.address) + offset)
          : load(reinterpret_cast<const std::int32_t*>(term.indices.address) + offset);
  const std::int64_t position = checked_position(index, term.table_rows, term.fault_site);
  return position < 0 ? TypedInput{} : offset_floats(term.data, position * norm.length);
}

// Two terms are in flight at a time.
template <int kWidth>
MXC_DEVICE RowTile<kWidth>::Floats sum_terms(const NormArguments& norm, int row,
                                             const RowTile<kWidth>& tile) {
  typename RowTile<kWidth>::Floats sums{};
  tile.for_each(sums, [](float& sum) { sum = -0.0f; });  // Adding to it changes no number.
#pragma unroll 1
  for (int i = 0; i < norm.term_count; i += 2) {
    const bool is_pair = i + 1 < norm.term_count;
    const TypedInput first = row_of(norm, norm.terms[i], row);
    const TypedInput second = is_pair ? row_of(norm, norm.terms[i + 1], row) : TypedInput{};
    const auto firsts = tile.read(first);
    const auto seconds = tile.read(second);
    tile.merge(sums, firsts, first.dtype, Sum{});
    if (is_pair) {
      tile.merge(sums, seconds, second.dtype, Sum{});
    }
  }
  return sums;
}

// Σ d and Σ d². They travel through the collectives as one word.
struct Moments {
  float first;
  float second;
};

MXC_DEVICE Moments sum_moments(const RowTeam& team, Moments moments) {
  const auto add = [](std::uint64_t a, std::uint64_t b) {
    const auto left = std::bit_cast<Moments>(a);
    const auto right = std::bit_cast<Moments>(b);
    return std::bit_cast<std::uint64_t>(
        Moments{.first = left.first + right.first, .second = left.second + right.second});
  };
  return std::bit_cast<Moments>(
      team.reduce(std::bit_cast<std::uint64_t>(moments), add, std::uint64_t{0}));
}

template <int kWidth, bool kOneTile>
__global__ void __launch_bounds__(RowTeam::kLargest)
    norm_rows(const __grid_constant__ NormParameters p) {
  using Tile = RowTile<kWidth>;
  const NormArguments& norm = p.arguments;
  const bool has_row = p.team.row() < norm.rows;
  const int row = has_row ? static_cast<int>(p.team.row()) : 0;
  const std::int64_t start = std::int64_t{row} * norm.length;
  const auto length = static_cast<float>(norm.length);
  const Tile first_tile(p.team, has_row ? norm.length : 0);

  typename Tile::Floats h;
  typename Tile::Packets scales;
  typename Tile::Packets shifts;
  if constexpr (kOneTile) {
    h = sum_terms(norm, row, first_tile);
    // These arrive while the statistics are computed.
    scales = first_tile.read(norm.scale);
    shifts = first_tile.read(norm.shift);
  }
  const auto pass_over_row = [&](const auto& visit) {
    first_tile.template for_each_tile<kOneTile>([&](const Tile& tile) {
      if constexpr (!kOneTile) {
        h = sum_terms(norm, row, tile);
      }
      visit(tile);
    });
  };

  float mean = 0;
  if (norm.centered) {
    pass_over_row([&](const Tile& tile) { tile.for_each(h, [&](float x) { mean += x; }); });
    mean = p.team.reduce(mean, Sum{}, 0.0f) / length;
  }
  Moments moments{};
  pass_over_row([&](const Tile& tile) {
    tile.for_each(h, [&](float x) {
      moments.first += x - mean;
      moments.second = fmaf(x - mean, x - mean, moments.second);
    });
  });
  moments = sum_moments(p.team, moments);
  const float correction = norm.centered ? moments.first / length : 0.0f;
  const float variance = Max{}(fmaf(-correction, correction, moments.second / length), 0.0f);
  const float factor = 1.0f / sqrtf(variance + norm.epsilon);

  pass_over_row([&](const Tile& tile) {
    if constexpr (!kOneTile) {
      scales = tile.read(norm.scale);
      shifts = tile.read(norm.shift);
    }
    if (norm.sum) {
      tile.write(offset_floats(norm.sum, start), h);
    }
    tile.for_each(h, [&](float& x) { x = (x - mean - correction) * factor; });
    if (norm.scale) {
      tile.merge(h, scales, norm.scale.dtype, [](float x, float scale) { return x * scale; });
    }
    if (norm.shift) {
      tile.merge(h, shifts, norm.shift.dtype, Sum{});
    }
    tile.write(offset_floats(norm.result, start), h);
    if (norm.result_copy) {
      tile.write(offset_floats(norm.result_copy, start), h);
    }
  });
}

int packet_width(const NormArguments& norm) {
  PacketWidth width;
  width.divide(norm.length);
  for (const NormTerm& term : norm.terms) {
    width.reach(term.data);
    if (!term.indices) {
      width.divide_strides(term.rows);
    }
  }
  width.reach(norm.scale);
  width.reach(norm.shift);
  width.reach(norm.result);
  width.reach(norm.result_copy);
  width.reach(norm.sum);
  return width.value();
}

}  // namespace

void enqueue(const NormArguments& arguments, Queue& queue) {
  const int width = packet_width(arguments);
  const RowTeam team = RowTeam::for_rows(arguments.rows, arguments.length / width,
                                         kPacketsPerMember, queue.limits());
  void (*kernel)(NormParameters) = width == 1 ? norm_rows<1, false> : norm_rows<4, false>;
  if (width > 1 && is_one_tile(arguments.length, width, team)) {
    kernel = width == 8 ? norm_rows<8, true> : norm_rows<4, true>;
  }
  queue.launch(kernel, team.geometry(arguments.rows), {.arguments = arguments, .team = team});
}

}  // namespace mxc::cuda
