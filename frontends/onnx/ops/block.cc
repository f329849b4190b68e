#include "frontends/onnx/ops/block.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "ir/folding.h"
#include "ir/ops/assembly.h"
#include "ir/ops/control.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/ops/source.h"

namespace mxc::from_onnx {
namespace {

SymbolRanges symbols_of(std::span<const Dim> dims) {
  SymbolRanges symbols;
  for (const Dim& dim : dims) {
    dim.collect_symbols(symbols);
  }
  return symbols;
}

std::vector<Element> elements_of(Value* tensor) {
  std::vector<Element> elements;
  for (std::int64_t index = 0; index < element_count(tensor->shape()).value(); ++index) {
    elements.push_back({.tensor = tensor, .index = index});
  }
  return elements;
}

// An i64[1].
Value* read_element(Builder& builder, const Element& element) {
  Value* flat = ops::reshape(builder, element.tensor, {element_count(element.tensor->shape())});
  return ops::cast(builder, ops::slice(builder, flat, 0, element.index, 1), DType::kI64);
}

// A list of unknown length counts, since the length is part of the value.
bool is_small_input(const Value* input) {
  return is_short(input) || (input->rank() == 1 && !is_static(input->shape()));
}

}  // namespace

Block::Block(Graph& model, InputSet& wanted)
    : ledger_(std::make_shared<Ledger>(Ledger{.model = &model, .wanted = &wanted})),
      graph_(&model),
      builder_(model),
      tracer_(builder_) {
  builder_.set_folding(true);
  ledger_->expansion.watch(builder_);
  for (const Value* input : model.arguments()) {
    ledger_->input_symbols.merge(symbols_of(input->shape()));
  }
}

Block::Block(Block& outer, const Types& arguments)
    : ledger_(outer.ledger_),
      region_(std::make_unique<Graph>(&outer.builder().graph())),
      graph_(region_.get()),
      builder_(*region_),
      tracer_(builder_, &outer.tracer_) {
  builder_.set_folding(true);
  builder_.set_origin(outer.builder().origin());
  ledger_->expansion.watch(builder_);
  for (const TensorType& type : arguments) {
    region_->add_argument(type);
  }
}

std::unique_ptr<Graph> Block::finish(Values results) {
  results = binder_.finish(std::move(results));
  ops::yield(builder_, std::move(results));
  return std::move(region_);
}

Value* Block::refresh(Value* value) {
  if (ledger_->computed.empty() || is_float(value->dtype()) || !is_short(value) ||
      contents_of(value)) {
    return value;
  }
  std::vector<Dim> contents;
  for (const Element& element : elements_of(value)) {
    const std::optional<Dim> known = tracer_.known(element);
    if (!known) {
      return value;
    }
    contents.push_back(*known);
  }
  return ops::dims(builder_, contents, evaluate(value->shape()), value->dtype());
}

Values Block::elements(Value* integers) {
  const std::vector<Element> elements = elements_of(integers);
  std::vector<Element> leaves;
  for (const Element& element : elements) {
    tracer_.add_natural_leaves(element, leaves);
  }
  bind(leaves);
  Values scalars;
  for (const Element& element : elements) {
    const std::optional<Dim> known = tracer_.known(element);
    scalars.push_back(known
                          ? ops::dims(builder_, {*known}, {})
                          : ops::reshape(builder_, read_element(builder_, source_of(element)), {}));
  }
  return scalars;
}

Shape Block::sizes(Value* integers) { return sizes_of(elements_of(integers)); }

Shape Block::sizes(const Values& scalars) {
  std::vector<Element> elements;
  for (Value* scalar : scalars) {
    elements.push_back({.tensor = scalar});
  }
  return sizes_of(elements);
}

Shape Block::sizes_of(const std::vector<Element>& elements) {
  std::vector<Element> leaves;
  for (const Element& element : elements) {
    if (!tracer_.add_natural_leaves(element, leaves)) {
      leaves.push_back(source_of(element));
    }
  }
  bind(leaves);
  Shape sizes;
  for (const Element& element : elements) {
    // Not all arithmetic on known sizes gives a dimension.
    bind({source_of(element)});
    sizes.push_back(tracer_.known(element).value());
  }
  return sizes;
}

void Block::bind(const std::vector<Element>& elements) {
  std::vector<Element> fresh;
  Values parts;
  std::vector<Symbol> symbols;
  for (const Element& element : elements) {
    const auto is_alike = [&](const Element& other) { return is_same(element, other); };
    if (!tracer_.known(element) && std::ranges::none_of(fresh, is_alike)) {
      fresh.push_back(element);
      parts.push_back(read_element(builder_, element));
      symbols.push_back(make_symbol(element.tensor));
    }
  }
  if (fresh.empty()) {
    return;
  }
  const Shape sizes =
      binder_.bind(parts.size() == 1 ? parts.front() : ops::concat(builder_, parts, 0), symbols);
  ledger_->expansion.watch(builder_);  // It is a new one.
  for (std::size_t i = 0; i < fresh.size(); ++i) {
    tracer_.record(fresh[i], sizes[i]);
  }
}

Symbol Block::make_symbol(const Value* source) {
  std::string name = fmt::format("computed_{}", ledger_->computed.size());
  while (ledger_->input_symbols.contains(name)) {
    name += '_';
  }
  ledger_->computed.emplace(name, inputs_behind(source));
  own_symbols_.insert(name);
  return {.name = name};
}

bool Block::has_own_size(const TensorType& type) const {
  return std::ranges::any_of(symbols_of(type.shape),
                             [&](const auto& it) { return own_symbols_.contains(it.first); });
}

bool Block::is_computed(const Dim& dim) const {
  return std::ranges::any_of(symbols_of({&dim, 1}),
                             [&](const auto& it) { return ledger_->computed.contains(it.first); });
}

void Block::want_inputs_behind(const Value* value) { ledger_->wanted->merge(inputs_behind(value)); }

void Block::want_inputs_behind(const Dim& dim) {
  if (InputSet inputs; add_inputs_behind(dim, inputs)) {
    ledger_->wanted->merge(inputs);
  }
}

// Returns false if the dimension has a computed symbol that small inputs do not decide.
bool Block::add_inputs_behind(const Dim& dim, InputSet& inputs) const {
  for (const auto& [name, range] : symbols_of({&dim, 1})) {
    if (const auto found = ledger_->computed.find(name); found != ledger_->computed.end()) {
      if (found->second.empty()) {
        return false;
      }
      inputs.insert(found->second.begin(), found->second.end());
    }
  }
  return true;
}

// Empty if the value also depends on anything else that only a run knows.
InputSet Block::inputs_behind(const Value* value) const {
  InputSet inputs;
  std::vector<const Value*> pending{value};
  std::unordered_set<const Value*> seen{value};
  while (!pending.empty()) {
    const Value* next = pending.back();
    pending.pop_back();
    const Node* node = next->producer();
    if (node == nullptr) {
      if (&next->graph() != ledger_->model || !is_small_input(next)) {
        return {};
      }
      inputs.insert(next->index());
      continue;
    }
    for (const NamedAttribute& attribute : node->attributes()) {
      if (!std::ranges::all_of(dims_in(attribute.value),
                               [&](const Dim& dim) { return add_inputs_behind(dim, inputs); })) {
        return {};
      }
    }
    for (const Value* operand : inputs_of(*node)) {
      if (seen.insert(operand).second) {
        pending.push_back(operand);
      }
    }
  }
  return inputs;
}

}  // namespace mxc::from_onnx
