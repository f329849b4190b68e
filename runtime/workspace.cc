#include "runtime/workspace.h"

#include <algorithm>
#include <utility>

#include "ir/contract.h"
#include "ir/ops/dynamic.h"

namespace mxc {

Bindings bind_buffers(const Module& module, std::span<const InputBuffer> inputs) {
  Tensors tensors(inputs.size());
  for (std::size_t i = 0; i < std::min(inputs.size(), module.input_names.size()); ++i) {
    const InputBuffer& input = inputs[i];
    tensors[i] =
        with_context([&] { return "input " + quote(module.input_names[i]); },
                     [&] {
                       return Tensor::borrow(
                           input.dtype, Extents(input.shape.begin(), input.shape.end()), nullptr);
                     });
  }
  return bind_inputs(module, tensors);
}

Workspace::Workspace(const Plan& plan, const Backend& backend, const Resources& resources,
                     std::size_t capacity)
    : plan_(&plan),
      backend_(&backend),
      resources_(resources),
      capacity_(capacity),
      stages_(plan.stages.size()),
      ports_(plan.port_count()),
      substitutes_(plan.port_count()) {}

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
  // Even an empty buffer needs an address, since a null one stands for an absent operand.
  if (const std::int64_t bytes = std::max<std::int64_t>(schedules.front().memory.bytes, 1);
      bytes > stage.arena.bytes) {
    for (Stage& any : stages_) {
      std::ranges::for_each(any.schedules, &Schedule::forget_recordings);
    }
    reserve(stage.arena, bytes);
  }
}

// The contract speaks only of types, so a cached schedule vouches for inputs that fit it.
void Workspace::select(std::span<const InputBuffer> inputs) {
  // Each run is within the limit, but the stages may have grown in different runs.
  if (bytes_of_stages() > resources_.arena_limit) {
    std::ranges::for_each(stages_, [](Stage& stage) { stage.arena = {}; });
  }
  select(
      stages_.front(), [&](const Schedule& it) { return it.fits(inputs); },
      [&](std::list<Schedule>& schedules) {
        schedules.emplace_front(*plan_, 0, bind_buffers(plan_->module, inputs), resources_,
                                nullptr);
      });
  // A port without elements stays there.
  std::ranges::fill(ports_, stages_.front().arena.memory.get());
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
        Extents key(sizes.begin(), sizes.end());  // Nothing may fail once the schedule is cached.
        Schedule& made =
            schedules.emplace_front(*plan_, bind.stage, std::move(bindings), resources_, &outer);
        made.bound_sizes = std::move(key);
      });
}

void Workspace::reserve(Block& block, std::int64_t bytes) {
  if (bytes > block.bytes) {
    block = {};  // The old memory and the new need not fit together.
    block = {.memory = backend_->allocate(bytes), .bytes = bytes};
  }
}

std::byte* Workspace::substitute(std::size_t port, std::int64_t bytes) {
  reserve(substitutes_[port], bytes);
  return ports_[port] = substitutes_[port].memory.get();
}

std::byte* Workspace::buffer_address(const View& view) {
  const Buffer& buffer = plan_->buffers[view.buffer];
  if (buffer.port) {
    return ports_[*buffer.port];
  }
  return stages_[buffer.stage].arena.memory.get() +
         schedule(buffer.stage).buffer_offset(view.buffer);
}

const std::byte* Workspace::address(const View& view, std::int64_t view_offset) {
  const Buffer& buffer = plan_->buffers[view.buffer];
  return (buffer.constant ? buffer.uploaded.get() : buffer_address(view)) + view_offset;
}

std::byte* Workspace::scratch(std::size_t step) {
  return stages_[plan_->stage_of_step[step]].arena.memory.get() +
         schedule_at(step).scratch_offset(step);
}

std::int64_t Workspace::bytes_of_stages() const {
  std::int64_t bytes = 0;
  for (const Stage& stage : stages_) {
    bytes += stage.arena.bytes;
  }
  return bytes;
}

std::int64_t Workspace::arena_bytes() const {
  std::int64_t bytes = bytes_of_stages();
  for (const Block& block : substitutes_) {
    bytes += block.bytes;
  }
  return bytes;
}

}  // namespace mxc
