#include "compiler/jobs/verify.h"

#include <algorithm>
#include <utility>

#include "compiler/check/plugin_kernels.h"
#include "compiler/check/self_check.h"
#include "compiler/data/feed.h"
#include "compiler/data/reference.h"
#include "compiler/engine.h"
#include "compiler/extensions.h"
#include "compiler/optimization.h"
#include "compiler/specialization.h"
#include "passes/trim/unused_padding.h"

namespace mxc {
namespace {

namespace fs = std::filesystem;

std::optional<Tolerance> given_tolerance(const VerifyJob& job) {
  return job.gives_tolerance() ? std::optional(job.tolerance()) : std::nullopt;
}

Comparison compare_with_source(const Source& source, const Module& compiled, const VerifyJob& job,
                               const Observer& observer) {
  SelfCheckOptions options{.inputs = job.inputs, .engine = job.engine};
  if (job.gives_tolerance()) {
    options.tolerance = job.tolerance();
  } else if (lowers_precision(source, job.options)) {
    options.tolerance = tolerance_for(compiled, kDefaultTolerance);
  }
  const SelfCheck check = check_against_source(source, compiled, options, observer);
  require(check.unchecked.empty(), "{} is unchecked: {}, or use --reference",
          quote(source.files.front().string()), check.unchecked);
  return check.comparison;
}

void compare_case(const Module& module, const Tensors& actual, const ReferenceCase& reference,
                  const Tolerance& tolerance, const Observer& observer, Comparison& comparison) {
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const std::string& name = module.output_names[i];
    if (!reference.outputs.contains(name)) {
      continue;
    }
    const Tensor& expected = reference.outputs.at(name);
    if (expected.dtype() != actual[i].dtype()) {
      observer.warn(fmt::format("output {} is {}, but its reference is {}", quote(name),
                                actual[i].dtype(), expected.dtype()));
    }
    comparison.outputs.push_back({.case_name = reference.name,
                                  .name = name,
                                  .type = actual[i].type(),
                                  .difference = compare(actual[i], expected, tolerance)});
  }
}

Comparison compare_with_reference(const Module& module, const Engine& engine, const fs::path& path,
                                  const VerifyJob& job, const Observer& observer) {
  std::vector<ReferenceCase> cases = read_reference(module, path, observer);
  const NamedTensors given = job.inputs.empty() ? NamedTensors() : read_npz(job.inputs);

  Comparison comparison{.device = device_name(job.engine), .against = quote(path.string())};
  for (ReferenceCase& reference : cases) {
    const std::string place =
        comparison.against + (reference.name.empty() ? "" : ", case " + quote(reference.name));
    observer.stage("running " + place);
    reference.inputs.insert(given.begin(), given.end());
    const auto run = [&] {
      const Tensors inputs = arrange_inputs(module, reference.inputs, observer);
      check_plugin_kernels(module, inputs, job.engine, given_tolerance(job));
      Tensors outputs = engine(inputs);
      for (auto& [name, expected] : reference.outputs) {
        expected = with_zero_padding(module, inputs, name, expected);
      }
      return outputs;
    };
    const Tensors actual = with_context([&]() -> const std::string& { return place; }, run);
    compare_case(module, actual, reference, job.tolerance(), observer, comparison);
  }
  return comparison;
}

// A lower precision is set against the optimised graph that it was made from, node for node.
NodeComparison compare_nodes_of(const Source& source, const Module& compiled, const VerifyJob& job,
                                const Observer& observer) {
  NodeComparisonOptions options{.inputs = job.inputs, .engine = job.engine};
  if (!lowers_precision(source, job.options)) {
    return compare_nodes(source.module, compiled, options, observer);
  }
  // The CPU computes 16-bit graphs in f32, and would hide where they round or overflow.
  options.engine.interpret =
      job.engine.interpret || (!job.engine.gpu && job.options.precision != "int8");
  return compare_nodes(in_own_precision(source, job.options, observer), compiled, options,
                       observer);
}

void verify_model(VerifyJob job, std::size_t index, const Observer& observer,
                  VerifyReport::Entry& entry) {
  Source source = load_checked_source(job.models[index], job.options, observer);
  job.engine = open_target(source.target, job.engine, observer);
  const fs::path reference =
      job.references.empty() ? fs::path() : job.references[job.references.size() == 1 ? 0 : index];
  const bool varies_by_case = source.outline && !reference.empty();
  if (varies_by_case) {
    const Engine engine = make_specializing_engine(source, job.options, job.engine, observer);
    // The outline has none of the plug-ins' nodes.
    const Engine checked = [&](std::span<const Tensor> inputs) {
      if (!plugins_for(source, job.options).empty()) {
        const Module module =
            runnable_module(specialize(source, inputs, {}), job.options, job.engine, {});
        check_plugin_kernels(module, inputs, job.engine, given_tolerance(job));
      }
      return engine(inputs);
    };
    entry.comparison = compare_with_reference(source.module, checked, reference, job, observer);
    if (!job.per_node) {
      return;
    }
  }
  source = specialize_if_needed(std::move(source), job.inputs, observer);
  // The late passes join nodes and drop rows, so nodes are compared without them.
  const Module unfinished = in_wanted_precision(source, job.options, job.engine, observer);
  const Module compiled = finished(clone(unfinished), source, job.options, observer);
  if (reference.empty()) {
    entry.comparison = compare_with_source(source, compiled, job, observer);
  } else if (!varies_by_case) {
    const Engine engine = make_engine(compiled, job.engine, observer);
    entry.comparison = compare_with_reference(compiled, engine, reference, job, observer);
  }
  if (job.per_node) {
    entry.nodes = compare_nodes_of(source, unfinished, job, observer);
  }
}

}  // namespace

bool VerifyReport::passed() const {
  return std::ranges::all_of(models, [](const Entry& entry) { return entry.comparison.passed(); });
}

VerifyReport verify(const VerifyJob& job, const Observer& observer) {
  require(!job.models.empty(), "there is no model to verify");
  require(job.references.size() <= 1 || job.references.size() == job.models.size(),
          "there are {} references for {} model(s); give one for each, or one for all",
          job.references.size(), job.models.size());
  require(!job.per_node || job.models.size() == 1, "--per-node takes one model");
  VerifyReport report;
  for (std::size_t index = 0; index < job.models.size(); ++index) {
    VerifyReport::Entry& entry = report.models.emplace_back();
    entry.model = job.models[index];
    try {
      verify_model(job, index, observer, entry);
    } catch (const Error& error) {
      if (job.models.size() == 1) {
        throw;
      }
      entry.error = error;
    }
  }
  return report;
}

}  // namespace mxc
