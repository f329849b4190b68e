// Builds the nodes that decide, on each run, which tokens are computed.
#pragma once

#include "ir/clone.h"
#include "passes/trim/padding_proof.h"

namespace mxc {

// bool [batch, length], true for each token that is
//   - a key which some query does not hide, or
//   - taken by a reading or let through by a gate, or
//   - not finite in a float source, or
//   - in a sequence where a needed query has no open key, and so may give weight to any.
// Each sequence that has tokens keeps at least one.
//
// `cloner` has the copy of each value that is not late.
Value* kept_rows(Builder& builder, const PaddingProof& proof, const Cloner& cloner);

}  // namespace mxc
