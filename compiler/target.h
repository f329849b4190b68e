// What a model is compiled for, and how an .mxc records that.
#pragma once

#include "compiler/options.h"
#include "runtime/file/model_file.h"

namespace mxc {

struct Target {
  bool is_gpu() const { return processor != Processor::kCpu; }

  Processor processor = Processor::kCpu;
  bool tf32 = false;  // Whether f32 products may round their operands to TF32.
};

// The manifest's entries. There is one for `tf32` only if it is set.
Manifest manifest_of(const Target& target);
// Raises an Error if a later release has written a target that this one lacks.
Target target_in(const Manifest& manifest);

// The model's own target, or the one that the options ask for: no graph is bound to a back end.
Target choose_target(const Target& own, const CompileOptions& options);

}  // namespace mxc
