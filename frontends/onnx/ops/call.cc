#include "frontends/onnx/ops/call.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "frontends/common/axes.h"
#include "ir/folding.h"
#include "ir/ops/source.h"

namespace mxc::from_onnx {
namespace {

// In the order of SourceAttribute's alternatives.
constexpr auto kAttributeKinds = std::to_array<std::string_view>(
    {"of an unsupported kind", "an integer", "a float", "a string", "a list of integers",
     "a list of floats", "a tensor", "a graph", "a reference", "a list of strings"});
static_assert(kAttributeKinds.size() == std::variant_size_v<SourceAttribute>);

template <typename T>
T only_element(const std::vector<T>& elements, std::size_t index) {
  require(elements.size() == 1, "input {} must have one element, not {}", index, elements.size());
  return elements.front();
}

}  // namespace

bool is_tensor(const Operand& operand) {
  return std::holds_alternative<Value*>(operand) && operand != Operand();
}

Value* as_tensor(const Operand& operand) {
  require(std::holds_alternative<Value*>(operand), "a sequence is not supported here");
  require(std::get<Value*>(operand) != nullptr, "the value is absent");
  return std::get<Value*>(operand);
}

Values as_tensors(const Operands& operands) {
  Values tensors;
  std::ranges::transform(operands, std::back_inserter(tensors), as_tensor);
  return tensors;
}

Operands as_operands(const Values& tensors) { return {tensors.begin(), tensors.end()}; }

Call::Call(Block& block, std::int64_t opset, Operands inputs, const Names& outputs,
           SourceAttributes attributes, SubgraphTranslator translate_subgraph)
    : block_(&block),
      opset_(opset),
      inputs_(std::move(inputs)),
      outputs_(&outputs),
      attributes_(std::move(attributes)),
      translate_subgraph_(std::move(translate_subgraph)),
      inputs_read_(inputs_.size(), false) {}

bool Call::has_input(std::size_t index) const {
  return index < inputs_.size() && inputs_[index] != Operand();
}

const Operand& Call::read_input(std::size_t index) {
  require(has_input(index), "input {} is missing", index);
  inputs_read_[index] = true;
  return inputs_[index];
}

Formula Call::input(std::size_t index) { return {builder(), as_tensor(read_input(index))}; }

Value* Call::optional_input(std::size_t index) {
  return has_input(index) ? as_tensor(read_input(index)) : nullptr;
}

Values Call::inputs() {
  Values values{input(0)};
  for (std::size_t index = 1; index < inputs_.size(); ++index) {
    values.push_back(input(index));
  }
  return values;
}

Values Call::sequence(std::size_t index) {
  const Operand& operand = read_input(index);
  require(std::holds_alternative<Values>(operand), "input {} must be a sequence", index);
  return std::get<Values>(operand);
}

Operands Call::operands_from(std::size_t first) {
  Operands operands;
  for (std::size_t index = first; index < inputs_.size(); ++index) {
    operands.push_back(read_input(index));
  }
  return operands;
}

void Call::fail_unknown(std::size_t index) {
  block_->want_inputs_behind(input(index));
  fail("input {} must be known when compiling, but it is computed when the model runs", index);
}

std::optional<std::vector<Dim>> Call::known_dims(std::size_t index) {
  const Value* value = input(index);
  require(is_integer(value->dtype()), "input {} must hold integers, not {}", index, value->dtype());
  if (element_count(value->shape()) == 0) {
    return std::vector<Dim>{};
  }
  if (const Constant* constant = constant_of(value)) {
    return to_shape(constant->load().values<std::int64_t>());
  }
  return contents_of(value);
}

Value* Call::short_input(std::size_t index) {
  if (!is_short(input(index))) {
    fail_unknown(index);
  }
  return input(index);
}

Values Call::scalars(std::size_t index) {
  const std::optional<std::vector<Dim>> known = known_dims(index);
  if (!known) {
    return block_->elements(short_input(index));
  }
  Values values;
  for (const Dim& dim : *known) {
    values.push_back(ops::dims(builder(), {dim}, {}));
  }
  return values;
}

std::vector<Dim> Call::dims(std::size_t index) {
  std::optional<std::vector<Dim>> known = known_dims(index);
  return known ? *std::move(known) : block_->sizes(short_input(index));
}

Dim Call::dim(std::size_t index) { return only_element(dims(index), index); }

Integers Call::integers(std::size_t index) {
  const std::optional<std::vector<Dim>> known = known_dims(index);
  if (!known) {
    fail_unknown(index);
  }
  return to_integers(*known, fmt::format("input {}", index));
}

std::int64_t Call::integer(std::size_t index) { return only_element(integers(index), index); }

Reals Call::reals(std::size_t index) {
  const Value* value = input(index);
  if (element_count(value->shape()) == 0) {
    return {};
  }
  const Constant* constant = constant_of(value);
  if (constant == nullptr) {
    fail_unknown(index);
  }
  return constant->load().values<double>();
}

std::optional<std::vector<Dim>> Call::moved_list(std::string_view name, std::int64_t since,
                                                 std::size_t index) {
  if (opset_ >= since) {
    return has_input(index) ? std::optional(dims(index)) : std::nullopt;
  }
  const std::optional<Integers> list = find<Integers>(name);
  return list ? std::optional(std::vector<Dim>(list->begin(), list->end())) : std::nullopt;
}

bool Call::wants_output(std::size_t index) const {
  return index < outputs_->size() && !(*outputs_)[index].empty();
}

const SourceAttribute* Call::read_attribute(std::string_view name, std::size_t kind) {
  const auto found = attributes_.find(name);
  if (found == attributes_.end()) {
    return nullptr;
  }
  require(found->second.index() == kind, "the attribute \"{}\" must be {}, but it is {}", name,
          kAttributeKinds.at(kind), kAttributeKinds.at(found->second.index()));
  attributes_read_.push_back(found->first);
  return &found->second;
}

std::int64_t Call::get_integer(std::string_view name, std::int64_t fallback) {
  return find<std::int64_t>(name).value_or(fallback);
}

double Call::get_real(std::string_view name, double fallback) {
  return find<double>(name).value_or(fallback);
}

bool Call::get_flag(std::string_view name, bool fallback) {
  const std::int64_t value = get_integer(name, fallback ? 1 : 0);
  require(value == 0 || value == 1, "{} must be 0 or 1, not {}", name, value);
  return value == 1;
}

std::int64_t Call::get_axis(std::int64_t fallback, std::int64_t rank) {
  return normalize_axis(get_integer("axis", fallback), rank);
}

void Call::require_default(std::string_view name, std::int64_t value) {
  const std::int64_t given = get_integer(name, value);
  require(given == value, "{}={} is not supported", name, given);
}

void Call::ignore(std::string_view name) {
  if (const auto found = attributes_.find(name); found != attributes_.end()) {
    attributes_read_.push_back(found->first);
  }
}

void Call::require_all_read() const {
  for (std::size_t index = 0; index < inputs_.size(); ++index) {
    require(inputs_read_[index] || !has_input(index), "input {} is not supported at opset {}",
            index, opset_);
  }
  for (const auto& [name, attribute] : attributes_) {
    if (std::ranges::find(attributes_read_, name) == attributes_read_.end()) {
      fail("the attribute {} is not supported at opset {}", quote(name), opset_);
    }
  }
}

bool are_known(const Values& scalars) {
  return std::ranges::all_of(scalars, [](const Value* it) { return contents_of(it).has_value(); });
}

UnfixedSize::UnfixedSize(std::string_view what, Dim size)
    : Error(
          ErrorKind::kInput,
          fmt::format("{} must be fixed when compiling, but it depends on {}; fix that with --dim",
                      what, size)),
      subject_(what),
      size_(std::move(size)) {}

Integers to_integers(const std::vector<Dim>& dims, std::string_view what) {
  Integers integers;
  for (const Dim& dim : dims) {
    if (!dim.is_constant()) {
      throw UnfixedSize(what, dim);
    }
    integers.push_back(dim.value());
  }
  return integers;
}

}  // namespace mxc::from_onnx
