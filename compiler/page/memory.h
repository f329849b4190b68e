// Where a plan keeps its buffers, for one set of sizes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/profile/node_costs.h"
#include "runtime/plan.h"

namespace mxc::page {

struct MemoryMap {
  struct Step {
    std::string kernel;
    const Node* node = nullptr;  // Of the labelled module; null if the step computes none.
  };

  struct Block {
    std::int64_t offset = 0;  // In its arena.
    std::int64_t bytes = 0;
    Lifetime lifetime;
    std::string type;            // Empty for a kernel's scratch.
    const Node* node = nullptr;  // The first that writes it.
  };

  // Each stage of the plan has one.
  struct Arena {
    std::int64_t bytes = 0;
    std::vector<Block> blocks;
  };

  std::vector<Step> steps;
  std::vector<Arena> arenas;
  std::int64_t unplanned_arenas = 0;  // Their sizes were not given.
};

// `plan` is made from `module.copy()`, and its guards hold for `sizes`.
MemoryMap map_memory(const Plan& plan, const LabelledModule& module, const Bindings& sizes,
                     int threads);

}  // namespace mxc::page
