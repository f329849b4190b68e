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

// Each stage of the plan has an arena, and a cache of schedules of which one is selected. The
// stream must be idle when one is selected, since that may free memory and recordings.
class Workspace {
 public:
  Workspace(const Plan& plan, const Backend& backend, int threads, std::size_t capacity);

  // For the first stage. Raises an Error if the inputs break the contract.
  void select(std::span<const Tensor> inputs);
  // For the stage that this step starts. Raises an Error if the sizes break its guards.
  void select(std::size_t bind_step, std::span<const std::int64_t> sizes);

  Schedule& schedule(std::size_t stage) { return stages_[stage].schedules.front(); }
  Schedule& schedule_at(std::size_t step) { return schedule(plan_->stage_of_step[step]); }

  // Where the view's buffer starts, which is in an arena.
  std::byte* arena_address(const View& view);
  const std::byte* address(const View& view, std::int64_t view_offset);
  std::byte* scratch(std::size_t step);

  std::int64_t arena_bytes() const;
  std::size_t cached_shapes() const { return stages_.front().schedules.size(); }

 private:
  struct Stage {
    std::list<Schedule> schedules;  // The one used last comes first.
    std::shared_ptr<std::byte> arena;
    std::int64_t arena_bytes = 0;
  };

  template <typename Fits, typename Make>
  void select(Stage& stage, const Fits& fits, const Make& make);
  void reserve_arena(Stage& stage, std::int64_t bytes);

  const Plan* plan_;
  const Backend* backend_;
  int threads_;
  std::size_t capacity_;
  std::vector<Stage> stages_;
  std::uint64_t schedules_made_ = 0;
};

}  // namespace mxc
