// The rows that the distances of a relative attention pick from one of its tables.
#pragma once

#include "kernels/cpu/attention/head.h"
#include "kernels/cpu/support/scratch.h"

namespace mxc::cpu {

class Positions {
 public:
  // The table is this operand, and its rows are the next.
  Positions(const Signature& signature, std::size_t operand, const AttentionRoutines& routines,
            ScratchPlan& scratch);

  // Checks the rows and describes them in the launch's scratch. Gives the table of the first head.
  PositionTable resolve(const Launch& launch) const;
  PositionTable of_head(PositionTable first, std::int64_t head) const;

 private:
  bool find_least_rows(const std::int32_t* rows, std::int32_t* least) const;

  std::size_t operand_;
  std::int64_t panel_width_;
  // All are 0 if the table is absent, or if there are no keys to read it.
  std::int64_t distances_ = 0;
  std::int64_t table_rows_ = 0;
  std::int64_t features_ = 0;
  ScratchArray<std::int32_t> rows_;
  ScratchArray<std::int32_t> least_;
  ScratchArray<Range> distances_of_panel_;
};

}  // namespace mxc::cpu
