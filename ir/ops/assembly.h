// Ops that put a larger tensor together.
#pragma once

#include <array>
#include <string_view>

#include "ir/builder.h"
#include "ir/ops/attributes.h"

namespace mxc::attr {
inline constexpr auto kPadModes =
    std::to_array<std::string_view>({"constant", "edge", "reflect", "wrap"});
inline constexpr AttributeKey<PadMode> kPadMode{"mode", kPadModes};
}  // namespace mxc::attr

namespace mxc::ops {

// concat parts... {axis}
extern const Op kConcat;
// pad x, fill {pads_before, pads_after, mode}: one amount for each axis, none negative. `fill` is a
// scalar that only the constant mode reads. Reflection does not repeat the edge.
extern const Op kPad;

Value* concat(Builder& builder, Values parts, std::int64_t axis);
Value* pad(Builder& builder, Value* x, Value* fill, const Shape& before, const Shape& after,
           PadMode mode = PadMode::kConstant);

// The element that `position`, which may lie outside [0, length), reads; -1 for the fill.
std::int64_t padded_source(std::int64_t position, std::int64_t length, PadMode mode);

}  // namespace mxc::ops
