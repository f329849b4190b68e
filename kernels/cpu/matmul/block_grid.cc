#include "kernels/cpu/matmul/block_grid.h"

#include <algorithm>
#include <limits>

namespace mxc::cpu {
namespace {

// Fetching a float from another core's cache or from memory takes as long as this many FMAs.
constexpr double kFetchCost = 16;

}  // namespace

BlockGrid::BlockGrid(std::int64_t unit, std::int64_t rows, std::int64_t columns,
                     std::int64_t shares)
    : columns_(columns),
      panel_width_(unit),
      rows_{.length = rows},
      panels_{.length = ceil_div(columns, unit)} {
  double least = std::numeric_limits<double>::infinity();
  for (std::int64_t down = 1; down <= std::min(shares, rows); ++down) {
    const std::int64_t across = std::min(shares / down, panels_.length);
    const auto height = static_cast<double>(ceil_div(rows, down));
    const auto width =
        static_cast<double>(std::min(columns, ceil_div(panels_.length, across) * panel_width_));
    if (const double cost = (height * width) + (kFetchCost * (height + width)); cost < least) {
      least = cost;
      rows_.shares = down;
      panels_.shares = across;
    }
  }
}

BlockGrid BlockGrid::with_rows(std::int64_t most) const {
  BlockGrid grid = *this;
  grid.rows_.limit(most);
  return grid;
}

BlockGrid BlockGrid::with_columns(std::int64_t most) const {
  BlockGrid grid = *this;
  grid.panels_.limit(ceil_div(most, panel_width_));
  return grid;
}

Range BlockGrid::Axis::part(std::int64_t share, std::int64_t block) const {
  const Range whole = split(length, shares, share);
  const Range inner = split(whole.size(), blocks, block);
  return {.begin = whole.begin + inner.begin, .end = whole.begin + inner.end};
}

Block BlockGrid::operator[](std::int64_t index) const {
  const std::int64_t share = index / (rows_.blocks * panels_.blocks);
  const std::int64_t block = index % (rows_.blocks * panels_.blocks);
  const Range panels = panels_.part(share % panels_.shares, block % panels_.blocks);
  return {.rows = rows_.part(share / panels_.shares, block / panels_.blocks),
          .columns = {.begin = std::min(panels.begin * panel_width_, columns_),
                      .end = std::min(panels.end * panel_width_, columns_)}};
}

}  // namespace mxc::cpu
