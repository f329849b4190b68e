// Writes a part of a model as text that needs no other file.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "ir/module.h"

namespace mxc {

struct Excerpt {
  std::string ir;
  std::int64_t nodes = 0;  // Constants included.
  bool has_real_weights = false;
};

// Unless `keeps_weights`, each large float constant becomes random, with its mean and variance.
//
// `pinned` is empty, or has a value for each input. Those are then written in, each behind a
// `select` between the value and itself, so that no pass takes it for a constant.
//
// Raises an Error if the text would be too long to be of use.
Excerpt write_excerpt(const Module& module, std::span<const Tensor> pinned, bool keeps_weights);

}  // namespace mxc
