// From a source to the module that runs.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "compiler/census.h"
#include "compiler/precision/conversion.h"
#include "compiler/source.h"
#include "passes/rewrite/log.h"

namespace mxc {

struct Pass;

struct PassEffect {
  bool changes_ops() const { return !changes.empty(); }

  std::string pass;
  Histogram changes;  // How many of each op it added, or, if negative, removed.
};

PassEffect effect_of(std::string pass, const Census& before, const Census& after);

struct Optimization {
  Module module;
  RewriteLog rewrites;
  std::vector<PassEffect> effects;
};

// The passes that the options run, in order: the late ones last.
std::vector<const Pass*> all_passes_for(const Source& source, const CompileOptions& options);

// Runs the passes of the options' level but for the late ones, and those that a lower precision
// needs. The module keeps the source's precision.
Optimization optimize_source(const Source& source, const CompileOptions& options,
                             const Observer& observer);

// Runs the late passes, on a module in its final precision.
Optimization run_late_passes(Module module, const Source& source, const CompileOptions& options,
                             const Observer& observer);

// A source model optimised in memory, or an .mxc as it is.
Module in_own_precision(const Source& source, CompileOptions options, const Observer& observer);

// That, in the precision asked for. Raises an Error of kind kCheck if a budget cannot be met.
Module in_wanted_precision(const Source& source, const CompileOptions& options,
                           const EngineOptions& engine, const Observer& observer);

// That, after the late passes. An .mxc has had them, unless its padding is now declared unused.
Module finished(Module module, const Source& source, const CompileOptions& options,
                const Observer& observer);

// What the jobs that run a model run: all of these steps.
Module runnable_module(const Source& source, const CompileOptions& options,
                       const EngineOptions& engine, const Observer& observer);

}  // namespace mxc
