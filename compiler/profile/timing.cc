#include "compiler/profile/timing.h"

#include <array>
#include <utility>

#include "compiler/check/generated_inputs.h"
#include "compiler/data/feed.h"
#include "compiler/engine.h"
#include "compiler/profile/statistics.h"
#include "compiler/stopwatch.h"

namespace mxc {
namespace {

constexpr SizePreference kUsualSizes{.leading = 1, .other = 128};
constexpr SizePreference kSmallSizes{.leading = 1, .other = 16};
constexpr auto kRecipes = std::to_array<InputRecipe>({
    {.sizes = kUsualSizes, .padded = false},
    {.sizes = kUsualSizes, .spread = Spread::kPositive, .padded = false},
    {.sizes = kUsualSizes, .spread = Spread::kMinimal, .padded = false},
    {.sizes = kSmallSizes, .padded = false},
});

}  // namespace

std::vector<double> repeat(const Series& series, const std::function<void()>& action) {
  std::vector<double> times;
  const Stopwatch total;
  while (std::ssize(times) < series.fewest ||
         (std::ssize(times) < series.most && total.milliseconds() < series.milliseconds)) {
    const Stopwatch stopwatch;
    action();
    times.push_back(stopwatch.milliseconds());
  }
  return times;
}

Tensors find_inputs(const Module& module, const std::filesystem::path& path,
                    const std::function<void(const Tensors&)>& run, const Observer& observer) {
  if (!path.empty()) {
    Tensors inputs = read_inputs(module, path, observer);
    with_context([&] { return quote(path.string()); }, [&] { run(inputs); });
    return inputs;
  }
  std::optional<Tensors> accepted;
  const std::string obstacle = search_inputs(module, kRecipes, [&](const Tensors& inputs) {
    run(inputs);
    accepted = inputs;
    return true;
  });
  if (!accepted) {
    fail("no valid inputs could be generated ({}); give some with --inputs", obstacle);
  }
  return *accepted;
}

// The same inputs always take the same steps.
std::vector<StepProfile> time_steps(Session& session, const Tensors& inputs, const Series& series) {
  std::vector<StepProfile> steps;
  std::vector<std::vector<double>> seconds;
  repeat(series, [&] {
    steps = session.profile(inputs);
    seconds.resize(steps.size());
    for (std::size_t i = 0; i < steps.size(); ++i) {
      seconds[i].push_back(steps[i].seconds);
    }
  });
  for (std::size_t i = 0; i < steps.size(); ++i) {
    steps[i].seconds = median(seconds[i]);
  }
  return steps;
}

NodeTimes time_nodes(const LabelledModule& module, Module runnable,
                     const std::filesystem::path& inputs, const EngineOptions& engine,
                     const Observer& observer, const Series& series) {
  Session session(prepare_model(std::move(runnable), engine, observer),
                  {.threads = engine.threads});
  observer.stage("profiling");
  const auto run = [&](const Tensors& tensors) { session.run(tensors); };
  NodeTimes times{.inputs = find_inputs(session.model().module(), inputs, run, observer),
                  .threads = session.threads()};
  session.pack_weights();
  const std::vector<StepProfile> steps = time_steps(session, times.inputs, series);
  for (const StepProfile& step : steps) {
    times.milliseconds += step.seconds * 1e3;
  }
  times.costs = costs_of_nodes(module, steps);
  return times;
}

}  // namespace mxc
