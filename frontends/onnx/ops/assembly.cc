// Concatenation and padding.
#include "ir/ops/assembly.h"

#include <algorithm>
#include <array>

#include "frontends/common/axes.h"
#include "frontends/onnx/ops/table.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/ops/source.h"

namespace mxc::from_onnx {
namespace {

Values concat(Call& call) {
  const Values parts = call.inputs();
  const std::int64_t axis = normalize_axis(call.get<std::int64_t>("axis"), parts.front()->rank());
  return {parts.size() == 1 ? parts.front() : ops::concat(call.builder(), parts, axis)};
}

// A negative amount crops. Written as max(p, 0) - p, a crop cancels against its pad in the result's
// size, even where the sign of p is unknown.
Value* pad_or_crop(Builder& builder, Value* x, Value* fill, Shape before, Shape after,
                   PadMode mode) {
  for (std::int64_t axis = 0; axis < x->rank(); ++axis) {
    const Dim front = max(before[axis], 0) - before[axis];
    const Dim back = max(after[axis], 0) - after[axis];
    x = ops::slice(builder, x, axis, front, x->dim(axis) - front - back);
    before[axis] = before[axis] + front;
    after[axis] = after[axis] + back;
  }
  const Shape none(x->rank(), 0);
  return before == none && after == none ? x : ops::pad(builder, x, fill, before, after, mode);
}

Value* fill_value(Call& call) {
  const Formula x = call.input(0);
  if (call.opset() < 11) {
    return x.number(call.get_real("value", 0));
  }
  Value* given = call.optional_input(2);
  const bool is_given = given != nullptr && element_count(given->shape()) != 0;
  return is_given ? as_scalar(call.builder(), given) : static_cast<Value*>(x.number(0));
}

// For amounts whose signs only a run knows. The result's size is bound itself: as a sum of the pads
// and the crops, it would make every later size a long expression.
Value* pad_computed(Block& block, Value* x, Value* fill, const Axes& axes, const Values& amounts,
                    PadMode mode) {
  Builder& builder = block.builder();
  Values wanted;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Formula front(builder, amounts[i]);
    const Formula back(builder, amounts[axes.size() + i]);
    const Formula zero = front.number(0);
    const Formula length = zero.lift(ops::dims(builder, {x->dim(axes[i])}, {}));
    wanted.push_back((-front).apply(ops::kMax, zero));
    wanted.push_back(length + front.apply(ops::kMin, zero) + back.apply(ops::kMin, zero));
    wanted.push_back(front.apply(ops::kMax, zero));
    wanted.push_back(length + front + back);
  }
  const Shape sizes = block.sizes(wanted);
  Shape before(x->rank(), 0);
  Shape after(x->rank(), 0);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Dim& kept = sizes[(4 * i) + 1];
    x = ops::slice(builder, x, axes[i], sizes[4 * i], kept);
    before[axes[i]] = sizes[(4 * i) + 2];
    after[axes[i]] = sizes[(4 * i) + 3] - kept - before[axes[i]];
  }
  return ops::pad(builder, x, fill, before, after, mode);
}

Values pad_amounts(Call& call) {
  if (call.opset() >= 11) {
    return call.scalars(1);
  }
  Values scalars;
  for (const std::int64_t amount : call.get<Integers>("pads")) {
    scalars.push_back(ops::dims(call.builder(), {amount}, {}));
  }
  return scalars;
}

Values pad(Call& call) {
  Value* x = call.input(0);
  const auto mode = call.get_choice<PadMode>("mode", {{"constant", PadMode::kConstant},
                                                      {"edge", PadMode::kEdge},
                                                      {"reflect", PadMode::kReflect},
                                                      {"wrap", PadMode::kWrap}});
  const Axes axes =
      call.has_input(3) ? normalize_axes(call.integers(3), x->rank()) : axis_range(0, x->rank());
  const Values scalars = pad_amounts(call);
  require(scalars.size() == 2 * axes.size(), "there are {} pads for {} axes", scalars.size(),
          axes.size());
  if (!are_known(scalars)) {
    return {pad_computed(call.block(), x, fill_value(call), axes, scalars, mode)};
  }
  const Shape amounts = call.block().sizes(scalars);
  Shape before(x->rank(), 0);
  Shape after(x->rank(), 0);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    before[axes[i]] = amounts[i];
    after[axes[i]] = amounts[axes.size() + i];
  }
  return {pad_or_crop(call.builder(), x, fill_value(call), before, after, mode)};
}

// An odd element is added or removed at the end.
Values center_crop_pad(Call& call) {
  const Formula x = call.input(0);
  const Axes axes =
      normalize_axes(call.find<Integers>("axes").value_or(axis_range(0, x->rank())), x->rank());
  const std::vector<Dim> sizes = call.dims(1);
  require(sizes.size() == axes.size(), "there are {} sizes for {} axes", sizes.size(), axes.size());
  Shape before(x->rank(), 0);
  Shape after(x->rank(), 0);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Dim growth = sizes[i] - x->dim(axes[i]);
    before[axes[i]] = floor_div(max(growth, 0), 2) - floor_div(max(-growth, 0), 2);
    after[axes[i]] = growth - before[axes[i]];
  }
  return {pad_or_crop(call.builder(), x, x.number(0), before, after, PadMode::kConstant)};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"CenterCropPad", center_crop_pad},
    {"Concat", concat},
    {"Pad", pad},
});

}  // namespace

Converters assembly_converters() { return kConverters; }

}  // namespace mxc::from_onnx
