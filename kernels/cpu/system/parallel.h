// Loops on a session's threads, and the floating-point mode in which kernels compute.
//
// Inside a loop subnormals are flushed to zero, since they can slow arithmetic down a
// hundredfold. Every thread gets its own mode back afterwards.
#pragma once

#include <cstdint>
#include <numeric>

#include "kernels/cpu/support/function_ref.h"
#include "kernels/cpu/support/range.h"
#include "runtime/backend.h"

namespace mxc::cpu {

// Calls `body(items, thread)` with disjoint ranges that cover [0, count). Each of the stream's
// threads works through its own share in order, and then helps those that are behind.
// `item_cost` is an item's rough cost in CPU cycles: small jobs stay on the calling thread. If
// bodies throw, the exception of the first range is thrown here. So is Cancelled, between ranges.
void parallel_for(const Launch& launch, std::int64_t count, std::int64_t item_cost,
                  FunctionRef<void(Range items, int thread)> body);

// Into how many parts each of `items` equal jobs must be cut to keep the threads evenly busy.
inline std::int64_t shares_of_each(std::int64_t items, int threads) {
  constexpr std::int64_t kPlenty = 8;
  return items >= kPlenty * threads ? 1 : threads / std::gcd(items, threads);
}

}  // namespace mxc::cpu
