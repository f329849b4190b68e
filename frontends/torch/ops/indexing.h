// Advanced indexing, which reading and writing share.
#pragma once

#include <cstdint>

#include "frontends/torch/ops/call.h"

namespace mxc::from_torch {

// A tensor arranged so that a list of index tensors becomes one index along one axis.
struct Indexed {
  // Puts a tensor of the type of `data` back into the original's arrangement.
  Value* restore(Builder& builder, Value* changed) const;

  Value* data = nullptr;
  Value* places = nullptr;  // Its axes take the place of `axis` in what is read or written.
  std::int64_t axis = 0;
  Axes order;   // The original's axes, in the order that `data` has them.
  Shape sizes;  // Their sizes.
};
// A null index takes its whole axis, and a bool one as many axes as it has.
Indexed apply_indices(Call& call, Value* x, const Values& indices);

// For each position below `length`, how many of the `starts`, from 0 to `length`, are at or
// before it.
Formula count_starts(Builder& builder, Value* starts, const Dim& length);

}  // namespace mxc::from_torch
