#include "kernels/cuda/elementwise/elementwise.h"

#include <utility>

#include "kernels/cuda/elementwise/activation.h"
#include "kernels/cuda/elementwise/program.h"
#include "kernels/cuda/strides.h"

namespace mxc::cuda {
namespace {

// A dense operand's axes merge until it starts or stops being broadcast.
std::int64_t merged_rank(const Value* operand, const Shape& shape) {
  const Shape padded = with_rank(operand->shape(), std::ssize(shape));
  std::int64_t rank = 0;
  std::optional<bool> stretches;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1 && stretches != (padded[axis] == 1)) {
      stretches = padded[axis] == 1;
      ++rank;
    }
  }
  return rank;
}

Refusal refusal(const Node& node) {
  const std::optional<Program> program = Program::of(node);
  if (!program) {
    return "it is no chain of elementwise ops that fits in one program";
  }
  for (const std::size_t operand : program->loaded) {
    if (merged_rank(node.operand(operand), node.result()->shape()) > StridedIndex::kCapacity) {
      return fmt::format("an operand has more than {} runs of axes that are broadcast or not",
                         StridedIndex::kCapacity);
    }
  }
  return std::nullopt;
}

PreparedKernel prepare(const Program& program, const Signature& signature) {
  ProgramArguments prepared{.size = signature.result().size(), .code = program.code};
  for (const std::size_t number : program.loaded) {
    const Layout& layout = signature.operand(number);
    ProgramArguments::Operand& operand = prepared.operands.at(prepared.operand_count++);
    operand.index = broadcast_index(layout, signature.result().shape);
    operand.element_bytes = static_cast<int>(byte_width(layout.dtype));
  }
  return {.launch = [&program, prepared](const Launch& launch) {
    ProgramArguments arguments = prepared;
    arguments.result = launch.result();
    arguments.fault = fault_site(launch);
    for (int i = 0; i < arguments.operand_count; ++i) {
      arguments.operands[i].elements = launch.operand(program.loaded[i]);
    }
    stream_of(launch).launch(arguments);
  }};
}

Kernel make(const Node& node, const KernelContext& /*context*/) {
  if (std::optional<Kernel> kernel = make_activation_kernel(node)) {
    return *std::move(kernel);
  }
  const Program program = Program::of(node).value();
  Kernel kernel{
      .name = program.code.machine == Machine::kFloat ? "float_program" : "wide_program",
      .prepare = [program](const Signature& signature) { return prepare(program, signature); }};
  for (const Value* operand : node.operands()) {
    kernel.access.push_back(scalar_of(operand) != nullptr ? Access::kPacked
                                                          : access_for(node.result()->shape()));
  }
  return kernel;
}

}  // namespace

const KernelFactory kElementwiseKernel{.refusal = refusal, .make = make};

}  // namespace mxc::cuda
