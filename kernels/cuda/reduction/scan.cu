// Running totals along an axis. A team takes a line, one element for each member at a time: a scan
// within each warp, then over the warps, on top of the total so far.
#include <algorithm>
#include <cstdint>

#include "kernels/cuda/reduction/arguments.h"
#include "kernels/cuda/reduction/totals.cuh"

namespace mxc::cuda {
namespace {

template <typename Total>
struct ScanParameters {
  ScanArguments arguments;
  Combiner<Total> combine;
  RowTeam team;
};

// Returns `carry` combined with the values of the members up to this one, and combines all of them
// into `carry`.
template <typename Total>
MXC_DEVICE Total scan_team(const RowTeam& team, const Combiner<Total>& combine, Total value,
                           Total& carry) {
  const int lanes = team.is_block() ? kWarpSize : team.size();
  const int place = lane_index() & (lanes - 1);
  for (int distance = 1; distance < lanes; distance *= 2) {
    const Total earlier = shuffle(value, std::max(lane_index() - distance, 0));
    value = place >= distance ? combine(earlier, value) : value;
  }
  Total before = carry;
  if (team.is_block()) {
    auto* const warp_totals = reinterpret_cast<Total*>(shared_memory());
    if (place == kWarpSize - 1) {
      store(warp_totals + warp_index(), value);
    }
    sync_block();
    for (int warp = 0; warp < team.size() / kWarpSize; ++warp) {
      before = warp == warp_index() ? carry : before;
      carry = combine(carry, load(warp_totals + warp));
    }
    sync_block();
  } else {
    carry = combine(carry, shuffle(value, lane_index() | (lanes - 1)));
  }
  return combine(before, value);
}

template <typename Total>
__global__ void __launch_bounds__(RowTeam::kLargest)
    scan_lines(const __grid_constant__ ScanParameters<Total> p) {
  const AxisLines& lines = p.arguments.lines;
  const bool has_line = p.team.row() < lines.count;
  const std::int64_t start = has_line ? lines.start_of(static_cast<int>(p.team.row())) : 0;
  Total carry = p.combine.identity();
  for (int first = 0; first < lines.length; first += p.team.size()) {
    const int position = first + p.team.member();
    const std::int64_t index = start + (std::int64_t{position} * lines.inner.value());
    const bool has_element = has_line && position < lines.length;
    const Total value =
        has_element ? load_total<Total>(p.arguments.x, index) : p.combine.identity();
    const Total total = scan_team(p.team, p.combine, value, carry);
    if (has_element) {
      store_totals(p.arguments.result, index, Vector<Total, 1>{total});
    }
  }
}

}  // namespace

void enqueue(const ScanArguments& arguments, Queue& queue) {
  constexpr int kShare = 16;
  const RowTeam team = team_for_lines(arguments.lines, kShare, queue.limits());
  visit_total(arguments.x.dtype, [&]<typename Total>() {
    queue.launch(scan_lines<Total>, team.geometry(arguments.lines.count),
                 {.arguments = arguments,
                  .combine = Combiner<Total>(arguments.kind, arguments.x.dtype),
                  .team = team});
  });
}

}  // namespace mxc::cuda
