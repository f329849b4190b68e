// Ops that mean the function body which the ONNX library gives them. Any op with such a body needs
// no more than a row here.
#include <array>
#include <string>
#include <utility>
#include <variant>

#include "frontends/onnx/file/standard_function.h"
#include "frontends/onnx/ops/table.h"

namespace mxc::from_onnx {
namespace {

Values expand_body(Call& call, std::string_view op) {
  Operands inputs = call.operands_from(0);
  StandardCall description{.op = std::string(op),
                           .name = call.builder().origin().names().front(),
                           .opset = call.opset()};
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    description.inputs.push_back(call.has_input(index) ? std::optional(call.input(index)->type())
                                                       : std::nullopt);
  }
  for (std::size_t index = 0; index < call.output_count(); ++index) {
    description.wanted_outputs.push_back(call.wants_output(index));
  }
  description.attribute = [&](const std::string& name, const SourceAttribute& example) {
    return std::visit(
        [&]<typename T>(const T&) {
          const std::optional<T> given = call.find<T>(name);
          return given ? SourceAttribute(*given) : SourceAttribute();
        },
        example);
  };
  const SourceGraph body = read_standard_function(description);
  inputs.resize(body.inputs.size());
  return as_tensors(call.translate(call.block(), body, std::move(inputs)));
}

Values causal_convolution(Call& call) { return expand_body(call, "CausalConvWithState"); }
Values linear_attention(Call& call) { return expand_body(call, "LinearAttention"); }

// The bodies take any reduction that they do not know for a sum.
Values loss(Call& call, std::string_view op) {
  call.get_choice<bool>("reduction", {{"mean", true}, {"sum", true}, {"none", false}});
  return expand_body(call, op);
}
Values likelihood_loss(Call& call) { return loss(call, "NegativeLogLikelihoodLoss"); }
Values cross_entropy_loss(Call& call) { return loss(call, "SoftmaxCrossEntropyLoss"); }

constexpr auto kConverters = std::to_array<Converter>({
    {"CausalConvWithState", causal_convolution},
    {"LinearAttention", linear_attention},
    {"NegativeLogLikelihoodLoss", likelihood_loss},
    {"SoftmaxCrossEntropyLoss", cross_entropy_loss},
});

}  // namespace

Converters function_converters() { return kConverters; }

}  // namespace mxc::from_onnx
