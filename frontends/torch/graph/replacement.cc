// Calls the program that --replace put in place of a module, if its types fit.
#include <algorithm>
#include <utility>

#include "frontends/torch/graph/inputs.h"
#include "frontends/torch/graph/translator.h"

namespace mxc::from_torch {
namespace {

// The call's arguments in the order of the new program's inputs: by keyword, or else by position.
SourceArguments order_arguments(const SourceArguments& given, const SourceArguments& taken) {
  require(given.size() == taken.size(), "the module is given {} values, but the new one takes {}",
          given.size(), taken.size());
  SourceArguments ordered;
  for (std::size_t index = 0; index < taken.size(); ++index) {
    const auto keyword = std::ranges::find(given, taken[index].name, &SourceArgument::name);
    require(keyword != given.end() || given[index].name.empty(),
            "the module is given no {}, which the new one takes", quote(taken[index].name));
    ordered.push_back(keyword != given.end() ? *keyword : given[index]);
  }
  return ordered;
}

bool is_same_constant(const SourceArgument& a, const SourceArgument& b) {
  if (a.value.index() != b.value.index()) {
    return false;
  }
  if (const auto* number = a.as<Scalar>()) {
    return number->number() == b.as<Scalar>()->number();
  }
  return a.as<std::string>() == nullptr || *a.as<std::string>() == *b.as<std::string>();
}

Object pass(const Scope& scope, const SourceArgument& given, const SourceArgument& taken) {
  if (taken.as<Reference>() == nullptr) {
    require(is_same_constant(given, taken), "it was exported with another constant");
    return taken.as<Scalar>() != nullptr ? scope.look_up(given) : Object();
  }
  const TensorRecord* record = record_of(taken);
  if (record == nullptr) {
    return scope.number(given);
  }
  require(record_of(given) != nullptr || given.as<Unsupported>() != nullptr,
          "it is a tensor, but is given none");
  Object object = scope.look_up(given);
  const Value* value = scope.region().tensor_of(object);
  require(value->dtype() == record->dtype && value->rank() == std::ssize(record->sizes),
          "it is given {}, but takes {} with {} axes", value->type(), record->dtype,
          record->sizes.size());
  // A fixed size could be guarded, but would narrow the whole model's contract to it.
  for (std::int64_t axis = 0; axis < value->rank(); ++axis) {
    if (const std::optional<Dim> fixed = SymbolTable().value_of(record->sizes[axis])) {
      require(value->dim(axis) == *fixed, "it is given {}, but takes only the size {} on axis {}{}",
              value->type(), *fixed, axis,
              value->dim(axis).is_constant() ? "" : "; export it with that axis dynamic");
    }
  }
  return object;
}

// Gives the result the place of the old module's, whose record later nodes were traced with.
void receive(Scope& scope, const SourceNode& node, const SourceArgument& old,
             const Object& result) {
  const TensorRecord* record = record_of(old);
  const auto* slot = std::get_if<Memory::Slot*>(&result);
  require((record != nullptr) == (slot != nullptr) || old.as<Unsupported>() != nullptr,
          "only one of it and the module's is a tensor");
  if (record == nullptr) {
    // The trace used a constant as it was, and keeps no mark of where.
    const auto* number = std::get_if<Number>(&result);
    require(old.as<Scalar>() == nullptr ||
                (number != nullptr && number->value.number() == old.as<Scalar>()->number()),
            "it is not the constant that the module gave");
    return;
  }
  const Value* value = Memory::read(*slot);
  require(value->dtype() == record->dtype && value->rank() == std::ssize(record->sizes),
          "it is {}, but the module gave {} with {} axes", value->type(), record->dtype,
          record->sizes.size());
  for (std::int64_t axis = 0; axis < value->rank() && !node.may_resize; ++axis) {
    if (const std::optional<Dim> size = scope.symbols()->value_of(record->sizes[axis])) {
      require(scope.builder().graph().knows(equal(value->dim(axis), *size)),
              "it is {}, but the rest of the model takes the size {} on axis {}", value->type(),
              *size, axis);
    }
  }
}

}  // namespace

Objects call_replacement(Scope& scope, const SourceNode& node) {
  const Program& program = *node.replacement;
  const SourceArguments& taken = program.graph.inputs;
  const SourceArguments given = order_arguments(node.arguments, taken);
  Objects inputs;
  for (std::size_t index = 0; index < taken.size(); ++index) {
    with_context([&] { return "its input " + quote(taken[index].name); },
                 [&] { inputs.push_back(pass(scope, given[index], taken[index])); });
  }
  const SourceArguments& outputs = program.graph.outputs;
  require(outputs.size() == node.results.size(),
          "the module gives {} values, but the new one gives {}", node.results.size(),
          outputs.size());
  Objects results = translate_program(
      Scope(scope.region(), match_symbols(program, inputs), scope.origin_of(node) + '/'), program,
      inputs);
  for (std::size_t index = 0; index < results.size(); ++index) {
    with_context([&] { return "its output " + quote(outputs[index].name); },
                 [&] { receive(scope, node, node.results[index], results[index]); });
  }
  return results;
}

}  // namespace mxc::from_torch
