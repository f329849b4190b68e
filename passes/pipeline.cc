#include "passes/pipeline.h"

#include <algorithm>
#include <exception>
#include <new>
#include <string>
#include <utility>

#include "ir/verifier.h"
#include "passes/rewrite/lineage.h"

namespace mxc {
namespace {

void verify_after(const Module& module, std::string_view what) {
  try {
    verify(module);
  } catch (const Error& error) {
    fail(ErrorKind::kInternal, "the graph is invalid after {}: {}", what, error.what());
  }
}

// The user can do nothing about a loop among mxc's own rules, and the graph is still right.
void run_builtin(const Pass& pass, Module& module, RewriteLog& log) {
  try {
    pass.run(module, log);
  } catch (const EndlessRewriting& loop) {
    erase_dead_nodes(*module.graph);
    log.refusals.insert(
        {.rule = pass.name, .node = "the rest of the graph", .reason = loop.what()});
  }
}

// Nothing that goes wrong in it is called a fault in mxc, or is left for a later pass to meet.
void run_added(const Pass& pass, Module& module, RewriteLog& log) {
  try {
    pass.run(module, log);
    verify_after(module, "it");
  } catch (const EndlessRewriting& loop) {
    fail("the pass {}: {}; a rule must not match its own result, or undo another rule",
         quote(pass.name), loop.what());
  } catch (const Error& error) {
    fail(error.kind() == ErrorKind::kInternal ? ErrorKind::kInput : error.kind(), "the pass {}: {}",
         quote(pass.name), error.what());
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    fail("the pass {}: {}", quote(pass.name), error.what());
  }
}

}  // namespace

void PassSet::define(Pass pass) {
  require(std::ranges::find(passes_, pass.name, &Pass::name) == passes_.end(),
          "there is already a pass {}", quote(pass.name));
  passes_.push_back(std::move(pass));
}

void PassSet::append(std::string_view name, int level) {
  stages_.push_back({.pass = find(name).name, .level = level});
}

void PassSet::insert(Pass pass, std::string_view before) {
  const Pass& next = find(before);
  const auto place = std::ranges::find(stages_, before, &Stage::pass);
  require(place != stages_.end(), "no level runs the pass {}, so nothing can run before it",
          quote(before));
  pass.late = next.late;
  pass.added = true;
  define(std::move(pass));
  stages_.insert(place, {.pass = passes_.back().name});
}

const Pass& PassSet::find(std::string_view name) const {
  const auto found = std::ranges::find(passes_, name, &Pass::name);
  if (found == passes_.end()) {
    std::string names;
    for (const Pass& pass : passes_) {
      names += fmt::format("{}{}", names.empty() ? "" : ", ", pass.name);
    }
    fail("there is no pass {}; the passes are {}", quote(name), names);
  }
  return *found;
}

std::vector<const Pass*> PassSet::pipeline(int level) const {
  require(level >= 0 && level <= kMaxOptimizationLevel, "there is no level -O{}", level);
  std::vector<const Pass*> passes;
  for (const Stage& stage : stages_) {
    if (stage.level <= level) {
      passes.push_back(&find(stage.pass));
    }
  }
  return passes;
}

std::vector<const Pass*> without(std::vector<const Pass*> passes,
                                 std::span<const std::string> names) {
  std::erase_if(passes, [&](const Pass* pass) {
    return std::ranges::find(names, pass->name) != names.end();
  });
  return passes;
}

RewriteLog run_passes(Module& module, std::span<const Pass* const> passes,
                      const PassOptions& options) {
  RewriteLog log{.gate = options.gate};
  for (const Pass* pass : passes) {
    if (options.before_each) {
      options.before_each(*pass, module);
    }
    if (log.allows("")) {
      (pass->added ? run_added : run_builtin)(*pass, module, log);
    }
    if (options.verify_each) {
      verify_after(module, pass->name);
    }
    if (options.after_each) {
      options.after_each(*pass, module);
    }
  }
  verify_after(module, "the passes");
  log.gate = nullptr;
  return log;
}

}  // namespace mxc
