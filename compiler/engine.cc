#include "compiler/engine.h"

#include <utility>

#include "compiler/report/plugin_report.h"
#include "ir/interpreter.h"
#include "ir/ops/registry.h"
#include "kernels/cpu/backend.h"
#include "kernels/cuda/backend.h"
#include "plugin/backend.h"
#include "plugin/plugin.h"
#include "runtime/session.h"

namespace mxc {
namespace {

std::string_view target_name(const EngineOptions& options) {
  return format_as(options.gpu ? Processor::kCuda : Processor::kCpu);
}

// It lowers models, but may be unable to run them.
std::shared_ptr<const Backend> bare_backend_for_planning(const Target& target) {
  return target.is_gpu() ? cuda::make_backend(nullptr, {.tf32 = target.tf32}) : cpu::make_backend();
}

std::shared_ptr<const Backend> backend_for_planning(const Target& target) {
  return host::with_plugin_kernels(bare_backend_for_planning(target), format_as(target.processor));
}

// An op that has no kernel for any target is meant to run without.
void warn_of_declined_nodes(const Module& module, const EngineOptions& options,
                            const Observer& observer) {
  for (const PluginUse& use :
       host::plugin_uses(module, *bare_backend_of(options), target_name(options))) {
    if (!use.declined.empty() && !host::plugin_op(*ops::find(use.op))->kernels.empty()) {
      observer.warn(use_text(use));
    }
  }
}

}  // namespace

EngineOptions open_target(const Target& target, EngineOptions options, const Observer& observer) {
  if (target.is_gpu() && !options.interpret) {
    observer.stage("opening the GPU");
    options.gpu = cuda::make_backend(cuda::open_device(), {.tf32 = target.tf32});
  }
  return options;
}

std::shared_ptr<const Backend> bare_backend_of(const EngineOptions& options) {
  return options.gpu ? options.gpu : cpu::make_backend();
}

std::shared_ptr<const Backend> backend_of(const EngineOptions& options) {
  return host::with_plugin_kernels(bare_backend_of(options), target_name(options));
}

std::string device_name(const EngineOptions& options) {
  return options.interpret ? "interpreter" : backend_of(options)->name();
}

Engine make_engine(const Module& module, const EngineOptions& options, const Observer& observer) {
  if (options.interpret) {
    return [copy = std::make_shared<const Module>(clone(module))](std::span<const Tensor> inputs) {
      return interpret(*copy, inputs);
    };
  }
  auto session = std::make_shared<Session>(prepare_model(clone(module), options, observer),
                                           SessionOptions{.threads = options.threads});
  return [session](std::span<const Tensor> inputs) { return session->run(inputs); };
}

std::shared_ptr<const Model> prepare_model(Module module, const EngineOptions& options,
                                           const Observer& observer) {
  observer.stage("lowering");
  warn_of_declined_nodes(module, options, observer);
  return std::make_shared<const Model>(std::move(module), backend_of(options));
}

FallbackOps fallback_ops(const Module& module, const Target& target) {
  return fallback_ops(module, *backend_for_planning(target));
}

PluginUses plugin_uses(const Module& module, const Target& target) {
  return host::plugin_uses(module, *bare_backend_for_planning(target), format_as(target.processor));
}

std::string plan_text(Module module, const Target& target, const Observer& observer) {
  observer.stage("planning");
  return Model(std::move(module), backend_for_planning(target)).plan_text();
}

}  // namespace mxc
