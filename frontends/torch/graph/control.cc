// The higher-order ops: branches, loops, and the wrappers of `with` blocks. Their arguments have no
// names, and their subgraphs take all that they use as operands.
#include "ir/ops/control.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "frontends/torch/graph/translator.h"
#include "ir/ops/assembly.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/loops.h"
#include "ir/ops/source.h"

namespace mxc::from_torch {
namespace {

const SourceGraph& subgraph_at(const SourceNode& node, std::size_t index) {
  const auto* subgraph = index < node.arguments.size()
                             ? node.arguments[index].as<SourceArgument::Subgraph>()
                             : nullptr;
  if (subgraph == nullptr) {
    fail("its argument {} must be a graph", index);
  }
  return **subgraph;
}

Objects list_at(const Scope& scope, const SourceNode& node, std::size_t index) {
  require(index < node.arguments.size(), "its argument {} is missing", index);
  return scope.look_up(flatten({node.arguments[index]}));
}

void require_argument_count(const SourceNode& node, std::size_t count) {
  require(node.arguments.size() == count, "it has {} arguments, but mxc knows it with {}",
          node.arguments.size(), count);
}

Values tensors_of(Region& region, const Objects& objects) {
  Values values;
  for (const Object& object : objects) {
    values.push_back(region.tensor_of(object));
  }
  return values;
}

Objects results_of(const Scope& scope, const SourceNode& node, const Values& values) {
  require(values.size() == node.results.size(), "it has {} results, but its subgraph gives {}",
          node.results.size(), values.size());
  Objects objects;
  for (std::size_t index = 0; index < values.size(); ++index) {
    objects.push_back(scope.object_for(node.results[index], values[index]));
  }
  return objects;
}

Value* respell(Builder& builder, Value* x, const TensorType& type) {
  require(x->dtype() == type.dtype && x->rank() == type.rank(),
          "its subgraph gives {} where {} belongs", x->type(), type);
  return ops::as_type(builder, x, type);
}

// Translates a subgraph into `region`. Its first inputs get `leading`, and the rest `captured`.
Values call(const Scope& outer, Region& region, const SourceGraph& graph, const Values& leading,
            const Objects& captured) {
  const auto read_only = [&](Value* value) -> Object {
    return region.memory().allocate(value, "a branch or a loop cannot write to its operands");
  };
  Objects inputs;
  for (Value* value : leading) {
    const bool is_number =
        inputs.size() < graph.inputs.size() && record_of(graph.inputs[inputs.size()]) == nullptr;
    inputs.push_back(is_number ? Number{.value = Scalar::element_of(region.builder(), value)}
                               : read_only(value));
  }
  for (const Object& object : captured) {
    const auto* slot = std::get_if<Memory::Slot*>(&object);
    inputs.push_back(slot != nullptr ? read_only(Memory::read(*slot)) : object);
  }
  return tensors_of(region, translate_subgraph(outer.nested(region), graph, inputs));
}

// A region of the node that `scope` is about to make.
class Body {
 public:
  explicit Body(const Scope& scope)
      : graph_(std::make_unique<Graph>(&scope.builder().graph())),
        region_(std::make_unique<Region>(*graph_, scope.region())) {}

  Region& region() { return *region_; }
  Builder& builder() { return region_->builder(); }

  Values add_arguments(const Values& like) {
    Values arguments;
    for (const Value* value : like) {
      arguments.push_back(graph_->add_argument(value->type()));
    }
    return arguments;
  }
  Value* add_iteration() { return graph_->add_argument({.dtype = DType::kI64}); }

  // Respells the first of `results` as the values that a loop carries.
  void carry(Values& results, const Values& carried) {
    require(results.size() >= carried.size(), "its body gives {} values, but {} are carried",
            results.size(), carried.size());
    for (std::size_t index = 0; index < carried.size(); ++index) {
      results[index] = respell(builder(), results[index], carried[index]->type());
    }
  }

  std::unique_ptr<Graph> yield(const Values& results) {
    const Values finished = region_->finish(results);
    ops::yield(builder(), finished);
    return std::move(graph_);
  }

 private:
  std::unique_ptr<Graph> graph_;
  std::unique_ptr<Region> region_;
};

// Views that are out of date are derived in the outer region, where later nodes can use them.
Objects captured_at(const Scope& scope, const SourceNode& node, std::size_t index) {
  Objects objects = list_at(scope, node, index);
  for (const Object& object : objects) {
    if (const auto* slot = std::get_if<Memory::Slot*>(&object)) {
      Memory::read(*slot);
    }
  }
  return objects;
}

Value* pad_to(Builder& builder, Value* x, const Shape& shape) {
  if (x->shape() == shape) {
    return x;
  }
  Shape after;
  for (std::int64_t axis = 0; axis < x->rank(); ++axis) {
    after.push_back(shape[axis] - x->dim(axis));
  }
  Value* padded =
      ops::pad(builder, x, ops::scalar(builder, x->dtype(), 0), Shape(x->rank()), after);
  return ops::reshape(builder, padded, shape);
}

// Cuts a result of an `if` down to the shape that the branch taken gave it.
Value* trim(Region& region, Value* x, Value* condition, const Shape& yes, const Shape& no) {
  Builder& builder = region.builder();
  for (std::int64_t axis = 0; axis < x->rank(); ++axis) {
    if (yes[axis] != no[axis]) {
      Value* size = builder.create(ops::kSelect, {condition, ops::dims(builder, {yes[axis]}, {}),
                                                  ops::dims(builder, {no[axis]}, {})});
      const Interval range{.low = std::max(min(yes[axis], no[axis]).bounds().low, kAnySize.low),
                           .high = std::min(x->dim(axis).bounds().high, kAnySize.high)};
      const Dim bound = region.bind(size, range);
      x = ops::slice(builder, x, axis, 0, bound);
    }
  }
  return x;
}

// cond(condition, then, else, operands). The IR's branches give one type, so results whose sizes
// differ are padded to the larger, and trimmed afterwards.
Objects branch(Scope& scope, const SourceNode& node) {
  require_argument_count(node, 4);
  Builder& builder = scope.builder();
  const Objects operands = captured_at(scope, node, 3);
  const Scalar truth =
      Scalar::element_of(builder, scope.region().tensor_of(scope.look_up(node.arguments.front())));
  if (const std::optional<double> known = truth.number()) {
    const SourceGraph& taken = subgraph_at(node, *known != 0 ? 1 : 2);
    return results_of(scope, node, call(scope, scope.region(), taken, {}, operands));
  }
  Value* condition = truth.value(builder, DType::kBool);
  Body then_body(scope);
  Body else_body(scope);
  Values yes = call(scope, then_body.region(), subgraph_at(node, 1), {}, operands);
  Values no = call(scope, else_body.region(), subgraph_at(node, 2), {}, operands);
  require(yes.size() == node.results.size() && no.size() == yes.size(),
          "it has {} results, but its branches give {} and {}", node.results.size(), yes.size(),
          no.size());
  std::vector<std::pair<Shape, Shape>> shapes;
  for (std::size_t index = 0; index < yes.size(); ++index) {
    require(yes[index]->rank() == no[index]->rank(), "its branches give {} and {}",
            yes[index]->type(), no[index]->type());
    // Where PyTorch knows the shape, the branches only spell it differently.
    const TensorRecord* record = record_of(node.results[index]);
    if (const auto shape =
            record != nullptr ? scope.symbols()->value_of(record->sizes) : std::nullopt;
        shape && yes[index]->shape() != no[index]->shape()) {
      const TensorType type{.dtype = record->dtype, .shape = *shape};
      yes[index] = respell(then_body.builder(), yes[index], type);
      no[index] = respell(else_body.builder(), no[index], type);
    }
    const auto& [a, b] = shapes.emplace_back(yes[index]->shape(), no[index]->shape());
    Shape larger;
    std::ranges::transform(a, b, std::back_inserter(larger),
                           [](const Dim& x, const Dim& y) { return max(x, y); });
    yes[index] = pad_to(then_body.builder(), yes[index], larger);
    no[index] = pad_to(else_body.builder(), no[index], larger);
  }
  Values results = ops::if_else(builder, condition, then_body.yield(yes), else_body.yield(no));
  for (std::size_t index = 0; index < results.size(); ++index) {
    const auto& [a, b] = shapes[index];
    results[index] = trim(scope.region(), results[index], condition, a, b);
  }
  return results_of(scope, node, results);
}

// while_loop(condition, body, carried, captured)
Objects while_loop(Scope& scope, const SourceNode& node) {
  require_argument_count(node, 4);
  const Values initial = tensors_of(scope.region(), list_at(scope, node, 2));
  const Objects captured = captured_at(scope, node, 3);
  const auto goes_on = [&](Region& region, const Values& carried) {
    const Values results = call(scope, region, subgraph_at(node, 0), carried, captured);
    require(results.size() == 1, "its condition gives {} values", results.size());
    return ops::reshape(region.builder(), results.front(), {});
  };
  Value* go = goes_on(scope.region(), initial);
  Body body(scope);
  Values next =
      call(scope, body.region(), subgraph_at(node, 1), body.add_arguments(initial), captured);
  body.carry(next, initial);
  next.insert(next.begin(), goes_on(body.region(), next));
  return results_of(scope, node, ops::while_loop(scope.builder(), go, initial, body.yield(next)));
}

// Runs the node's subgraph on the carried values and on each row of `sequences`.
Objects for_each_row(Scope& scope, const SourceNode& node, const Objects& carried,
                     const Objects& sequences, const Objects& captured) {
  const Values initial = tensors_of(scope.region(), carried);
  const Values tables = tensors_of(scope.region(), sequences);
  require(!tables.empty() && std::ranges::count(tables, 0, &Value::rank) == 0,
          "it needs tensors with an axis to run along");
  const Dim length = tables.front()->dim(0);
  Body body(scope);
  Value* iteration = body.add_iteration();
  Values inputs = body.add_arguments(initial);
  for (Value* table : tables) {
    scope.builder().assume(equal(table->dim(0), length), "tensors of one length");
    inputs.push_back(ops::gather(body.builder(), table, iteration, 0));
  }
  Values next = call(scope, body.region(), subgraph_at(node, 0), inputs, captured);
  body.carry(next, initial);
  return results_of(scope, node, ops::for_loop(scope.builder(), length, initial, body.yield(next)));
}

// scan(body, carried, sequences, captured)
Objects scan(Scope& scope, const SourceNode& node) {
  require_argument_count(node, 4);
  return for_each_row(scope, node, list_at(scope, node, 1), list_at(scope, node, 2),
                      captured_at(scope, node, 3));
}

// map_impl(body, sequences, captured)
Objects map(Scope& scope, const SourceNode& node) {
  require_argument_count(node, 3);
  return for_each_row(scope, node, {}, list_at(scope, node, 1), captured_at(scope, node, 2));
}

// A block's operands stay the tensors that they are, so that it can write to them.
Objects inline_block(const Scope& scope, Scope inner, const SourceNode& node, std::size_t body) {
  return translate_subgraph(std::move(inner), subgraph_at(node, body),
                            scope.look_up(flatten(node.arguments, body + 1)));
}

// wrap_with_set_grad_enabled(enabled, body, operands...)
Objects with_gradients(Scope& scope, const SourceNode& node) {
  return inline_block(scope, scope.nested(scope.region()), node, 1);
}

// wrap_with_autocast(device, dtype, enabled, cache_enabled, body, operands...)
Objects with_autocast(Scope& scope, const SourceNode& node) {
  constexpr std::size_t kEnabled = 2;
  constexpr std::size_t kBody = 4;
  require(node.arguments.size() > kBody, "its body is missing");
  Scope inner = scope.nested(scope.region());
  inner.set_autocast(scope.number(node.arguments[kEnabled]).value.number() != 0);
  return inline_block(scope, std::move(inner), node, kBody);
}

constexpr auto kBuiltins = std::to_array<Builtin>({
    {"higher_order.cond", branch},
    {"higher_order.map_impl", map},
    {"higher_order.scan", scan},
    {"higher_order.while_loop", while_loop},
    {"higher_order.wrap_with_autocast", with_autocast},
    {"higher_order.wrap_with_set_grad_enabled", with_gradients},
});

}  // namespace

std::span<const Builtin> control_builtins() { return kBuiltins; }

}  // namespace mxc::from_torch
