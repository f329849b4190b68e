// A plan made concrete for one set of input shapes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/plan.h"
#include "runtime/stream.h"

namespace mxc {

struct ScheduledStep {
  // It has no `launch` where nothing is to be computed: the step is no call, its results are empty,
  // or its region cannot be entered at these shapes.
  PreparedKernel kernel;
  // In bytes from the start of its buffer, for each operand of a call or the condition of a jump.
  std::vector<std::int64_t> view_offsets;
  bool guards_hold = true;  // Of an Enter.
  // Of the batch that starts at this step. It holds addresses in the arena.
  std::unique_ptr<Recording> recording;
};

struct Schedule {
  // Checks the inputs against the contract, prepares the kernels and plans the arena.
  Schedule(const Plan& plan, std::span<const Tensor> inputs, int threads);

  // Whether the inputs have the types that this was made for.
  bool fits(std::span<const Tensor> inputs) const;
  void forget_recordings();
  std::int64_t buffer_offset(std::size_t buffer) const { return memory.offsets[buffer]; }
  std::int64_t scratch_offset(std::size_t step) const {
    return memory.offsets[memory.offsets.size() - steps.size() + step];
  }

  Bindings bindings;
  std::vector<Layout> input_layouts;
  std::vector<Layout> output_layouts;
  std::vector<std::int64_t> output_offsets;  // As ScheduledStep::view_offsets.
  std::vector<ScheduledStep> steps;
  MemoryPlan memory;  // Each buffer of the plan, then each step's scratch.
};

}  // namespace mxc
