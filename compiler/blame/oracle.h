// Judges forms of one model by its unoptimised graph, or by a reference.
#pragma once

#include <string>
#include <vector>

#include "compiler/data/reference.h"
#include "compiler/engine.h"
#include "compiler/jobs/verify.h"
#include "compiler/source.h"

namespace mxc {

struct Verdict {
  bool passed() const { return failure.empty(); }

  double max_abs_diff = 0;  // Both are infinite for a model that refuses the inputs.
  double mean_abs_diff = 0;
  std::string failure;
};

class Oracle {
 public:
  // Compares as `verify` does. `compiled` decides what generated inputs look like.
  Oracle(const VerifyJob& job, const Source& source, const Module& compiled,
         const Observer& observer);

  // Gives the verdict on the first case that fails, and drops the other cases. If all pass, it
  // gives that with the largest difference.
  Verdict judge(const Module& module, const EngineOptions& engine);

  const std::string& description() const { return description_; }
  const Tensors& inputs() const { return cases_.front().inputs; }

 private:
  struct Case {
    std::string name;
    Tensors inputs;
    NamedTensors expected;
  };

  Verdict judge(const Module& module, const Engine& engine, const Case& it) const;

  Tolerance tolerance_;
  std::string description_;
  std::vector<Case> cases_;
};

}  // namespace mxc
