// A session's arenas and prepared shapes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <span>
#include <vector>

#include "runtime/backend.h"
#include "runtime/schedule.h"

namespace mxc {

// As bind_inputs in ir/contract.h. It reads no data.
Bindings bind_buffers(const Module& module, std::span<const InputBuffer> inputs);

// Each stage of the plan has an arena, and a cache of schedules of which one is selected. The
// stream must be idle when one is selected, since that may free memory and recordings.
class Workspace {
 public:
  Workspace(const Plan& plan, const Backend& backend, const Resources& resources,
            std::size_t capacity);

  // For the first stage. Raises an Error if the inputs break the contract.
  void select(std::span<const InputBuffer> inputs);
  // For the stage that this step starts. Raises an Error if the sizes break its guards.
  void select(std::size_t bind_step, std::span<const std::int64_t> sizes);

  Schedule& schedule(std::size_t stage) { return stages_[stage].schedules.front(); }
  Schedule& schedule_at(std::size_t step) { return schedule(plan_->stage_of_step[step]); }

  // Until the first stage is next selected, the port's buffer lies at this address.
  void connect(std::size_t port, std::byte* address) { ports_[port] = address; }
  // Connects the port to dirty memory of the workspace's own, and returns that.
  std::byte* substitute(std::size_t port, std::int64_t bytes);
  std::span<std::byte* const> ports() const { return ports_; }

  // Where the view's buffer starts, which is no constant.
  std::byte* buffer_address(const View& view);
  const std::byte* address(const View& view, std::int64_t view_offset);
  std::byte* scratch(std::size_t step);

  std::int64_t arena_bytes() const;  // With the substitutes.
  std::size_t cached_shapes() const { return stages_.front().schedules.size(); }

 private:
  struct Block {
    std::shared_ptr<std::byte> memory;
    std::int64_t bytes = 0;
  };

  struct Stage {
    std::list<Schedule> schedules;  // The one used last comes first.
    Block arena;
  };

  template <typename Fits, typename Make>
  void select(Stage& stage, const Fits& fits, const Make& make);
  void reserve(Block& block, std::int64_t bytes);
  std::int64_t bytes_of_stages() const;

  const Plan* plan_;
  const Backend* backend_;
  Resources resources_;
  std::size_t capacity_;
  std::vector<Stage> stages_;
  std::vector<std::byte*> ports_;
  std::vector<Block> substitutes_;  // For each port.
  std::uint64_t schedules_made_ = 0;
};

}  // namespace mxc
