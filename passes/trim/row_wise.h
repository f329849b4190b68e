// Which ops treat the positions along an axis, its rows, one by one.
#pragma once

#include <cstdint>
#include <optional>

#include "ir/builder.h"

namespace mxc {

// In place of an axis: the operand is absent, or is the same for every row.
inline constexpr std::int64_t kNoAxis = -1;

// If row i of the results along `axis` needs only row i of each operand: the axis of each operand
// that holds those rows. It may have size 1 and be stretched.
//
// For attention, rows are sequences or queries. The tables of a relative_attention count as the
// same for every query, so whoever renumbers the queries must renumber the distances too.
std::optional<Axes> operand_axes(const Node& node, std::int64_t axis);

// The same for several axes of the results: for each operand, one axis for each of them.
std::optional<std::vector<Axes>> operand_axes(const Node& node, const Axes& axes);

// A node like this one, on operands with other rows. `shape` is that of its first result.
Values rebuild_on_rows(Builder& builder, const Node& node, Values operands, const Shape& shape);

}  // namespace mxc
