// Runs a module on a back end or on the reference interpreter.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "compiler/observer.h"
#include "compiler/options.h"
#include "compiler/target.h"
#include "plugin/usage.h"
#include "runtime/model.h"

namespace mxc {

// From a model's inputs to its outputs, each in the model's order.
using Engine = std::function<Tensors(std::span<const Tensor>)>;

// `options` with the target's GPU open, unless they interpret. Raises an Error of kind kResource
// that says why this machine cannot run the target.
EngineOptions open_target(const Target& target, EngineOptions options, const Observer& observer);

// The options' GPU, or else the CPU.
std::shared_ptr<const Backend> bare_backend_of(const EngineOptions& options);
// The same with the kernels of plug-ins.
std::shared_ptr<const Backend> backend_of(const EngineOptions& options);

// For reports: "cpu (AVX2)", "cuda (NVIDIA H100 PCIe, sm_90)" or "interpreter".
std::string device_name(const EngineOptions& options);

// The engine has its own copy of the graph.
Engine make_engine(const Module& module, const EngineOptions& options, const Observer& observer);

// Lowers the module for the options' back end. Warns of nodes that a plug-in's kernel declines.
std::shared_ptr<const Model> prepare_model(Module module, const EngineOptions& options,
                                           const Observer& observer);

// These need no GPU. They raise an Error that names a node which the target cannot take.

// The ops that run on their reference evaluator.
FallbackOps fallback_ops(const Module& module, const Target& target);
PluginUses plugin_uses(const Module& module, const Target& target);
// The kernel calls, one a line.
std::string plan_text(Module module, const Target& target, const Observer& observer);

}  // namespace mxc
