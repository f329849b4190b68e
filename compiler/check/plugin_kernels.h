// Checks the kernels of plug-ins against what their ops mean.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "compiler/check/comparison.h"
#include "compiler/options.h"
#include "ir/module.h"

namespace mxc {

struct KernelCheck {
  std::int64_t checked = 0;   // Launches. A node whose results are empty has none.
  std::int64_t declined = 0;  // Nodes.
};

// Runs the module on the options' back end. Each launch of a plug-in's kernel works in dirty memory
// between guard bands, and is compared with the reference interpreter on the same operands. Raises
// an Error of kind kCheck that names the node and the plug-in. It does nothing if the options
// interpret, or if the module has no op of a plug-in.
//
// A float may be off by 1e-3 of its result's magnitude, by 16 roundings of its type, or by
// `tolerance`.
KernelCheck check_plugin_kernels(const Module& module, std::span<const Tensor> inputs,
                                 const EngineOptions& options,
                                 const std::optional<Tolerance>& tolerance = {});

}  // namespace mxc
