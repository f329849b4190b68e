// Pooling, on channels-last images. Pooling over a whole image is a `reduce`.
#pragma once

#include <array>
#include <string_view>

#include "ir/ops/window.h"

namespace mxc::attr {
inline constexpr auto kPoolings = std::to_array<std::string_view>({"max", "mean", "padded_mean"});
inline constexpr AttributeKey<Pooling> kPooling{"kind", kPoolings};
inline constexpr AttributeKey<Extents> kTaps{"taps"};
inline constexpr AttributeKey<bool> kCeilMode{"ceil_mode"};
}  // namespace mxc::attr

namespace mxc::ops {

// pool x {kind, taps, window, ceil_mode}: ceil_mode adds a last, partial window, provided that it
// starts before the image ends. The max ignores the pads, and is NaN if a tap is.
extern const Op kPool;

Value* pool(Builder& builder, Value* x, Pooling kind, const Extents& taps, const Window& window,
            bool ceil_mode = false);

}  // namespace mxc::ops
