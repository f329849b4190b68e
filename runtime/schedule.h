// One stage of a plan, made concrete for one set of sizes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/buffers.h"
#include "runtime/plan.h"
#include "runtime/recordings.h"

namespace mxc {

struct ScheduledStep {
  // It has no `launch` where nothing is to be computed: the step is no call, its results are empty,
  // or its region cannot be entered at these shapes.
  PreparedKernel kernel;
  // In bytes from the start of its buffer, for each operand of a call, or the one view that another
  // step reads.
  std::vector<std::int64_t> view_offsets;
  bool guards_hold = true;         // Of an Enter.
  std::int64_t iterations = 0;     // Of a `for`.
  std::int64_t stacked_bytes = 0;  // What a stacked call writes in one iteration.
  // Of the batch that starts at this step. They hold addresses in the arena.
  Recordings recordings;
};

struct Resources {
  int threads = 1;
  std::int64_t arena_limit = 0;  // It holds for each computed tensor too.
};

struct Schedule {
  // Prepares the kernels and plans the arena. The stage's guards hold for the sizes. `outer` is
  // the schedule of the stage around it, if there is one.
  Schedule(const Plan& plan, std::size_t stage, Bindings sizes, const Resources& resources,
           const Schedule* outer);

  // Whether the inputs have the types that this was made for.
  bool fits(std::span<const InputBuffer> inputs) const;
  void forget_recordings();
  std::int64_t buffer_offset(std::size_t buffer) const { return memory.offsets[buffer]; }
  std::int64_t scratch_offset(std::size_t step) const {
    return memory.offsets[memory.offsets.size() - steps.size() + step];
  }

  Bindings bindings;
  // What it was made for: the inputs, or else another schedule and the sizes of a Bind in that.
  std::vector<Layout> input_layouts;
  std::uint64_t outer_serial = 0;
  Extents bound_sizes;
  std::uint64_t serial = 0;

  std::vector<Layout> output_layouts;        // Of the outputs whose shape stage this is.
  std::vector<std::int64_t> output_offsets;  // In the output stage; as ScheduledStep::view_offsets.
  std::vector<ScheduledStep> steps;
  MemoryPlan memory;              // Each buffer of the plan, then each step's scratch.
  std::int64_t nested_bytes = 0;  // Of its arena and of those of the stages around it.
};

}  // namespace mxc
