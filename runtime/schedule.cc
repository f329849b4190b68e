#include "runtime/schedule.h"

#include <algorithm>

#include "ir/contract.h"

namespace mxc {
namespace {

std::int64_t byte_offset(const View& view, const Bindings& bindings) {
  return checked_multiply(view.offset.evaluate(bindings), byte_width(view.type.dtype));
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
  return step;
}

bool guards_hold(const Graph& region, const Bindings& bindings) {
  return std::ranges::all_of(region.guards(),
                             [&](const Guard& guard) { return guard.condition.holds(bindings); });
}

}  // namespace

Schedule::Schedule(const Plan& plan, std::span<const Tensor> inputs, int threads)
    : bindings(bind_inputs(plan.module, inputs)), steps(plan.steps.size()) {
  std::vector<MemoryRequest> requests(plan.buffers.size() + steps.size());
  const auto request_buffer = [&](const View& view) {
    const std::int64_t size = element_count(evaluate(view.type.shape, bindings));
    requests[view.buffer] = {.bytes = checked_multiply(size, byte_width(view.type.dtype)),
                             .lifetime = plan.buffers[view.buffer].lifetime};
  };

  for (const View& input : plan.inputs) {
    input_layouts.push_back(input.evaluate(bindings));
    request_buffer(input);
  }
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (const auto* call = std::get_if<Call>(&plan.steps[i])) {
      with_context([&] { return describe(*call->node); },
                   [&] {
                     std::ranges::for_each(call->results, request_buffer);
                     steps[i] = prepare_call(*call, bindings, threads);
                   });
      requests[plan.buffers.size() + i] = {.bytes = steps[i].kernel.scratch_bytes,
                                           .lifetime = {.first = i, .last = i}};
    } else if (const auto* enter = std::get_if<Enter>(&plan.steps[i])) {
      // Where a guard fails, the region's sizes mean nothing.
      if (!guards_hold(*enter->region, bindings)) {
        steps[i].guards_hold = false;
        i = enter->end - 1;
      }
    } else if (const std::optional<View>& condition = std::get<Jump>(plan.steps[i]).unless) {
      steps[i].view_offsets = {byte_offset(*condition, bindings)};
    }
  }
  for (const View& output : plan.outputs) {
    output_layouts.push_back(output.evaluate(bindings));
    output_offsets.push_back(byte_offset(output, bindings));
  }
  memory = plan_memory(requests, kBufferAlignment);
}

void Schedule::forget_recordings() {
  for (ScheduledStep& step : steps) {
    step.recording.reset();
  }
}

bool Schedule::fits(std::span<const Tensor> inputs) const {
  return std::ranges::equal(inputs, input_layouts, [](const Tensor& input, const Layout& layout) {
    return layout.describes(input);
  });
}

}  // namespace mxc
