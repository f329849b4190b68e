// Runs a model's passes again and again, stopping after any number of steps.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "compiler/blame/site.h"
#include "passes/pipeline.h"

namespace mxc {

// A rewrite, or all that a pass does besides the rewrites that it reports.
struct Step {
  std::int64_t number = 0;  // From 1.
  std::string pass;
  std::string rule;  // Empty for a pass.
  Site site;
};

// As in `the rule "x" of the pass "y" at mul "z"`.
std::string format_as(const Step& step);

// A step, and the graph as it found it.
struct Scene {
  Step step;
  Module module;
  // Groups of the module's nodes. A rewrite has one, its own. For a step that names no nodes, each
  // node that it changes is one.
  std::vector<std::vector<const Node*>> suspects;
};

// The passes must do the same each time.
class Replay {
 public:
  // `source` must outlive it.
  Replay(const Module& source, std::vector<const Pass*> passes)
      : source_(&source), passes_(std::move(passes)) {}

  // The module after all steps, and their number.
  std::pair<Module, std::int64_t> run_all(const CompileOptions& options,
                                          const Observer& observer) const;
  Module run(std::int64_t steps) const;
  Scene scene_of(std::int64_t step) const;

 private:
  const Module* source_;
  std::vector<const Pass*> passes_;
};

}  // namespace mxc
