// What a user adds to the compiler: rule files and plug-ins.
#pragma once

#include <memory>

#include "compiler/options.h"

namespace mxc {

class PassSet;

// Loads the options' plug-ins, and then their rule files. Returns the built-in passes with theirs.
// Raises an Error if the options disable a pass that is not among them.
std::shared_ptr<const PassSet> load_extensions(const CompileOptions& options);

}  // namespace mxc
