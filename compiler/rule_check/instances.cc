#include "compiler/rule_check/instances.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <span>

#include "compiler/rule_check/examples.h"
#include "compiler/rule_check/palette.h"
#include "compiler/rule_check/pattern_instance.h"
#include "compiler/rule_check/values.h"
#include "ir/clone.h"
#include "ir/ops/control.h"
#include "passes/rules/definition.h"

namespace mxc::rule_check {
namespace {

// For one value. A rule that names large sizes gets room for them, up to the second.
constexpr double kUsualElements = 2048;
constexpr double kMostElements = 1 << 24;
// For the axes beside those that it names.
constexpr double kRoom = 16;

// Each once, in an order that does not depend on their addresses.
void collect_forms(const Pattern::Form& form, std::vector<const Pattern::Form*>& forms) {
  if (std::ranges::count(forms, &form) == 0) {
    forms.push_back(&form);
    for (const Pattern& part : form.parts) {
      collect_forms(part.form(), forms);
    }
  }
}

// The product of the numbers in a stated shape.
double stated_elements(const mxrules::Expression& shape) {
  double product = 1;
  mxrules::walk(shape, [&](const mxrules::Expression& part) {
    const Dim* size = std::get_if<Dim>(&part.literal);
    product *= size != nullptr && size->is_constant() ? static_cast<double>(size->value()) : 1;
  });
  return product;
}

std::int64_t element_limit(const Rule& rule, std::span<const Pattern::Form* const> forms) {
  double named = 1;
  for (const double number : rule.numbers) {
    named = std::max(named, std::min(number * number, kMostElements / kRoom / kRoom));
  }
  for (const Pattern::Form* form : forms) {
    if (const mxrules::Statement* statement = form->statement) {
      named = std::max(named, stated_elements(statement->type.shape));
      for (const mxrules::Setting& setting : statement->settings) {
        named = std::max(named, stated_elements(setting.value));
      }
    }
  }
  return std::llround(std::clamp(named * kRoom, kUsualElements, kMostElements));
}

// Its parameter's name, or else one that no parameter has.
std::string name_of(const Value* input, const Draft& draft, std::size_t index) {
  for (const auto& [name, value] : draft.names) {
    if (value == input && std::isalpha(static_cast<unsigned char>(name.at(1))) != 0) {
      return name.substr(1);
    }
  }
  std::string name = fmt::format("x{}", index);
  while (draft.names.contains("%" + name)) {
    name += '_';
  }
  return name;
}

// A graph of what the result needs. Each symbol that no input shows gets an input of its own.
Module finish(Graph& graph, const Draft& draft) {
  Builder builder(graph);
  ops::yield(builder, {draft.result});
  erase_dead_nodes(graph);
  Module module{.output_names = {"result"}};
  const auto add_input = [&](const TensorType& type, const Value* original = nullptr) {
    module.input_names.push_back(name_of(original, draft, module.input_names.size()));
    return module.graph->add_argument(type);
  };
  Values inputs;
  for (Value* argument : graph.arguments()) {
    inputs.push_back(argument->uses().empty() ? nullptr : add_input(argument->type(), argument));
  }
  Builder copier(*module.graph);
  Cloner cloner;
  for (const Value* argument : graph.arguments()) {
    cloner.map(argument, inputs[argument->index()]);
  }
  SymbolRanges symbols = module.symbols();
  for (const Node& node : graph) {
    cloner.clone(copier, node);
    for (const NamedAttribute& attribute : node.attributes()) {
      std::ranges::for_each(dims_in(attribute.value),
                            [&](const Dim& dim) { dim.collect_symbols(symbols); });
    }
  }
  for (const auto& [name, range] : symbols) {
    const Dim size(Symbol{.name = name, .range = range});
    const auto shows = [&](const Value* input) { return std::ranges::count(input->shape(), size); };
    if (std::ranges::none_of(module.graph->arguments(), shows)) {
      add_input({.dtype = DType::kBool, .shape = {size}});
    }
  }
  return module;
}

template <typename Visit>
void visit_sizes(const Module& module, const Visit& visit) {
  Bindings largest;
  for (const auto& [name, range] : module.symbols()) {
    largest[name] = std::clamp(kLargestSymbol, range.low, range.high);
  }
  const auto measure = [&](const Value* value) {
    visit(std::abs(element_count(value->shape()).evaluate(largest)));
  };
  std::ranges::for_each(module.graph->arguments(), measure);
  walk(*module.graph, [&](const Node& node) { std::ranges::for_each(node.results(), measure); });
}

}  // namespace

Instances::Instances(const Rule& rule, bool is_built_in)
    : rule_(&rule),
      examples_(is_built_in ? examples_for(rule.name) : std::vector<const Module*>()),
      notable_(rule.numbers) {
  std::vector<const Pattern::Form*> forms;
  collect_forms(rule.pattern.form(), forms);
  element_limit_ = element_limit(rule, forms);
  for (const Pattern::Form* form : forms) {
    if (form->number) {
      notable_.push_back(*form->number);
    }
  }
}

bool Instances::allows_unusual_values(const Recipe& recipe) const {
  return !recipe.example || !needs_ordinary_values(*examples_.at(*recipe.example));
}

Module Instances::build(Recipe& recipe, Choices::Missing missing, std::uint64_t seed) const {
  Choices choices(recipe.decisions, missing, seed);
  Palette palette(choices, recipe.theme, notable_, element_limit_);
  Graph graph;
  Builder builder(graph);
  const Draft draft =
      recipe.example
          ? Draft{.result = vary_example(*examples_.at(*recipe.example), palette, builder)}
          : instantiate(rule_->pattern, palette, builder);
  Module module = finish(graph, draft);
  visit_sizes(module, [&](std::int64_t elements) { palette.check_size(elements); });
  recipe.decisions = choices.made();
  return module;
}

std::int64_t element_total(const Module& module) {
  std::int64_t total = 0;
  visit_sizes(module, [&](std::int64_t elements) { total += elements; });
  return total;
}

}  // namespace mxc::rule_check
