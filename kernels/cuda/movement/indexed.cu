// Gathers and scatters.
//
// A gather moves wide words where neighbours share their index, as in the rows of a table.
//
// A scatter takes three launches and a scratch word for each element, and is deterministic. To
// replace, each update claims its element with an integer atomic maximum of its position, so the
// last one wins. The other modes combine in 64 bits, as the interpreter does, and in order along
// each line of the axis. A line has a thread or, where they are few and long, several warps.
#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/cuda/elementwise/wide.cuh"
#include "kernels/cuda/movement/arguments.h"
#include "kernels/cuda/movement/words.cuh"
#include "kernels/cuda/simt/collectives.cuh"
#include "kernels/cuda/simt/faults.cuh"

namespace mxc::cuda {
namespace {

// The warps that keep a multiprocessor busy. Reasoned, not measured.
constexpr int kWarpsToFill = 32;

MXC_DEVICE std::int64_t index_at(const Lookup& lookup, std::int64_t position) {
  const std::int64_t offset = lookup.index.offset(position);
  return lookup.index_type == DType::kI64
             ? load(reinterpret_cast<const std::int64_t*>(lookup.indices) + offset)
             : load(reinterpret_cast<const std::int32_t*>(lookup.indices) + offset);
}

// Calls `use` with the offset in the table, unless the position's index is out of range.
template <typename Use>
MXC_DEVICE void look_up(const Lookup& lookup, std::int64_t position, std::int64_t index,
                        const Use& use) {
  const std::int64_t base = lookup.base.offset(position);
  if (const std::int64_t entry = checked_position(index, lookup.length, lookup.fault); entry >= 0) {
    use(base + (entry * lookup.stride));
  }
}

struct GatherParameters : GatherArguments {
  Words words;
};

template <typename Word>
__global__ void __launch_bounds__(kMoveThreads)
    gather_words(const __grid_constant__ GatherParameters p) {
  Held<Word, std::int64_t> indices{};
  for_each_word<Word>(p.words, block_index(), [&](int i, std::int64_t position) {
    indices[i] = index_at(p.lookup, position);
  });
  fill_words<Word>(p.words, p.result, p.element_bytes, [&](int i, std::int64_t position) {
    Word word{};
    look_up(p.lookup, position, indices[i],
            [&](std::int64_t offset) { word = load_word<Word>(p.data, offset, p.element_bytes); });
    return word;
  });
}

// The scratch starts as 0 where updates replace, and else as the wide elements of the data.
__global__ void __launch_bounds__(kMoveThreads)
    start_scatter(const __grid_constant__ ScatterArguments p) {
  if (const std::int64_t i = index_in_grid(); i < p.size) {
    store(p.scratch + i, p.mode == ScatterMode::kReplace ? Wide{0} : load_wide(p.dtype, p.data, i));
  }
}

__global__ void __launch_bounds__(kMoveThreads)
    claim_elements(const __grid_constant__ ScatterArguments p) {
  if (const std::int64_t i = index_in_grid(); i < p.outer * p.steps * p.inner) {
    look_up(p.lookup, i, index_at(p.lookup, i), [&](std::int64_t offset) {
      atomic_max(p.scratch + offset, static_cast<std::uint64_t>(i + 1));
    });
  }
}

__global__ void __launch_bounds__(kMoveThreads)
    replace_elements(const __grid_constant__ ScatterArguments p) {
  if (const std::int64_t i = index_in_grid(); i < p.size) {
    const auto claim = static_cast<std::int64_t>(load(p.scratch + i));
    visit_element(p.dtype, [&]<typename T>(T) {
      const T* element = claim > 0 ? reinterpret_cast<const T*>(p.updates) + (claim - 1)
                                   : reinterpret_cast<const T*>(p.data) + i;
      store(reinterpret_cast<T*>(p.result) + i, load(element));
    });
  }
}

// Sums and products of integers are unsigned, so that they wrap.
template <typename T, typename Arithmetic = T>
MXC_DEVICE Wide combine(ScatterMode mode, Wide old, Wide update) {
  switch (mode) {
    case ScatterMode::kAdd:
      return std::bit_cast<Wide>(std::bit_cast<Arithmetic>(old) +
                                 std::bit_cast<Arithmetic>(update));
    case ScatterMode::kMultiply:
      return std::bit_cast<Wide>(std::bit_cast<Arithmetic>(old) *
                                 std::bit_cast<Arithmetic>(update));
    case ScatterMode::kMin:
      return std::bit_cast<Wide>(Min()(std::bit_cast<T>(update), std::bit_cast<T>(old)));
    default:
      return std::bit_cast<Wide>(Max()(std::bit_cast<T>(update), std::bit_cast<T>(old)));
  }
}

MXC_DEVICE void combine_into(const ScatterArguments& p, std::int64_t offset, Wide update) {
  const Wide old = load(p.scratch + offset);
  if (holds_floats(p.dtype)) {
    store(p.scratch + offset, combine<double>(p.mode, old, update));
  } else if (p.dtype == DType::kU64) {
    store(p.scratch + offset, combine<Wide>(p.mode, old, update));
  } else {
    store(p.scratch + offset, combine<std::int64_t, Wide>(p.mode, old, update));
  }
}

// The position of a line's first update. Updates of different lines never meet.
MXC_DEVICE std::int64_t start_of_line(const ScatterArguments& p, std::int64_t line) {
  return (line / p.inner * p.steps * p.inner) + (line % p.inner);
}

__global__ void __launch_bounds__(kMoveThreads)
    combine_short_lines(const __grid_constant__ ScatterArguments p) {
  const std::int64_t line = index_in_grid();
  if (line >= p.outer * p.inner) {
    return;
  }
  const std::int64_t start = start_of_line(p, line);
  for (std::int64_t step = 0; step < p.steps; ++step) {
    const std::int64_t position = start + (step * p.inner);
    const Wide update = load_wide(p.dtype, p.updates, position);
    look_up(p.lookup, position, index_at(p.lookup, position),
            [&](std::int64_t offset) { combine_into(p, offset, update); });
  }
}

struct LongLineParameters : ScatterArguments {
  std::int64_t owners = 1;  // The warps of a line: a power of two.
};

// Each warp of a line reads all its indices, and applies the updates of the entries that it owns.
__global__ void __launch_bounds__(kMoveThreads)
    combine_long_lines(const __grid_constant__ LongLineParameters p) {
  const std::int64_t warp = index_in_grid() / kWarpSize;
  if (warp >= p.outer * p.inner * p.owners) {
    return;
  }
  const std::int64_t start = start_of_line(p, warp / p.owners);
  const std::int64_t base = p.lookup.base.offset(start);
  for (std::int64_t first = 0; first < p.steps; first += kWarpSize) {
    const std::int64_t step = first + lane_index();
    const std::int64_t position = start + (step * p.inner);
    const std::int64_t entry = step < p.steps ? checked_position(index_at(p.lookup, position),
                                                                 p.lookup.length, p.lookup.fault)
                                              : -1;
    const bool owned = entry >= 0 && ((entry ^ warp) & (p.owners - 1)) == 0;
    const Wide update = owned ? load_wide(p.dtype, p.updates, position) : 0;
    for (std::uint32_t waiting = ballot(owned); waiting != 0; waiting &= waiting - 1) {
      const std::uint32_t lowest = waiting & (0 - waiting);
      if (lowest == 1U << lane_index()) {
        combine_into(p, base + (entry * p.lookup.stride), update);
      }
      sync_warp();
    }
  }
}

__global__ void __launch_bounds__(kMoveThreads)
    narrow_elements(const __grid_constant__ ScatterArguments p) {
  if (const std::int64_t i = index_in_grid(); i < p.size) {
    const Wide value = load(p.scratch + i);
    visit_element(p.dtype, [&]<typename T>(T) {
      store(reinterpret_cast<T*>(p.result) + i, from_wide<T>(value));
    });
  }
}

}  // namespace

void enqueue(const GatherArguments& arguments, Queue& queue) {
  const Lookup& lookup = arguments.lookup;
  const Words words =
      Words::widest(lookup.base.size(), arguments.element_bytes, [&](int elements, int bytes) {
        return lookup.index.axis(0).stride == 0 && lookup.index.keeps_groups(elements) &&
               lookup.base.has_vectors(elements) && lookup.stride % elements == 0 &&
               is_aligned(arguments.data, bytes) && is_aligned(arguments.result, bytes);
      });
  visit_word(words.bytes, [&]<typename Word>(Word) {
    queue.launch(gather_words<Word>, words.geometry(), GatherParameters{arguments, words});
  });
}

void enqueue(const ScatterArguments& arguments, Queue& queue) {
  const auto threads = [](std::int64_t count) {
    return Geometry{.blocks = blocks_for(count, kMoveThreads), .threads = kMoveThreads};
  };
  const std::int64_t lines = arguments.outer * arguments.inner;
  queue.launch(start_scatter, threads(arguments.size), arguments);
  if (arguments.mode == ScatterMode::kReplace) {
    queue.launch(claim_elements, threads(lines * arguments.steps), arguments);
    queue.launch(replace_elements, threads(arguments.size), arguments);
    return;
  }
  const std::int64_t warps = std::int64_t{queue.limits().multiprocessors} * kWarpsToFill;
  if (arguments.steps >= kWarpSize && lines > 0 && lines <= warps) {
    const auto owners = static_cast<std::int64_t>(
        std::bit_floor<std::uint64_t>(std::min(warps / lines, arguments.lookup.length)));
    queue.launch(combine_long_lines, threads(lines * owners * kWarpSize),
                 LongLineParameters{arguments, owners});
  } else {
    queue.launch(combine_short_lines, threads(lines), arguments);
  }
  queue.launch(narrow_elements, threads(arguments.size), arguments);
}

}  // namespace mxc::cuda
