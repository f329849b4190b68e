// Proves that a tensor depends on a query i and a key j only through i - j, by computing it once
// for each distance.
#pragma once

#include <utility>
#include <vector>

#include "passes/fuse/placement.h"
#include "passes/simplify/ramp.h"

namespace mxc {

// The proof starts from ramps that rise along the queries as they fall along the keys, and from
// constants whose diagonals are even. It goes through views, elementwise ops and table lookups.
class DistanceReader {
 public:
  // Each distance must occur, or what is computed for it could fail where the model does not. So
  // there may be no queries only if there are no keys, and the other way round.
  DistanceReader(Builder& builder, Dim queries, Dim keys);

  // The elements by head and by distance, numbered as in `relative_attention`. Either axis may have
  // the size 1. Null if there is no proof.
  Value* read(const Placed& placed);

  const Dim& count() const { return count_; }

 private:
  Value* compute(const Placed& placed);
  Value* read_ramp(const Ramp& ramp, const Placed& placed);
  Value* read_comparison(const Placed& placed);
  Value* read_elementwise(const Placed& placed);
  Value* read_lookup(const Placed& placed);
  Value* read_constant(const Placed& placed);

  Builder* builder_;
  Dim queries_;
  Dim keys_;
  Dim count_;
  std::vector<std::pair<Placed, Value*>> known_;
  // Bounds the work and the depth of the proofs. Logarithmic buckets take about 40 nodes.
  int nodes_left_ = 256;
};

}  // namespace mxc
