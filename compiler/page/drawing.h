// Connects the boxes of each sheet, and lays them out.
#pragma once

#include <cstddef>
#include <vector>

#include "compiler/page/dot.h"
#include "compiler/page/folding.h"

namespace mxc::page {

struct Drawing {
  struct Layout {
    Skeleton skeleton;
    Placement placement;
  };

  std::vector<Sheet> sheets;
  std::vector<Layout> layouts;  // Sheets that look the same share one.
  std::vector<std::size_t> layout_of_sheet;
  std::size_t plain_layouts = 0;  // How many are plain rows, and not dot's.
};

// dot gets a bounded amount of work, which goes to the outer sheets first.
Drawing draw(const Listing& listing);

}  // namespace mxc::page
