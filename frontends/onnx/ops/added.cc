#include "frontends/onnx/ops/added.h"

#include <type_traits>

namespace mxc::from_onnx {
namespace {

std::optional<Attribute> read_attribute(Call& call, const AttributeInfo& key) {
  const auto read = [&]<typename T>(const T& /*zero*/) -> std::optional<Attribute> {
    if constexpr (std::is_same_v<T, bool>) {
      const std::optional<std::int64_t> flag = call.find<std::int64_t>(key.name);
      return flag ? std::optional<Attribute>(*flag != 0) : std::nullopt;
    } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, Integers> ||
                         std::is_same_v<T, Reals>) {
      return call.find<T>(key.name);
    } else {
      fail(ErrorKind::kInternal, "a plug-in's attribute {} is of a kind that ONNX lacks", key.name);
    }
  };
  return std::visit(read, key.zero());
}

}  // namespace

Values convert_added_op(const Op& op, Call& call) {
  Attributes attributes;
  for (const AttributeSpec& spec : op.attributes) {
    if (std::optional<Attribute> value = read_attribute(call, *spec.key)) {
      attributes.push_back({.key = spec.key, .value = *std::move(value)});
    }
  }
  Values operands;
  for (const Operand& input : call.operands_from(0)) {
    require(std::holds_alternative<Value*>(input), "a plug-in's op takes no sequence");
    operands.push_back(std::get<Value*>(input));
  }
  return call.builder().create_node(op, operands, attributes).results();
}

}  // namespace mxc::from_onnx
