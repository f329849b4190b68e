#include "kernels/cuda/window/direct_convolution.h"

#include <functional>
#include <span>

#include "ir/folding.h"
#include "ir/ops/convolution.h"
#include "kernels/cuda/window/sliding_window.h"

namespace mxc::cuda {
namespace {

using WeightStrides = DirectConvolutionArguments::WeightStrides;

// The axes of a weight, whichever way the convolution runs.
struct FilterBank {
  FilterBank(const Node& node, const Extents& weight)
      : transposed(node.get(attr::kTransposed)),
        groups(node.get(attr::kGroups)),
        inputs(transposed ? weight[0] / groups : weight[1]),
        outputs(transposed ? weight[1] : weight[0] / groups),
        taps(element_count(std::span(weight).subspan(2))) {}

  bool is_depthwise() const { return inputs == 1 && outputs == 1 && !transposed; }

  WeightStrides strides_in_model() const {
    return {.tap = 1,
            .group = inputs * outputs * taps,
            .input = transposed ? outputs * taps : taps,
            .output = transposed ? taps : inputs * taps};
  }

  // As [taps, inputs, groups, outputs], so that neighbouring threads read neighbouring weights.
  Tensor pack(const Tensor& weight) const {
    const WeightStrides from = strides_in_model();
    return weight.strided_copy({taps, inputs, groups, outputs},
                               Extents{from.tap, from.input, from.group, from.output});
  }
  WeightStrides packed_strides() const {
    return {
        .tap = inputs * groups * outputs, .group = outputs, .input = groups * outputs, .output = 1};
  }

  bool transposed;
  std::int64_t groups;
  std::int64_t inputs;  // Of a group, like `outputs`.
  std::int64_t outputs;
  std::int64_t taps;
};

// `packed` is null for a variable weight.
PreparedKernel prepare(const Node& node, const DeviceBytes& packed, const Signature& signature) {
  const Extents& weight = signature.operand(ops::kWeightOperand).shape;
  const FilterBank bank(node, weight);
  const DirectConvolutionArguments prepared{
      .weight = packed.get(),
      .dtype = signature.result().dtype,
      .window = sliding_window(node, std::span(weight).subspan(2), signature, bank.transposed),
      .weight_strides = packed ? bank.packed_strides() : bank.strides_in_model(),
      .group_inputs = static_cast<int>(bank.inputs),
      .group_outputs = Divisor(static_cast<int>(bank.outputs)),
      .transposed = bank.transposed,
      .depthwise = packed && bank.is_depthwise(),
      .activation = node.is(ops::kConv) ? node.get(attr::kActivation) : Activation::kNone};
  return {.launch = [prepared](const Launch& launch) {
    DirectConvolutionArguments arguments = prepared;
    arguments.x = launch.operand(ops::kInputOperand);
    if (arguments.weight == nullptr) {
      arguments.weight = launch.operand(ops::kWeightOperand);
    }
    arguments.bias = launch.operand(ops::kBiasOperand);
    arguments.residual = launch.operand(ops::kResidualOperand);
    arguments.result = launch.result();
    stream_of(launch).launch(arguments);
  }};
}

Kernel make(const Node& node, const KernelContext& context) {
  const Constant* weight = constant_of(node.operand(ops::kWeightOperand));
  if (weight == nullptr || weight->size() == 0) {
    return {.name = "direct", .prepare = std::bind_front(prepare, std::cref(node), DeviceBytes())};
  }
  const FilterBank bank(node, weight->shape());
  const DeviceBytes packed =
      context.pack(*weight, fmt::format("direct {} {}", bank.groups, bank.transposed),
                   std::bind_front(&FilterBank::pack, bank));
  return {.name = bank.is_depthwise() ? "depthwise" : "direct",
          .access = {Access::kDense, Access::kPacked},
          .prepare = std::bind_front(prepare, std::cref(node), packed)};
}

Refusal refusal(const Node& node) {
  const Refusal reason = refuse_unless_float(node);
  return reason ? reason : refuse_large_image(node);
}

}  // namespace

const KernelFactory kDirectConvolutionKernel{.refusal = refusal, .make = make};

}  // namespace mxc::cuda
