#include "ir/contract.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <utility>
#include <vector>

#include "ir/support/names.h"

namespace mxc {
namespace {

SymbolRanges symbols_of(const Condition& condition) {
  SymbolRanges symbols;
  condition.left.collect_symbols(symbols);
  condition.right.collect_symbols(symbols);
  return symbols;
}

std::string describe_range(Interval range) {
  return range.high >= kAnySize.high && range.low > 0
             ? fmt::format("at least {}", range.low)
             : fmt::format("from {} to {}", range.low, range.high);
}

void bind_symbols(const TensorType& type, const Tensor& input, Bindings& bindings) {
  require(input.defined(), "is missing");
  require(input.dtype() == type.dtype, "has element type {}, but the model takes {}", input.dtype(),
          type);
  require(input.rank() == type.rank(), "is {}, of rank {}, but the model takes {}, of rank {}",
          input.type(), input.rank(), type, type.rank());
  for (std::int64_t axis = 0; axis < type.rank(); ++axis) {
    if (const Symbol* symbol = type.shape[axis].symbol()) {
      const std::int64_t size = input.shape()[axis];
      require(symbol->range.contains(size), "axis {} has size {}, but {} must be {}", axis, size,
              type.shape[axis], describe_range(symbol->range));
      bindings.emplace(symbol->name, size);
    }
  }
}

void check_sizes(const TensorType& type, const Tensor& input, const Bindings& bindings) {
  for (std::int64_t axis = 0; axis < type.rank(); ++axis) {
    const Dim& dim = type.shape[axis];
    const std::int64_t size = input.shape()[axis];
    const std::int64_t expected = dim.evaluate(bindings);
    require(size == expected || !dim.is_constant(), "axis {} has size {}, but the model takes {}",
            axis, size, type);
    require(size == expected, "axis {} has size {}, but {} is {} elsewhere in the inputs", axis,
            size, dim, expected);
  }
}

bool fails_throughout(const Condition& condition, const std::string& name, std::int64_t a,
                      std::int64_t b) {
  try {
    const Dim narrowed = bounded(name, {.low = std::min(a, b), .high = std::max(a, b)});
    return prove(condition.substitute({{name, narrowed}})) == Proof::kDisproved;
  } catch (const Error&) {
    return false;  // An overflow or a division by zero, which a run will report.
  }
}

// Moves `end` towards `other_end`, past values for which the condition provably fails.
std::int64_t trim(const Condition& condition, const std::string& name, std::int64_t end,
                  std::int64_t other_end) {
  if (!fails_throughout(condition, name, end, end)) {
    return end;
  }
  std::int64_t failing = end;
  std::int64_t possible = other_end;
  while (std::abs(possible - failing) > 1) {
    const std::int64_t middle = failing + ((possible - failing) / 2);
    (fails_throughout(condition, name, end, middle) ? failing : possible) = middle;
  }
  return possible;
}

Substitution merge_symbols(const Symbol& a, const Symbol& b) {
  const Interval range{.low = std::max(a.range.low, b.range.low),
                       .high = std::min(a.range.high, b.range.high)};
  if (range.low > range.high) {
    return {};
  }
  const Dim merged = bounded(simpler(Dim(a), Dim(b)).symbol()->name, range);
  return {{a.name, merged}, {b.name, merged}};
}

// One thing that the condition forces, or nothing.
Substitution learn_from(const Condition& condition) {
  if (prove(condition) != Proof::kUnknown) {
    return {};
  }
  const Symbol* left = condition.left.symbol();
  const Symbol* right = condition.right.symbol();
  if (condition.relation == Condition::Relation::kEqual && left != nullptr && right != nullptr) {
    return merge_symbols(*left, *right);
  }
  for (const auto& [name, range] : symbols_of(condition)) {
    Interval narrowed = range;
    narrowed.low = trim(condition, name, range.low, range.high);
    // Losing a few values at the top of an open range would say nothing of use.
    if (const std::int64_t high = trim(condition, name, range.high, narrowed.low);
        high < kAnySize.high / 2) {
      narrowed.high = high;
    }
    if (narrowed != range) {
      return {{name, bounded(name, narrowed)}};
    }
  }
  return {};
}

struct Solution {
  Substitution learnt;
  std::set<const Guard*> unsettled;  // They still narrowed a range in the last round.
};

Solution solve(std::span<const Guard* const> guards) {
  // Periodic conditions can narrow a range by a little for ever.
  constexpr int kMaxRounds = 64;
  Solution solution;
  for (int round = 0; round == 0 || (round < kMaxRounds && !solution.unsettled.empty()); ++round) {
    solution.unsettled.clear();
    for (const Guard* guard : guards) {
      const Substitution step = learn_from(guard->condition.substitute(solution.learnt));
      if (!step.empty()) {
        solution.unsettled.insert(guard);
        solution.learnt = compose(solution.learnt, step);
      }
    }
  }
  return solution;
}

}  // namespace

Bindings bind_inputs(const Module& module, std::span<const Tensor> inputs) {
  const Values& arguments = module.graph->arguments();
  require(inputs.size() == arguments.size(), "the model takes {} inputs, but {} were given",
          arguments.size(), inputs.size());
  const auto for_each_input = [&](const auto& action) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      with_context([&] { return "input " + quote(module.input_names[i]); },
                   [&] { action(arguments[i]->type(), inputs[i]); });
    }
  };
  Bindings bindings;
  for_each_input(
      [&](const TensorType& type, const Tensor& input) { bind_symbols(type, input, bindings); });
  for_each_input(
      [&](const TensorType& type, const Tensor& input) { check_sizes(type, input, bindings); });
  check_guards(*module.graph, bindings);
  return bindings;
}

void check_guards(const Graph& graph, const Bindings& bindings) {
  for (const Guard& guard : graph.guards()) {
    if (guard.condition.holds(bindings)) {
      continue;
    }
    std::vector<std::string> sizes;
    for (const auto& [name, range] : symbols_of(guard.condition)) {
      sizes.push_back(fmt::format("{} = {}", spell_name(name), bindings.at(name)));
    }
    fail("the model cannot run with {}: {} ({})", fmt::format("{}", fmt::join(sizes, ", ")),
         guard.reason, guard.condition);
  }
}

Substitution solve_guards(const Graph& graph) {
  std::vector<const Guard*> guards;
  for (const Guard& guard : graph.guards()) {
    guards.push_back(&guard);
  }
  Solution solution = solve(guards);
  if (!solution.unsettled.empty()) {
    // What these would teach has no end, and a caller would ask again for as long as it learns.
    std::erase_if(guards, [&](const Guard* guard) { return solution.unsettled.contains(guard); });
    solution = solve(guards);
  }
  return std::move(solution.learnt);
}

Substitution compose(const Substitution& first, const Substitution& second) {
  Substitution both = second;
  for (const auto& [name, dim] : first) {
    both.insert_or_assign(name, dim.substitute(second));
  }
  return both;
}

Dim bounded(const std::string& name, Interval range) {
  return range.low == range.high ? Dim(range.low) : Dim(Symbol{.name = name, .range = range});
}

}  // namespace mxc
