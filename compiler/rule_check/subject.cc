#include "compiler/rule_check/subject.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/folding.h"
#include "ir/verifier.h"
#include "passes/rewrite/driver.h"
#include "passes/rewrite/search.h"
#include "passes/rules/lowering.h"

namespace mxc::rule_check {
namespace {

void collect_scalars(const Module& module, std::vector<double>& numbers) {
  walk(*module.graph, [&](const Node& node) {
    for (const Value* result : node.results()) {
      if (const std::optional<double> number = scalar_of(result);
          number && std::isfinite(*number)) {
        numbers.push_back(*number);
      }
    }
  });
}

bool has_moderate_constants(const Module& module) {
  const auto is_moderate = [](double x) {
    return x == 0 || (std::abs(x) >= 1e-12 && std::abs(x) <= 1e3);
  };
  return std::ranges::all_of(*module.graph, [&](const Node& node) {
    const Constant* constant = node.results().size() == 1 ? constant_of(node.result()) : nullptr;
    return constant == nullptr || !is_float(constant->dtype()) ||
           std::ranges::all_of(constant->load().values<double>(), is_moderate);
  });
}

void explain_failure(const Rule& rule, Instance& instance) {
  Node* root = instance.source.graph->results().front()->producer();
  const Trial trial = root != nullptr ? try_rule(rule, *root) : Trial();
  instance.stage = trial.matches() ? Instance::Stage::kRefused : Instance::Stage::kNoMatch;
  instance.obstacle = mxrules::without_finding(trial.refusal);
  if (instance.obstacle.empty()) {
    instance.obstacle = trial.matches() ? "the rule changes nothing" : "the pattern does not match";
  }
}

}  // namespace

std::set<DType> rewrite_once(Graph& graph, const Rules& rules, RewriteLog& log) {
  std::set<DType> types;
  RewriteLog gated{.gate = [&](std::string_view, RewriteLog::Nodes nodes) {
    if (!types.empty()) {
      return false;
    }
    types.insert(nodes.front()->result()->dtype());
    for (const Node* node : nodes) {
      for (const Value* input : inputs_of(*node)) {
        types.insert(input->dtype());
      }
    }
    return true;
  }};
  apply_rules(graph, rules, gated);
  log.merge(gated);
  return types;
}

Run run_both(const Module& source, const Module& rewritten, Tensors inputs,
             const EngineOptions* engine) {
  Run run{.inputs = std::move(inputs)};
  run.verdict = judge(source, rewritten, run.inputs);
  if (engine == nullptr || run.fails() || run.verdict.before.empty() ||
      !has_moderate_constants(rewritten)) {
    return run;
  }
  try {
    run.kernels = check_plugin_kernels(rewritten, run.inputs, *engine);
  } catch (const Error& error) {
    // The rewritten graph may refuse inputs that break an assertion.
    if (error.kind() == ErrorKind::kCheck) {
      run.verdict = {.kind = Verdict::Kind::kDifferent,
                     .difference = error.what(),
                     .before = run.verdict.before};
    } else if (error.kind() != ErrorKind::kInput || !run.verdict.after.empty()) {
      throw;
    }
  }
  return run;
}

Subject::Subject(const Rule& rule, bool is_built_in, EngineOptions engine)
    : rules_{rule}, instances_(rules_.front(), is_built_in), engine_(std::move(engine)) {}

Instance Subject::make(Recipe recipe, Choices::Missing missing, std::uint64_t seed) const {
  Instance instance{.recipe = std::move(recipe)};
  try {
    instance.source = instances_.build(instance.recipe, missing, seed);
    instance.rewritten = clone(instance.source);
    RewriteLog log;
    instance.types = rewrite_once(*instance.rewritten.graph, rules_, log);
    if (instance.types.empty()) {
      explain_failure(rules_.front(), instance);
      return instance;
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInput) {
      throw;
    }
    instance.obstacle = error.what();
    return instance;
  }
  verify(instance.rewritten);
  instance.stage = Instance::Stage::kFired;
  instance.notable = instances_.notable();
  collect_scalars(instance.source, instance.notable);
  collect_scalars(instance.rewritten, instance.notable);
  return instance;
}

Run Subject::run(const Instance& instance, Plan plan, std::uint64_t seed) const {
  plan = instances_.allows_unusual_values(instance.recipe) ? plan : Plan::kOrdinary;
  Random random(seed);
  std::optional<Tensors> inputs = make_inputs(instance.source, plan, instance.notable, random);
  return inputs ? run(instance, plan, *std::move(inputs)) : Run();
}

Run Subject::run(const Instance& instance, Plan plan, Tensors inputs) const {
  // A kernel approximates, so it is held to its body only on ordinary values.
  return run_both(instance.source, instance.rewritten, std::move(inputs),
                  plan == Plan::kOrdinary ? &engine_ : nullptr);
}

}  // namespace mxc::rule_check
