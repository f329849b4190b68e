// Cuts the surroundings of a wrong rewrite out of a model, as a test that fails.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "compiler/blame/replay.h"

namespace mxc {

struct Reproducer {
  std::string ir;
  std::int64_t nodes = 0;  // Constants included.
  Site site;               // The suspect that it is built around.
  bool has_real_weights = false;
  bool has_real_inputs = false;
  std::string failure;  // What the check says of it.
};

// Returns a small candidate that fails as `mxc-opt --pass=PASS --check --tol=TOLERANCE` would
// have it fail, with the step's rule firing. `inputs` are those on which the whole model is wrong.
std::optional<Reproducer> find_reproducer(const Scene& scene, const Pass& pass,
                                          std::span<const Tensor> inputs, double tolerance);

}  // namespace mxc
