// Finds sizes that a model accepts.
#pragma once

#include <cstdint>
#include <optional>

#include "ir/module.h"

namespace mxc {

struct SizePreference {
  std::int64_t leading = 1;  // For a symbol that is on no axis but the first, as a batch is.
  std::int64_t other = 1;
  // Equal sizes hide a swapped axis, so a check wants each symbol to have its own.
  bool distinct = false;
  // If set, takes the place of `other` for a symbol that only masks have.
  std::optional<std::int64_t> mask_only;
};

// Values within the symbols' ranges that satisfy the outermost guards: for each symbol, the first
// that works from its preferred size upwards, or failing that downwards. The search is bounded, and
// gives nothing if it finds none.
std::optional<Bindings> choose_sizes(const Module& module, const SizePreference& preference);

}  // namespace mxc
