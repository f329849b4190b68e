#include "compiler/optimization.h"

#include <algorithm>
#include <utility>

#include "compiler/extensions.h"
#include "compiler/pass_trace.h"
#include "ir/ops/joined_convolution.h"
#include "ir/outline.h"
#include "passes/pipeline.h"
#include "passes/simplify/simplify.h"
#include "passes/trim/unused_padding.h"

namespace mxc {
namespace {

std::vector<const Pass*> passes_for(const Source& source, const CompileOptions& options) {
  std::vector<const Pass*> passes = source.passes->pipeline(options.level_or_default());
  std::erase_if(passes, [](const Pass* pass) { return pass->late; });
  // It makes the linears that the precision passes work on.
  const Pass* epilogues = &source.passes->find("fuse-epilogues");
  if (lowers_precision(source, options) && std::ranges::find(passes, epilogues) == passes.end()) {
    passes.push_back(epilogues);
  }
  return without(std::move(passes), options.disabled_passes);
}

std::vector<const Pass*> late_passes_for(const Source& source, const CompileOptions& options) {
  std::vector<const Pass*> passes = source.passes->pipeline(options.level_or_default());
  std::erase_if(passes, [](const Pass* pass) { return !pass->late; });
  if (options.unused_padding) {
    passes.insert(passes.begin(), &source.passes->find(kZeroPadding));
  }
  return without(std::move(passes), options.disabled_passes);
}

Optimization run_and_record(Module module, const std::vector<const Pass*>& passes,
                            const CompileOptions& options, const Observer& observer) {
  Optimization result{.module = std::move(module)};
  PassTrace trace(options, observer);
  Census census = take_census(result.module);
  const auto start = [&](const Pass&, const Module&) { trace.start_pass(); };
  const auto record = [&](const Pass& pass, const Module& changed) {
    trace.end_pass(pass, changed);
    const Census before = std::exchange(census, take_census(changed));
    result.effects.push_back(effect_of(pass.name, before, census));
  };
  result.rewrites = run_passes(result.module, passes, {.before_each = start, .after_each = record});
  trace.finish();
  warn_of_idle_rules(passes, result.rewrites, observer);
  return result;
}

}  // namespace

PassEffect effect_of(std::string pass, const Census& before, const Census& after) {
  Histogram changes = after.ops;
  for (const auto& [op, count] : before.ops) {
    changes[op] -= count;
  }
  std::erase_if(changes, [](const auto& entry) { return entry.second == 0; });
  return {.pass = std::move(pass), .changes = std::move(changes)};
}

std::vector<const Pass*> all_passes_for(const Source& source, const CompileOptions& options) {
  std::vector<const Pass*> passes = passes_for(source, options);
  std::ranges::copy(late_passes_for(source, options), std::back_inserter(passes));
  return passes;
}

Optimization optimize_source(const Source& source, const CompileOptions& options,
                             const Observer& observer) {
  observer.stage("optimising");
  if (source.format != ModelFormat::kCompiled) {
    warn_of_idle_options(source, options, observer);
  }
  Module module = clone(source.module);
  // The precision passes know only plain convolutions.
  if (lowers_precision(source, options)) {
    decompose(*module.graph, [](const Node& node) { return node.is(ops::kJoinedConv); });
  }
  Optimization result =
      run_and_record(std::move(module), passes_for(source, options), options, observer);
  // Nor do they look for layers in a body.
  if (lowers_precision(source, options)) {
    inline_mixed_fusions(*result.module.graph);
  }
  return result;
}

Optimization run_late_passes(Module module, const Source& source, const CompileOptions& options,
                             const Observer& observer) {
  const std::vector<const Pass*> passes = late_passes_for(source, options);
  if (passes.empty()) {
    return {.module = std::move(module)};
  }
  Optimization result = run_and_record(std::move(module), passes, options, observer);
  if (options.unused_padding && outputs_with_zero_padding(result.module).empty()) {
    observer.warn("--unused-padding has no effect: no output has a row for each masked token");
  }
  return result;
}

Module in_own_precision(const Source& source, CompileOptions options, const Observer& observer) {
  if (source.format == ModelFormat::kCompiled) {
    if (options.level) {
      observer.warn(fmt::format("-O{} has no effect on a compiled model", *options.level));
    }
    if (!options.disabled_passes.empty()) {
      observer.warn("--disable-pass has no effect on a compiled model");
    }
    if (!lowers_precision(source, options)) {
      // One that is specialised for each run meets the passes then.
      if (!options.rule_files.empty() && !source.manifest.contains(kOutlineKey)) {
        observer.warn("--rules has no effect on a compiled model; give it to `mxc compile`");
      }
      return clone(source.module);
    }
    options.level = 0;
  }
  return optimize_source(source, options, observer).module;
}

Module in_wanted_precision(const Source& source, const CompileOptions& options,
                           const EngineOptions& engine, const Observer& observer) {
  if (!lowers_precision(source, options)) {
    return in_own_precision(source, options, observer);
  }
  Batches calibration = prepare_conversion(source.module, options.lowering, observer);
  Conversion result =
      convert_precision(in_own_precision(source, options, observer), std::move(calibration),
                        options, {.engine = engine, .for_gpu = source.target.is_gpu()}, observer);
  if (const std::string failure = result.report.failure(); !failure.empty()) {
    fail(ErrorKind::kCheck, "{}", failure);
  }
  return std::move(result.module);
}

Module finished(Module module, const Source& source, const CompileOptions& options,
                const Observer& observer) {
  if (source.format == ModelFormat::kCompiled && !options.unused_padding) {
    return module;
  }
  return run_late_passes(std::move(module), source, options, observer).module;
}

Module runnable_module(const Source& source, const CompileOptions& options,
                       const EngineOptions& engine, const Observer& observer) {
  return finished(in_wanted_precision(source, options, engine, observer), source, options,
                  observer);
}

}  // namespace mxc
