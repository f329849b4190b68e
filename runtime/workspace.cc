#include "runtime/workspace.h"

#include <algorithm>
#include <utility>

#include "ir/contract.h"
#include "ir/ops/dynamic.h"

namespace mxc {

Workspace::Workspace(const Plan& plan, const Backend& backend, int threads, std::size_t capacity)
    : plan_(&plan),
      backend_(&backend),
      threads_(threads),
      capacity_(capacity),
      stages_(plan.stages.size()) {}

template <typename Fits, typename Make>
void Workspace::select(Stage& stage, const Fits& fits, const Make& make) {
  std::list<Schedule>& schedules = stage.schedules;
  if (const auto found = std::ranges::find_if(schedules, fits); found != schedules.end()) {
    schedules.splice(schedules.begin(), schedules, found);
  } else {
    make(schedules);
    schedules.front().serial = ++schedules_made_;
    if (schedules.size() > capacity_) {
      schedules.pop_back();
    }
  }
  reserve_arena(stage, schedules.front().memory.bytes);
}

// The contract speaks only of types, so a cached schedule vouches for inputs that fit it.
void Workspace::select(std::span<const Tensor> inputs) {
  select(
      stages_.front(), [&](const Schedule& it) { return it.fits(inputs); },
      [&](std::list<Schedule>& schedules) {
        schedules.emplace_front(*plan_, 0, bind_inputs(plan_->module, inputs), threads_);
      });
}

void Workspace::select(std::size_t bind_step, std::span<const std::int64_t> sizes) {
  const Bind& bind = std::get<Bind>(plan_->steps[bind_step]);
  const Schedule& outer = schedule_at(bind_step);
  select(
      stages_[bind.stage],
      [&](const Schedule& it) {
        return it.outer_serial == outer.serial && std::ranges::equal(it.bound_sizes, sizes);
      },
      [&](std::list<Schedule>& schedules) {
        Bindings bindings = outer.bindings;
        ops::bind_symbols(*bind.node, sizes, bindings);
        check_guards(bind.node->region(0), bindings);
        Schedule& made = schedules.emplace_front(*plan_, bind.stage, std::move(bindings), threads_);
        made.outer_serial = outer.serial;
        made.bound_sizes.assign(sizes.begin(), sizes.end());
      });
}

void Workspace::reserve_arena(Stage& stage, std::int64_t bytes) {
  if (bytes <= stage.arena_bytes) {
    return;
  }
  for (Stage& any : stages_) {
    std::ranges::for_each(any.schedules, &Schedule::forget_recordings);
  }
  stage.arena.reset();  // The old arena and the new one need not fit in memory together.
  stage.arena_bytes = 0;
  stage.arena = backend_->allocate(bytes);
  stage.arena_bytes = bytes;
}

std::byte* Workspace::arena_address(const View& view) {
  const std::size_t stage = plan_->buffers[view.buffer].stage;
  return stages_[stage].arena.get() + schedule(stage).buffer_offset(view.buffer);
}

const std::byte* Workspace::address(const View& view, std::int64_t view_offset) {
  const Buffer& buffer = plan_->buffers[view.buffer];
  return (buffer.constant ? buffer.uploaded.get() : arena_address(view)) + view_offset;
}

std::byte* Workspace::scratch(std::size_t step) {
  return stages_[plan_->stage_of_step[step]].arena.get() + schedule_at(step).scratch_offset(step);
}

std::int64_t Workspace::arena_bytes() const {
  std::int64_t bytes = 0;
  for (const Stage& stage : stages_) {
    bytes += stage.arena_bytes;
  }
  return bytes;
}

}  // namespace mxc
