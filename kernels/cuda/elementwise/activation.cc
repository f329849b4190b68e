#include "kernels/cuda/elementwise/activation.h"

#include <algorithm>
#include <array>

#include "ir/ops/activation.h"
#include "ir/ops/control.h"
#include "ir/ops/elementwise.h"
#include "kernels/cuda/elementwise/arguments.h"
#include "kernels/cuda/strides.h"

namespace mxc::cuda {
namespace {

// The terms are numbers of the node's operands.
struct Terms {
  Activation activation = Activation::kNone;
  std::optional<std::size_t> x;
  std::optional<std::size_t> addend;
  std::optional<std::size_t> factor;
};

// Reads the formula backwards from a result. It ends at the node's operands or, in a region, at
// their arguments.
class Matcher {
 public:
  explicit Matcher(const Node& node)
      : inputs_(node.is(ops::kFused) ? &node.region(0).arguments() : &node.operands()) {}

  std::optional<Terms> product(const Value* value) const {
    const Node* node = inner_node(value);
    if (node == nullptr || !node->is_any({&ops::kMul, &ops::kSiluGate})) {
      return activated(value);
    }
    const bool gates = node->is(ops::kSiluGate);
    const std::size_t side = gates || input(node->operand(1)) ? 0 : 1;
    std::optional<Terms> terms =
        gates ? sum(node->operand(0), Activation::kSilu) : activated(node->operand(side));
    const std::optional<std::size_t> factor = input(node->operand(1 - side));
    if (!terms || !factor) {
      return std::nullopt;
    }
    terms->factor = factor;
    return terms;
  }

 private:
  std::optional<Terms> activated(const Value* value) const {
    const Node* node = inner_node(value);
    const std::optional<Activation> activation =
        node != nullptr ? ops::activation_of(*node) : std::nullopt;
    return activation ? sum(node->operand(0), *activation) : sum(value, Activation::kNone);
  }

  std::optional<Terms> sum(const Value* value, Activation activation) const {
    const Node* node = inner_node(value);
    if (node == nullptr) {
      return Terms{.activation = activation, .x = input(value)};
    }
    if (!node->is(ops::kAdd) || !input(node->operand(0)) || !input(node->operand(1))) {
      return std::nullopt;
    }
    return Terms{
        .activation = activation, .x = input(node->operand(0)), .addend = input(node->operand(1))};
  }

  std::optional<std::size_t> input(const Value* value) const {
    const auto found = std::ranges::find(*inputs_, value);
    return found != inputs_->end() ? std::optional<std::size_t>(found - inputs_->begin())
                                   : std::nullopt;
  }

  const Node* inner_node(const Value* value) const {
    return input(value) ? nullptr : value->producer();
  }

  const Values* inputs_;
};

PreparedKernel prepare(const Terms& terms, const Signature& signature) {
  const auto index_of = [&](std::optional<std::size_t> term) {
    return term ? broadcast_index(signature.operand(*term), signature.result().shape)
                : StridedIndex();
  };
  const ActivationArguments prepared{.dtype = signature.result().dtype,
                                     .activation = terms.activation,
                                     .x = {.index = index_of(terms.x)},
                                     .addend = {.index = index_of(terms.addend)},
                                     .factor = {.index = index_of(terms.factor)}};
  return {.launch = [terms, prepared](const Launch& launch) {
    const auto address_of = [&](std::optional<std::size_t> term) {
      return term ? launch.operand(*term) : nullptr;
    };
    ActivationArguments arguments = prepared;
    arguments.result = launch.result();
    arguments.x.elements = address_of(terms.x);
    arguments.addend.elements = address_of(terms.addend);
    arguments.factor.elements = address_of(terms.factor);
    stream_of(launch).launch(arguments);
  }};
}

}  // namespace

std::optional<Kernel> make_activation_kernel(const Node& node) {
  const Value* result = node.result();
  const auto has_rows = [&](const Value* operand) {
    return operand->rank() > 0 && result->rank() > 0 && operand->dim(-1) == result->dim(-1);
  };
  if (refuse_unless_float(node) || !has_room_for(result->shape()) ||
      !std::ranges::all_of(node.operands(), has_rows)) {
    return std::nullopt;
  }
  const std::optional<Terms> terms =
      Matcher(node).product(node.is(ops::kFused) ? node.region(0).results().front() : result);
  if (!terms) {
    return std::nullopt;
  }
  return Kernel{.name = "vectors",
                .access = std::vector(node.operands().size(), Access::kStrided),
                .prepare = [terms = *terms](const Signature& signature) {
                  return prepare(terms, signature);
                }};
}

}  // namespace mxc::cuda
