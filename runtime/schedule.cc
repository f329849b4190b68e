#include "runtime/schedule.h"

#include <algorithm>
#include <utility>

#include "ir/ops/attributes.h"

namespace mxc {
namespace {

std::int64_t byte_offset(const View& view, const Bindings& bindings) {
  return checked_multiply(view.offset.evaluate(bindings), byte_width(view.type.dtype));
}

std::int64_t byte_size(const TensorType& type, const Bindings& bindings) {
  return checked_multiply(element_count(evaluate(type.shape, bindings)), byte_width(type.dtype));
}

void require_within_limit(std::string_view what, std::int64_t bytes, const Resources& resources) {
  if (bytes > resources.arena_limit) {
    fail(ErrorKind::kResource,
         "out of memory: the run needs {} of {} bytes, but the limit on a session's arena is {}",
         what, bytes, resources.arena_limit);
  }
}

ScheduledStep prepare_call(const Call& call, const Bindings& bindings, int threads) {
  ScheduledStep step;
  Signature signature{.bindings = bindings, .threads = threads};
  for (const std::optional<View>& operand : call.operands) {
    signature.operands.push_back(operand ? std::optional(operand->evaluate(bindings))
                                         : std::nullopt);
    step.view_offsets.push_back(operand ? byte_offset(*operand, bindings) : 0);
  }
  for (const View& result : call.results) {
    signature.results.push_back(result.evaluate(bindings));
  }
  if (std::ranges::any_of(signature.results, [](const Layout& it) { return it.size() > 0; })) {
    step.kernel = call.kernel.prepare(signature);
  }
  if (call.stacked_by) {
    step.stacked_bytes = byte_size(call.results.front().type, bindings);
  }
  return step;
}

bool guards_hold(const Graph& region, const Bindings& bindings) {
  return std::ranges::all_of(region.guards(),
                             [&](const Guard& guard) { return guard.condition.holds(bindings); });
}

// Schedules a stage's steps in order, and collects the memory that they need.
class Scheduler {
 public:
  Scheduler(const Plan& plan, std::size_t stage, const Resources& resources, Schedule& schedule)
      : plan_(&plan),
        stage_(stage),
        resources_(resources),
        schedule_(&schedule),
        requests_(plan.buffers.size() + plan.steps.size()) {}

  MemoryPlan run() {
    const auto [first, end] = plan_->stages[stage_];
    for (std::size_t index = first; index < end; index = next_) {
      next_ = index + 1;
      std::visit([&](const auto& step) { schedule_->steps[index] = schedule(step, index); },
                 plan_->steps[index]);
    }
    return plan_memory(requests_, kBufferAlignment);
  }

 private:
  const Bindings& bindings() const { return schedule_->bindings; }

  // A size is refused here, since preparing a kernel for it may take long.
  void request(std::span<const View> views) {
    for (const View& view : views) {
      if (const Buffer& buffer = plan_->buffers[view.buffer]; buffer.stage == stage_) {
        const std::int64_t bytes = byte_size(buffer.type, bindings());
        require_within_limit("a tensor", bytes, resources_);
        requests_[view.buffer] = {.bytes = buffer.port ? 0 : bytes, .lifetime = buffer.lifetime};
      }
    }
  }

  ScheduledStep reading(const std::optional<View>& view) const {
    return {.view_offsets = {view ? byte_offset(*view, bindings()) : 0}};
  }

  ScheduledStep schedule(const Call& call, std::size_t index) {
    return with_context([&] { return describe(*call.node); },
                        [&] {
                          request(call.results);
                          ScheduledStep step = prepare_call(call, bindings(), resources_.threads);
                          requests_[plan_->buffers.size() + index] = {
                              .bytes = step.kernel.scratch_bytes,
                              .lifetime = {.first = index, .last = index}};
                          return step;
                        });
  }

  ScheduledStep schedule(const Enter& enter, std::size_t /*index*/) {
    // Where a guard fails, the region's sizes mean nothing.
    if (!guards_hold(*enter.region, bindings())) {
      next_ = enter.end;
      return {.guards_hold = false};
    }
    request(enter.results);
    return {};
  }

  ScheduledStep schedule(const Loop& loop, std::size_t /*index*/) {
    if (loop.go) {
      return reading(loop.go);
    }
    if (loop.iteration) {
      request({&*loop.iteration, 1});
    }
    return {.iterations = loop.node->get(attr::kSize).evaluate(bindings())};
  }

  ScheduledStep schedule(const Bind& bind, std::size_t /*index*/) {
    next_ = plan_->stages[bind.stage].end;
    return reading(bind.sizes);
  }

  ScheduledStep schedule(const Jump& jump, std::size_t /*index*/) { return reading(jump.unless); }
  ScheduledStep schedule(const Assert& step, std::size_t /*index*/) {
    return reading(step.condition);
  }
  static ScheduledStep schedule(const Next& /*next*/, std::size_t /*index*/) { return {}; }

  const Plan* plan_;
  std::size_t stage_;
  Resources resources_;
  Schedule* schedule_;
  std::vector<MemoryRequest> requests_;
  std::size_t next_ = 0;
};

}  // namespace

Schedule::Schedule(const Plan& plan, std::size_t stage, Bindings sizes, const Resources& resources,
                   const Schedule* outer)
    : bindings(std::move(sizes)), output_layouts(plan.outputs.size()), steps(plan.steps.size()) {
  memory = Scheduler(plan, stage, resources, *this).run();
  nested_bytes = memory.bytes;
  if (outer != nullptr) {
    outer_serial = outer->serial;
    nested_bytes = checked_add(nested_bytes, outer->nested_bytes);
  } else {
    for (const View& input : plan.inputs) {
      input_layouts.push_back(input.evaluate(bindings));
    }
  }
  require_within_limit("an arena", nested_bytes, resources);
  for (std::size_t i = 0; i < plan.outputs.size(); ++i) {
    const TensorType& type = plan.outputs[i].type;
    if (stage == plan.shape_stages[i]) {
      output_layouts[i] = Layout::dense(type.dtype, evaluate(type.shape, bindings));
    }
    if (stage == plan.output_stage) {
      output_offsets.push_back(byte_offset(plan.outputs[i], bindings));
    }
  }
}

void Schedule::forget_recordings() {
  for (ScheduledStep& step : steps) {
    step.recordings = {};
  }
}

bool Schedule::fits(std::span<const InputBuffer> inputs) const {
  return std::ranges::equal(
      inputs, input_layouts, [](const InputBuffer& input, const Layout& layout) {
        return input.dtype == layout.dtype && std::ranges::equal(input.shape, layout.shape);
      });
}

}  // namespace mxc
