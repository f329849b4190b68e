#include "compiler/rule_check/survey.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>
#include <vector>

namespace mxc::rule_check {
namespace {

constexpr std::int64_t kTriesPerInstance = 25;
// However few instances are asked for, a rule gets this many tries to fire at all.
constexpr std::int64_t kLeastTries = 20000;
// A large graph counts as several instances, up to the second number.
constexpr std::int64_t kElementsPerInstance = 4096;
constexpr std::int64_t kHeaviest = 10;
constexpr std::int64_t kRunsPerInstance = 3;
// After so many tries without success, a type is tried more seldom.
constexpr std::int64_t kPatience = 20;

// f64 shows small errors best, and f32 is what models use.
constexpr std::array kThemes{DType::kF32,  DType::kF64, DType::kI32, DType::kF16,
                             DType::kBool, DType::kU8,  DType::kF32, DType::kI64,
                             DType::kBF16, DType::kI8,  DType::kF64, DType::kU64,
                             DType::kF32,  DType::kI16, DType::kU16, DType::kU32};

void note_shapes(const Instance& instance, const Tensors& inputs,
                 std::set<std::string_view>& kinds) {
  const auto note = [&](bool holds, std::string_view kind) {
    if (holds) {
      kinds.insert(kind);
    }
  };
  note(!instance.source.symbols().empty(), "symbolic");
  for (const Tensor& input : inputs) {
    const std::set<std::int64_t> sizes(input.shape().begin(), input.shape().end());
    const bool is_solid = input.rank() >= 2 && *sizes.begin() > 1;
    note(input.rank() == 0, "scalar");
    note(sizes.contains(0), "empty");
    note(sizes.contains(1), "unit");
    note(is_solid && sizes.size() == 1, "equal");
    note(is_solid && std::ssize(sizes) == input.rank(), "distinct");
  }
  walk(*instance.source.graph, [&](const Node& node) {
    for (const Value* operand : node.operands()) {
      note(node.op().traits.elementwise && operand != nullptr && operand->rank() > 0 &&
               operand->shape() != node.result()->shape(),
           "broadcast");
    }
  });
}

// Random instances seldom meet a rule's conditions. So most are variations of one that did, or of
// one that the rule refused, with each refusal as likely as another.
class Breeder {
 public:
  Breeder(std::size_t examples, Random& random) : examples_(examples), random_(&random) {}

  Recipe next() {
    if (!fired_.empty() && happens(0.6)) {
      return varied(fired_[below(fired_.size())]);
    }
    if (!refused_.empty() && happens(0.4)) {
      return varied(std::next(refused_.begin(), below(refused_.size()))->second);
    }
    Recipe fresh{.theme = next_theme()};
    if (examples_ > 0 && happens(0.7)) {
      fresh.example = below(examples_);
    }
    return fresh;
  }

  void learn(const Instance& instance) {
    std::int64_t& failures = failures_[instance.recipe.theme];
    if (instance.stage == Instance::Stage::kFired) {
      fired_.push_back(instance.recipe);
      failures = 0;
      return;
    }
    ++failures;
    if (instance.stage == Instance::Stage::kRefused) {
      refused_[instance.obstacle] = instance.recipe;
    }
  }

 private:
  bool happens(double probability) { return random_->real(0, 1) < probability; }
  std::int64_t below(std::size_t count) {
    return random_->integer(0, static_cast<std::int64_t>(count) - 1);
  }

  DType next_theme() {
    while (true) {
      const DType theme = kThemes.at(turn_++ % kThemes.size());
      if (failures_[theme] < kPatience || theme == DType::kF32 || happens(0.15)) {
        return theme;
      }
    }
  }

  // Forgets a few decisions, or all of one kind, such as all sizes.
  Recipe varied(Recipe recipe) {
    recipe.theme = happens(0.5) ? next_theme() : recipe.theme;
    const std::int64_t most = 2 + (std::ssize(recipe.decisions) / 4);
    for (std::int64_t left = random_->integer(1, most); left > 0 && !recipe.decisions.empty();
         --left) {
      const Decision lost = recipe.decisions[below(recipe.decisions.size())];
      const bool with_its_kind = happens(0.3);
      std::erase_if(recipe.decisions, [&](const Decision& decision) {
        return with_its_kind ? decision.site == lost.site : decision.key == lost.key;
      });
    }
    return recipe;
  }

  std::size_t examples_;
  Random* random_;
  std::size_t turn_ = 0;
  std::map<DType, std::int64_t> failures_;  // Since the last success.
  std::vector<Recipe> fired_;
  std::map<std::string, Recipe> refused_;
};

// The first run is ordinary, and the others take the remaining plans in turn.
void try_values(const Subject& subject, Instance instance, Random& random, Survey& result) {
  for (std::int64_t i = 0; i < kRunsPerInstance; ++i) {
    const std::int64_t turn = (result.fired * (kRunsPerInstance - 1)) + i;
    const auto plan = static_cast<Plan>(i == 0 ? 0 : 1 + (turn % (kPlans - 1)));
    Run run = subject.run(instance, plan, random.bits());
    result.kernel_runs += run.kernels.checked;
    result.kernel_declined |= run.kernels.declined > 0;
    if (!run.verdict.before.empty()) {
      result.types.insert(instance.types.begin(), instance.types.end());
      note_shapes(instance, run.inputs, result.shapes);
    }
    result.compared += run.verdict.kind != Verdict::Kind::kNotCompared ? 1 : 0;
    result.out_of_range += run.verdict.kind == Verdict::Kind::kOutOfRange ? 1 : 0;
    if (run.fails()) {
      result.failure =
          Failure{.instance = std::move(instance), .plan = plan, .run = std::move(run)};
      return;
    }
  }
}

}  // namespace

Survey survey(const Subject& subject, std::int64_t instances, std::uint64_t seed,
              Deadline deadline) {
  Survey result;
  Random random(seed);
  Breeder breeder(subject.example_count(), random);
  std::map<std::pair<Instance::Stage, std::string>, std::int64_t> obstacles;
  const std::int64_t tries = instances * kTriesPerInstance;
  for (std::int64_t left = instances; left > 0 && !result.failure; ++result.tried) {
    result.out_of_time = std::chrono::steady_clock::now() > deadline;
    if (result.out_of_time ||
        result.tried >= (result.compared > 0 ? tries : std::max(tries, kLeastTries))) {
      break;
    }
    Recipe recipe = breeder.next();
    Instance instance = subject.make(std::move(recipe), Choices::Missing::kDrawn, random.bits());
    breeder.learn(instance);
    if (instance.stage != Instance::Stage::kFired) {
      ++obstacles[{instance.stage, instance.obstacle}];
      continue;
    }
    const std::int64_t weight =
        std::min(1 + (element_total(instance.source) / kElementsPerInstance), kHeaviest);
    ++result.fired;
    try_values(subject, std::move(instance), random, result);
    left -= result.compared > 0 ? weight : 0;
  }
  const auto rank = [](const auto& entry) { return std::pair(entry.first.first, entry.second); };
  if (!obstacles.empty()) {
    result.refusal = std::ranges::max_element(obstacles, {}, rank)->first.second;
  }
  return result;
}

}  // namespace mxc::rule_check
