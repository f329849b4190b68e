// ONNX Runtime's own ops are spelled out in standard ones, so that the passes find in them what
// they find in the model that its optimiser started from.
#pragma once

#include <string_view>

#include "frontends/onnx/ops/call.h"

namespace mxc::from_onnx {

// Converts a node of the newest opset in the place of `call`. A null input is an absent one.
Values standard_outputs(Call& call, std::string_view op, const Values& inputs,
                        SourceAttributes attributes, std::size_t output_count);
// The same, for a node with one output.
Formula standard(Call& call, std::string_view op, const Values& inputs,
                 SourceAttributes attributes = {});
// The first output of a standard op whose inputs and attributes `call` has among its own.
Formula as_standard(Call& call, std::string_view op);

// Adds the call's attribute `prefix` + `name` to `attributes` as `name`, if it has it.
template <typename T>
void pass_on(Call& call, std::string_view name, SourceAttributes& attributes,
             const std::string& prefix = "") {
  if (std::optional<T> value = call.find<T>(prefix + std::string(name))) {
    attributes.emplace(name, *std::move(value));
  }
}

// Adds the input with this index, if there is one.
Formula plus_optional(Call& call, const Formula& x, std::size_t index);

// The indices of the inputs that make up one side of a product of 8-bit integers.
struct FactorInputs {
  std::size_t integers = 0;
  std::size_t scale = 0;
  std::size_t zero_point = 0;
};
// The real product of two such sides.
Formula scaled_product(Call& call, FactorInputs a, FactorInputs b);

}  // namespace mxc::from_onnx
