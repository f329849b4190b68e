// The position of each line's minimum or maximum. A team takes a line: each member finds its own
// extreme, and the members that hold the line's agree on the first or last position.
#include <cstdint>
#include <limits>

#include "kernels/cuda/reduction/arguments.h"
#include "kernels/cuda/reduction/totals.cuh"

namespace mxc::cuda {
namespace {

template <typename Total>
struct ArgReduceParameters {
  ArgReduceArguments arguments;
  Combiner<Total> combine;
  RowTeam team;
};

// Whether `a` lies strictly further out than `b`. A NaN lies furthest.
template <typename Total>
MXC_DEVICE bool beats(Reduction kind, Total a, Total b) {
  // NOLINTNEXTLINE(misc-redundant-expression)
  return b == b && (a != a || (kind == Reduction::kMin ? a < b : a > b));
}

template <typename Total>
__global__ void __launch_bounds__(RowTeam::kLargest)
    arg_reduce_lines(const __grid_constant__ ArgReduceParameters<Total> p) {
  constexpr int kNowhere = std::numeric_limits<int>::max();
  const auto& [x, result, lines, kind, last_of_ties] = p.arguments;
  const bool has_line = p.team.row() < lines.count;
  const std::int64_t start = has_line ? lines.start_of(static_cast<int>(p.team.row())) : 0;
  const int length = has_line ? lines.length : 0;

  // The last of ties is the first in a line that is read backwards.
  const int origin = last_of_ties ? length - 1 : 0;
  const int direction = last_of_ties ? -1 : 1;
  Total best = p.combine.identity();
  int found_at = p.team.member() < length ? p.team.member() : kNowhere;
#pragma unroll 4
  for (int i = p.team.member(); i < length; i += p.team.size()) {
    const std::int64_t position = origin + (direction * i);
    const auto value = load_total<Total>(x, start + (position * lines.inner.value()));
    if (beats(kind, value, best)) {
      best = value;
      found_at = i;
    }
  }
  const Total extreme = p.team.reduce(best, p.combine, p.combine.identity());
  found_at = p.team.reduce(beats(kind, extreme, best) ? kNowhere : found_at, Min{}, kNowhere);
  if (has_line && p.team.member() == 0) {
    store(result + p.team.row(), std::int64_t{origin + (direction * found_at)});
  }
}

}  // namespace

void enqueue(const ArgReduceArguments& arguments, Queue& queue) {
  constexpr int kShare = 16;
  const RowTeam team = team_for_lines(arguments.lines, kShare, queue.limits());
  visit_total(arguments.x.dtype, [&]<typename Total>() {
    queue.launch(arg_reduce_lines<Total>, team.geometry(arguments.lines.count),
                 {.arguments = arguments,
                  .combine = Combiner<Total>(arguments.kind, arguments.x.dtype),
                  .team = team});
  });
}

}  // namespace mxc::cuda
