#include "compiler/precision/budget.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <map>
#include <utility>

#include "compiler/precision/measurement.h"
#include "compiler/precision/work.h"
#include "ir/contract.h"
#include "ir/text/printer.h"

namespace mxc {
namespace {

// A layer's sensitivity is measured on this much; a ranking needs no more.
constexpr double kSensitivityMultiplyAdds = 4e10;
constexpr std::size_t kSensitivityBatches = 16;
// 1 - 0.99 is more than 0.01 in binary.
constexpr double kRoundingSlack = 1e-9;

// Ever more cautious choices, of which step 0 is the boldest.
struct Ladder {
  std::function<Exceptions(std::size_t)> step;
  std::size_t top = 0;
};

Layers first_of(const Layers& layers, std::size_t count) {
  return {layers.begin(), layers.begin() + static_cast<std::ptrdiff_t>(count)};
}

Layers all_but(Layers layers, const Node* layer) {
  std::erase(layers, layer);
  return layers;
}

// Leaves out the layers that stay in float anyway.
Layers layers_to_choose(const Lowering& lowering) {
  const auto text_with = [&](Layers in_float) {
    return to_text(lowering.lower({.in_float = std::move(in_float)}).module, without_weights());
  };
  const Layers all = layers_of(lowering.module());
  const std::string none_lowered = text_with(all);
  Layers layers;
  std::ranges::copy_if(all, std::back_inserter(layers), [&](const Node* layer) {
    return text_with(all_but(all, layer)) != none_lowered;
  });
  return layers;
}

class Search {
 public:
  Search(const Lowering& lowering, const Budget& budget, const Observer& observer)
      : lowering_(&lowering),
        budget_(&budget),
        observer_(&observer),
        layers_(layers_to_choose(lowering)) {}

  BudgetResult run() {
    if (is_accepted({}) || layers_.empty()) {
      return result_of({});
    }
    Layers per_token;
    if (lowering_->may_change_scales()) {
      std::ranges::copy_if(layers_, std::back_inserter(per_token),
                           [](const Node* layer) { return takes_token_scales(*layer); });
    }
    // All at once: they cost little time, and leave more of the budget for inputs not yet seen.
    if (!per_token.empty() && is_accepted({.per_token = per_token})) {
      return result_of({.per_token = per_token});
    }
    const Layers ranked = rank(per_token);
    const auto step = [&](std::size_t n) {
      return Exceptions{.in_float = first_of(ranked, n), .per_token = per_token};
    };
    return result_of(climb({.step = step, .top = ranked.size() - 1}));
  }

 private:
  // By the numbers of layers in float and per token, which tell all choices apart.
  using Trials = std::map<std::pair<std::size_t, std::size_t>, ErrorFigures>;

  bool is_within(const ErrorFigures& figures) const {
    return is_within_budget(figures, budget_->metric, budget_->limit);
  }

  // What the search steers by. Few samples seldom flip, so for top-1 it is the estimated rate.
  bool is_on_course(const ErrorFigures& figures) const {
    const bool estimate = budget_->metric == Metric::kTop1 && budget_->limit > 0;
    return estimate ? figures.flip_rate <= budget_->limit : is_within(figures);
  }

  // A trial stops as soon as it cannot pass, so only the figures of one that passes are whole.
  const ErrorFigures& trial(const Exceptions& choice, bool confirming) {
    Trials& trials = confirming ? confirmations_ : searches_;
    const std::pair key(choice.in_float.size(), choice.per_token.size());
    if (!trials.contains(key)) {
      observer_->stage(fmt::format(
          "{} {} of {} layers in float{}", confirming ? "confirming" : "trying", key.first,
          layers_.size(),
          key.second == 0 ? "" : fmt::format(", with per-token scales for {}", key.second)));
      trials[key] = measure(lowering_->lower(choice).module,
                            confirming ? budget_->confirmation : budget_->search, budget_->engine,
                            [&](const ErrorFigures& figures) {
                              return confirming ? !is_within(figures) : !is_on_course(figures);
                            });
    }
    return trials.at(key);
  }
  const ErrorFigures& search_trial(const Exceptions& choice) { return trial(choice, false); }
  const ErrorFigures& confirmation_trial(const Exceptions& choice) { return trial(choice, true); }

  bool is_promising(const Exceptions& choice) { return is_on_course(search_trial(choice)); }
  bool is_accepted(const Exceptions& choice) {
    return is_promising(choice) && is_within(search_trial(choice)) &&
           is_within(confirmation_trial(choice));
  }

  // The first to except comes first. It goes by relative L2 error: top-1 agreement is too coarse to
  // rank by.
  Layers rank(const Layers& per_token) {
    Layers layers = layers_;
    const std::span<const Batch> few =
        budget_->search.first(std::min(kSensitivityBatches, budget_->search.size()));
    const std::size_t affordable =
        affordable_batches(lowering_->module(), few, kSensitivityMultiplyAdds).size();
    const std::span<const Batch> batches = few.first(std::max<std::size_t>(affordable, 1));
    observer_->stage(fmt::format("measuring the sensitivity of {} layers", layers.size()));
    std::unordered_map<const Node*, double> errors;
    for (const Node* layer : layers) {
      const Lowered alone =
          lowering_->lower({.in_float = all_but(layers_, layer), .per_token = per_token});
      errors[layer] = measure(alone.module, batches, budget_->engine).rel_l2;
    }
    std::ranges::stable_sort(layers, std::greater(),
                             [&](const Node* layer) { return errors.at(layer); });
    sensitivities_.clear();
    for (const Node* layer : layers) {
      sensitivities_.push_back({.node = describe(*layer), .rel_l2 = errors.at(layer)});
    }
    // Squared errors add up, so this removes the most error for the least work in float. The least
    // sensitive layer stays last: alone, it gives the best figure that can be reached.
    const Bindings sizes = bind_inputs(lowering_->module(), batches.front().inputs);
    const auto gain = [&](const Node* layer) {
      const auto work =
          static_cast<double>(std::max<std::int64_t>(multiply_adds(*layer, sizes), 1));
      return errors.at(layer) * errors.at(layer) / work;
    };
    std::ranges::stable_sort(layers.begin(), layers.end() - 1, std::greater(), gain);
    return layers;
  }

  // The lowest step that is accepted, or else the top one. After a refusal it climbs in strides
  // that double, so that the confirmation is asked only a few times.
  Exceptions climb(const Ladder& ladder) {
    std::size_t low = 0;
    for (std::size_t high = is_promising(ladder.step(0)) ? 0 : ladder.top; low < high;) {
      const std::size_t middle = (low + high) / 2;
      if (is_promising(ladder.step(middle))) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    for (std::size_t stride = 1; low < ladder.top && !is_accepted(ladder.step(low)); stride *= 2) {
      low = std::min(low + stride, ladder.top);
    }
    return ladder.step(low);
  }

  BudgetResult result_of(const Exceptions& choice) {
    const bool accepted = is_accepted(choice);
    const auto in_full = [&](std::span<const Batch> batches) {
      observer_->stage("measuring the best that can be reached");
      return measure(lowering_->lower(choice).module, batches, budget_->engine);
    };
    const ErrorFigures searched = accepted ? search_trial(choice) : in_full(budget_->search);
    const ErrorFigures confirmed =
        accepted ? confirmation_trial(choice) : in_full(budget_->confirmation);
    const auto is_still_lowered = [&](const Node* layer) {
      return std::ranges::find(choice.in_float, layer) == choice.in_float.end();
    };
    return {
        .exceptions = choice,
        .confirmed = confirmed,
        .report = {.metric = budget_->metric,
                   .limit = budget_->limit,
                   .met = is_within(searched) && is_within(confirmed),
                   .search_samples = count_samples(budget_->search),
                   .confirmation_samples = count_samples(budget_->confirmation),
                   .search_error = searched.of(budget_->metric),
                   .confirmation_error = confirmed.of(budget_->metric),
                   .refused_choices = std::ssize(confirmations_) - (accepted ? 1 : 0),
                   .layers = std::ssize(layers_),
                   .layers_in_float = std::ssize(choice.in_float),
                   .layers_per_token = std::ranges::count_if(choice.per_token, is_still_lowered),
                   .sensitivities = sensitivities_}};
  }

  const Lowering* lowering_;
  const Budget* budget_;
  const Observer* observer_;
  Layers layers_;
  Trials searches_;
  Trials confirmations_;
  std::vector<Sensitivity> sensitivities_;
};

}  // namespace

bool is_within_budget(const ErrorFigures& error, Metric metric, double limit) {
  // Any data has near ties, and in few rows a single one outweighs the budget. Where the margins
  // speak for the result, the budget is therefore rounded up to whole rows.
  if (metric == Metric::kTop1 && error.rows > 0 && error.flip_rate <= limit) {
    const auto rows = static_cast<double>(error.rows);
    limit = std::ceil(limit * rows * (1 - kRoundingSlack)) / rows;
  }
  return error.of(metric) <= limit * (1 + kRoundingSlack);
}

BudgetResult meet_budget(const Lowering& lowering, const Budget& budget, const Observer& observer) {
  for (const std::span<const Batch> batches : {budget.search, budget.confirmation}) {
    const ErrorFigures figures = ErrorMeter(batches).figures();
    require(figures.elements > 0, "the model has no finite output on the calibration data");
    require(budget.metric != Metric::kTop1 || figures.top1.has_value(),
            "--metric top1 needs an output with two scores or more along its last axis");
  }
  return Search(lowering, budget, observer).run();
}

}  // namespace mxc
