#include "compiler/suggest/candidates.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "runtime/view.h"

namespace mxc {
namespace {

// Beyond these, nobody would write the kernel.
constexpr std::size_t kMostNodes = 32;
constexpr std::size_t kMostOperands = 64;
constexpr std::int64_t kMostLaunches = 12;
constexpr std::int64_t kMostProducts = 3;

// The subgraphs that are grown, over all roots and for one.
constexpr std::size_t kSearchBudget = 20'000;
constexpr std::size_t kLeastForRoot = 2;
constexpr std::size_t kMostForRoot = 48;

bool is_matchable(const Node& node) {
  return node.regions().empty() && node.results().size() == 1 && !node.operands().empty();
}

// The node that computes what `value` is a view of; null if there is none.
const Node* source_of(const Value* value) {
  const Node* node = value != nullptr ? value->producer() : nullptr;
  for (std::size_t views = 0; node != nullptr && is_view(*node) && views < kMostNodes; ++views) {
    node = node->operand(0)->producer();
  }
  return node;
}

class Finder {
 public:
  Finder(const Graph& graph, const SavingModel& model) : model_(&model) {
    walk(graph, [&](const Node& node) {
      order_.emplace(&node, order_.size());
      const NodeCost& cost = model.cost(node);
      if (is_matchable(node) && cost.result_bytes > 0 && !cost.absorbed) {
        roots_.push_back(&node);
      }
    });
  }

  std::vector<Subgraph> find_all() const {
    const std::size_t budget =
        std::clamp(kSearchBudget / (roots_.size() + 1), kLeastForRoot, kMostForRoot);
    std::vector<Subgraph> found;
    for (const Node* root : roots_) {
      grow(*root, budget, found);
    }
    return found;
  }

 private:
  void grow(const Node& root, std::size_t budget, std::vector<Subgraph>& found) const {
    const Subgraph seed = with_whole_launches({&root});
    std::set<Subgraph> seen;
    std::multimap<double, Subgraph, std::greater<>> pending{{0, seed}};
    for (; !pending.empty() && budget > 0; --budget) {
      const Subgraph subgraph = std::move(pending.extract(pending.begin()).mapped());
      if (subgraph != seed) {
        found.push_back(subgraph);
      }
      for (Subgraph& larger : extensions_of(subgraph)) {
        if (seen.insert(larger).second) {
          const double merit = model_->of(larger).merit;
          pending.emplace(merit, std::move(larger));
        }
      }
    }
  }

  // With the launch behind one of its inputs.
  std::vector<Subgraph> extensions_of(const Subgraph& subgraph) const {
    std::vector<Subgraph> extensions;
    for (const Node* node : subgraph) {
      for (const Value* operand : node->operands()) {
        const Node* source = source_of(operand);
        Subgraph larger = subgraph;
        if (source != nullptr && model_->cost(*source).result_bytes > 0 &&
            add_with_users(larger, *source)) {
          extensions.push_back(with_whole_launches(std::move(larger)));
        }
      }
    }
    std::erase_if(extensions, [&](const Subgraph& larger) { return !is_small(larger); });
    return extensions;
  }

  // Adds the node, and all that lies between it and the root. Returns false, and leaves `subgraph`
  // unusable, if the node is there already or a value would escape.
  bool add_with_users(Subgraph& subgraph, const Node& node) const {
    const Node& root = *subgraph.front();
    const auto add = [&](const Node* added) {
      if (std::ranges::find(subgraph, added) == subgraph.end()) {
        subgraph.push_back(added);
      }
    };
    const std::size_t first = subgraph.size();
    add(&node);
    for (std::size_t i = first; i < subgraph.size(); ++i) {
      const Node& added = *subgraph[i];
      if (!is_matchable(added) || &added.graph() != &root.graph() ||
          order_.at(&added) > order_.at(&root) || added.result()->uses().empty() ||
          subgraph.size() + added.result()->uses().size() > kMostNodes) {
        return false;
      }
      for (const Use& use : added.result()->uses()) {
        add(use.user);
      }
    }
    return subgraph.size() > first;
  }

  // To cut a launch in two would put a value in memory that is in registers today. The result is in
  // the reverse of the graph's order.
  Subgraph with_whole_launches(Subgraph subgraph) const {
    for (std::size_t i = 0; i < subgraph.size(); ++i) {
      for (const Value* operand : subgraph[i]->operands()) {
        const Node* source = source_of(operand);
        if (source == nullptr || !model_->cost(*source).absorbed) {
          continue;
        }
        if (Subgraph larger = subgraph; add_with_users(larger, *source)) {
          subgraph = std::move(larger);
        }
      }
    }
    std::ranges::sort(subgraph, std::greater(), [&](const Node* node) { return order_.at(node); });
    return subgraph;
  }

  bool is_small(const Subgraph& subgraph) const {
    std::size_t operands = 0;
    std::int64_t launches = 0;
    std::int64_t products = 0;
    for (const Node* node : subgraph) {
      const NodeCost& cost = model_->cost(*node);
      operands += node->operands().size();
      launches += cost.launches > 0 ? 1 : 0;
      products += cost.work.flops > 0 ? 1 : 0;
    }
    return operands <= kMostOperands && launches <= kMostLaunches && products <= kMostProducts;
  }

  const SavingModel* model_;
  std::unordered_map<const Node*, std::size_t> order_;
  std::vector<const Node*> roots_;
};

}  // namespace

std::vector<Subgraph> find_candidates(const Graph& graph, const SavingModel& model) {
  return Finder(graph, model).find_all();
}

}  // namespace mxc
