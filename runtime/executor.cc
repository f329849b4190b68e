#include "runtime/executor.h"

#include <algorithm>
#include <chrono>
#include <functional>

#include "ir/contract.h"
#include "ir/ops/dynamic.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/loops.h"
#include "ir/ops/scatter.h"
#include "runtime/device_access.h"
#include "runtime/index_error.h"

namespace mxc {
namespace {

using Clock = std::chrono::steady_clock;

// The node and, if the caller gave the indices that are its `operand`, the input that holds them.
std::string index_context(const Module& module, const Node& node, std::size_t operand) {
  const Value* indices = node.operand(operand);
  while (indices->producer() != nullptr &&
         (is_view(*indices->producer()) || indices->producer()->is(ops::kCast))) {
    indices = indices->producer()->operand(0);
  }
  return indices->producer() == nullptr && &indices->graph() == module.graph.get()
             ? fmt::format("input {}, read by {}", quote(module.input_names[indices->index()]),
                           describe(node))
             : describe(node);
}

std::string error_context(const Module& module, const Node& node) {
  return node.is_any({&ops::kGather, &ops::kGatherElements, &ops::kScatter})
             ? index_context(module, node, 1)
             : describe(node);
}

}  // namespace

Executor::Executor(const Model& model, const SessionOptions& options, Cancellation& cancellation)
    : plan_(&model.plan()),
      cancellation_(&cancellation),
      stream_(model.backend().open_stream(options.threads)),
      replay_(options.replay && stream_->device() != nullptr),
      workspace_(*plan_, model.backend(),
                 {.threads = stream_->threads(), .arena_limit = options.arena_limit},
                 options.cached_shapes),
      ports_(*plan_, workspace_, *stream_),
      iterations_(plan_->steps.size()) {
  stream_->heed(cancellation);
}

void Executor::run(const Run& run) {
  run_ = &run;
  if (DeviceAccess* device = stream_->device()) {
    device->use_queue(run.options.stream);
  } else {
    require(!run.options.stream, "a stream was given, but the model runs on the host");
  }
  workspace_.select(run.inputs);
  try {
    execute();
  } catch (const IndexError& error) {
    throw error.within(index_context(plan_->module, node_at(error.step()), error.operand()));
  } catch (const StepError& error) {
    throw error.within(describe(node_at(error.step())));
  }
}

// Without the wait after an error, the next run could get the error of a kernel of this one. Such a
// kernel came first, so its error is the one that is raised.
void Executor::execute() {
  try {
    ports_.connect_inputs(run_->inputs);
    ports_.connect_outputs(0, run_->allocate);
    run_steps(0, plan_->steps.size());
    ports_.deliver_outputs();
    stream_->synchronize();
  } catch (...) {
    stream_->synchronize();
    throw;
  }
}

void Executor::stop_if_asked() {
  if (run_->options.should_stop && run_->options.should_stop()) {
    cancellation_->request();
  }
  cancellation_->check();
}

void Executor::run_steps(std::size_t step, std::size_t end) {
  while (step < end) {
    stop_if_asked();
    step = std::visit([&](const auto& kind) { return run_step(kind, step); }, plan_->steps[step]);
  }
}

// It also runs the calls that follow, as far as they can go together.
std::size_t Executor::run_step(const Call& /*call*/, std::size_t first) {
  std::size_t end = first;
  while (end < plan_->steps.size() && is_batchable(end) &&
         plan_->stage_of_step[end] == plan_->stage_of_step[first]) {
    ++end;
  }
  if (end == first) {
    run_call(first);
    return first + 1;
  }
  const auto work = [&] {
    run_call(first);
    for (std::size_t step = first + 1; step < end; ++step) {
      stop_if_asked();
      run_call(step);
    }
  };
  // The work goes by reference, so that nothing is allocated.
  stream_->batch(std::cref(work), replay_ && run_->profile == nullptr
                                      ? &scheduled(first).recordings.at(workspace_.ports())
                                      : nullptr);
  return end;
}

std::size_t Executor::run_step(const Enter& enter, std::size_t index) {
  if (!scheduled(index).guards_hold) {
    check_guards(*enter.region, workspace_.schedule_at(index).bindings);
  }
  return index + 1;
}

std::size_t Executor::run_step(const Jump& jump, std::size_t index) {
  return jump.unless && read_bool(*jump.unless, index) ? index + 1 : jump.target;
}

// A batch around the batches of all iterations lets the stream keep its share of the threads.
std::size_t Executor::run_step(const Loop& loop, std::size_t index) {
  const auto fits_a_batch = [](const Step& step) {
    const auto* call = std::get_if<Call>(&step);
    return call != nullptr ? call->kernel.batchable : !std::holds_alternative<Bind>(step);
  };
  if (!std::ranges::all_of(std::span(plan_->steps).subspan(index, loop.end - index),
                           fits_a_batch)) {
    return iterate(index, 0);
  }
  const auto work = [&] { run_steps(iterate(index, 0), loop.end); };
  stream_->batch(std::cref(work), nullptr);
  return loop.end;
}

std::size_t Executor::run_step(const Next& next, std::size_t /*index*/) {
  return iterate(next.loop, iterations_[next.loop] + 1);
}

std::size_t Executor::run_step(const Bind& bind, std::size_t index) {
  sizes_.resize(bind.sizes.type.dim(0).value());
  read(bind.sizes, index, std::as_writable_bytes(std::span(sizes_)));
  with_context([&] { return describe(*bind.node); }, [&] { workspace_.select(index, sizes_); });
  ports_.connect_outputs(bind.stage, run_->allocate);
  return index + 1;
}

std::size_t Executor::run_step(const Assert& step, std::size_t index) {
  if (!read_bool(step.condition, index)) {
    with_context([&] { return describe(*step.node); }, ops::fail_assertion);
  }
  return index + 1;
}

// Starts that iteration of the loop at this step, or else leaves the loop.
std::size_t Executor::iterate(std::size_t index, std::int64_t iteration) {
  const Loop& loop = std::get<Loop>(plan_->steps[index]);
  if (loop.go ? !read_bool(*loop.go, index) : iteration == scheduled(index).iterations) {
    return loop.end;
  }
  if (loop.go && iteration == ops::kMostIterations) {
    with_context([&] { return describe(*loop.node); }, ops::fail_endless_loop);
  }
  if (loop.iteration) {
    stream_->copy(workspace_.buffer_address(*loop.iteration),
                  reinterpret_cast<const std::byte*>(&iteration), sizeof(iteration));
  }
  iterations_[index] = iteration;
  return index + 1;
}

// The view that a step other than a call looks at. The stream is idle afterwards.
void Executor::read(const View& view, std::size_t step, std::span<std::byte> to) {
  stream_->copy(to.data(), workspace_.address(view, scheduled(step).view_offsets.front()),
                std::ssize(to));
  stream_->synchronize();
}

bool Executor::read_bool(const View& view, std::size_t step) {
  std::byte value{};
  read(view, step, {&value, 1});
  return value != std::byte{0};
}

// A stacked call writes somewhere else each time, so it cannot be replayed.
bool Executor::is_batchable(std::size_t step) const {
  const auto* call = std::get_if<Call>(&plan_->steps[step]);
  return call != nullptr && call->kernel.batchable && !call->stacked_by;
}

void Executor::run_call(std::size_t index) {
  if (!scheduled(index).kernel.launch) {
    return;
  }
  const Call& call = std::get<Call>(plan_->steps[index]);
  if (run_->profile != nullptr) {
    run_->profile->push_back(time_launch(call, index));
  } else {
    launch(call, index);
  }
}

void Executor::launch(const Call& call, std::size_t index) {
  const ScheduledStep& step = scheduled(index);
  operands_.assign(call.operands.size(), nullptr);
  for (std::size_t i = 0; i < call.operands.size(); ++i) {
    const std::optional<View>& operand = call.operands[i];
    if (operand && call.kernel.access_to(i) != Access::kPacked) {
      operands_[i] = workspace_.address(*operand, step.view_offsets[i]);
    }
  }
  results_.clear();
  for (const View& result : call.results) {
    results_.push_back(workspace_.buffer_address(result));
  }
  if (call.stacked_by) {
    results_.front() += iterations_[*call.stacked_by] * step.stacked_bytes;
  }
  const Launch addresses{.operands = operands_,
                         .results = results_,
                         .scratch = workspace_.scratch(index),
                         .stream = *stream_,
                         .step = index};
  with_context([&] { return error_context(plan_->module, *call.node); },
               [&] { step.kernel.launch(addresses); });
}

StepProfile Executor::time_launch(const Call& call, std::size_t index) {
  stream_->synchronize();
  stream_->take_stand_in();
  const Clock::time_point start = Clock::now();
  launch(call, index);
  stream_->synchronize();
  const std::chrono::duration<double> elapsed = Clock::now() - start;
  const std::string_view stand_in = stream_->take_stand_in();
  StepProfile step = describe_launch(call, index);
  step.kernel = stand_in.empty() ? call.kernel.name : std::string(stand_in);
  step.start = start;
  step.seconds = elapsed.count();
  return step;
}

// Of the launch that has just ended.
StepProfile Executor::describe_launch(const Call& call, std::size_t index) {
  StepProfile step{.op = std::string(call.op),
                   .origin = call.node->origin(),
                   .node = call.node,
                   .bindings = workspace_.schedule_at(index).bindings};
  for (const View& result : call.results) {
    step.results.push_back(result.evaluate(step.bindings));
  }
  step.result = {.dtype = step.results.front().dtype,
                 .shape = to_shape(step.results.front().shape)};
  step.operands.resize(call.operands.size());
  for (std::size_t i = 0; i < call.operands.size(); ++i) {
    const std::optional<View>& operand = call.operands[i];
    if (!operand) {
      continue;
    }
    const Layout& layout = step.operands[i].emplace(operand->evaluate(step.bindings));
    if (layout.dtype == DType::kI64 && layout.rank() == 1 && operand->offers(Access::kDense) &&
        operands_[i] != nullptr) {
      std::vector<std::int64_t>& values = step.integer_operands[i];
      values.resize(layout.size());
      const std::span<std::byte> bytes = std::as_writable_bytes(std::span(values));
      stream_->copy(bytes.data(), operands_[i], std::ssize(bytes));
    }
  }
  stream_->synchronize();
  return step;
}

}  // namespace mxc
