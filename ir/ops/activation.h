// Elementwise composites, and the activations that `linear` and `conv` can end with.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "ir/builder.h"

namespace mxc {
enum class GeluForm : std::uint8_t { kErf, kTanh };
}  // namespace mxc

namespace mxc::attr {
inline constexpr auto kGeluForms = std::to_array<std::string_view>({"erf", "tanh"});
inline constexpr AttributeKey<GeluForm> kGeluForm{"form", kGeluForms};
inline constexpr auto kActivations = std::to_array<std::string_view>(
    {"none", "relu", "gelu", "gelu_tanh", "silu", "sigmoid", "tanh"});
inline constexpr AttributeKey<Activation> kActivation{"activation", kActivations};
}  // namespace mxc::attr

namespace mxc::ops {

// relu x = max(x, 0)
extern const Op kRelu;
// gelu x {form} = x/2 · (1 + erf(x/√2)), or x/2 · (1 + tanh(√(2/π) · (x + 0.044715 x³)))
extern const Op kGelu;
// silu x = x · sigmoid(x)
extern const Op kSilu;
// silu_gate gate, up = silu(gate) · up
extern const Op kSiluGate;

// Applies the op that `activation` names; kNone returns `x`.
Value* activate(Builder& builder, Value* x, Activation activation);
// The activation that a node computes, if it is one.
std::optional<Activation> activation_of(const Node& node);

}  // namespace mxc::ops
