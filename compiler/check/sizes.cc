#include "compiler/check/sizes.h"

#include <algorithm>
#include <ranges>
#include <string>
#include <vector>

#include "compiler/check/input_role.h"

namespace mxc {
namespace {

// How far from its preferred size a symbol is tried.
constexpr std::int64_t kSearchWidth = 4096;
// How many values are tried in all; about a second's work.
constexpr std::int64_t kSearchBudget = 1'000'000;

struct Variable {
  std::string name;
  std::vector<std::int64_t> candidates;  // Best first.
  std::vector<Condition> own;            // On this symbol alone.
  std::vector<Condition> shared;         // On this symbol and earlier ones.
};

bool all_hold(const std::vector<Condition>& conditions, const Bindings& bindings) {
  try {
    return std::ranges::all_of(conditions,
                               [&](const Condition& each) { return each.holds(bindings); });
  } catch (const Error&) {
    return false;  // These sizes overflow, or divide by zero.
  }
}

std::vector<std::int64_t> candidates_near(std::int64_t preferred, Interval range) {
  const std::int64_t start = std::clamp(preferred, range.low, range.high);
  std::vector<std::int64_t> candidates;
  for (std::int64_t step = 0; step <= std::min(range.high - start, kSearchWidth); ++step) {
    candidates.push_back(start + step);
  }
  for (std::int64_t step = 1; step <= std::min(start - range.low, kSearchWidth); ++step) {
    candidates.push_back(start - step);
  }
  return candidates;
}

SymbolRanges symbols_of(const Condition& condition) {
  SymbolRanges symbols;
  condition.left.collect_symbols(symbols);
  condition.right.collect_symbols(symbols);
  return symbols;
}

// Symbols that guards tie together come first, so that backtracking skips the others.
void order_for_search(std::vector<Variable>& variables, std::span<const Guard> guards) {
  SymbolRanges tied;
  for (const Guard& guard : guards) {
    if (SymbolRanges symbols = symbols_of(guard.condition); symbols.size() > 1) {
      tied.merge(symbols);
    }
  }
  std::ranges::stable_partition(variables,
                                [&](const Variable& each) { return tied.contains(each.name); });
}

std::vector<Variable> make_variables(const Module& module, const SizePreference& preference) {
  SymbolRanges inner;
  SymbolRanges outside_masks;
  for (const Value* input : module.graph->arguments()) {
    for (const Dim& dim : input->shape() | std::views::drop(1)) {
      dim.collect_symbols(inner);
      if (preference.mask_only && !role_of(*input).is_mask) {
        dim.collect_symbols(outside_masks);
      }
    }
  }
  std::vector<Variable> variables;
  for (const auto& [name, range] : module.symbols()) {
    const std::int64_t other = outside_masks.contains(name)
                                   ? preference.other
                                   : preference.mask_only.value_or(preference.other);
    const std::int64_t preferred = inner.contains(name) ? other : preference.leading;
    variables.push_back({.name = name, .candidates = candidates_near(preferred, range)});
  }
  return variables;
}

// Hands the condition to the last of its symbols, which is when it can be decided.
void attach(const Condition& condition, std::vector<Variable>& variables) {
  const SymbolRanges symbols = symbols_of(condition);
  for (Variable& variable : variables | std::views::reverse) {
    if (symbols.contains(variable.name)) {
      (symbols.size() == 1 ? variable.own : variable.shared).push_back(condition);
      return;
    }
  }
}

// Depth first, with backtracking.
class Search {
 public:
  explicit Search(bool distinct) : distinct_(distinct) {}

  const Bindings& bindings() const { return bindings_; }

  bool assign(std::span<const Variable> variables) {
    if (variables.empty()) {
      return true;
    }
    const Variable& variable = variables.front();
    for (const std::int64_t size : ordered_candidates(variable)) {
      if (--budget_ < 0) {
        break;
      }
      bindings_[variable.name] = size;
      if (all_hold(variable.shared, bindings_) && assign(variables.subspan(1))) {
        return true;
      }
    }
    bindings_.erase(variable.name);
    return false;
  }

 private:
  std::vector<std::int64_t> ordered_candidates(const Variable& variable) const {
    std::vector<std::int64_t> candidates = variable.candidates;
    if (distinct_) {
      // Zero stays last: empty inputs check nothing.
      std::ranges::stable_partition(candidates, [&](std::int64_t size) {
        return size > 0 && std::ranges::count(std::views::values(bindings_), size) == 0;
      });
    }
    return candidates;
  }

  bool distinct_;
  std::int64_t budget_ = kSearchBudget;
  Bindings bindings_;
};

}  // namespace

std::optional<Bindings> choose_sizes(const Module& module, const SizePreference& preference) {
  std::vector<Variable> variables = make_variables(module, preference);
  order_for_search(variables, module.graph->guards());
  for (const Guard& guard : module.graph->guards()) {
    attach(guard.condition, variables);
  }
  for (Variable& variable : variables) {
    Bindings alone;
    std::erase_if(variable.candidates, [&](std::int64_t size) {
      alone[variable.name] = size;
      return !all_hold(variable.own, alone);
    });
    if (variable.candidates.empty()) {
      return std::nullopt;
    }
  }
  Search search(preference.distinct);
  return search.assign(variables) ? std::optional(search.bindings()) : std::nullopt;
}

}  // namespace mxc
