// Checks that passes have kept a model's meaning, with no kernels involved.
#pragma once

#include <string>

#include "compiler/source.h"

namespace mxc {

// Both are empty if the check passes.
struct PassCheck {
  std::string unchecked;  // Why nothing was compared.
  std::string failure;
};

// Runs the source and `module` on the interpreter, on generated inputs. `tolerance` is a share of
// an output's magnitude. A counter-example of `check-rules` brings its own inputs and criterion.
PassCheck check_passes(const Source& source, const Module& module, double tolerance,
                       const Observer& observer);

}  // namespace mxc
