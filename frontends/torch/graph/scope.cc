#include "frontends/torch/graph/scope.h"

#include <algorithm>
#include <utility>

namespace mxc::from_torch {
namespace {

void check_against_record(const Value* value, const TensorRecord& record, SymbolTable& symbols) {
  if (!symbols.trusts_shapes() && value->dtype() == record.dtype) {
    return;
  }
  require(value->dtype() == record.dtype && value->rank() == std::ssize(record.sizes),
          "mxc makes it {}, but PyTorch recorded {} with {} axes", value->type(), record.dtype,
          record.sizes.size());
  for (std::int64_t axis = 0; axis < value->rank(); ++axis) {
    const std::optional<Dim> recorded = symbols.value_of(record.sizes[axis]);
    if (!recorded) {
      symbols.learn(record.sizes[axis], value->dim(axis));
    } else if (*recorded != value->dim(axis) && symbols.is_as_traced()) {
      require(prove(equal(*recorded, value->dim(axis))) != Proof::kDisproved,
              "mxc makes it {}, but PyTorch recorded the size {} for axis {}", value->type(),
              *recorded, axis);
    }
  }
}

}  // namespace

Region::Region(Graph& graph) : builder_(graph), taken_(std::make_shared<SymbolRanges>()) {
  builder_.set_folding(true);
  expansion_.watch(builder_);
  for (const Value* input : graph.arguments()) {
    for (const Dim& dim : input->shape()) {
      dim.collect_symbols(*taken_);
    }
  }
}

Region::Region(Graph& graph, const Region& outer)
    : builder_(graph), sizes_(outer.sizes_), taken_(outer.taken_), expansion_(outer.expansion_) {
  builder_.set_folding(true);
  builder_.set_origin(outer.builder_.origin());
  expansion_.watch(builder_);
}

Value* Region::tensor_of(const Object& object) {
  if (const auto* number = std::get_if<Number>(&object)) {
    return number->value.value(builder_, number->value.dtype());
  }
  require(std::holds_alternative<Memory::Slot*>(object), "None is not supported here");
  return Memory::read(std::get<Memory::Slot*>(object));
}

Dim Region::bind(Value* size, Interval range) {
  std::string name;
  for (int number = 0; name.empty() || !taken_->emplace(name, range).second; ++number) {
    name = fmt::format("size_{}", number);
  }
  const Dim dim = binder_.bind(size, {{.name = name, .range = range}}).front();
  expansion_.watch(builder_);  // It is a new one.
  sizes_.insert_or_assign(size, dim);
  return dim;
}

Scalar Region::resolve(const Scalar& number) {
  if (number.dtype() != DType::kI64 || number.dim()) {
    return number;
  }
  const auto found = sizes_.find(number.value(builder_, DType::kI64));
  return found == sizes_.end() ? number : Scalar::integer(found->second);
}

Scope::Scope(Region& region, SymbolTable symbols, std::string prefix)
    : region_(&region),
      symbols_(std::make_shared<SymbolTable>(std::move(symbols))),
      prefix_(std::move(prefix)) {}

Scope Scope::nested(Region& region) const {
  Scope scope(region, *symbols_, prefix_);
  scope.autocasts_ = autocasts_;
  return scope;
}

Object Scope::look_up(const SourceArgument& argument) const {
  if (const auto* reference = argument.as<Reference>()) {
    const auto found = objects_.find(reference->name);
    if (found == objects_.end()) {
      fail("the value {} is not defined", quote(reference->name));
    }
    Object object = found->second;
    require(std::holds_alternative<Memory::Slot*>(object) == (reference->tensor != nullptr),
            "the value {} is of another kind where it is defined", quote(reference->name));
    if (auto* number = std::get_if<Number>(&object)) {
      number->value = region_->resolve(number->value);
    }
    return object;
  }
  if (const auto* literal = argument.as<Scalar>()) {
    return Number{.value = *literal};
  }
  if (const auto* unsupported = argument.as<Unsupported>()) {
    fail("{}", unsupported->what);
  }
  require(argument.as<std::monostate>() != nullptr, "only a tensor, a number or None fits here");
  return {};
}

Objects Scope::look_up(const SourceArguments& arguments) const {
  Objects objects;
  for (const SourceArgument& argument : arguments) {
    objects.push_back(look_up(argument));
  }
  return objects;
}

Number Scope::number(const SourceArgument& argument) const {
  const Object object = look_up(argument);
  require(std::holds_alternative<Number>(object), "only a number fits here");
  return std::get<Number>(object);
}

Argument Scope::argument(const SourceArgument& argument) const {
  if (const auto* text = argument.as<std::string>()) {
    return *text;
  }
  if (const auto* dtype = argument.as<DType>()) {
    return *dtype;
  }
  const auto tensor_or_null = [&](const Object& object) {
    return std::holds_alternative<std::monostate>(object) ? nullptr : region_->tensor_of(object);
  };
  if (const auto* list = argument.as<SourceArguments>()) {
    const Objects objects = look_up(*list);
    if (!objects.empty() && std::holds_alternative<Number>(objects.front())) {
      Scalars numbers;
      for (const SourceArgument& element : *list) {
        numbers.push_back(number(element).value);
      }
      return numbers;
    }
    Values tensors;
    std::ranges::transform(objects, std::back_inserter(tensors), tensor_or_null);
    return tensors;
  }
  const Object object = look_up(argument);
  if (const auto* number = std::get_if<Number>(&object)) {
    return number->value;
  }
  Value* tensor = tensor_or_null(object);
  return tensor == nullptr ? Argument() : Argument(tensor);
}

void Scope::define(const std::string& name, Object object) {
  if (!objects_.emplace(name, std::move(object)).second) {
    fail("the value {} is defined twice", quote(name));
  }
}

void Scope::define(const SourceArgument& result, Object object) {
  if (const auto* unsupported = result.as<Unsupported>()) {
    fail("{}", unsupported->what);
  }
  const auto* reference = result.as<Reference>();
  if (reference == nullptr) {
    return;
  }
  if (const auto* slot = std::get_if<Memory::Slot*>(&object);
      slot != nullptr && reference->tensor) {
    with_context([&] { return "the value " + quote(reference->name); },
                 [&] { check_against_record((*slot)->value, *reference->tensor, *symbols_); });
  }
  define(reference->name, std::move(object));
}

Object Scope::object_for(const SourceArgument& result, Value* value) const {
  if (record_of(result) != nullptr) {
    return memory().allocate(value);
  }
  return Number{.value = Scalar::element_of(builder(), value)};
}

const TensorRecord* record_of(const SourceArgument& argument) {
  const auto* reference = argument.as<Reference>();
  return reference == nullptr ? nullptr : reference->tensor.get();
}

}  // namespace mxc::from_torch
