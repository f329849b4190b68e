#include "frontends/onnx/ops/contrib.h"

#include <utility>

#include "frontends/common/broadcasting.h"
#include "frontends/onnx/ops/table.h"

namespace mxc::from_onnx {
namespace {

Values convert(Call& call, std::string_view op) {
  const Converter* converter = find_converter(op);
  invariant(converter != nullptr && converter->convert != nullptr, "{} has no converter", op);
  return converter->convert(call);
}

}  // namespace

Values standard_outputs(Call& call, std::string_view op, const Values& inputs,
                        SourceAttributes attributes, std::size_t output_count) {
  const Names outputs(output_count, "wanted");
  Call inner(call.block(), kNewestOpset, as_operands(inputs), outputs, std::move(attributes), {});
  const Values results = convert(inner, op);
  inner.require_all_read();
  return results;
}

Formula standard(Call& call, std::string_view op, const Values& inputs,
                 SourceAttributes attributes) {
  return {call.builder(), standard_outputs(call, op, inputs, std::move(attributes), 1).front()};
}

Formula as_standard(Call& call, std::string_view op) {
  return {call.builder(), convert(call, op).front()};
}

Formula plus_optional(Call& call, const Formula& x, std::size_t index) {
  Value* addend = call.optional_input(index);
  return addend != nullptr ? x + stretch_towards(call.builder(), addend, x->shape()) : x;
}

}  // namespace mxc::from_onnx
