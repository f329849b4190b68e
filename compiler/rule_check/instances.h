// Small graphs on which a rule may fire.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/rule_check/choices.h"
#include "ir/module.h"
#include "passes/rewrite/rule.h"

namespace mxc::rule_check {

// All that is needed to build an instance again.
struct Recipe {
  DType theme = DType::kF32;
  std::optional<std::size_t> example;  // Without one, it is built from the pattern.
  Decisions decisions;
};

class Instances {
 public:
  // Only a built-in rule can have examples.
  Instances(const Rule& rule, bool is_built_in);

  std::size_t example_count() const { return examples_.size(); }
  // The numbers in the rule's pattern and conditions.
  const std::vector<double>& notable() const { return notable_; }

  bool allows_unusual_values(const Recipe& recipe) const;

  // Completes the recipe's decisions. Raises an Error if they lead to no graph, or to a large one.
  Module build(Recipe& recipe, Choices::Missing missing, std::uint64_t seed) const;

 private:
  const Rule* rule_;
  std::vector<const Module*> examples_;
  std::vector<double> notable_;
  std::int64_t element_limit_;
};

// The elements of all the graph's values, where each symbol is as large as it will be.
std::int64_t element_total(const Module& module);

}  // namespace mxc::rule_check
