// Gives a back end the kernels of the loaded plug-ins.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "plugin/usage.h"
#include "runtime/backend.h"

namespace mxc::host {

// Whether any node, in regions too, has an op of a plug-in.
bool uses_plugins(const Graph& graph);

// Gives what runs in place of a plug-in's kernel for the node.
using KernelDecorator = std::function<Kernel(const Node& node, Kernel kernel)>;

// `target` is the back end's: "cpu" or "cuda". A kernel sees its node as the back end has adapted
// it. A fusion that it declines runs as a `fused` node would.
std::shared_ptr<const Backend> with_plugin_kernels(std::shared_ptr<const Backend> bare,
                                                   std::string_view target,
                                                   KernelDecorator decorate = {});

// What that back end would do with the module's nodes.
PluginUses plugin_uses(const Module& module, const Backend& bare, std::string_view target);

}  // namespace mxc::host
