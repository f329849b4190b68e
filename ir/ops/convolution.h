// Convolution, on channels-last float images with one spatial axis or more.
#pragma once

#include "ir/ops/epilogue.h"
#include "ir/ops/window.h"

namespace mxc::attr {
inline constexpr AttributeKey<std::int64_t> kGroups{"groups"};
inline constexpr AttributeKey<bool> kTransposed{"transposed"};
inline constexpr AttributeKey<bool> kWinograd{"winograd"};
}  // namespace mxc::attr

namespace mxc::ops {

// convolve x, weight {window, groups, transposed}
// The weight is [output channels, input channels / groups, taps...], as models store it.
//
// If transposed, the weight is [input channels, output channels / groups, taps...], and the window
// runs the other way: tap t of input position p is added to the output at
// p · stride - pad_before + t · dilation. The pads then trim the output; negative ones extend it.
extern const Op kConvolve;
// conv x, weight, bias?, residual? {window, groups, transposed, activation, winograd}
//   = activation(convolve(x, weight) + bias + residual)
// `winograd` allows a back end to use Winograd's algorithm, whose rounding errors are relative to
// the largest value in a tile of pixels. It never obliges one.
extern const Op kConv;

// For ops that take what `conv` takes.
inline constexpr std::array kConvAttributes{
    required(attr::kStrides),    required(attr::kDilations), required(attr::kPadsBefore),
    required(attr::kPadsAfter),  required(attr::kGroups),    optional(attr::kTransposed),
    optional(attr::kActivation), optional(attr::kWinograd)};
Shape convolution_shape(Inference& inference, const TensorType& x);
Shape convolution_shape(Inference& inference);  // Of its first operand.
// Whether the node has 3 × 3 taps and one group, and is not strided, dilated or transposed.
bool suits_winograd(const Node& node);

// A `conv` without a residual or an activation. `bias` may be null.
Value* conv(Builder& builder, Value* x, Value* weight, Value* bias, const Window& window,
            std::int64_t groups = 1, bool transposed = false);

}  // namespace mxc::ops
