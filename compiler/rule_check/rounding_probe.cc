#include "compiler/rule_check/rounding_probe.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <limits>
#include <vector>

#include "compiler/rule_check/values.h"
#include "ir/clone.h"
#include "ir/contract.h"
#include "ir/folding.h"
#include "ir/interpreter.h"
#include "ir/ops/activation.h"
#include "ir/ops/control.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/matmul.h"
#include "ir/ops/quantization.h"
#include "ir/ops/reduction.h"

namespace mxc::rule_check {
namespace {

bool rounds(const Node& node) {
  if (node.operands().empty() || node.op().traits.moves_data || !node.regions().empty() ||
      !is_float(node.results().empty() ? DType::kBool : node.results().front()->dtype())) {
    return false;
  }
  if (node.is_any({&ops::kReduce, &ops::kScan})) {
    const Reduction kind = node.get(attr::kReduction);
    return kind != Reduction::kMin && kind != Reduction::kMax;
  }
  return !node.is_any({&ops::kNeg, &ops::kAbs, &ops::kSign, &ops::kMin, &ops::kMax, &ops::kRem,
                       &ops::kFloor, &ops::kCeil, &ops::kRound, &ops::kSelect, &ops::kCast,
                       &ops::kRelu, &ops::kGather, &ops::kGatherElements});
}

// A narrowing that ends a composite, or that only feeds arithmetic, is part of that op's rounding.
bool is_rounding_cast(const Node& node, bool is_in_composite) {
  if (!node.is(ops::kCast) || !is_float(node.result()->dtype()) ||
      byte_width(node.result()->dtype()) >= byte_width(node.operand(0)->dtype())) {
    return false;
  }
  return is_in_composite || std::ranges::all_of(node.result()->uses(),
                                                [](const Use& use) { return rounds(*use.user); });
}

bool has_floats(const Tensor& tensor) { return tensor.defined() && is_float(tensor.dtype()); }

// Quarters up to 16, which every float type holds.
bool is_short(const Tensor& tensor) {
  return std::ranges::all_of(tensor.values<double>(),
                             [](double x) { return std::abs(x) <= 16 && std::fmod(x, 0.25) == 0; });
}

// A number such as 0.044715 is taken to be written to the precision of f32, whatever its type.
double uncertainty_of(const Value& operand) {
  const double number = splat_of(&operand).value_or(0);
  const bool is_written =
      std::abs(number) < std::numeric_limits<float>::max() && static_cast<float>(number) != number;
  return machine_epsilon(is_written ? DType::kF32 : operand.dtype());
}

bool has_wild_scale(const Node& node, std::span<const Tensor> operands) {
  const auto is_wild = [&](std::size_t index) {
    return std::ranges::any_of(operands[index].values<double>(), [&](double x) {
      return !std::isfinite(node.is(ops::kDiv) ? 1 / x : x);
    });
  };
  const auto is_product = [&](std::size_t index) {
    return node.operand(index)->defined_by(ops::kMatmul) != nullptr;
  };
  if (node.is(ops::kMul)) {
    return (is_product(0) && is_wild(1)) || (is_product(1) && is_wild(0));
  }
  return (node.is(ops::kDequantize) || (node.is(ops::kDiv) && is_product(0))) && is_wild(1);
}

}  // namespace

RoundingProbe::RoundingProbe(const Module& module, std::span<const Tensor> inputs)
    : graph_(module.graph.get()), inputs_(inputs), bindings_(bind_inputs(module, inputs)) {}

Tensors RoundingProbe::run() {
  ++runs_;
  depth_ = 0;
  return run(*graph_, inputs_);
}

Tensors RoundingProbe::run(const Graph& graph, std::span<const Tensor> arguments) {
  std::map<const Value*, Tensor> values{{nullptr, Tensor()}};
  for (const Value* argument : graph.arguments()) {
    values[argument] = arguments[argument->index()];
  }
  const auto look_up = [&](const Values& wanted) {
    Tensors tensors;
    std::ranges::transform(wanted, std::back_inserter(tensors),
                           [&](const Value* value) { return values.at(value); });
    return tensors;
  };
  for (const Node& node : graph) {
    if (!node.is(ops::kYield)) {
      const Tensors results = run(node, look_up(node.operands()));
      for (const Value* result : node.results()) {
        values[result] = results.at(result->index());
      }
    }
  }
  return look_up(graph.results());
}

Tensors RoundingProbe::run(const Node& node, Tensors operands) {
  met_wild_scale_ |= has_wild_scale(node, operands);
  if (!rounds(node) && !is_rounding_cast(node, depth_ > 0)) {
    return run_parts(node, operands);
  }
  if (node.is_any({&ops::kAdd, &ops::kSub, &ops::kMul, &ops::kDiv}) &&
      std::ranges::all_of(operands, is_short)) {
    if (Tensors exact = run_parts(node, operands); is_short(exact.front())) {
      return exact;
    }
  }
  // A negative base needs its exponent to stay whole.
  for (std::size_t index = 0; index < (node.is(ops::kPow) ? 1 : operands.size()); ++index) {
    if (has_floats(operands[index])) {
      operands[index] = disturbed(operands[index], uncertainty_of(*node.operand(index)));
    }
  }
  Tensors results = run_parts(node, operands);
  Tensor& first = results.front();
  first = with_range_disturbed(disturbed(first, machine_epsilon(first.dtype())), node, operands);
  return results;
}

Tensors RoundingProbe::run_parts(const Node& node, std::span<const Tensor> operands) {
  if (ops::is_fusion(node.op())) {
    return run(node.region(0), operands);
  }
  require(node.regions().empty(), "{} has a region", describe(node));
  if (node.op().evaluate != nullptr) {
    return interpret(node, operands, bindings_);
  }
  std::unique_ptr<Graph>& parts = decompositions_[&node];
  if (parts == nullptr) {
    parts = extract(node, bindings_);
    decompose_in_place(*parts->first());
  }
  Tensors present;
  std::ranges::copy_if(operands, std::back_inserter(present), &Tensor::defined);
  ++depth_;
  Tensors results = run(*parts, present);
  --depth_;
  return results;
}

Tensor RoundingProbe::disturbed(const Tensor& tensor, double epsilon) {
  const double least_normal = float_range(tensor.dtype()).least_normal;
  std::vector<double> values = tensor.values<double>();
  for (double& x : values) {
    if (x != 0 && std::isfinite(x)) {
      greatest_ = std::max(greatest_, std::abs(x));
      x += std::max(std::abs(x), least_normal) * epsilon * random_.real(-1, 1);
    }
  }
  return Tensor::from(tensor.dtype(), tensor.shape(), values);
}

// An infinity or a zero comes from the type's range, and not from the operands, if it goes away
// when all their other elements are made moderate.
Tensor RoundingProbe::with_range_disturbed(const Tensor& result, const Node& node,
                                           Tensors operands) {
  const auto is_extreme = [](double x) { return x == 0 || !std::isfinite(x); };
  std::vector<double> values = result.values<double>();
  if (std::ranges::none_of(values, is_extreme)) {
    return result;
  }
  for (Tensor& operand : operands) {
    if (has_floats(operand)) {
      std::vector<double> moderate = operand.values<double>();
      for (double& x : moderate) {
        x = is_extreme(x) ? x : std::copysign(static_cast<double>(random_.integer(1, 3)), x);
      }
      operand = Tensor::from(operand.dtype(), operand.shape(), moderate);
    }
  }
  const std::vector<double> unbounded =
      interpret(node, operands, bindings_).front().values<double>();
  const FloatRange range = float_range(result.dtype());
  for (std::size_t i = 0; i < values.size(); ++i) {
    double& x = values[i];
    if (x == 0 && !is_extreme(unbounded[i])) {
      x = std::copysign(range.least_normal * machine_epsilon(result.dtype()), unbounded[i]);
    } else if (std::isinf(x) ? std::isfinite(unbounded[i])
                             : std::isnan(x) && !std::isnan(unbounded[i]) && !node.is(ops::kPow)) {
      met_overflow_ |= std::isinf(x);
      // Of one kind throughout a run, or else each long sum would meet a NaN.
      const std::array stand_ins{1.0, range.greatest * random_.real(0, 1),
                                 std::numeric_limits<double>::quiet_NaN()};
      x = std::copysign(stand_ins.at(runs_ % stand_ins.size()), unbounded[i]);
    }
  }
  return Tensor::from(result.dtype(), result.shape(), values);
}

}  // namespace mxc::rule_check
