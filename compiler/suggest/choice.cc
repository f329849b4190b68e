#include "compiler/suggest/choice.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <ranges>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "compiler/suggest/candidates.h"
#include "compiler/suggest/rule_writer.h"
#include "ir/support/names.h"
#include "passes/rewrite/driver.h"
#include "passes/rules/rule_file.h"
#include "runtime/view.h"

namespace mxc {
namespace {

constexpr std::size_t kMostFusions = 10;
constexpr int kMostTrials = 100;  // Each applies a rule to a copy of the graph.
constexpr std::size_t kOpsInName = 4;

using NodeSet = std::unordered_set<const Node*>;

bool overlaps(const Subgraph& subgraph, const NodeSet& nodes) {
  return std::ranges::any_of(subgraph, [&](const Node* node) { return nodes.contains(node); });
}

bool any_overlaps(const std::vector<Subgraph>& subgraphs, const NodeSet& nodes) {
  return std::ranges::any_of(subgraphs, [&](const Subgraph& it) { return overlaps(it, nodes); });
}

// Of two that overlap, the first counts, as it does for a rule.
Saving saving_of(const std::vector<Subgraph>& occurrences, const SavingModel& model) {
  Saving total;
  NodeSet used;
  for (const Subgraph& occurrence : occurrences) {
    if (!overlaps(occurrence, used)) {
      used.insert(occurrence.begin(), occurrence.end());
      total += model.of(occurrence);
    }
  }
  return total;
}

// Its first few ops, as in `linear-layer_norm`.
std::string name_for(const Subgraph& subgraph, const std::set<std::string>& names_in_use) {
  std::string stem;
  const auto computes = [](const Node* node) { return !is_view(*node); };
  for (const Node* node : subgraph | std::views::reverse | std::views::filter(computes) |
                              std::views::take(kOpsInName)) {
    stem += fmt::format("{}{}", stem.empty() ? "" : "-", node->op().name);
  }
  std::ranges::replace_if(stem, [](char c) { return !continues_word(c); }, '-');
  std::string name = stem;
  for (int number = 2; names_in_use.contains(name); ++number) {
    name = fmt::format("{}_{}", stem, number);
  }
  return name;
}

// The rewrite engine itself says where, since it also matches other orders of operands.
std::vector<Subgraph> where_it_fires(const std::string& rule, const Module& module) {
  Rules rules;
  try {
    rules = parse_rules(fmt::format("mxrules {}\n{}", kRulesFormatVersion, rule));
  } catch (const Error& error) {
    fail(ErrorKind::kInternal, "a suggested rule does not load: {}", error.what());
  }
  const Module copy = clone(module);
  std::vector<const Node*> originals;
  std::unordered_map<const Node*, std::size_t> places;
  walk(*module.graph, [&](const Node& node) { originals.push_back(&node); });
  walk(*copy.graph, [&](const Node& node) { places.emplace(&node, places.size()); });

  std::vector<Subgraph> occurrences;
  RewriteLog log{.gate = [&](std::string_view /*rule*/, RewriteLog::Nodes nodes) {
    std::set<std::size_t, std::greater<>> covered;
    for (const Node* node : nodes) {
      if (!node->operands().empty()) {
        covered.insert(places.at(node));
      }
    }
    std::ranges::transform(covered, std::back_inserter(occurrences.emplace_back()),
                           [&](std::size_t place) { return originals[place]; });
    return true;
  }};
  apply_rules(*copy.graph, rules, log);
  return occurrences;
}

}  // namespace

std::vector<ChosenFusion> choose_fusions(const Module& module, const SavingModel& model,
                                         std::set<std::string> names_in_use) {
  std::map<std::string, std::vector<Subgraph>> structures;
  for (Subgraph& candidate : find_candidates(*module.graph, model)) {
    structures[structure_of(candidate)].push_back(std::move(candidate));
  }
  std::multimap<double, const std::vector<Subgraph>*, std::greater<>> by_merit;
  for (const auto& [structure, candidates] : structures) {
    by_merit.emplace(saving_of(candidates, model).merit, &candidates);
  }

  std::vector<ChosenFusion> chosen;
  NodeSet taken;
  int trials = 0;
  for (const auto& [merit, candidates] : by_merit) {
    if (chosen.size() == kMostFusions || trials == kMostTrials) {
      break;
    }
    if (any_overlaps(*candidates, taken)) {
      continue;
    }
    ++trials;
    ChosenFusion fusion{.name = name_for(candidates->front(), names_in_use)};
    fusion.rule = write_rule(fusion.name, *candidates);
    fusion.occurrences = where_it_fires(fusion.rule, module);
    fusion.saving = saving_of(fusion.occurrences, model);
    if (fusion.saving.bytes > 0 && !any_overlaps(fusion.occurrences, taken)) {
      for (const Subgraph& occurrence : fusion.occurrences) {
        taken.insert(occurrence.begin(), occurrence.end());
      }
      names_in_use.insert(fusion.name);
      chosen.push_back(std::move(fusion));
    }
  }
  std::ranges::stable_sort(chosen, std::greater(),
                           [](const ChosenFusion& fusion) { return fusion.saving.gain_ms; });
  return chosen;
}

}  // namespace mxc
