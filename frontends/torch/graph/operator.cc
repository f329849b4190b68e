// Runs an op's converter, and gives its results their places in memory.
#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "frontends/torch/graph/translator.h"
#include "frontends/torch/ops/table.h"
#include "ir/ops/elementwise.h"

namespace mxc::from_torch {
namespace {

// How a row of the table serves an op.
enum class Form : std::uint8_t {
  kAsItIs,
  kInPlace,  // add_ for add
  kCopy,     // slice_copy for slice
};

struct Resolution {
  const Converter* converter = nullptr;
  Form form = Form::kAsItIs;
  std::string_view overload;
};

Resolution resolve(std::string_view op) {
  constexpr std::string_view kAten = "aten.";
  constexpr std::string_view kCopy = "_copy";
  constexpr std::string_view kAugmented = "__i";
  const std::size_t dot = op.rfind('.');
  if (dot == op.find('.')) {
    return {};
  }
  const std::string_view overload = op.substr(dot + 1);
  std::string_view name = op.substr(0, dot);
  name.remove_prefix(name.starts_with(kAten) ? kAten.size() : 0);
  const auto row = [&](std::string_view base, Form form) {
    const Converter* exact = find_converter(fmt::format("{}.{}", base, overload));
    return Resolution{.converter = exact != nullptr ? exact : find_converter(base),
                      .form = form,
                      .overload = overload};
  };
  const bool is_augmented = name.starts_with(kAugmented) && name.ends_with("__");
  const bool is_in_place = is_augmented || (name.ends_with('_') && !name.ends_with("__"));
  const Resolution own = row(name, is_in_place ? Form::kInPlace : Form::kAsItIs);
  if (own.converter != nullptr) {
    return own;
  }
  if (is_in_place) {
    return row(is_augmented ? fmt::format("__{}", name.substr(kAugmented.size()))
                            : std::string(name.substr(0, name.size() - 1)),
               Form::kInPlace);
  }
  if (name.ends_with(kCopy)) {
    const Resolution view = row(name.substr(0, name.size() - kCopy.size()), Form::kCopy);
    return view.converter != nullptr && view.converter->aliasing != Aliasing::kNone ? view : own;
  }
  return own;
}

// It outlives its scope, since a view may be derived again later.
class Site final : public CallSite {
 public:
  Site(const Scope& scope, const SourceNode& node, const Resolution& resolution)
      : region_(&scope.region()),
        symbols_(scope.symbols()),
        node_(&node),
        resolution_(resolution) {}

  Values convert(std::vector<NamedArgument> arguments) {
    Call call(*this, std::move(arguments));
    Values results = resolution_.converter->convert(call);
    call.require_all_read();
    results.resize(result_count());
    return results;
  }

  Builder& builder() override { return region_->builder(); }
  std::string_view overload() const override { return resolution_.overload; }
  std::size_t result_count() const override { return node_->results.size(); }
  bool wants_result(std::size_t index) const override {
    return index < result_count() && (node_->wanted[index] || resolution_.form == Form::kInPlace);
  }
  DType result_dtype(std::size_t index) const override { return result(index).dtype; }
  std::optional<Shape> result_shape(std::size_t index) const override {
    return symbols_->value_of(result(index).sizes);
  }

  Placement placement(std::string_view tensor_argument) const override {
    const auto found = std::ranges::find(node_->arguments, tensor_argument, &SourceArgument::name);
    const TensorRecord* record = found == node_->arguments.end() ? nullptr : record_of(*found);
    const auto strides = record != nullptr ? symbols_->value_of(record->strides) : std::nullopt;
    const auto offset = record != nullptr ? symbols_->value_of(record->offset) : std::nullopt;
    if (!strides || !offset || strides->size() != record->sizes.size()) {
      fail("the strides of {} are not known", quote(tensor_argument));
    }
    return {.strides = *strides, .offset = *offset};
  }

  Dim bind_size(Value* size, const Dim& most) override {
    return region_->bind(
        size, {.low = 0, .high = std::clamp(most.bounds().high, kAnySize.low, kAnySize.high)});
  }

  Dim bind_argument(const Scalar& size) override {
    const std::optional<Dim> bound = region_->resolve(size).dim();
    return bound ? *bound : region_->bind(size.value(builder(), DType::kI64), kAnySize);
  }

 private:
  const TensorRecord& result(std::size_t index) const {
    const TensorRecord* record =
        index < result_count() ? record_of(node_->results[index]) : nullptr;
    if (record == nullptr) {
      fail("its result {} is no tensor", index);
    }
    return *record;
  }

  Region* region_;
  std::shared_ptr<const SymbolTable> symbols_;
  const SourceNode* node_;
  Resolution resolution_;
};

// Under torch.autocast, PyTorch converts the operands of some ops to the result's type, and the
// graph does not show it: down for products, and up for ops that need the range.
void autocast(Builder& builder, const SourceNode& node, std::vector<NamedArgument>& arguments) {
  constexpr auto kProducts = std::to_array<std::string_view>(
      {"aten.addbmm.", "aten.addmm.", "aten.baddbmm.", "aten.bmm.", "aten.conv", "aten.einsum.",
       "aten.linear.", "aten.matmul.", "aten.mm.", "aten.mv.", "aten.prelu.",
       "aten.scaled_dot_product_attention."});
  const TensorRecord* result = node.results.empty() ? nullptr : record_of(node.results.front());
  const bool is_product = std::ranges::any_of(
      kProducts, [&](std::string_view prefix) { return node.op.starts_with(prefix); });
  if (result == nullptr || !is_float(result->dtype) ||
      (result->dtype != DType::kF32 && !is_product)) {
    return;
  }
  const auto convert = [&](Value*& value) {
    if (value != nullptr && is_float(value->dtype()) && value->dtype() != DType::kF64) {
      value = ops::cast(builder, value, result->dtype);
    }
  };
  for (NamedArgument& argument : arguments) {
    if (auto* tensor = std::get_if<Value*>(&argument.value)) {
      convert(*tensor);
    } else if (auto* list = std::get_if<Values>(&argument.value)) {
      std::ranges::for_each(*list, convert);
    }
  }
}

Memory::Slot* first_tensor(const Scope& scope, const SourceNode& node) {
  require(!node.arguments.empty() && record_of(node.arguments.front()) != nullptr,
          "its first argument must be a tensor");
  return std::get<Memory::Slot*>(scope.look_up(node.arguments.front()));
}

// Whether the result shares its storage with the first argument, if that can be told.
std::optional<bool> is_view(const SourceNode& node, Aliasing aliasing, const TensorRecord& result) {
  if (aliasing == Aliasing::kView) {
    return true;
  }
  const auto copy = std::ranges::find(node.arguments, "copy", &SourceArgument::name);
  if (copy != node.arguments.end() && copy->as<Scalar>() != nullptr &&
      copy->as<Scalar>()->number() != 0) {
    return false;
  }
  return shares_storage(*record_of(node.arguments.front()), result);
}

// Runs the converter again, on another first argument.
Memory::Derivation derivation(std::shared_ptr<Site> site, std::vector<NamedArgument> arguments,
                              std::size_t index, const Value* result) {
  // An op such as `to` would convert positions, though here it does nothing.
  if (result == std::get<Value*>(arguments.front().value)) {
    return [](Value* parent) { return parent; };
  }
  return [site = std::move(site), arguments = std::move(arguments), index](Value* parent) mutable {
    arguments.front().value = parent;
    return site->convert(arguments).at(index);
  };
}

void forbid_writes(Memory::Slot* slot, const std::string& origin) {
  if (std::string& refusal = slot->owner->refusal; refusal.empty()) {
    refusal = fmt::format(
        "it writes in place, but the archive does not tell whether {} made a view or a copy; "
        "save the program after run_decompositions()",
        quote(origin));
  }
}

// These ops return views of the tensors in a list, though their schemas do not say so.
bool hides_views(const SourceNode& node) {
  const std::string_view op = without_overload(node.op);
  const auto tensors = [&] { return std::ranges::count_if(flatten(node.arguments), record_of); };
  return op == "aten.broadcast_tensors" || op == "aten.meshgrid" ||
         (op == "aten.einsum" && tensors() == 1);
}

void forbid_writes_around(const Scope& scope, const SourceNode& node, Objects results) {
  for (const SourceArgument& argument : flatten(node.arguments)) {
    if (record_of(argument) != nullptr) {
      results.push_back(scope.look_up(argument));
    }
  }
  for (const Object& object : results) {
    if (const auto* slot = std::get_if<Memory::Slot*>(&object)) {
      forbid_writes(*slot, scope.origin_of(node));
    }
  }
}

}  // namespace

bool is_operator(std::string_view op) { return resolve(op).converter != nullptr; }

// `unsqueeze_` and the like change no element, and later nodes read their results.
bool writes_in_place(std::string_view op) {
  const Resolution resolution = resolve(op);
  return resolution.form == Form::kInPlace &&
         (resolution.converter == nullptr || resolution.converter->aliasing == Aliasing::kNone);
}

Objects call_operator(Scope& scope, const SourceNode& node) {
  const Resolution resolution = resolve(node.op);
  invariant(resolution.converter != nullptr, "an unsupported op was not reported");
  for (const SourceArgument& result : node.results) {
    if (const auto* unsupported = result.as<Unsupported>()) {
      fail("{}", unsupported->what);
    }
  }
  std::vector<NamedArgument> arguments;
  for (const SourceArgument& argument : node.arguments) {
    arguments.push_back({.name = argument.name, .value = scope.argument(argument)});
  }
  if (scope.autocasts()) {
    autocast(scope.builder(), node, arguments);
  }
  const auto site = std::make_shared<Site>(scope, node, resolution);
  const Values values = site->convert(arguments);

  if (writes_in_place(node.op)) {
    Memory::Slot* self = first_tensor(scope, node);
    require(values.size() == 1 && values.front() != nullptr, "it must have one result");
    scope.memory().write(self, ops::cast(scope.builder(), values.front(), self->value->dtype()));
    return {self};
  }
  const Aliasing aliasing =
      resolution.form == Form::kCopy ? Aliasing::kNone : resolution.converter->aliasing;
  Objects objects(values.size());
  for (std::size_t index = 0; index < values.size(); ++index) {
    const TensorRecord* record = record_of(node.results[index]);
    if (values[index] == nullptr) {
      continue;
    }
    if (aliasing == Aliasing::kNone || record == nullptr) {
      objects[index] = scope.object_for(node.results[index], values[index]);
      continue;
    }
    Memory::Slot* parent = first_tensor(scope, node);
    const std::optional<bool> shares = is_view(node, aliasing, *record);
    if (!shares) {
      forbid_writes(parent, scope.origin_of(node));
    }
    objects[index] = shares.value_or(true)
                         ? scope.memory().view(parent, values[index],
                                               derivation(site, arguments, index, values[index]))
                         : scope.memory().allocate(values[index]);
  }
  if (hides_views(node)) {
    forbid_writes_around(scope, node, objects);
  }
  return objects;
}

}  // namespace mxc::from_torch
