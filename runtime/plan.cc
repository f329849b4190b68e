#include "runtime/plan.h"

#include <fmt/ranges.h>

#include "ir/ops/attributes.h"
#include "ir/ops/dynamic.h"

namespace mxc {
namespace {

std::string view_text(const Plan& plan, const View& view) {
  std::string text =
      fmt::format("{}{}", plan.buffers[view.buffer].constant ? '@' : '%', view.buffer);
  if (view.offset != 0) {
    text += fmt::format(" + {}", view.offset);
  }
  if (!view.offers(Access::kDense)) {
    text += fmt::format(" by [{}]", fmt::join(view.strides, ", "));
  }
  return text;
}

std::string step_text(const Plan& plan, const Call& call) {
  std::vector<std::string> results;
  results.reserve(call.results.size());
  for (const View& result : call.results) {
    results.push_back(fmt::format("{}: {}", view_text(plan, result), result.type));
  }
  std::vector<std::string> operands;
  operands.reserve(call.operands.size());
  for (const std::optional<View>& operand : call.operands) {
    operands.push_back(operand ? view_text(plan, *operand) : "_");
  }
  const Origin& origin = call.node->origin();
  return fmt::format("{} {} {}<{}>({}){}", fmt::join(results, ", "), call.stacked_by ? "<<" : "=",
                     call.op, call.kernel.name, fmt::join(operands, ", "),
                     origin.empty() ? "" : fmt::format(" from {}", origin));
}

std::string step_text(const Plan& /*plan*/, const Enter& enter) {
  std::string text = "enter";
  for (const Guard& guard : enter.region->guards()) {
    text += fmt::format(" [{}]", guard.condition);
  }
  return text;
}

std::string step_text(const Plan& plan, const Jump& jump) {
  return fmt::format("jump to {}{}", jump.target,
                     jump.unless ? " unless " + view_text(plan, *jump.unless) : "");
}

std::string step_text(const Plan& plan, const Loop& loop) {
  if (loop.go) {
    return fmt::format("while {}, else jump to {}", view_text(plan, *loop.go), loop.end);
  }
  return fmt::format("for {} below {}, then jump to {}",
                     loop.iteration ? view_text(plan, *loop.iteration) : "_",
                     loop.node->get(attr::kSize), loop.end);
}

std::string step_text(const Plan& /*plan*/, const Next& next) {
  return fmt::format("repeat from {}", next.loop);
}

std::string step_text(const Plan& plan, const Bind& bind) {
  return fmt::format("bind [{}] = {}", fmt::join(bind.node->get(attr::kSymbols), ", "),
                     view_text(plan, bind.sizes));
}

std::string step_text(const Plan& plan, const Assert& step) {
  return "assert " + view_text(plan, step.condition);
}

}  // namespace

std::string format_as(const Plan& plan) {
  std::string text;
  for (std::size_t i = 0; i < plan.inputs.size(); ++i) {
    text += fmt::format("input {} = {}: {}\n", quote(plan.module.input_names[i]),
                        view_text(plan, plan.inputs[i]), plan.inputs[i].type);
  }
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    const auto print = [&](const auto& step) { return step_text(plan, step); };
    text += fmt::format("{:4}  {}\n", i, std::visit(print, plan.steps[i]));
  }
  for (std::size_t i = 0; i < plan.outputs.size(); ++i) {
    text += fmt::format("output {} = {}\n", quote(plan.module.output_names[i]),
                        view_text(plan, plan.outputs[i]));
  }
  return text;
}

}  // namespace mxc
