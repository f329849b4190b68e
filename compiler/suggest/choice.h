// Chooses the fusions to suggest.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "compiler/suggest/saving.h"

namespace mxc {

struct ChosenFusion {
  std::string name;
  std::string rule;
  std::vector<Subgraph> occurrences;  // Exactly where the rule fires, in the graph's order.
  Saving saving;                      // Over all of them.
};

// The structures of most merit, with the largest gain first. No two share a node, so none is a
// piece of another, and their rules fire together as they do alone.
std::vector<ChosenFusion> choose_fusions(const Module& module, const SavingModel& model,
                                         std::set<std::string> names_in_use);

}  // namespace mxc
