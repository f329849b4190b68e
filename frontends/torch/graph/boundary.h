// Cuts a module's calls out of a program, for --replace.
#pragma once

#include <memory>
#include <string>

#include "frontends/torch/program.h"

namespace mxc::from_torch {

// Makes each call of the module at `path` one node that calls `replacement`. Raises an Error if
// there is no such module, or if it is not certain what a call takes and gives.
void replace_module(Program& program, const std::string& path,
                    const std::shared_ptr<const Program>& replacement);

}  // namespace mxc::from_torch
