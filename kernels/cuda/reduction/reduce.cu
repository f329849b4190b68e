// Reductions over any strided axes, in a fixed order.
//
// `reduce_rows` gives each result a team, whose members read side by side along the reduced axes.
// `reduce_columns` is for results that are themselves side by side in x, as the channels of an
// image are: a block takes a run of them, and its threads split the reduced positions and meet in
// shared memory. A thread has four loads in flight. Sizes are reasoned, and not measured.
#include <algorithm>
#include <array>
#include <bit>

#include "kernels/cuda/reduction/arguments.h"
#include "kernels/cuda/reduction/packet.cuh"
#include "kernels/cuda/reduction/totals.cuh"

namespace mxc::cuda {
namespace {

constexpr int kLoadsInFlight = 4;
constexpr int kColumnThreads = 256;

template <typename Total, typename Arrangement>
struct ReduceParameters {
  ReduceArguments arguments;
  Combiner<Total> combine;
  Arrangement threads;
};

// Combines the packets at the reduced positions `first`, `first + step`, ... of one part. Element i
// of each packet goes into total i.
template <int kWidth, typename Total>
MXC_DEVICE Vector<Total, kWidth> combine_part(const ReduceArguments& reduce,
                                              const Combiner<Total>& combine, std::int64_t origin,
                                              int part, int first, int step) {
  Vector<Total, kWidth> totals;
#pragma unroll
  for (int i = 0; i < kWidth; ++i) {
    totals[i] = combine.identity();
  }
  const int begin = part * reduce.part_length;
  const int end = begin + std::min(reduce.part_length, reduce.length - begin);
  for (int position = begin + first; position < end; position += kLoadsInFlight * step) {
    std::array<std::conditional_t<kWidth == 1, Total, Packet<kWidth>>, kLoadsInFlight> loaded{};
#pragma unroll
    for (int k = 0; k < kLoadsInFlight; ++k) {
      if (position + (k * step) < end) {
        const std::int64_t index = origin + reduce.reduced.offset(position + (k * step));
        if constexpr (kWidth == 1) {
          loaded[k] = load_total<Total>(reduce.x, index);
        } else {
          loaded[k] = load_packet<kWidth>(reduce.x, index);
        }
      }
    }
#pragma unroll
    for (int k = 0; k < kLoadsInFlight; ++k) {
      if (position + (k * step) >= end) {
        break;
      }
      if constexpr (kWidth == 1) {
        totals[0] = combine(totals[0], loaded[k]);
      } else {
        const Vector<float, kWidth> floats = unpack_packet<kWidth>(loaded[k], reduce.x.dtype);
#pragma unroll
        for (int i = 0; i < kWidth; ++i) {
          totals[i] = combine(totals[i], floats[i]);
        }
      }
    }
  }
  return totals;
}

template <typename Total, int kWidth>
MXC_DEVICE void finish(const ReduceArguments& reduce, int part, int kept,
                       Vector<Total, kWidth> totals) {
  if (reduce.kind == Reduction::kMean) {
#pragma unroll
    for (int i = 0; i < kWidth; ++i) {
      totals[i] /= static_cast<Total>(reduce.count);
    }
  }
  store_totals(reduce.result, (std::int64_t{part} * reduce.totals) + kept, totals);
}

struct RowThreads {
  RowTeam team;
  Divisor results;
};

template <typename Total, int kWidth>
__global__ void __launch_bounds__(RowTeam::kLargest)
    reduce_rows(const __grid_constant__ ReduceParameters<Total, RowThreads> p) {
  const ReduceArguments& reduce = p.arguments;
  const RowTeam& team = p.threads.team;
  const auto [part, kept] = p.threads.results.divide(static_cast<int>(team.row()));
  Total total = p.combine.identity();
  if (part < reduce.parts) {
    const Vector<Total, kWidth> totals =
        combine_part<kWidth>(reduce, p.combine, reduce.kept.offset(kept), part,
                             team.member() * kWidth, team.size() * kWidth);
#pragma unroll
    for (int i = 0; i < kWidth; ++i) {
      total = p.combine(total, totals[i]);
    }
  }
  total = team.reduce(total, p.combine, p.combine.identity());
  if (part < reduce.parts && team.member() == 0) {
    finish(reduce, part, kept, Vector<Total, 1>{total});
  }
}

// A block's threads are [slices of the reduced positions, packets of results].
struct ColumnThreads {
  Divisor packets;
  int slices;
  Divisor blocks_per_part;
};

template <typename Total, int kWidth>
__global__ void __launch_bounds__(kColumnThreads)
    reduce_columns(const __grid_constant__ ReduceParameters<Total, ColumnThreads> p) {
  const ReduceArguments& reduce = p.arguments;
  const int packets = p.threads.packets.value();
  const auto [part, block] = p.threads.blocks_per_part.divide(block_index());
  const auto [slice, packet] = p.threads.packets.divide(thread_index());
  const int kept = ((block * packets) + packet) * kWidth;
  const bool has_results = kept < reduce.totals;

  // As [kWidth, threads], in which neighbouring threads have neighbouring banks.
  Total* const partials = reinterpret_cast<Total*>(shared_memory()) + thread_index();
  Vector<Total, kWidth> totals{};
  if (has_results) {
    totals = combine_part<kWidth>(reduce, p.combine, reduce.kept.offset(kept), part, slice,
                                  p.threads.slices);
  }
  // The upper half of the slices that are left hands its totals to the lower half.
  for (int half = p.threads.slices / 2; half > 0; half /= 2) {
    if (slice >= half && slice < 2 * half) {
#pragma unroll
      for (int i = 0; i < kWidth; ++i) {
        store(partials + (i * kColumnThreads), totals[i]);
      }
    }
    sync_block();
    if (slice < half) {
#pragma unroll
      for (int i = 0; i < kWidth; ++i) {
        totals[i] = p.combine(totals[i], load(partials + (i * kColumnThreads) + (half * packets)));
      }
    }
  }
  if (has_results && slice == 0) {
    finish(reduce, part, kept, totals);
  }
}

// Whether x can be read in packets of four that lie `along` those axes.
bool has_packets(const ReduceArguments& reduce, const StridedIndex& along,
                 const StridedIndex& other) {
  PacketWidth width;
  width.reach(reduce.x);
  width.divide(along.size());
  width.divide_strides(other);
  return holds_floats(reduce.x.dtype) && along.has_vectors(4) && width.value() >= 4;
}

template <typename Total, int kWidth>
void enqueue_rows(const ReduceArguments& reduce, Queue& queue) {
  const std::int64_t rows = std::int64_t{reduce.parts} * reduce.totals;
  const RowTeam team =
      RowTeam::for_rows(rows, reduce.part_length / kWidth, 4 * kLoadsInFlight, queue.limits());
  queue.launch(reduce_rows<Total, kWidth>, team.geometry(rows),
               {.arguments = reduce,
                .combine = Combiner<Total>(reduce.kind, reduce.x.dtype),
                .threads = {.team = team, .results = Divisor(reduce.totals)}});
}

template <typename Total, int kWidth>
void enqueue_columns(const ReduceArguments& reduce, Queue& queue) {
  constexpr int kFewestPackets = 8;  // They fill a sector or more.
  const int all_packets = reduce.totals / kWidth;
  const auto blocks_of = [&](int packets) { return (all_packets + packets - 1) / packets; };
  // Narrow blocks have more slices, and there are more of them.
  int packets = kColumnThreads;
  while (packets > kFewestPackets && kColumnThreads / packets < reduce.part_length &&
         (packets > kWarpSize ||
          std::int64_t{reduce.parts} * blocks_of(packets) < queue.limits().multiprocessors)) {
    packets /= 2;
  }
  packets = std::min<int>(packets, std::bit_ceil(static_cast<unsigned>(all_packets)));
  queue.launch(reduce_columns<Total, kWidth>,
               {.blocks = std::int64_t{reduce.parts} * blocks_of(packets),
                .threads = kColumnThreads,
                .shared_bytes = kWidth * kColumnThreads * static_cast<int>(sizeof(Total))},
               {.arguments = reduce,
                .combine = Combiner<Total>(reduce.kind, reduce.x.dtype),
                .threads = {.packets = Divisor(packets),
                            .slices = kColumnThreads / packets,
                            .blocks_per_part = Divisor(blocks_of(packets))}});
}

}  // namespace

void enqueue(const ReduceArguments& arguments, Queue& queue) {
  const StridedIndex& kept = arguments.kept;
  const StridedIndex& reduced = arguments.reduced;
  const bool by_columns = kept.axis(0).stride == 1;
  if (by_columns && has_packets(arguments, kept, reduced) &&
      is_aligned(arguments.result.address, kVectorBytes)) {
    enqueue_columns<double, 4>(arguments, queue);
  } else if (arguments.part_length % 4 == 0 && has_packets(arguments, reduced, kept)) {
    enqueue_rows<double, 4>(arguments, queue);
  } else {
    visit_total(arguments.x.dtype, [&]<typename Total>() {
      (by_columns ? enqueue_columns<Total, 1> : enqueue_rows<Total, 1>)(arguments, queue);
    });
  }
}

}  // namespace mxc::cuda
