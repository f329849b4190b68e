// How the result of a product is shared among threads.
#pragma once

#include <cstdint>

#include "kernels/cpu/simd/simd.h"
#include "kernels/cpu/support/range.h"

namespace mxc::cpu {

// The columns begin at a panel, and end at one or with the matrix.
struct Block {
  Range rows;
  Range columns;
};

// The result, which is not empty, is cut into shares, and each share into blocks that an idle
// thread can take over. The blocks of a share are numbered consecutively; some may be empty.
class BlockGrid {
 public:
  // Of the grids with at most `shares` cells, takes the one whose largest cell costs least,
  // counting the operands that it must read. A share starts out as one block.
  BlockGrid(const Simd& simd, std::int64_t rows, std::int64_t columns, std::int64_t shares)
      : BlockGrid(simd.panel_width, rows, columns, shares) {}
  // The same, where `unit` columns, a whole number of panels, count as one panel.
  BlockGrid(std::int64_t unit, std::int64_t rows, std::int64_t columns, std::int64_t shares);

  // The same shares, in blocks of at most so many rows or, rounded up to panels, columns.
  BlockGrid with_rows(std::int64_t most) const;
  BlockGrid with_columns(std::int64_t most) const;

  std::int64_t size() const { return rows_.count() * panels_.count(); }
  // The first is the largest.
  Block operator[](std::int64_t index) const;

 private:
  struct Axis {
    std::int64_t count() const { return shares * blocks; }
    void limit(std::int64_t most) { blocks = ceil_div(ceil_div(length, shares), most); }
    Range part(std::int64_t share, std::int64_t block) const;

    std::int64_t length = 0;
    std::int64_t shares = 1;
    std::int64_t blocks = 1;  // In each share.
  };

  std::int64_t columns_;
  std::int64_t panel_width_;
  Axis rows_;
  Axis panels_;
};

}  // namespace mxc::cpu
