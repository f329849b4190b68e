// Reductions and running totals.
#include "ir/ops/reduction.h"

#include <array>
#include <limits>

#include "frontends/common/axes.h"
#include "frontends/onnx/ops/table.h"
#include "ir/ops/assembly.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"

namespace mxc::from_onnx {
namespace {

// Reduces along axes that stay, with size 1.
class Reducer {
 public:
  Reducer(Builder& builder, Axes axes) : builder_(&builder), axes_(std::move(axes)) {}

  Builder& builder() const { return *builder_; }
  Formula operator()(Reduction kind, const Formula& x) const {
    return axes_.empty() ? x : x.lift(ops::reduce(*builder_, x, kind, axes_));
  }
  Formula sum(const Formula& x) const { return (*this)(Reduction::kSum, x); }

 private:
  Builder* builder_;
  Axes axes_;
};

// A type with roots and logarithms, in which sums of squares do not overflow early.
Formula as_real(const Formula& x) {
  return is_float(x->dtype()) ? x.widened() : x.cast(DType::kF64);
}

template <Reduction kKind>
Formula plain(const Reducer& reduce, const Formula& x) {
  return reduce(kKind, x->dtype() == DType::kBool ? x.cast(DType::kU8) : x);
}

Formula l1_norm(const Reducer& reduce, const Formula& x) { return reduce.sum(x.apply(ops::kAbs)); }

Formula sum_of_squares(const Reducer& reduce, const Formula& x) {
  const Formula wide = x.widened();
  return reduce.sum(wide * wide);
}

Formula l2_norm(const Reducer& reduce, const Formula& x) {
  return sum_of_squares(reduce, as_real(x)).apply(ops::kSqrt);
}

Formula log_sum(const Reducer& reduce, const Formula& x) {
  return reduce.sum(as_real(x)).apply(ops::kLog);
}

// m + log Σ exp(x - m), where m is the maximum, or 0 if that is not finite.
Formula log_sum_exp(const Reducer& reduce, const Formula& input) {
  const Formula x = as_real(input);
  const Formula peak = reduce(Reduction::kMax, x);
  const Formula is_finite =
      peak.apply(ops::kAbs).apply(ops::kLess, x.number(std::numeric_limits<double>::infinity()));
  const Formula shift =
      x.lift(reduce.builder().create(ops::kSelect, {is_finite, peak, x.number(0)}));
  return log_sum(reduce, (x - shift).apply(ops::kExp)) + shift;
}

// The axes were an attribute until the opset `kAxesInputSince`.
template <Formula (*kReduce)(const Reducer&, const Formula&), std::int64_t kAxesInputSince = 18>
Values reduction(Call& call) {
  const Formula x = call.input(0);
  const Shape given = call.moved_list("axes", kAxesInputSince, 1).value_or(Shape{});
  Axes axes = normalize_axes(to_integers(given, "axes"), x->rank());
  if (!call.get_flag("noop_with_empty_axes") && axes.empty()) {
    axes = axis_range(0, x->rank());
  }
  Value* result = kReduce(Reducer(call.builder(), axes), x).cast(x->dtype());
  return {call.get_flag("keepdims", true) ? result : squeeze(call.builder(), result, axes)};
}

template <Reduction kKind>
Values arg_reduction(Call& call) {
  Value* x = call.input(0);
  const std::int64_t axis = call.get_axis(0, x->rank());
  Value* result =
      ops::arg_reduce(call.builder(), x, kKind, axis, call.get_flag("select_last_index"));
  return {call.get_flag("keepdims", true) ? result : squeeze(call.builder(), result, {axis})};
}

template <Reduction kKind>
Values running_total(Call& call) {
  Builder& builder = call.builder();
  const Formula input = call.input(0);
  const std::int64_t axis = normalize_axis(call.integer(1), input->rank());
  const Dim length = input->dim(axis);
  const auto orient = [&, reverse = call.get_flag("reverse")](Value* x) {
    return reverse ? ops::slice(builder, x, axis, max(length - 1, 0), length, -1) : x;
  };
  Value* x = orient(input);
  if (call.get_flag("exclusive")) {
    const Shape none(x->rank(), 0);
    Shape before = none;
    before[axis] = 1;
    Value* identity = input.number(kKind == Reduction::kProduct ? 1 : 0);
    x = ops::slice(builder, ops::pad(builder, x, identity, before, none), axis, 0, length);
  }
  return {orient(ops::scan(builder, x, kKind, axis))};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"ArgMax", arg_reduction<Reduction::kMax>},
    {"ArgMin", arg_reduction<Reduction::kMin>},
    {"CumProd", running_total<Reduction::kProduct>},
    {"CumSum", running_total<Reduction::kSum>},
    {"ReduceL1", reduction<l1_norm>},
    {"ReduceL2", reduction<l2_norm>},
    {"ReduceLogSum", reduction<log_sum>},
    {"ReduceLogSumExp", reduction<log_sum_exp>},
    {"ReduceMax", reduction<plain<Reduction::kMax>>},
    {"ReduceMean", reduction<plain<Reduction::kMean>>},
    {"ReduceMin", reduction<plain<Reduction::kMin>>},
    {"ReduceProd", reduction<plain<Reduction::kProduct>>},
    {"ReduceSum", reduction<plain<Reduction::kSum>, 13>},
    {"ReduceSumSquare", reduction<sum_of_squares>},
});

}  // namespace

Converters reduction_converters() { return kConverters; }

}  // namespace mxc::from_onnx
