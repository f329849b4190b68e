#include "compiler/page/figures.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <new>
#include <ranges>
#include <string_view>
#include <utility>

#include "compiler/check/sizes.h"
#include "compiler/data/feed.h"
#include "compiler/engine.h"
#include "compiler/profile/timing.h"
#include "ir/contract.h"
#include "ir/ops/control.h"

namespace mxc::page {
namespace {

constexpr Series kShortProfiling{.fewest = 1, .most = 20, .milliseconds = 500};
constexpr SizePreference kUsualSizes{.leading = 1, .other = 128};
constexpr std::string_view kNotAsked = "--measure left it out";

// Calls `find`, which fills the figure in. If the model or the machine prevents that, says why.
template <typename T>
void attempt(Figure<T>& figure, std::string_view what, const Observer& observer,
             const std::function<void()>& find) {
  try {
    find();
    return;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInternal) {
      throw;
    }
    figure = {.note = error.what()};
  } catch (const std::bad_alloc&) {
    figure = {.note = "out of memory"};
  }
  observer.warn(fmt::format("the page has no {}: {}", what, figure.note));
}

EngineOptions engine_for(const Subject& subject, const Observer& observer) {
  return open_target(subject.source.target, {.threads = subject.options.threads}, observer);
}

// Times the module and maps its memory, which both need it lowered.
class Runner {
 public:
  Runner(const Subject& subject, const Observer& observer)
      : subject_(&subject), observer_(&observer), labelled_(subject.module) {}

  Figure<NodeCosts> time() {
    Session& session = open();
    observer_->stage("profiling");
    const auto run = [&](const Tensors& tensors) { session.run(tensors); };
    const Tensors inputs = find_inputs(subject_->module, subject_->options.inputs, run, *observer_);
    const std::vector<StepProfile> steps = time_steps(session, inputs, kShortProfiling);
    sizes_ = bind_inputs(subject_->module, inputs);
    for (const StepProfile& step : steps) {
      sizes_->insert(step.bindings.begin(), step.bindings.end());
    }
    return {.value = costs_of_nodes(labelled_, steps),
            .note = fmt::format("On {} with {} thread(s), for {} inputs: {}.",
                                session.model().backend().name(), session.threads(),
                                subject_->options.inputs.empty() ? "generated" : "the given",
                                describe_inputs(subject_->module, inputs))};
  }

  Figure<MemoryMap> memory() {
    const Session& session = open();
    observer_->stage("planning the memory");
    const Bindings sizes = sizes_ ? *sizes_ : sizes_without_a_run();
    MemoryMap map = map_memory(session.model().plan(), labelled_, sizes, session.threads());
    std::vector<std::string> equations;
    for (const auto& [symbol, size] : sizes) {
      equations.push_back(fmt::format("{} = {}", symbol, size));
    }
    equations.push_back(fmt::format("{} thread(s)", session.threads()));
    std::string note = fmt::format("For {}. Weights, inputs and outputs lie outside the arenas.",
                                   fmt::join(equations, ", "));
    if (map.unplanned_arenas > 0) {
      note += fmt::format(
          " The arenas of {} bind(s) are missing: their sizes depend on the data, "
          "and no timed run reached them.",
          map.unplanned_arenas);
    }
    return {.value = std::move(map), .note = std::move(note)};
  }

 private:
  Session& open() {
    if (!session_) {
      const EngineOptions engine = engine_for(*subject_, *observer_);
      session_.emplace(prepare_model(labelled_.copy(), engine, *observer_),
                       SessionOptions{.threads = engine.threads});
    }
    return *session_;
  }

  Bindings sizes_without_a_run() const {
    const Module& module = subject_->module;
    if (!subject_->options.inputs.empty()) {
      return bind_inputs(module, read_inputs(module, subject_->options.inputs, *observer_));
    }
    std::optional<Bindings> sizes = choose_sizes(module, kUsualSizes);
    if (!sizes) {
      fail("no sizes were found that the model takes; give inputs with --inputs");
    }
    return std::move(*sizes);
  }

  const Subject* subject_;
  const Observer* observer_;
  LabelledModule labelled_;
  std::optional<Session> session_;
  std::optional<Bindings> sizes_;  // Of the timed run.
};

// The node that the late passes have made of a compared one, or null. It has at least the same
// source names, and either the same op or, as the only such composite, a variant of it.
const Node* successor(const NodeError& error, std::vector<const Node*> candidates) {
  std::erase_if(candidates, [&](const Node* node) {
    const std::span<const std::string> names = node->origin().names();
    return !std::ranges::all_of(error.origin.names(), [&](const std::string& name) {
      return std::ranges::find(names, name) != names.end();
    });
  });
  const Node* best = nullptr;
  for (const Node* node : candidates) {
    if (node->op().name == error.op &&
        (best == nullptr || node->origin().names().size() <= best->origin().names().size())) {
      best = node;
    }
  }
  std::erase_if(candidates, [](const Node* node) { return !node->op().is_composite(); });
  return best == nullptr && candidates.size() == 1 ? candidates.front() : best;
}

NodeErrors attach(const std::vector<NodeError>& compared, const Module& module) {
  std::unordered_map<std::string_view, std::vector<const Node*>> by_name;
  walk(*module.graph, [&](const Node& node) {
    const Node* owner = node.graph().owner();
    if (!node.results().empty() && is_float(node.results().front()->dtype()) &&
        (owner == nullptr || !ops::is_fusion(owner->op()))) {
      for (const std::string& name : node.origin().names()) {
        by_name[name].push_back(&node);
      }
    }
  });
  const auto bearers = [&](const std::string& name) { return by_name[name].size(); };
  NodeErrors errors;
  for (const NodeError& error : compared) {
    const std::string& rarest = *std::ranges::min_element(error.origin.names(), {}, bearers);
    if (const Node* node = successor(error, by_name[rarest])) {
      const auto [entry, is_new] = errors.emplace(node, error);
      if (!is_new && error.rel_l2 > entry->second.rel_l2) {
        entry->second = error;  // The worst of the node's results.
      }
    }
  }
  return errors;
}

Figure<NodeErrors> measure_errors(const Subject& subject, const Observer& observer) {
  const Source& source = subject.source;
  EngineOptions engine = engine_for(subject, observer);
  // The CPU computes 16-bit graphs in f32, and would hide where they round or overflow.
  const std::string precision = precision_of(subject.unfinished);
  engine.interpret =
      !engine.gpu && lowers_precision(source, subject.compile) && precision != "int8";
  const NodeComparison comparison = compare_nodes(
      source.module, subject.unfinished, {.inputs = subject.options.inputs, .engine = engine},
      {.stage = observer.stage});
  NodeErrors errors = attach(comparison.nodes, subject.module);
  require(!errors.empty(), "no node outside control flow has both a name and a float result");
  return {.value = std::move(errors),
          .note = fmt::format(
              "Of {} against the {} graph on the interpreter, for {}. As in verify --per-node, "
              "nodes are compared before the late passes. A node has no figure if it is a view, "
              "gives integers, has no equal in that graph, or is inside its control flow.",
              device_name(engine), source.format == ModelFormat::kCompiled ? "same" : "source",
              comparison.inputs)};
}

}  // namespace

Figures measure(const Subject& subject, const Observer& observer) {
  Figures figures{.time = {.note = std::string(kNotAsked)},
                  .error = {.note = std::string(kNotAsked)}};
  {
    Runner runner(subject, observer);  // Its packed weights go before the comparison packs its own.
    if (subject.options.measures_time) {
      attempt(figures.time, "times", observer, [&] { figures.time = runner.time(); });
    }
    attempt(figures.memory, "memory plan", observer, [&] { figures.memory = runner.memory(); });
  }
  if (subject.options.measures_error) {
    attempt(figures.error, "errors", observer,
            [&] { figures.error = measure_errors(subject, observer); });
  }
  return figures;
}

}  // namespace mxc::page
