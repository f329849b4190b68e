// What the jobs that time a model have in common.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "compiler/observer.h"
#include "compiler/options.h"
#include "compiler/profile/node_costs.h"
#include "runtime/session.h"

namespace mxc {

// A series has at least `fewest` runs, and goes on to `most` for as long as there is time.
struct Series {
  int fewest = 0;
  int most = 0;
  double milliseconds = 0;
};
inline constexpr Series kWarmUp{.fewest = 1, .most = 20, .milliseconds = 200};
inline constexpr Series kProfiling{.fewest = 1, .most = 50, .milliseconds = 1000};

inline Series exactly_or(std::optional<int> runs, const Series& otherwise) {
  return runs ? Series{.fewest = *runs} : otherwise;
}

// Returns the milliseconds of each run.
std::vector<double> repeat(const Series& series, const std::function<void()>& action);

// Returns the arrays of the .npz, once `run` has taken them. If the path is empty, they are
// generated: a batch of 1 and 128 for other dimensions, or the nearest sizes that `run` takes.
Tensors find_inputs(const Module& module, const std::filesystem::path& path,
                    const std::function<void(const Tensors&)>& run, const Observer& observer);

// The steps of a run, each with the median of its times. The session should be warm.
std::vector<StepProfile> time_steps(Session& session, const Tensors& inputs,
                                    const Series& series = kProfiling);

struct NodeTimes {
  NodeCosts costs;
  Tensors inputs;
  int threads = 0;
  double milliseconds = 0;  // In all launches of a run.
};

// Lowers `runnable`, which is `module.copy()` or what passes have made of that, and profiles it on
// the inputs that `find_inputs` gives.
NodeTimes time_nodes(const LabelledModule& module, Module runnable,
                     const std::filesystem::path& inputs, const EngineOptions& engine,
                     const Observer& observer, const Series& series = kProfiling);

}  // namespace mxc
