#include "frontends/onnx/ops/integer_tracer.h"

#include <algorithm>
#include <numeric>

#include "ir/folding.h"
#include "ir/interpreter.h"
#include "ir/ops/activation.h"
#include "ir/ops/assembly.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/reduction.h"
#include "ir/ops/sort.h"
#include "ir/ops/source.h"

namespace mxc::from_onnx {
namespace {

// How many values one search looks at. Giving up early only binds one more size.
constexpr int kBudget = 128;

// A tensor of the value's shape that holds first, first + 1, ...
Tensor numbered(const Value* value, std::int64_t first = 0) {
  const Extents shape = evaluate(value->shape());
  Extents numbers(element_count(shape));
  std::iota(numbers.begin(), numbers.end(), first);
  return Tensor::from(DType::kI64, shape, numbers);
}

bool is_traceable(const Node* node) {
  const auto holds_few_integers = [](const Value* value) {
    return value != nullptr && is_short(value) && !is_float(value->dtype());
  };
  return node != nullptr && std::ranges::all_of(node->operands(), holds_few_integers) &&
         std::ranges::all_of(node->results(), holds_few_integers) && is_static(*node);
}

bool is_move(const Node& node) {
  return node.is_any(
             {&ops::kReshape, &ops::kConcat, &ops::kSlice, &ops::kBroadcast, &ops::kTranspose}) ||
         (node.is(ops::kGather) && constant_of(node.operand(1)) != nullptr);
}

// What an elementwise op computes the element from; empty for any other element.
std::vector<Element> operands_of(const Element& element) {
  const Node* node = element.tensor->producer();
  std::vector<Element> operands;
  if (is_traceable(node) && node->op().traits.elementwise) {
    for (Value* operand : node->operands()) {
      const Tensor positions = numbered(operand).broadcast_to(evaluate(element.tensor->shape()));
      operands.push_back(
          {.tensor = operand, .index = positions.values<std::int64_t>().at(element.index)});
    }
  }
  return operands;
}

bool is_same(const Value* a, const Value* b, int& budget) {
  if (a == b || a == nullptr || b == nullptr) {
    return a == b;
  }
  const Node* left = a->producer();
  const Node* right = b->producer();
  --budget;
  return left != nullptr && right != nullptr && budget > 0 && left->is(right->op()) &&
         left->regions().empty() && a->index() == b->index() &&
         std::ranges::equal(left->attributes(), right->attributes(),
                            [](const NamedAttribute& x, const NamedAttribute& y) {
                              return identical(x.value, y.value);
                            }) &&
         std::ranges::equal(left->operands(), right->operands(),
                            [&](const Value* x, const Value* y) { return is_same(x, y, budget); });
}

// Overflows aside. It need not be sure, since a run checks each size that it binds.
bool is_never_negative(const Value* value, int& budget) {
  if (value->dtype() == DType::kBool || value->dtype() == DType::kU8) {
    return true;
  }
  const Node* node = value->producer();
  if (node == nullptr || --budget < 0) {
    return false;
  }
  if (const Constant* constant = constant_of(value)) {
    return constant->is_small() &&
           std::ranges::all_of(constant->load().values<double>(), [](double x) { return x >= 0; });
  }
  if (node->is(ops::kDims)) {
    return std::ranges::all_of(node->get(attr::kElements),
                               [](const Dim& dim) { return proved(at_least(dim, 0)); });
  }
  const auto holds = [&](const Value* operand) { return is_never_negative(operand, budget); };
  const Values& operands = node->operands();
  if (node->is(ops::kMax)) {
    return holds(operands[1]) || holds(operands[0]);
  }
  if (node->is_any({&ops::kAdd, &ops::kMul, &ops::kDiv, &ops::kMin, &ops::kConcat})) {
    return std::ranges::all_of(operands, holds);
  }
  if (node->is(ops::kSelect)) {
    return holds(operands[1]) && holds(operands[2]);
  }
  if (node->is_any({&ops::kCast, &ops::kFloor, &ops::kCeil, &ops::kRound, &ops::kRem,
                    &ops::kReshape, &ops::kTranspose, &ops::kSlice, &ops::kBroadcast, &ops::kGather,
                    &ops::kGatherElements, &ops::kReduce, &ops::kScan})) {
    return holds(operands[0]);
  }
  return node->is_any({&ops::kAbs, &ops::kExp, &ops::kSigmoid, &ops::kRelu, &ops::kIota,
                       &ops::kArgReduce, &ops::kArgSort});
}

}  // namespace

bool is_short(const Value* value) {
  return is_static(value->shape()) && element_count(value->shape()).value() <= kMaxSymbolicElements;
}

// The op's own evaluator moves numbers that stand for an operand and a position in it.
Element source_of(Element element) {
  for (const Node* node = element.tensor->producer(); is_traceable(node) && is_move(*node);
       node = element.tensor->producer()) {
    Tensors operands;
    for (const Value* operand : node->operands()) {
      operands.push_back(numbered(operand, std::ssize(operands) * kMaxSymbolicElements));
    }
    if (node->is(ops::kGather)) {
      operands.back() = constant_of(node->operand(1))->load();
    }
    const std::int64_t number =
        interpret(*node, operands).front().values<std::int64_t>().at(element.index);
    element = {.tensor = node->operand(number / kMaxSymbolicElements),
               .index = number % kMaxSymbolicElements};
  }
  return element;
}

bool is_same(const Element& a, const Element& b) {
  int budget = kBudget;
  return a.index == b.index && is_same(a.tensor, b.tensor, budget);
}

std::optional<Dim> IntegerTracer::look_up(const Element& source) const {
  if (const std::optional<std::vector<Dim>> contents = contents_of(source.tensor)) {
    return contents->at(source.index);
  }
  for (const IntegerTracer* tracer = this; tracer != nullptr; tracer = tracer->outer_) {
    for (const auto& [element, size] : tracer->bound_) {
      if (is_same(source, element)) {
        return size;
      }
    }
  }
  return std::nullopt;
}

std::optional<Dim> IntegerTracer::known(const Element& element) const {
  int budget = kBudget;
  return known(element, budget);
}

// The folding builder does the arithmetic, on scalars.
std::optional<Dim> IntegerTracer::known(const Element& element, int& budget) const {
  const Element source = source_of(element);
  if (std::optional<Dim> size = look_up(source)) {
    return size;
  }
  Values scalars;
  for (const Element& operand : operands_of(source)) {
    const std::optional<Dim> size = --budget > 0 ? known(operand, budget) : std::nullopt;
    if (!size) {
      return std::nullopt;
    }
    scalars.push_back(ops::dims(*builder_, {*size}, {}, operand.tensor->dtype()));
  }
  if (scalars.empty()) {
    return std::nullopt;
  }
  const Node& node = *source.tensor->producer();
  const auto contents = contents_of(builder_->create(node.op(), scalars, node.attributes()));
  return contents ? std::optional(contents->front()) : std::nullopt;
}

bool IntegerTracer::add_natural_leaves(const Element& element, std::vector<Element>& leaves) const {
  int budget = kBudget;
  return add_natural_leaves(element, leaves, budget);
}

bool IntegerTracer::add_natural_leaves(const Element& element, std::vector<Element>& leaves,
                                       int& budget) const {
  const Element source = source_of(element);
  // These are how a model makes a small number of a huge one, which no symbol could hold.
  const Node* node = source.tensor->producer();
  const bool shrinks = node != nullptr && node->is_any({&ops::kMin, &ops::kRem});
  if (shrinks ? known(source) : look_up(source)) {
    return true;
  }
  const std::size_t before = leaves.size();
  const std::vector<Element> operands = shrinks ? std::vector<Element>() : operands_of(source);
  const auto follows = [&](const Element& operand) {
    --budget;
    return budget > 0 && add_natural_leaves(operand, leaves, budget);
  };
  if (!operands.empty() && std::ranges::all_of(operands, follows)) {
    return true;
  }
  leaves.resize(before);
  int sign_budget = kBudget;
  if (source.tensor->dtype() == DType::kBool || !is_never_negative(source.tensor, sign_budget)) {
    return false;
  }
  leaves.push_back(source);
  return true;
}

}  // namespace mxc::from_onnx
