// Writing at positions given by a tensor. Indices follow the rules of ir/ops/gather.h.
#pragma once

#include <array>
#include <string_view>

#include "ir/builder.h"
#include "ir/ops/attributes.h"

namespace mxc::attr {
inline constexpr auto kScatterModes =
    std::to_array<std::string_view>({"replace", "add", "multiply", "min", "max"});
inline constexpr AttributeKey<ScatterMode> kScatterMode{"mode", kScatterModes};
}  // namespace mxc::attr

namespace mxc::ops {

// scatter data, indices, updates {axis, mode}: the data, with each update put where
// gather_elements would read for its index. The updates have the indices' shape and are applied in
// row-major order, so the last of several replacements stays. Min and max are NaN if either is.
extern const Op kScatter;

Value* scatter(Builder& builder, Value* data, Value* indices, Value* updates, std::int64_t axis,
               ScatterMode mode = ScatterMode::kReplace);

}  // namespace mxc::ops
