#include "passes/rewrite/lineage.h"

#include <algorithm>
#include <string>

namespace mxc {
namespace {

// With each symbol near a size that is usual.
double estimate(const Dim& dim) {
  constexpr std::int64_t kUsualSize = 16;
  auto sum = static_cast<double>(dim.offset());
  for (const Dim::Term& term : dim.terms()) {
    auto product = static_cast<double>(term.coefficient);
    for (const Dim::AtomPointer& atom : term.factors) {
      product *= static_cast<double>(std::clamp(kUsualSize, atom->bounds.low, atom->bounds.high));
    }
    sum += product;
  }
  return std::max(sum, 1.0);
}

// In elements.
double largest_of(const Values& values) {
  double largest = 1;
  for (const Value* value : values) {
    double size = 1;
    for (const Dim& dim : value->shape()) {
      size *= estimate(dim);
    }
    largest = std::max(largest, size);
  }
  return largest;
}

}  // namespace

Lineage::Lineage(const Graph& graph) : largest_tensor_(largest_of(graph.arguments())) {
  walk(graph, [&](const Node& node) {
    ++most_generations_;
    most_rewrites_ += kMaxRewritesPerNode;
    largest_tensor_ = std::max(largest_tensor_, largest_of(node.results()));
  });
}

void Lineage::record(std::string_view rule, const Node& root, std::span<Node* const> created) {
  Rewrite rewrite{.rule = rule};
  if (const auto maker = makers_.find(&root); maker != makers_.end()) {
    rewrite.parent = maker->second;
    rewrite.generation = rewrites_[maker->second].generation + 1;
  }
  if (rewrite.generation > most_generations_) {
    stop(
        rewrite, root,
        fmt::format("{} rewrites in a row each changed the result of the last", most_generations_));
  }
  const auto is_huge = [&](const Node* node) {
    return largest_of(node->results()) > largest_tensor_ * kMaxGrowth;
  };
  if (std::ranges::any_of(created, is_huge) &&
      std::ranges::count(rules_up_from(rewrite, kMaxGenerations), rule) > 1) {
    stop(rewrite, root,
         fmt::format("a tensor has grown to over {} times the model's largest", kMaxGrowth));
  }
  if (std::ssize(rewrites_) >= most_rewrites_) {
    stop(rewrite, root,
         fmt::format("there have been more than {} rewrites for each node", kMaxRewritesPerNode));
  }
  const auto adopt = [&](const Node& node) { makers_[&node] = rewrites_.size(); };
  for (const Node* node : created) {
    adopt(*node);
    for (const std::unique_ptr<Graph>& region : node->regions()) {
      walk(*region, adopt);
    }
  }
  rewrites_.push_back(rewrite);
}

std::vector<std::string_view> Lineage::rules_up_from(const Rewrite& last,
                                                     std::int64_t count) const {
  std::vector<std::string_view> rules{last.rule};
  for (std::optional<std::size_t> next = last.parent; next && std::ssize(rules) < count;
       next = rewrites_[*next].parent) {
    rules.push_back(rewrites_[*next].rule);
  }
  return rules;
}

void Lineage::stop(const Rewrite& last, const Node& root, std::string_view symptom) const {
  // The first half of the line may have rules that only led into the loop.
  std::vector<std::string_view> rules = rules_up_from(last, (last.generation / 2) + 1);
  std::ranges::sort(rules);
  rules.erase(std::ranges::unique(rules).begin(), rules.end());
  std::string names;
  for (const std::string_view rule : rules) {
    const std::string_view separator = rule == rules.back() ? " and " : ", ";
    names += fmt::format("{}{}", names.empty() ? "" : separator, quote(rule));
  }
  const bool is_one = rules.size() == 1;
  throw EndlessRewriting(ErrorKind::kInput,
                         fmt::format("the rule{} {} loop{} at {}: {}", is_one ? "" : "s", names,
                                     is_one ? "s" : "", describe(root), symptom));
}

}  // namespace mxc
