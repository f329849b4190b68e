// Slice and Split.
#include "frontends/common/slice.h"

#include <algorithm>
#include <array>

#include "frontends/common/axes.h"
#include "frontends/onnx/ops/table.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/ops/source.h"

namespace mxc::from_onnx {
namespace {

// For bounds whose signs only a run knows: the first position and the size are worked out then.
Value* slice_computed(Block& block, Value* x, std::int64_t axis, Value* start, Value* end,
                      std::int64_t step) {
  require(step != 0, "a step is 0");
  step = std::clamp<std::int64_t>(step, -kAnySize.high, kAnySize.high);
  Builder& builder = block.builder();
  const Formula length(builder, ops::dims(builder, {x->dim(axis)}, {}));
  const Formula zero = length.number(0);
  const Formula last = step > 0 ? length : length - 1;
  const auto position = [&](Value* given, const Formula& least) {
    const Formula is_negative = zero.lift(given).apply(ops::kLess, zero).cast(DType::kI64);
    return ((is_negative * length) + given).apply(ops::kMax, least).apply(ops::kMin, last);
  };
  const Formula first = position(start, zero);
  const Formula stop = position(end, step > 0 ? zero : zero - 1);
  const auto stride = static_cast<double>(std::abs(step));
  const Formula span = (step > 0 ? stop - first : first - stop).apply(ops::kMax, zero);
  const Shape sizes = block.sizes({first.apply(ops::kMax, zero), (span + (stride - 1)) / stride});
  return ops::slice(builder, x, axis, sizes.front(), sizes.back(), step);
}

Values slice_bounds(Call& call, std::string_view name, std::size_t index) {
  if (call.opset() >= 10) {
    return call.scalars(index);
  }
  Values scalars;
  for (const std::int64_t bound : call.get<Integers>(name)) {
    scalars.push_back(ops::dims(call.builder(), {bound}, {}));
  }
  return scalars;
}

Values slice(Call& call) {
  Value* x = call.input(0);
  const Values starts = slice_bounds(call, "starts", 1);
  const Values ends = slice_bounds(call, "ends", 2);
  const std::int64_t count = std::ssize(starts);
  const auto given_axes = call.moved_list("axes", 10, 3);
  const Axes axes = normalize_axes(
      given_axes ? to_integers(*given_axes, "axes") : axis_range(0, count), x->rank());
  const Integers steps = call.has_input(4) ? call.integers(4) : Integers(count, 1);
  require(std::ssize(ends) == count && std::ssize(axes) == count && std::ssize(steps) == count,
          "starts, ends, axes and steps differ in length");
  for (std::int64_t i = 0; i < count; ++i) {
    if (are_known({starts[i], ends[i]})) {
      const Shape bounds = call.block().sizes({starts[i], ends[i]});
      x = slice_axis(call.builder(), x, axes[i], bounds.front(), bounds.back(), steps[i]);
    } else {
      x = slice_computed(call.block(), x, axes[i], starts[i], ends[i], steps[i]);
    }
  }
  return {x};
}

Values split(Call& call) {
  Value* x = call.input(0);
  const std::int64_t axis = call.get_axis(0, x->rank());
  const auto count = static_cast<std::int64_t>(call.output_count());
  require(count > 0, "it has no outputs");
  if (const auto sizes = call.moved_list("split", 13, 1); sizes && !sizes->empty()) {
    require(std::ssize(*sizes) == count, "there are {} sizes for {} outputs", sizes->size(), count);
    return split_into(call.builder(), x, axis, *sizes);
  }
  const Dim length = x->dim(axis);
  // Only with num_outputs may the last part be smaller.
  if (const auto outputs = call.find<std::int64_t>("num_outputs")) {
    require(*outputs == count, "num_outputs is {}, but it has {} outputs", *outputs, count);
    return split_into(call.builder(), x, axis, chunk_sizes(length, ceil_div(length, count), count));
  }
  return split_into(call.builder(), x, axis, std::vector<Dim>(count, floor_div(length, count)));
}

constexpr auto kConverters = std::to_array<Converter>({
    {"Slice", slice},
    {"Split", split},
});

}  // namespace

Converters slice_converters() { return kConverters; }

}  // namespace mxc::from_onnx
