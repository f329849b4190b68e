#include "runtime/session.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <list>
#include <utility>

#include "ir/contract.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/scatter.h"
#include "runtime/schedule.h"

namespace mxc {
namespace {

using Clock = std::chrono::steady_clock;

// The node and, if it looks up indices that the caller gave, the input that holds them.
std::string error_context(const Module& module, const Node& node) {
  if (node.is(ops::kGather) || node.is(ops::kGatherElements) || node.is(ops::kScatter)) {
    const Value* indices = node.operand(1);
    while (indices->producer() != nullptr &&
           (is_view(*indices->producer()) || indices->producer()->is(ops::kCast))) {
      indices = indices->producer()->operand(0);
    }
    if (indices->producer() == nullptr) {
      return fmt::format("input {}, read by {}", quote(module.input_names[indices->index()]),
                         describe(node));
    }
  }
  return describe(node);
}

}  // namespace

class Session::State {
 public:
  State(std::shared_ptr<const Model> model, const SessionOptions& options)
      : model_(std::move(model)),
        plan_(&model_->plan()),
        capacity_(options.cached_shapes),
        replay_(options.replay) {
    require(options.threads >= 0 && options.threads <= kMaxThreads,
            "the number of threads is {}, but must be from 0 to {}", options.threads, kMaxThreads);
    require(capacity_ > 0, "a session must cache at least one shape");
    stream_ = model_->backend().open_stream(options.threads);
  }

  void run(std::span<const Tensor> inputs, Tensors& outputs, std::vector<StepProfile>* profile) {
    select_schedule(inputs);
    reserve_arena(schedule().memory.bytes);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      stream_->copy(arena_address(plan_->inputs[i]), inputs[i].data(), inputs[i].byte_size());
    }
    try {
      run_steps(profile);
      read_outputs(outputs);
    } catch (const StepError& error) {
      throw error.within(
          error_context(plan_->module, *std::get<Call>(plan_->steps[error.step()]).node));
    }
  }

  const Model& model() const { return *model_; }
  int threads() const { return stream_->threads(); }
  std::int64_t arena_bytes() const { return arena_bytes_; }
  std::size_t cached_shapes() const { return schedules_.size(); }

 private:
  const Schedule& schedule() const { return schedules_.front(); }

  // The contract speaks only of types, so a cached schedule vouches for inputs that fit it.
  void select_schedule(std::span<const Tensor> inputs) {
    const auto found =
        std::ranges::find_if(schedules_, [&](const Schedule& it) { return it.fits(inputs); });
    if (found != schedules_.end()) {
      schedules_.splice(schedules_.begin(), schedules_, found);
      return;
    }
    schedules_.emplace_front(*plan_, inputs, threads());
    if (schedules_.size() > capacity_) {
      schedules_.pop_back();
    }
  }

  void reserve_arena(std::int64_t bytes) {
    if (bytes > arena_bytes_) {
      std::ranges::for_each(schedules_, &Schedule::forget_recordings);
      arena_.reset();  // The old arena and the new one need not fit in memory together.
      arena_bytes_ = 0;
      arena_ = model_->backend().allocate(bytes);
      arena_bytes_ = bytes;
    }
  }

  std::byte* arena_address(const View& view) const {
    return arena_.get() + schedule().buffer_offset(view.buffer);
  }

  const std::byte* address(const View& view, std::int64_t view_offset) const {
    const Buffer& buffer = plan_->buffers[view.buffer];
    return (buffer.constant ? buffer.uploaded.get() : arena_address(view)) + view_offset;
  }

  bool is_batchable(std::size_t step) const {
    const auto* call = std::get_if<Call>(&plan_->steps[step]);
    return call != nullptr && call->kernel.batchable;
  }

  void run_steps(std::vector<StepProfile>* profile) {
    for (std::size_t step = 0; step < plan_->steps.size();) {
      step = is_batchable(step) ? run_batch(step, profile) : run_step(step, profile);
    }
  }

  // Runs the calls from `first` on that can go together, and returns the step after them.
  std::size_t run_batch(std::size_t first, std::vector<StepProfile>* profile) {
    std::size_t end = first;
    while (end < plan_->steps.size() && is_batchable(end)) {
      ++end;
    }
    const auto work = [&] {
      for (std::size_t step = first; step < end; ++step) {
        run_step(step, profile);
      }
    };
    std::unique_ptr<Recording>& recording = schedules_.front().steps[first].recording;
    // The work goes by reference, so that nothing is allocated.
    stream_->batch(std::cref(work), replay_ && profile == nullptr ? &recording : nullptr);
    return end;
  }

  // Returns the step that comes next.
  std::size_t run_step(std::size_t index, std::vector<StepProfile>* profile) {
    const Step& step = plan_->steps[index];
    const ScheduledStep& scheduled = schedule().steps[index];
    if (const auto* jump = std::get_if<Jump>(&step)) {
      const bool stay = jump->unless && read_bool(*jump->unless, scheduled.view_offsets.front());
      return stay ? index + 1 : jump->target;
    }
    if (!scheduled.guards_hold) {
      check_guards(*std::get<Enter>(step).region, schedule().bindings);
    }
    if (scheduled.kernel.launch && profile != nullptr) {
      profile->push_back(time_launch(std::get<Call>(step), index));
    } else if (scheduled.kernel.launch) {
      launch(std::get<Call>(step), index);
    }
    return index + 1;
  }

  bool read_bool(const View& view, std::int64_t view_offset) {
    std::byte value{};
    stream_->copy(&value, address(view, view_offset), 1);
    stream_->synchronize();
    return value != std::byte{0};
  }

  void launch(const Call& call, std::size_t index) {
    const ScheduledStep& step = schedule().steps[index];
    operands_.assign(call.operands.size(), nullptr);
    for (std::size_t i = 0; i < call.operands.size(); ++i) {
      const std::optional<View>& operand = call.operands[i];
      if (operand && call.kernel.access_to(i) != Access::kPacked) {
        operands_[i] = address(*operand, step.view_offsets[i]);
      }
    }
    results_.clear();
    for (const View& result : call.results) {
      results_.push_back(arena_address(result));
    }
    const Launch addresses{.operands = operands_,
                           .results = results_,
                           .scratch = arena_.get() + schedule().scratch_offset(index),
                           .stream = *stream_,
                           .step = index};
    with_context([&] { return error_context(plan_->module, *call.node); },
                 [&] { step.kernel.launch(addresses); });
  }

  StepProfile time_launch(const Call& call, std::size_t index) {
    stream_->synchronize();
    const Clock::time_point start = Clock::now();
    launch(call, index);
    stream_->synchronize();
    const std::chrono::duration<double> elapsed = Clock::now() - start;
    const Layout result = call.results.front().evaluate(schedule().bindings);
    return {.op = std::string(call.op),
            .kernel = call.kernel.name,
            .origin = call.node->origin(),
            .result = {.dtype = result.dtype, .shape = to_shape(result.shape)},
            .seconds = elapsed.count()};
  }

  void read_outputs(Tensors& outputs) {
    outputs.resize(plan_->outputs.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Layout& layout = schedule().output_layouts[i];
      if (!layout.describes(outputs[i])) {
        outputs[i] = Tensor(layout.dtype, layout.shape);
      }
      stream_->copy(outputs[i].mutable_data(),
                    address(plan_->outputs[i], schedule().output_offsets[i]),
                    outputs[i].byte_size());
    }
    stream_->synchronize();
  }

  std::shared_ptr<const Model> model_;
  const Plan* plan_;
  std::size_t capacity_;
  bool replay_;
  std::unique_ptr<Stream> stream_;
  std::list<Schedule> schedules_;  // The one used last comes first.
  std::shared_ptr<std::byte> arena_;
  std::int64_t arena_bytes_ = 0;
  // The addresses of the current launch; kept here so that their capacity is reused.
  std::vector<const std::byte*> operands_;
  std::vector<std::byte*> results_;
};

Session::Session(std::shared_ptr<const Model> model, const SessionOptions& options)
    : state_(std::make_unique<State>(std::move(model), options)) {}
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

Tensors Session::run(std::span<const Tensor> inputs) {
  Tensors outputs;
  run_into(inputs, outputs);
  return outputs;
}

void Session::run_into(std::span<const Tensor> inputs, Tensors& outputs) {
  state_->run(inputs, outputs, nullptr);
}

std::vector<StepProfile> Session::profile(std::span<const Tensor> inputs) {
  std::vector<StepProfile> steps;
  Tensors outputs;
  state_->run(inputs, outputs, &steps);
  return steps;
}

const Model& Session::model() const { return state_->model(); }
int Session::threads() const { return state_->threads(); }
std::int64_t Session::arena_bytes() const { return state_->arena_bytes(); }
std::size_t Session::cached_shapes() const { return state_->cached_shapes(); }

}  // namespace mxc
