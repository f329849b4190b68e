#include "compiler/blame/oracle.h"

#include <limits>
#include <utility>

#include "compiler/check/check_batch.h"
#include "compiler/check/self_check.h"
#include "compiler/data/feed.h"
#include "ir/interpreter.h"
#include "passes/trim/padding.h"
#include "passes/trim/unused_padding.h"

namespace mxc {

Oracle::Oracle(const VerifyJob& job, const Source& source, const Module& compiled,
               const Observer& observer)
    : tolerance_(job.tolerance()) {
  const Module& module = source.module;
  if (!job.references.empty()) {
    description_ = quote(job.references.front().string());
    const NamedTensors given = job.inputs.empty() ? NamedTensors() : read_npz(job.inputs);
    for (ReferenceCase& it : read_reference(module, job.references.front(), observer)) {
      it.inputs.insert(given.begin(), given.end());
      const auto arrange = [&] { return arrange_inputs(module, it.inputs, observer); };
      cases_.push_back({.name = it.name,
                        .inputs = with_context([&] { return description_; }, arrange),
                        .expected = std::move(it.outputs)});
    }
    return;
  }
  observer.stage("running the reference interpreter");
  const auto [batch, description, obstacle] = make_check_batch(
      module, job.inputs, [&](std::span<const Tensor> it) { return interpret(module, it); },
      observer, skips_padding(compiled) ? Padding::kIrregular : Padding::kTrailing);
  require(obstacle.empty(), "{} cannot be bisected: {}, or use --reference",
          quote(source.files.front().string()), obstacle);
  if (!job.gives_tolerance()) {
    tolerance_ = default_tolerance(source, job.engine);
  }
  description_ = "the unoptimised graph on the reference interpreter, with " + description;
  cases_.push_back({.inputs = batch.inputs});
  for (std::size_t i = 0; i < batch.expected.size(); ++i) {
    cases_.back().expected.emplace(module.output_names[i], batch.expected[i]);
  }
}

Verdict Oracle::judge(const Module& module, const EngineOptions& engine) {
  const Engine runner = make_engine(module, engine, {});
  Verdict worst;
  for (const Case& it : cases_) {
    Verdict verdict = judge(module, runner, it);
    if (!verdict.passed()) {
      if (cases_.size() > 1) {
        description_ += ", case " + quote(it.name);
        cases_ = {it};
      }
      return verdict;
    }
    if (verdict.max_abs_diff >= worst.max_abs_diff) {
      worst = std::move(verdict);
    }
  }
  return worst;
}

Verdict Oracle::judge(const Module& module, const Engine& engine, const Case& it) const {
  Tensors actual;
  try {
    actual = engine(it.inputs);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInput) {
      throw;
    }
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    return {.max_abs_diff = kInfinity,
            .mean_abs_diff = kInfinity,
            .failure = fmt::format("the model refuses its inputs: {}", error.what())};
  }
  Comparison comparison;
  std::string failure;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const std::string& name = module.output_names[i];
    if (const auto expected = it.expected.find(name); expected != it.expected.end()) {
      const Difference difference = compare(
          actual[i], with_zero_padding(module, it.inputs, name, expected->second), tolerance_);
      comparison.outputs.push_back({.difference = difference});
      if (failure.empty() && !difference.passed()) {
        failure = fmt::format("output {}: {}", quote(name), difference.failure);
      }
    }
  }
  return {.max_abs_diff = comparison.max_abs_diff(),
          .mean_abs_diff = comparison.mean_abs_diff(),
          .failure = failure};
}

}  // namespace mxc
