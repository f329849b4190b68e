// Reductions and norms. ONNX leaves the precision of a sum open, so 16-bit ones are done in f32.
#include "ir/ops/reduction.h"

#include <algorithm>
#include <array>

#include "frontends/onnx/write/forms/rewrites.h"
#include "frontends/onnx/write/forms/table.h"
#include "ir/formula.h"
#include "ir/ops/layout.h"
#include "ir/ops/normalization.h"
#include "ir/ops/sort.h"
#include "ir/ops/source.h"

namespace mxc::to_onnx {
namespace {

constexpr std::int64_t kLayerNormOpset = 17;
constexpr std::int64_t kAxesInputOpset = 18;
constexpr std::int64_t kRmsNormOpset = 23;

Values widen(Builder& builder, const Node& node, std::int64_t /*opset*/) {
  return is_half(node.result()->dtype()) ? in_f32(builder, node) : Values{};
}

// With no axes, ONNX would reduce all of them.
Values rewrite_reduce(Builder& builder, const Node& node, std::int64_t opset) {
  if (node.get(attr::kAxes).empty()) {
    return {node.operand(0)};
  }
  const Reduction kind = node.get(attr::kReduction);
  return kind == Reduction::kMin || kind == Reduction::kMax ? Values{}
                                                            : widen(builder, node, opset);
}

// Runtimes keep their own layout of images through a GlobalAveragePool.
bool is_mean_of_image(const Node& node, const Axes& places) {
  const Value* x = node.operand(0);
  return node.get(attr::kReduction) == Reduction::kMean && x->dtype() == DType::kF32 &&
         x->rank() == 4 && places == Axes{2, 3} &&
         std::ranges::all_of(node.get(attr::kAxes), [&](std::int64_t axis) {
           return node.graph().knows(at_least(x->dim(axis), 1));
         });
}

void write_reduce(Writer& writer, const Node& node) {
  constexpr std::array kOps{"ReduceSum", "ReduceMean", "ReduceProd", "ReduceMin", "ReduceMax"};
  Emitter& emitter = writer.emitter();
  const Reduction kind = node.get(attr::kReduction);
  const std::string op = kOps.at(static_cast<std::size_t>(kind));
  const Axes order = writer.common_order(node);
  Axes places = permute(inverse_permutation(order), node.get(attr::kAxes));
  std::ranges::sort(places);
  Wire x = writer.fetch(node.operand(0), order);
  if (is_mean_of_image(node, places)) {
    x = emitter.apply("GlobalAveragePool", {x});
  } else {
    // ONNX Runtime finds a norm only by the axis -1.
    if (places == Axes{std::ssize(order) - 1}) {
      places = {-1};
    }
    x = kind == Reduction::kSum || writer.opset() >= kAxesInputOpset
            ? emitter.apply(op, {x, emitter.integers(places)})
            : emitter.apply(op, {x}, {{"axes", places}});
  }
  writer.define(node.result(), x, order);
}

void write_along_axis(Writer& writer, const Node& node, const std::string& op, Settings settings,
                      std::optional<DType> dtype = std::nullopt) {
  const Axes order = writer.common_order(node);
  settings["axis"] = place_of(node.get(attr::kAxis), order);
  writer.define(node.result(),
                writer.emitter().apply(op, {writer.fetch(node.operand(0), order)}, settings, dtype),
                order);
}

void write_arg_reduce(Writer& writer, const Node& node) {
  write_along_axis(writer, node,
                   node.get(attr::kReduction) == Reduction::kMin ? "ArgMin" : "ArgMax",
                   {{"select_last_index", node.get(attr::kLastOfTies) ? 1 : 0}}, DType::kI64);
}

// TopK is stable too, but leaves the place of a NaN open. Runtimes have it for the wide types.
void write_arg_sort(Writer& writer, const Node& node) {
  Emitter& emitter = writer.emitter();
  const Value* x = node.operand(0);
  DType dtype = x->dtype();
  if (byte_width(dtype) < byte_width(DType::kI64)) {
    dtype = is_float(dtype) ? DType::kF32 : DType::kI64;
  }
  const std::int64_t axis = node.get(attr::kAxis);
  const Wires results = emitter.add_node(
      "TopK", {emitter.cast(writer.fetch(x), dtype), writer.shapes().vector({x->dim(axis)})},
      {{"axis", axis}, {"largest", node.get(attr::kDescending) ? 1 : 0}}, {dtype, DType::kI64});
  writer.define(node.result(), results.back());
}

void write_softmax(Writer& writer, const Node& node) {
  write_along_axis(writer, node, "Softmax", {});
}

void write_scan(Writer& writer, const Node& node) {
  const Reduction kind = node.get(attr::kReduction);
  require(kind == Reduction::kSum || kind == Reduction::kProduct,
          "ONNX has no running minimum or maximum");
  Emitter& emitter = writer.emitter();
  const Wires inputs{writer.fetch(node.operand(0)),
                     emitter.scalar(DType::kI64, static_cast<double>(node.get(attr::kAxis)))};
  writer.define(node.result(),
                emitter.apply(kind == Reduction::kSum ? "CumSum" : "CumProd", inputs));
}

// Both ops need a scale and take no residual, and RMSNormalization takes no shift. They compute in
// f32, which is too little for f64.
Values rewrite_norm(Builder& builder, const Node& node, std::int64_t opset) {
  const bool is_rms = node.is(ops::kRmsNorm);
  const DType dtype = node.result()->dtype();
  if (opset < (is_rms ? kRmsNormOpset : kLayerNormOpset) || dtype == DType::kF64) {
    return decompose(builder, node);
  }
  if (is_half(dtype)) {
    return in_f32(builder, node);
  }
  Value* scale = node.operand(ops::kNormScaleOperand);
  Value* shift = node.operand(ops::kNormShiftOperand);
  Value* residual = node.operand(ops::kNormResidualOperand);
  const bool shifts_apart = is_rms && shift != nullptr;
  if (scale != nullptr && residual == nullptr && !shifts_apart) {
    return {};
  }
  const Formula x(builder, node.operand(0));
  if (scale == nullptr) {
    scale = ops::broadcast(builder, x.number(1), {x->dim(-1)});
  }
  const Formula normed = x.lift(builder.create(
      node.op(), {residual != nullptr ? x + residual : x, scale, shifts_apart ? nullptr : shift},
      node.attributes()));
  return {shifts_apart ? normed + shift : normed};
}

void write_norm(Writer& writer, const Node& node) {
  const Wires inputs{writer.fetch(node.operand(0)),
                     writer.fetch(node.operand(ops::kNormScaleOperand)),
                     writer.fetch(node.operand(ops::kNormShiftOperand))};
  const Settings settings{{"axis", -1}, {"epsilon", static_cast<float>(node.get(attr::kEpsilon))}};
  const std::string op = node.is(ops::kRmsNorm) ? "RMSNormalization" : "LayerNormalization";
  writer.define(node.result(), writer.emitter().apply(op, inputs, settings));
}

constexpr auto kForms = std::to_array<Form>({
    {.op = &ops::kArgReduce, .write = write_arg_reduce},
    {.op = &ops::kArgSort, .write = write_arg_sort},
    {.op = &ops::kLayerNorm, .rewrite = rewrite_norm, .write = write_norm},
    {.op = &ops::kReduce, .rewrite = rewrite_reduce, .write = write_reduce},
    {.op = &ops::kRmsNorm, .rewrite = rewrite_norm, .write = write_norm},
    {.op = &ops::kScan, .rewrite = widen, .write = write_scan},
    {.op = &ops::kSoftmax, .rewrite = widen, .write = write_softmax},
});

}  // namespace

Forms reduction_forms() { return kForms; }

}  // namespace mxc::to_onnx
