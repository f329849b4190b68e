// A rule under test: how to make an instance of it, and how to try one.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "compiler/check/plugin_kernels.h"
#include "compiler/options.h"
#include "compiler/rule_check/instances.h"
#include "compiler/rule_check/values.h"
#include "compiler/rule_check/verdict.h"
#include "passes/rewrite/log.h"
#include "passes/rewrite/rule.h"

namespace mxc::rule_check {

// Makes the first rewrite that the rules allow, and no other: a second could undo its fault.
// Returns the element types of what the rule matched; none if there was no rewrite.
std::set<DType> rewrite_once(Graph& graph, const Rules& rules, RewriteLog& log);

struct Instance {
  // How far it got.
  enum class Stage : std::uint8_t { kNoGraph, kNoMatch, kRefused, kFired };

  Stage stage = Stage::kNoGraph;
  std::string obstacle;
  Recipe recipe;
  Module source;
  Module rewritten;
  std::set<DType> types;
  std::vector<double> notable;  // The rule's numbers, and the scalars on both sides.
};

// One run of both sides.
struct Run {
  bool fails() const { return verdict.kind == Verdict::Kind::kDifferent; }

  Tensors inputs;
  Verdict verdict;
  KernelCheck kernels;
};

// Judges the rewrite, and then, given an engine, the kernels of plug-ins that it brings in.
Run run_both(const Module& source, const Module& rewritten, Tensors inputs,
             const EngineOptions* engine);

class Subject {
 public:
  // `engine` runs the kernels of plug-ins.
  Subject(const Rule& rule, bool is_built_in, EngineOptions engine);
  Subject(const Subject&) = delete;
  Subject& operator=(const Subject&) = delete;
  ~Subject() = default;

  std::size_t example_count() const { return instances_.example_count(); }

  Instance make(Recipe recipe, Choices::Missing missing, std::uint64_t seed) const;
  // Makes up inputs for an instance on which the rule fired.
  Run run(const Instance& instance, Plan plan, std::uint64_t seed) const;
  Run run(const Instance& instance, Plan plan, Tensors inputs) const;

 private:
  Rules rules_;  // Only the one.
  Instances instances_;
  EngineOptions engine_;
};

}  // namespace mxc::rule_check
