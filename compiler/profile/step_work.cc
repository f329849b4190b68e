#include "compiler/profile/step_work.h"

#include <algorithm>

#include "ir/ops/gather.h"
#include "ir/ops/packed_attention.h"
#include "passes/precision/precision.h"

namespace mxc {
namespace {

const Layout& operand(const StepProfile& step, std::size_t index) {
  return step.operands.at(index).value();
}

// Each query meets the keys of its own sequence.
std::int64_t packed_attention_multiply_adds(const StepProfile& step) {
  const std::vector<std::int64_t>& queries = step.integer_operands.at(ops::kQueryStartsOperand);
  const std::vector<std::int64_t>& keys = step.integer_operands.at(ops::kKeyStartsOperand);
  std::int64_t pairs = 0;
  for (std::size_t i = 1; i < queries.size(); ++i) {
    pairs += (queries[i] - queries[i - 1]) * (keys[i] - keys[i - 1]);
  }
  const Extents& query = operand(step, 0).shape;
  return pairs * query[1] * (query[2] + step.results.front().shape[2]);
}

// A back end's own form of an op is named [TYPE_]OP[+EXTRA], and has that op's first two operands
// and the shape of its result. Of a relative attention, this leaves out the positions.
std::int64_t back_end_multiply_adds(const StepProfile& step, std::string_view op) {
  const std::int64_t outputs = step.results.front().size();
  if (op.ends_with("linear")) {
    return outputs * operand(step, 0).shape.back();
  }
  if (op.ends_with("conv") && outputs > 0) {
    return outputs * (operand(step, 1).size() / operand(step, 1).shape.front());
  }
  if (op.ends_with("attention")) {
    return (operand(step, 0).size() + outputs) * operand(step, 1).shape[1];
  }
  return 0;
}

std::int64_t multiply_adds_in(const StepProfile& step) {
  if (is_copy(step)) {
    return 0;
  }
  const std::string_view op = std::string_view(step.op).substr(0, step.op.find('+'));
  if (op == ops::kPackedAttention.name) {
    return packed_attention_multiply_adds(step);
  }
  const std::int64_t count = multiply_adds_of(*step.node).evaluate(step.bindings);
  return count > 0 ? count : back_end_multiply_adds(step, op);
}

// The kernel winograd_MxM makes M × M outputs with (M + 2)² products, in place of 9 M².
double executed_share(std::string_view kernel) {
  constexpr std::string_view kWinograd = "winograd_";
  if (!kernel.starts_with(kWinograd)) {
    return 1;
  }
  const double tile = kernel.at(kWinograd.size()) - '0';
  return (tile + 2) * (tile + 2) / (9 * tile * tile);
}

// An axis that is broadcast holds one element.
std::int64_t bytes_in(const Layout& layout) {
  std::int64_t bytes = byte_width(layout.dtype);
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    bytes *= std::min(layout.shape[axis], layout.strides[axis] == 0 ? 1 : layout.shape[axis]);
  }
  return bytes;
}

double bytes_moved(const StepProfile& step) {
  const auto written = static_cast<std::int64_t>(bytes_written(step));
  // A lookup reads no more of its table than it writes.
  const bool looks_up = step.node->is_any({&ops::kGather, &ops::kGatherElements});
  std::int64_t read = 0;
  for (std::size_t i = 0; i < step.operands.size(); ++i) {
    if (const std::optional<Layout>& layout = step.operands[i]) {
      read += looks_up && i == 0 ? std::min(bytes_in(*layout), written) : bytes_in(*layout);
    }
  }
  return static_cast<double>(read + written);
}

}  // namespace

// The runtime's copy of an operand has the node that needs it, but not its op.
bool is_copy(const StepProfile& step) { return step.op != step.node->op().name; }

double bytes_written(const StepProfile& step) {
  std::int64_t written = 0;
  for (const Layout& result : step.results) {
    written += bytes_in(result);
  }
  return static_cast<double>(written);
}

StepWork work_of(const StepProfile& step) {
  const double flops = 2 * static_cast<double>(multiply_adds_in(step));
  return {.flops = flops,
          .executed_flops = flops * executed_share(step.kernel),
          .bytes = bytes_moved(step)};
}

}  // namespace mxc
