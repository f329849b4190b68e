#include "passes/pipeline.h"

#include <algorithm>
#include <string>
#include <utility>

#include "ir/verifier.h"

namespace mxc {
namespace {

// The input was valid, so whatever goes wrong from here on is mxc's fault.
void verify_after(const Module& module, std::string_view what) {
  try {
    verify(module);
  } catch (const Error& error) {
    fail(ErrorKind::kInternal, "the graph is invalid after {}: {}", what, error.what());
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
  RewriteLog log;
  for (const Pass* pass : passes) {
    pass->run(module, log);
    if (options.verify_each) {
      verify_after(module, pass->name);
    }
    if (options.after_each) {
      options.after_each(*pass, module);
    }
  }
  verify_after(module, "the passes");
  return log;
}

}  // namespace mxc
