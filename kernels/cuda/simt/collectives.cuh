// Combining one value from each thread of a warp or a block.
#pragma once

#include <cstdint>

#include "kernels/cuda/simt/instructions.cuh"

namespace mxc::cuda {

MXC_DEVICE int lane_index() { return thread_index() % kWarpSize; }
MXC_DEVICE int warp_index() { return thread_index() / kWarpSize; }

MXC_DEVICE std::int64_t index_in_grid() {
  return (std::int64_t{block_index()} * block_size()) + thread_index();
}

struct Sum {
  template <typename T>
  MXC_DEVICE T operator()(T a, T b) const {
    return a + b;
  }
};

// These two give NaN if either is.
struct Max {
  template <typename T>
  MXC_DEVICE T operator()(T a, T b) const {
    return a > b || a != a ? a : b;  // NOLINT(misc-redundant-expression)
  }
};
struct Min {
  template <typename T>
  MXC_DEVICE T operator()(T a, T b) const {
    return a < b || a != a ? a : b;  // NOLINT(misc-redundant-expression)
  }
};

// Over each group of kLanes neighbouring lanes, all of which get the result.
template <int kLanes = kWarpSize, typename T, typename Combine>
MXC_DEVICE T reduce_lanes(T value, Combine combine, Site site = {}) {
#pragma unroll
  for (int mask = kLanes / 2; mask > 0; mask /= 2) {
    value = combine(value, shuffle_xor(value, mask, site));
  }
  return value;
}

// All threads get the result. `partials` is shared memory with an element for each warp, and is
// free again on return.
template <typename T, typename Combine>
MXC_DEVICE T reduce_block(T value, Combine combine, T identity, T* partials, Site site = {}) {
  value = reduce_lanes(value, combine, site);
  if (lane_index() == 0) {
    store(partials + warp_index(), value, site);
  }
  sync_block(site);
  value = lane_index() < block_size() / kWarpSize ? load(partials + lane_index(), site) : identity;
  sync_block(site);
  return reduce_lanes(value, combine, site);
}

}  // namespace mxc::cuda
