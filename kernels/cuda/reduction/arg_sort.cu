// A merge sort by ranks, with a thread for each element. The first launch orders short runs: an
// element counts those of its run that precede it. Each later one merges pairs of runs: an element
// finds by bisection how many of the other run precede it. The last writes the positions.
//
// Entries are a key and a position, so no two are equal and the order is stable. The run length is
// reasoned, and not measured.
#include <bit>
#include <cstdint>

#include "kernels/cuda/reduction/arguments.h"
#include "kernels/cuda/reduction/totals.cuh"

namespace mxc::cuda {
namespace {

constexpr int kThreads = 128;
constexpr std::uint64_t kSign = std::uint64_t{1} << 63U;

using Entry = Vector<std::uint64_t, 2>;
static_assert(sizeof(Entry) == ArgSortArguments::kEntryBytes);

struct SortParameters {
  ArgSortArguments arguments;
  bool floats = false;
  std::int64_t run = 0;  // The length of the runs that this launch leaves.
  const Entry* from = nullptr;
  Entry* to = nullptr;  // Null in the last launch.
};

// This thread's element, and the run that it ends up in.
struct Place {
  std::int64_t line;
  std::int64_t position;
  std::int64_t first;
  std::int64_t end;
};

MXC_DEVICE Place place_of_thread(const SortParameters& p) {
  const std::int64_t length = p.arguments.lines.length;
  const std::int64_t element = (std::int64_t{block_index()} * kThreads) + thread_index();
  const std::int64_t position = element % length;
  const std::int64_t first = position - (position % p.run);
  return {.line = element / length,
          .position = position,
          .first = first,
          .end = first + p.run < length ? first + p.run : length};
}

MXC_DEVICE std::int64_t offset_of(const AxisLines& lines, std::int64_t line,
                                  std::int64_t position) {
  return lines.start_of(static_cast<int>(line)) + (position * lines.inner.value());
}

// Both zeros get one key, and so do all NaNs.
MXC_DEVICE std::uint64_t key_of(double x) {
  const auto bits = std::bit_cast<std::uint64_t>(x);
  const std::uint64_t magnitude = bits & ~kSign;
  // NOLINTNEXTLINE(misc-redundant-expression)
  if (x != x) {
    return ~std::uint64_t{0};
  }
  return bits == magnitude ? kSign + magnitude : kSign - magnitude;
}

MXC_DEVICE Entry read_entry(const SortParameters& p, std::int64_t line, std::int64_t position) {
  const TypedInput& x = p.arguments.x;
  const std::int64_t offset = offset_of(p.arguments.lines, line, position);
  const std::uint64_t key = p.floats
                                ? key_of(load_total<double>(x, offset))
                                : static_cast<std::uint64_t>(load_total<std::int64_t>(x, offset)) ^
                                      (x.dtype == DType::kU64 ? 0 : kSign);
  return {{p.arguments.descending ? ~key : key, static_cast<std::uint64_t>(position)}};
}

MXC_DEVICE bool precedes(const Entry& a, const Entry& b) {
  return a[0] < b[0] || (a[0] == b[0] && a[1] < b[1]);
}

MXC_DEVICE void write_entry(const SortParameters& p, std::int64_t line, std::int64_t rank,
                            const Entry& entry) {
  const AxisLines& lines = p.arguments.lines;
  if (p.to != nullptr) {
    store(p.to + (line * lines.length) + rank, entry);
  } else {
    store(p.arguments.result + offset_of(lines, line, rank), static_cast<std::int64_t>(entry[1]));
  }
}

__global__ void __launch_bounds__(kThreads) sort_runs(const __grid_constant__ SortParameters p) {
  const auto [line, position, first, end] = place_of_thread(p);
  if (line >= p.arguments.lines.count) {
    return;
  }
  const Entry own = read_entry(p, line, position);
  std::int64_t rank = first;
  for (std::int64_t other = first; other < end; ++other) {
    rank += precedes(read_entry(p, line, other), own) ? 1 : 0;
  }
  write_entry(p, line, rank, own);
}

__global__ void __launch_bounds__(kThreads) merge_runs(const __grid_constant__ SortParameters p) {
  const auto [line, position, first, end] = place_of_thread(p);
  if (line >= p.arguments.lines.count) {
    return;
  }
  const Entry* entries = p.from + (line * p.arguments.lines.length);
  const Entry own = load(entries + position);
  const std::int64_t middle = first + (p.run / 2) < end ? first + (p.run / 2) : end;
  std::int64_t low = position < middle ? middle : first;
  std::int64_t high = position < middle ? end : middle;
  while (low < high) {
    const std::int64_t probe = (low + high) / 2;
    if (precedes(load(entries + probe), own)) {
      low = probe + 1;
    } else {
      high = probe;
    }
  }
  // Those that precede it in its own run and in the other, whichever of the two comes first.
  write_entry(p, line, position + low - middle, own);
}

}  // namespace

void enqueue(const ArgSortArguments& arguments, Queue& queue) {
  const std::int64_t elements = std::int64_t{arguments.lines.count} * arguments.lines.length;
  const Geometry geometry{.blocks = (elements + kThreads - 1) / kThreads, .threads = kThreads};
  auto* const scratch = reinterpret_cast<Entry*>(arguments.scratch);
  SortParameters p{.arguments = arguments,
                   .floats = holds_floats(arguments.x.dtype),
                   .run = ArgSortArguments::kFirstRun};
  do {
    const bool is_last = p.run >= arguments.lines.length;
    p.to = is_last ? nullptr : scratch + (p.from == scratch ? elements : 0);
    queue.launch(p.from == nullptr ? sort_runs : merge_runs, geometry, p);
    p.from = p.to;
    p.run *= 2;
  } while (p.from != nullptr);
}

}  // namespace mxc::cuda
