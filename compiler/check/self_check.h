// Checks a compiled model against the graph that it came from, on the reference interpreter.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "compiler/check/comparison.h"
#include "compiler/observer.h"
#include "compiler/options.h"
#include "compiler/source.h"

namespace mxc {

struct SelfCheckOptions {
  std::filesystem::path inputs;  // An .npz; if empty, small inputs are generated.
  std::optional<Tolerance> tolerance;
  EngineOptions engine;
};

struct SelfCheck {
  Comparison comparison;
  // If not empty, nothing was compared; this says why, and what to do about it.
  std::string unchecked;
};

// `least`, or more if the graph has 16-bit floats or quantises, times each output's magnitude.
Tolerance tolerance_for(const Module& module, double least);

// Where the options give none: tolerance_for(module, 1e-3), or more where a GPU computes in TF32.
Tolerance default_tolerance(const Source& source, const EngineOptions& engine);

// Raises an Error of kind kCheck if `compiled` refuses inputs that the source accepts.
SelfCheck check_against_source(const Source& source, const Module& compiled,
                               const SelfCheckOptions& options, const Observer& observer);

}  // namespace mxc
