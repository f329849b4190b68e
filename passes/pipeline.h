// The passes by name, and the sequences that -O0 to -O3 run.
#pragma once

#include <deque>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/module.h"
#include "passes/rewrite/log.h"

namespace mxc {

struct Rule;

struct Pass {
  std::string name;
  std::string summary;
  std::function<void(Module& module, RewriteLog& log)> run;
  // The rules that are its own, if it has any. They are listed and checked through this.
  std::function<std::vector<Rule>()> rules;
  // False if what it makes would be slower as ONNX, or could not be written.
  bool suits_onnx = true;
  // The jobs run it after they have lowered the precision, which does not know what it makes.
  bool late = false;
  // From a rule file or a plug-in. What goes wrong in it is the user's to mend, not a fault in mxc.
  bool added = false;
};

inline constexpr int kMaxOptimizationLevel = 3;

// Passes, and their order. A pass keeps its address for as long as the set lives.
class PassSet {
 public:
  // Adds a pass that runs only when it is named. Raises an Error if its name is taken.
  void define(Pass pass);
  // Makes a pass the last of the pipeline, from this level on.
  void append(std::string_view name, int level);
  // Adds a pass that runs at every level, just before the place of the pass `before`.
  void insert(Pass pass, std::string_view before);

  const std::deque<Pass>& all() const { return passes_; }
  // Raises an Error that lists the passes if there is none of this name.
  const Pass& find(std::string_view name) const;
  std::vector<const Pass*> pipeline(int level) const;

 private:
  struct Stage {
    std::string pass;
    int level = 0;
  };

  std::deque<Pass> passes_;
  std::vector<Stage> stages_;
};

const PassSet& builtin_passes();

// `passes`, in order, but for those of these names.
std::vector<const Pass*> without(std::vector<const Pass*> passes,
                                 std::span<const std::string> names);

struct PassOptions {
  // Runs the verifier after each pass, not only after the last.
  bool verify_each = false;
  std::function<void(const Pass&, const Module&)> before_each;
  std::function<void(const Pass&, const Module&)> after_each;
  // Is asked about each rewrite. Before those it is asked about the pass itself, with no rule's
  // name: that stands for all that the pass does without asking.
  RewriteLog::Gate gate;
};

// Returns which rules fired, and why near matches did not.
RewriteLog run_passes(Module& module, std::span<const Pass* const> passes,
                      const PassOptions& options = {});

inline RewriteLog optimize(Module& module, int level) {
  return run_passes(module, builtin_passes().pipeline(level));
}

}  // namespace mxc
