#include "plugin/call.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <type_traits>
#include <utility>

#include "ir/folding.h"
#include "plugin/tensors.h"

namespace mxc::host {
namespace {

// Each call has two ranges of 2³² handles of its own, none of which is 0.
std::uint64_t reserve_handles() {
  static std::atomic<std::uint32_t> ranges = 0;
  return (std::uint64_t{ranges++} << 32U) + 1;
}

std::string spell(const NamedAttribute& attribute) {
  const auto spell_held = [&]<typename T>(const T& held) -> std::string {
    if constexpr (std::is_same_v<T, Choice>) {
      return std::string(attribute.key->words[held.index]);
    } else if constexpr (std::is_same_v<T, Constant>) {
      return format_as(held.type());
    } else if constexpr (std::is_same_v<T, Shape>) {
      return fmt::format("[{}]", fmt::format("{}", fmt::join(held, ", ")));
    } else {
      return fmt::format("{}", held);
    }
  };
  return std::visit(spell_held, attribute.value);
}

std::optional<std::vector<std::int64_t>> integers_in(const Attribute& value) {
  if (const bool* flag = std::get_if<bool>(&value)) {
    return {{*flag ? 1 : 0}};
  }
  if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    return {{*integer}};
  }
  if (const auto* integers = std::get_if<std::vector<std::int64_t>>(&value)) {
    return *integers;
  }
  const bool has_dims = std::holds_alternative<Dim>(value) || std::holds_alternative<Shape>(value);
  if (has_dims && is_static(dims_in(value))) {
    return evaluate(dims_in(value));
  }
  return std::nullopt;
}

std::optional<std::vector<double>> reals_in(const Attribute& value) {
  if (const auto* real = std::get_if<double>(&value)) {
    return {{*real}};
  }
  if (const auto* reals = std::get_if<std::vector<double>>(&value)) {
    return *reals;
  }
  if (const auto integers = integers_in(value)) {
    return std::vector<double>(integers->begin(), integers->end());
  }
  return std::nullopt;
}

// Even an empty list has an address, since NULL says that there is no list.
template <typename T>
const T* keep(std::optional<std::vector<T>> numbers, std::vector<T>& storage) {
  if (!numbers) {
    return nullptr;
  }
  storage = std::move(*numbers);
  storage.reserve(1);
  return storage.data();
}

}  // namespace

Call::Call(const Node* subject)
    : subject_(subject), first_node_(reserve_handles()), first_value_(reserve_handles()) {}

Call::~Call() = default;

void Call::invoke(const mxc_function& function) {
  if (function.run == nullptr) {
    return;
  }
  try {
    function.run(&host_table(), this, function.data);
  } catch (...) {
    record(std::make_exception_ptr(Error(ErrorKind::kInput, "it lets an exception escape")));
  }
  if (has_failed_.exchange(false)) {
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }
}

void Call::record(std::exception_ptr failure) noexcept {
  const std::scoped_lock lock(mutex_);
  if (!has_failed_.exchange(true)) {
    failure_ = std::move(failure);
  }
}

const Node& Call::subject() const {
  require(subject_ != nullptr, "it asks for the subject, but a pass has none");
  return *subject_;
}

mxc_node Call::handle_of(const Node* node) {
  if (node == nullptr) {
    return 0;
  }
  const auto [entry, is_new] = handles_.try_emplace(node, first_node_ + nodes_.size());
  if (is_new) {
    nodes_.push_back({.node = node});
  }
  return entry->second;
}

mxc_value Call::handle_of(Value* value) {
  if (value == nullptr) {
    return 0;
  }
  const auto [entry, is_new] = handles_.try_emplace(value, first_value_ + values_.size());
  if (is_new) {
    values_.push_back({.value = value});
    for (const Dim& dim : value->shape()) {
      dim.collect_symbols(symbols_);
    }
  }
  return entry->second;
}

Call::NodeEntry& Call::node_entry(mxc_node handle) {
  require(handle - first_node_ < nodes_.size(), "it uses a node that this call did not give it");
  return nodes_[handle - first_node_];
}

Call::ValueEntry& Call::value_entry(mxc_value handle) {
  require(handle - first_value_ < values_.size(), "it uses a value that this call did not give it");
  return values_[handle - first_value_];
}

const Node& Call::node(mxc_node handle) { return *node_entry(handle).node; }

Value* Call::value(mxc_value handle) { return value_entry(handle).value; }

const mxc_node_info& Call::node_info(mxc_node handle) {
  NodeEntry& entry = node_entry(handle);
  const Node& node = *entry.node;
  if (entry.info.size == 0) {
    entry.op = node.op().name;
    entry.operands.resize(node.operands().size());
    for (Value* result : node.results()) {
      entry.results.push_back(handle_of(result));
    }
    entry.info = {.size = sizeof entry.info,
                  .op = entry.op.c_str(),
                  .operands = entry.operands.data(),
                  .operand_count = entry.operands.size(),
                  .results = entry.results.data(),
                  .result_count = entry.results.size()};
  }
  // A pass may have replaced some. The threads of a kernel may be reading them all.
  for (std::size_t i = 0; i < entry.operands.size(); ++i) {
    if (const mxc_value operand = handle_of(node.operand(i)); operand != entry.operands[i]) {
      entry.operands[i] = operand;
    }
  }
  return entry.info;
}

const mxc_value_info& Call::value_info(mxc_value handle) {
  ValueEntry& entry = value_entry(handle);
  if (entry.info.size == 0) {
    const Shape& shape = entry.value->shape();
    entry.texts.reserve(shape.size());
    for (const Dim& dim : shape) {
      const Interval bounds = dim.bounds();
      entry.dims.push_back({.text = entry.texts.emplace_back(format_as(dim)).c_str(),
                            .min = std::max<std::int64_t>(bounds.low, 0),
                            .max = bounds.high});
    }
    entry.info = {.size = sizeof entry.info,
                  .dtype = public_dtype(entry.value->dtype()),
                  .rank = static_cast<std::int32_t>(shape.size()),
                  .dims = entry.dims.data()};
  }
  return entry.info;
}

const mxc_attribute& Call::attribute(mxc_node handle, std::string_view name) {
  NodeEntry& owner = node_entry(handle);
  const Attributes& all = owner.node->attributes();
  const auto found =
      std::ranges::find(all, name, [](const NamedAttribute& each) { return each.key->name; });
  if (found == all.end()) {
    fail("it asks for the attribute {}, which {} lacks", quote(name), owner.node->op().name);
  }
  AttributeEntry& entry = owner.attributes[found->key->name];
  if (entry.info.size == 0) {
    for (const Dim& dim : dims_in(found->value)) {
      dim.collect_symbols(symbols_);
    }
    entry.text = spell(*found);
    entry.info = {.size = sizeof entry.info,
                  .text = entry.text.c_str(),
                  .integers = keep(integers_in(found->value), entry.integers),
                  .reals = keep(reals_in(found->value), entry.reals),
                  .count = entry.reals.size()};
  }
  return entry.info;
}

const mxc_tensor* Call::constant(mxc_value handle) {
  ValueEntry& entry = value_entry(handle);
  const Constant* payload = sees_constants() ? constant_of(entry.value) : nullptr;
  if (payload == nullptr) {
    return nullptr;
  }
  if (!entry.elements.defined()) {
    entry.elements = payload->load();
    entry.constant = public_tensor(payload->dtype(), payload->shape(), entry.elements.data());
  }
  return &entry.constant;
}

}  // namespace mxc::host
