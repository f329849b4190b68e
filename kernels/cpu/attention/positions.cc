#include "kernels/cpu/attention/positions.h"

#include <algorithm>
#include <span>
#include <utility>

#include "ir/ops/gather.h"

namespace mxc::cpu {

Positions::Positions(const Signature& signature, std::size_t operand,
                     const AttentionRoutines& routines, ScratchPlan& scratch)
    : operand_(operand), panel_width_(routines.panel_width) {
  if (!signature.has(operand) || signature.operand(1).shape[1] == 0) {
    return;
  }
  distances_ = signature.operand(operand + 1).size();
  table_rows_ = signature.operand(operand).shape[1];
  features_ = signature.operand(operand).shape[2];
  require(std::in_range<std::int32_t>(table_rows_), "a table of {} positions is too long",
          table_rows_);
  rows_ = scratch.shared<std::int32_t>(distances_ + kWidestPanel);
  least_ = scratch.shared<std::int32_t>(distances_);
  distances_of_panel_ = scratch.shared<Range>(ceil_div(table_rows_, panel_width_));
}

PositionTable Positions::resolve(const Launch& launch) const {
  if (distances_ == 0) {
    return {};
  }
  const auto* given = launch.operand<std::int64_t>(operand_ + 1);
  const std::span rows(rows_.in(launch), distances_);
  std::transform(given, given + distances_, rows.begin(), [&](std::int64_t row) {
    if (row < -table_rows_ || row >= table_rows_) {
      ops::fail_index(row, table_rows_);
    }
    return static_cast<std::int32_t>(row < 0 ? row + table_rows_ : row);
  });
  const auto [first, last] = std::ranges::minmax(rows);
  const std::int64_t reached = last - first + 1;

  Range* const distances_of_panel = distances_of_panel_.in(launch);
  std::fill_n(distances_of_panel, ceil_div(reached, panel_width_), Range());
  for (std::int64_t distance = 0; distance < distances_; ++distance) {
    rows[distance] -= first;
    Range& distances = distances_of_panel[rows[distance] / panel_width_];
    distances = {.begin = distances.size() > 0 ? distances.begin : distance, .end = distance + 1};
  }
  std::fill_n(rows.data() + distances_, kWidestPanel, rows.back());
  std::int32_t* const least = least_.in(launch);
  return {
      .table = {.data = launch.operand<float>(operand_) + (first * features_), .stride = features_},
      .rows = reached,
      .by_distance = {.rows = rows.data(),
                      .least = find_least_rows(rows.data(), least) ? least : nullptr},
      .distances_of_panel = distances_of_panel};
}

PositionTable Positions::of_head(PositionTable first, std::int64_t head) const {
  first.table = first.table.from(head * table_rows_, 0);
  return first;
}

// Returns whether the rows of every vector of distances lie within a vector.
bool Positions::find_least_rows(const std::int32_t* rows, std::int32_t* least) const {
  const std::int64_t lanes = panel_width_ / 2;
  for (std::int64_t distance = 0; distance < distances_; ++distance) {
    const auto [low, high] = std::ranges::minmax(std::span(rows + distance, lanes));
    if (high - low >= lanes) {
      return false;
    }
    least[distance] = low;
  }
  return true;
}

}  // namespace mxc::cpu
