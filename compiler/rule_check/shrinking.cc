#include "compiler/rule_check/shrinking.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

namespace mxc::rule_check {
namespace {

constexpr int kMostCandidates = 3000;
// A smaller graph needs other inputs, of which few may fail.
constexpr std::uint64_t kRunsPerCandidate = 30;
constexpr std::int64_t kMostSimplifiedElements = 128;

// What makes a graph hard to read.
std::int64_t weight(const Module& module) {
  std::int64_t total = element_total(module) + (8 * std::ssize(module.symbols()));
  walk(*module.graph, [&](const Node& node) {
    total += 4;
    for (const Value* result : node.results()) {
      total += result->rank();
    }
  });
  for (const Value* input : module.graph->arguments()) {
    total += input->rank();
  }
  return total;
}

class Shrinker {
 public:
  Shrinker(const Subject& subject, Failure failure, Deadline deadline)
      : subject_(&subject), best_(std::move(failure)), deadline_(deadline) {}

  Failure run() && {
    while (shrink_graph()) {
    }
    for (std::size_t index = 0; index < best_.run.inputs.size(); ++index) {
      visit_wide(best_.run.inputs[index].dtype(), [&]<Wide T>() { simplify_input<T>(index); });
    }
    return std::move(best_);
  }

 private:
  bool has_time() const { return std::chrono::steady_clock::now() < deadline_; }
  const Recipe& recipe() const { return best_.instance.recipe; }

  // Returns whether the graph got lighter.
  bool shrink_graph() {
    const std::int64_t before = weight(best_.instance.source);
    if (Recipe usual = recipe(); std::exchange(usual.theme, DType::kF32) != DType::kF32) {
      accept(usual);
    }
    for (std::size_t index = 0; index < recipe().decisions.size(); ++index) {
      while (index < recipe().decisions.size() && lower(recipe().decisions[index])) {
      }
    }
    return weight(best_.instance.source) < before;
  }

  // Alone, or with the others of its kind and value: sizes that must stay equal fall together.
  bool lower(const Decision decision) {
    const auto is_alike = [&](const Decision& other) {
      return other.site == decision.site && other.value == decision.value;
    };
    const bool has_twins = std::ranges::count_if(recipe().decisions, is_alike) > 1;
    std::int64_t tried = -1;
    for (const std::int64_t value : Extents{0, 1, 2, decision.value / 2, decision.value - 1}) {
      if (value >= decision.value || value <= tried) {
        continue;
      }
      tried = value;
      for (const bool together : {true, false}) {
        Recipe candidate = recipe();
        for (Decision& other : candidate.decisions) {
          if (together ? is_alike(other) : other.key == decision.key) {
            other.value = value;
          }
        }
        if ((has_twins || !together) && accept(std::move(candidate))) {
          return true;
        }
      }
    }
    return false;
  }

  bool accept(Recipe candidate) {
    if (--candidates_left_ < 0 || !has_time()) {
      return false;
    }
    Instance instance = subject_->make(std::move(candidate), Choices::Missing::kSimplest, 0);
    if (instance.stage != Instance::Stage::kFired ||
        weight(instance.source) > weight(best_.instance.source)) {
      return false;
    }
    for (std::uint64_t seed = 0; seed < kRunsPerCandidate && has_time(); ++seed) {
      const Plan plan = seed < kPlans ? static_cast<Plan>(seed) : best_.plan;
      if (Run run = subject_->run(instance, plan, seed); run.fails()) {
        best_ = {.instance = std::move(instance), .plan = plan, .run = std::move(run)};
        return true;
      }
    }
    return false;
  }

  template <Wide T>
  void simplify_input(std::size_t index) {
    const Tensor original = best_.run.inputs[index];
    std::vector<T> values = original.values<T>();
    const auto still_fails = [&] {
      Tensors inputs = best_.run.inputs;
      inputs[index] = Tensor::from(original.dtype(), original.shape(), values);
      Run run = subject_->run(best_.instance, best_.plan, std::move(inputs));
      const bool fails = run.fails();
      if (fails) {
        best_.run = std::move(run);
      }
      return fails;
    };
    for (std::int64_t i = 0; i < std::min(original.size(), kMostSimplifiedElements); ++i) {
      const T old = values[i];
      const auto is_simplest = [&](T simpler) {
        values[i] = simpler;
        return simpler == old || (has_time() && still_fails());
      };
      if (std::ranges::none_of(std::array<T, 5>{1, 0, 2, static_cast<T>(-1), one_digit(old)},
                               is_simplest)) {
        values[i] = old;
      }
    }
  }

  template <Wide T>
  static T one_digit(T x) {
    if constexpr (std::is_floating_point_v<T>) {
      const double unit = std::pow(10.0, std::floor(std::log10(std::abs(x))));
      return std::isnormal(unit) ? std::round(x / unit) * unit : x;
    } else {
      return x;
    }
  }

  const Subject* subject_;
  Failure best_;
  Deadline deadline_;
  int candidates_left_ = kMostCandidates;
};

}  // namespace

Failure shrink(const Subject& subject, Failure failure, Deadline deadline) {
  return Shrinker(subject, std::move(failure), deadline).run();
}

}  // namespace mxc::rule_check
