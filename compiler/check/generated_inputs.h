// Makes up inputs for a model.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "compiler/check/sizes.h"
#include "ir/module.h"

namespace mxc {

// The values of inputs that are not masks. Indices always stay within their tables.
enum class Spread : std::uint8_t {
  kWide,      // Floats of both signs; integers from 0 up.
  kPositive,  // For models that divide by an input, or take its logarithm or root.
  kMinimal,   // Integers are 0, for models that compute positions from them.
};

struct InputRecipe {
  SizePreference sizes;
  Spread spread = Spread::kWide;
  bool padded = true;  // Whether masks end in zeros along their last axis.
  // Whether the third row of a mask also starts with zeros and has a hole, and the fourth is zeros.
  bool irregular = false;
};

// Offers the inputs of each recipe to `accept`, until it returns true. A graph does not show all
// that it asks of its inputs, so `accept` runs it on them: an Error about the inputs, or a lack of
// memory, moves on to the next recipe. The same module always gets the same inputs.
//
// Returns the first such obstacle; it is empty if there was none.
std::string search_inputs(const Module& module, std::span<const InputRecipe> recipes,
                          const std::function<bool(const Tensors&)>& accept);

}  // namespace mxc
