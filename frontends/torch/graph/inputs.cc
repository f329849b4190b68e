#include "frontends/torch/graph/inputs.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <span>

#include "frontends/torch/graph/expression.h"
#include "ir/contract.h"

namespace mxc::from_torch {
namespace {

// One axis of one input.
struct Axis {
  std::size_t input = 0;
  std::int64_t axis = 0;
  std::string size;
};

// Those that are a symbol come first, so that sizes derived from it find its value.
std::vector<Axis> input_axes(const Program& program) {
  std::vector<Axis> axes;
  for (std::size_t input = 0; input < program.graph.inputs.size(); ++input) {
    if (const TensorRecord* record = record_of(program.graph.inputs[input])) {
      for (std::int64_t axis = 0; axis < std::ssize(record->sizes); ++axis) {
        axes.push_back({.input = input, .axis = axis, .size = record->sizes[axis]});
      }
    }
  }
  std::ranges::stable_partition(axes,
                                [](const Axis& axis) { return symbol_in(axis.size).has_value(); });
  return axes;
}

const Value* tensor_in(const Object& object) { return std::get<Memory::Slot*>(object)->value; }

void check_size(Scope& scope, const Program& program, const std::string& size, const Scalar& given,
                const std::string& subject) {
  Builder& builder = scope.builder();
  const auto check = [&](std::string_view function, std::string_view words, const Dim& bound) {
    check_when_running(builder, compute(builder, function, {given, Scalar::integer(bound)}),
                       fmt::format("{} is {}{}", subject, words, bound));
  };
  // An int may be negative, and a size never is.
  const Interval range = enforced_range(size, program.ranges);
  if (range.low > kAnySize.low) {
    check("ge", "at least ", range.low);
  }
  if (range.high < kAnySize.high) {
    check("le", "at most ", range.high);
  }
  if (const std::optional<Dim> expected = scope.symbols()->value_of(size)) {
    check("eq", "", *expected);
  }
}

// The input that a path such as L['batch']['ids'] leads to. A keyword that **kwargs took is named
// without that parameter.
std::size_t find_input(const Program& program, std::span<const std::string> keys) {
  const SourceArguments& inputs = program.graph.inputs;
  for (std::size_t skipped = 0; skipped < std::min<std::size_t>(2, keys.size()); ++skipped) {
    const std::string name = fmt::to_string(fmt::join(keys.subspan(skipped), "_"));
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      if (name == inputs[index].name || name == fmt::format("flat_args_{}", index)) {
        return index;
      }
    }
  }
  fail("it speaks of something that is no input");
}

// L['n'] is an int, and L['x'].size()[0] a size.
Number look_up(const Program& program, const Objects& inputs, std::span<const std::string> path) {
  constexpr std::size_t kSizeKeys = 3;
  require(path.front() == "L", "it speaks of something that is no input");
  path = path.subspan(1);
  if (path.size() <= kSizeKeys || path.last(kSizeKeys)[0] != "size") {
    const Object& input = inputs[find_input(program, path)];
    require(std::holds_alternative<Number>(input), "it speaks of an input that is no number");
    return std::get<Number>(input);
  }
  const Object& input = inputs[find_input(program, path.first(path.size() - kSizeKeys))];
  require(std::holds_alternative<Memory::Slot*>(input), "it speaks of an input that is no tensor");
  for (std::int64_t axis = 0; axis < tensor_in(input)->rank(); ++axis) {
    if (path.back() == std::to_string(axis)) {
      return {.value = Scalar::integer(tensor_in(input)->dim(axis))};
    }
  }
  fail("it speaks of an axis that the input lacks");
}

// Strides and offsets are not the caller's to choose, and have no bearing on values.
bool is_about_layout(const Expression& guard) {
  bool found = false;
  guard.for_each_variable([&](const Expression& variable) {
    const auto call = std::ranges::find(variable.path, "()");
    found = found ||
            (call != variable.path.end() && (call[-1] == "stride" || call[-1] == "storage_offset"));
  });
  return found;
}

void check_guard(Builder& builder, const Program& program, const Objects& inputs,
                 const std::string& code) {
  const Expression guard = parse_expression(code);
  if (!is_about_layout(guard)) {
    const Number truth = evaluate(builder, guard, [&](const Expression& variable) {
      return look_up(program, inputs, variable.path);
    });
    check_when_running(builder, truth, code);
  }
}

}  // namespace

std::vector<TensorType> input_types(const Program& program) {
  const SourceArguments& inputs = program.graph.inputs;
  std::map<std::size_t, TensorType> types;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    if (const auto* unsupported = inputs[index].as<Unsupported>()) {
      fail("input {}: {}", quote(inputs[index].name), unsupported->what);
    }
    if (const TensorRecord* record = record_of(inputs[index])) {
      types[index] = {.dtype = record->dtype, .shape = Shape(record->sizes.size())};
    } else if (const auto* number = inputs[index].as<Reference>()) {
      require(!number->expression.empty(), "input {} is a symbolic number, but no int",
              quote(inputs[index].name));
      types[index] = {.dtype = DType::kI64};
    }
  }
  SymbolTable symbols;
  std::map<std::string, Dim> named;  // By their text, for sizes that teach no symbol.
  for (const auto& [input, axis, size] : input_axes(program)) {
    std::optional<Dim> dim = named.contains(size) ? named.at(size) : symbols.value_of(size);
    if (!dim) {
      const Interval range = enforced_range(size, program.ranges);
      require(range.low <= range.high, "axis {} of input {} has no possible size", axis,
              quote(inputs[input].name));
      dim = bounded(fmt::format("{}_{}", inputs[input].name, axis), range);
      named.emplace(size, *dim);
      symbols.learn(size, *dim);
    }
    types.at(input).shape[axis] = *dim;
  }
  const auto values = std::views::values(types);
  return {values.begin(), values.end()};
}

SymbolTable match_symbols(const Program& program, const Objects& inputs) {
  SymbolTable symbols;
  for (const auto& [input, axis, size] : input_axes(program)) {
    symbols.learn(size, tensor_in(inputs[input])->dim(axis));
  }
  return symbols;
}

void check_contract(Scope& scope, const Program& program, const Objects& inputs) {
  const SourceArguments& declared = program.graph.inputs;
  for (const auto& [input, axis, size] : input_axes(program)) {
    check_size(scope, program, size, Scalar::integer(tensor_in(inputs[input])->dim(axis)),
               fmt::format("axis {} of {}", axis, declared[input].name));
  }
  std::map<std::string, std::size_t> first_with;  // Ints with one symbol are equal.
  for (std::size_t index = 0; index < declared.size(); ++index) {
    const auto* reference = declared[index].as<Reference>();
    if (reference == nullptr || reference->tensor) {
      continue;
    }
    const Scalar& given = std::get<Number>(inputs[index]).value;
    check_size(scope, program, reference->expression, given, declared[index].name);
    if (const auto [first, is_new] = first_with.emplace(reference->expression, index); !is_new) {
      const Scalar& other = std::get<Number>(inputs[first->second]).value;
      check_when_running(
          scope.builder(), compute(scope.builder(), "eq", {given, other}),
          fmt::format("{} is {}", declared[index].name, declared[first->second].name));
    }
  }
  for (const std::string& code : program.guards) {
    with_context([&] { return "the guard " + quote(code); },
                 [&] { check_guard(scope.builder(), program, inputs, code); });
  }
}

}  // namespace mxc::from_torch
