// Nodes that take numbers from tensors, compute with them, and assert things of them.
#include <algorithm>
#include <array>

#include "frontends/torch/graph/translator.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"

namespace mxc::from_torch {
namespace {

// Null if it is absent or None.
const SourceArgument* find_argument(const SourceNode& node, std::string_view name) {
  const auto found = std::ranges::find(node.arguments, name, &SourceArgument::name);
  return found == node.arguments.end() || found->as<std::monostate>() != nullptr ? nullptr
                                                                                 : &*found;
}

const SourceArgument& argument_at(const SourceNode& node, std::size_t index) {
  require(index < node.arguments.size(), "its argument {} is missing", index);
  return node.arguments[index];
}

Value* first_tensor(const Scope& scope, const SourceNode& node) {
  return scope.region().tensor_of(scope.look_up(argument_at(node, 0)));
}

Objects give(const SourceNode& node, const Scalar& value) {
  return {Number{.value = value, .source_line = node.source_line}};
}

std::int64_t axis_argument(const Scope& scope, const SourceNode& node, std::int64_t rank) {
  const Dim axis = scope.number(argument_at(node, 1)).value.dim().value_or(rank);
  require(axis.is_constant() && axis.value() >= -rank && axis.value() < rank,
          "it needs a fixed one of the {} axes", rank);
  return (axis.value() + rank) % rank;
}

Objects size(Scope& scope, const SourceNode& node) {
  const Value* x = first_tensor(scope, node);
  return give(node, Scalar::integer(x->dim(axis_argument(scope, node, x->rank()))));
}

Objects count(Scope& scope, const SourceNode& node) {
  return give(node, Scalar::integer(element_count(first_tensor(scope, node)->shape())));
}

// Values have no strides or offsets, so these are what PyTorch recorded.
Objects recorded(Scope& scope, const SourceNode& node) {
  const auto* result = node.results.empty() ? nullptr : node.results.front().as<Reference>();
  const std::optional<Dim> value =
      result != nullptr ? scope.symbols()->value_of(result->expression) : std::nullopt;
  if (!value) {
    fail("its value is not known");
  }
  return give(node, Scalar::integer(*value));
}

// A truth that nothing reads was asked for by an `if`, whose outcome the trace then took for
// granted.
Objects item(Scope& scope, const SourceNode& node) {
  require(!node.tests_truth || std::ranges::count(node.wanted, true) > 0,
          "the trace took a branch on this value{}, and the archive does not say which; write the "
          "branch with torch.cond, or export with a PyTorch that records it, as 2.15 does",
          node.source_line.empty() ? "" : fmt::format(" at {}", quote(node.source_line)));
  return give(node, Scalar::element_of(scope.builder(), first_tensor(scope, node)));
}

Objects is_nonzero(Scope& scope, const SourceNode& node) {
  Value* truth = ops::cast(scope.builder(), first_tensor(scope, node), DType::kBool);
  return give(node, Scalar::element_of(scope.builder(), truth));
}

// What an assertion says, after the line that it comes from. PyTorch words its own as
// "Runtime assertion failed for expression u0 >= 3 on node 'ge'".
std::string claim_of(const SourceNode& node, const Number& subject, const std::string& fallback) {
  constexpr std::string_view kPreamble = "Runtime assertion failed for expression ";
  const SourceArgument* message = find_argument(node, "assert_msg");
  const auto* text = message != nullptr ? message->as<std::string>() : nullptr;
  std::string claim = text != nullptr && !text->empty() ? *text : fallback;
  if (claim.starts_with(kPreamble)) {
    claim.erase(0, kPreamble.size());
    claim.resize(std::min(claim.size(), claim.rfind(" on node '")));
  }
  const std::string& line = node.source_line.empty() ? subject.source_line : node.source_line;
  return line.empty() ? claim : fmt::format("{} [{}]", line, claim);
}

Objects assert_scalar(Scope& scope, const SourceNode& node) {
  const Number truth = scope.number(argument_at(node, 0));
  check_when_running(scope.builder(), truth, claim_of(node, truth, node.name));
  return {};
}

Objects assert_tensor(Scope& scope, const SourceNode& node) {
  const Number truth = std::get<Number>(is_nonzero(scope, node).front());
  check_when_running(scope.builder(), truth, claim_of(node, truth, "the tensor is not zero"));
  return {};
}

template <bool kIsSize>
Objects constrain_range(Scope& scope, const SourceNode& node) {
  const Number subject = scope.number(argument_at(node, 0));
  const auto check = [&](std::string_view function, std::string_view words, const Scalar& bound) {
    const std::string claim = fmt::format("the value is {} {}", words, bound.dim().value_or(0));
    check_when_running(scope.builder(), compute(scope.builder(), function, {subject.value, bound}),
                       claim_of(node, subject, claim));
  };
  if (const SourceArgument* low = find_argument(node, "min"); low != nullptr || kIsSize) {
    check("ge", "at least", low != nullptr ? scope.number(*low).value : Scalar::integer(0));
  }
  if (const SourceArgument* high = find_argument(node, "max")) {
    check("le", "at most", scope.number(*high).value);
  }
  return {};
}

// Strides, devices and layouts have no bearing on values.
Objects assert_metadata(Scope& scope, const SourceNode& node) {
  const Value* x = first_tensor(scope, node);
  if (const SourceArgument* dtype = find_argument(node, "dtype")) {
    require(dtype->as<DType>() != nullptr && *dtype->as<DType>() == x->dtype(),
            "the tensor is {}, which is not what PyTorch recorded", x->type());
  }
  if (const SourceArgument* size = find_argument(node, "size")) {
    const SourceArguments sizes = flatten({*size});
    require(std::ssize(sizes) == x->rank(), "the tensor is {}, but must have {} axes", x->type(),
            sizes.size());
    for (std::int64_t axis = 0; axis < x->rank(); ++axis) {
      const Number wanted = scope.number(sizes[axis]);
      check_when_running(
          scope.builder(),
          compute(scope.builder(), "eq", {Scalar::integer(x->dim(axis)), wanted.value}),
          claim_of(node, wanted, fmt::format("axis {} has the size that was traced", axis)));
    }
  }
  return {};
}

constexpr auto kBuiltins = std::to_array<Builtin>({
    {"aten._assert_async", assert_tensor},
    {"aten._assert_scalar", assert_scalar},
    {"aten._assert_tensor_metadata", assert_metadata},
    {"aten._local_scalar_dense", item},
    {"aten.is_nonzero", is_nonzero},
    {"aten.item", item},
    {"aten.sym_constrain_range", constrain_range<false>},
    {"aten.sym_constrain_range_for_size", constrain_range<true>},
    {"aten.sym_numel", count},
    {"aten.sym_size", size},
    {"aten.sym_storage_offset", recorded},
    {"aten.sym_stride", recorded},
});

std::string_view function_name(std::string_view op) { return op.substr(op.find('.') + 1); }

}  // namespace

std::span<const Builtin> number_builtins() { return kBuiltins; }

bool is_python_function(std::string_view op) {
  constexpr auto kModules =
      std::to_array<std::string_view>({"_operator", "builtins", "math", "torch"});
  return std::ranges::count(kModules, op.substr(0, op.find('.'))) > 0 &&
         is_number_function(function_name(op));
}

Objects call_python_function(Scope& scope, const SourceNode& node) {
  Scalars operands;
  std::string line = node.source_line;
  for (const SourceArgument& argument : flatten(node.arguments)) {
    const Number operand = scope.number(argument);
    operands.push_back(operand.value);
    line = line.empty() ? operand.source_line : line;
  }
  Number result = compute(scope.builder(), function_name(node.op), operands);
  result.source_line = line;
  return {result};
}

}  // namespace mxc::from_torch
