// Ops that combine elements along axes.
#include "frontends/torch/ops/reduction.h"

#include <array>
#include <cmath>

#include "frontends/torch/ops/operands.h"
#include "frontends/torch/ops/table.h"
#include "ir/ops/assembly.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/ops/reduction.h"

namespace mxc::from_torch {
namespace {

// The arguments self, dim and keepdim. No axes mean all of them.
class Reducer {
 public:
  explicit Reducer(Call& call, bool empty_means_all = true)
      : builder_(&call.builder()),
        x_(call.builder(), at_least_vector(call.builder(), call.tensor())),
        axes_(normalize_axes(call.get<Integers>("dim", {}), x_->rank())),
        keeps_axes_(call.get<bool>("keepdim", false) && call.tensor()->rank() > 0) {
    if (axes_.empty() && (empty_means_all || !call.has("dim") || call.tensor()->rank() == 0)) {
      axes_ = axis_range(0, x_->rank());
    }
  }

  const Formula& input() const { return x_; }
  const Axes& axes() const { return axes_; }
  Dim count() const { return element_count(permute(x_->shape(), axes_)); }

  // For an op that has no identity.
  void require_elements() const {
    for (const std::int64_t axis : axes_) {
      builder_->assume(at_least(x_->dim(axis), 1), "elements to choose from");
    }
  }

  Formula reduce(const Formula& x, Reduction kind) const {
    return axes_.empty() ? x : x.lift(ops::reduce(*builder_, x, kind, axes_));
  }
  Value* finish(Value* reduced) const {
    return keeps_axes_ ? reduced : squeeze(*builder_, reduced, axes_);
  }

 private:
  Builder* builder_;
  Formula x_;
  Axes axes_;
  bool keeps_axes_;
};

// The input in the result's type. Bools add as `or` and multiply as `and`.
Formula as_result(Call& call, const Formula& x) {
  call.ignore("dtype");
  return x.cast(call.result_dtype());
}
Reduction kind_for(const Value* x, Reduction kind) {
  const Reduction logical = kind == Reduction::kSum ? Reduction::kMax : Reduction::kMin;
  return x->dtype() == DType::kBool ? logical : kind;
}

template <Reduction kKind>
Values accumulate(Call& call) {
  const Reducer reducer(call);
  const Formula x = as_result(call, reducer.input());
  return {reducer.finish(reducer.reduce(x, kind_for(x, kKind)))};
}

template <bool kAverages>
Values accumulate_numbers(Call& call) {
  const Reducer reducer(call);
  const Formula x = reducer.input();
  const Formula is_number = x.apply(ops::kEqual, x);
  const Formula terms = as_result(call, choose(call.builder(), is_number, x, x.number(0)));
  Formula sum = reducer.reduce(terms.widened(), Reduction::kSum);
  sum = kAverages ? sum / reducer.reduce(is_number.cast(sum->dtype()), Reduction::kSum) : sum;
  return {reducer.finish(sum.cast(terms->dtype()))};
}

template <Reduction kKind>
Values logical(Call& call) {
  const Reducer reducer(call, /*empty_means_all=*/false);
  return {reducer.finish(
      reducer.reduce(reducer.input().cast(DType::kBool), kKind).cast(call.result_dtype()))};
}

Values count_nonzero(Call& call) {
  const Reducer reducer(call);
  const Formula ones = reducer.input().cast(DType::kBool).cast(DType::kI64);
  return {reducer.finish(reducer.reduce(ones, Reduction::kSum))};
}

template <Reduction... kKinds>
Values extremes(Call& call) {
  const Reducer reducer(call);
  reducer.require_elements();
  return {reducer.finish(reducer.reduce(reducer.input(), kKinds))...};
}

// Without an axis, the position is in the flattened tensor.
template <Reduction kKind>
Values position_of_extreme(Call& call) {
  Builder& builder = call.builder();
  const Reducer reducer(call);
  reducer.require_elements();
  Formula x = reducer.input();
  x = x->dtype() == DType::kBool ? x.cast(DType::kU8) : x;
  if (reducer.axes().size() == 1) {
    return {reducer.finish(ops::arg_reduce(builder, x, kKind, reducer.axes().front(), false))};
  }
  Value* position = ops::arg_reduce(builder, merge_axes(builder, x, 0, x->rank()), kKind, 0, false);
  return {reducer.finish(ops::reshape(builder, position, Shape(x->rank(), 1)))};
}

template <Reduction kKind>
Values extreme_with_position(Call& call) {
  return {extremes<kKind>(call).front(), position_of_extreme<kKind>(call).front()};
}

// Σ (x - mean)² / max(count - correction, 0), or its root; then the mean, if the op gives it.
template <bool kRoot>
Values variance(Call& call) {
  Builder& builder = call.builder();
  const Reducer reducer(call);
  const Formula x = reducer.input().widened();
  const Formula mean = reducer.reduce(x, Reduction::kMean);
  const Formula centred = x - mean;
  const auto correction = call.get<double>("correction", call.get<bool>("unbiased", true) ? 1 : 0);
  const Formula freedom = size_value(builder, reducer.count(), x->dtype()) - correction;
  Formula spread = correction == 0 ? reducer.reduce(centred * centred, Reduction::kMean)
                                   : reducer.reduce(centred * centred, Reduction::kSum) /
                                         freedom.apply(ops::kMax, x.number(0));
  spread = kRoot ? spread.apply(ops::kSqrt) : spread;
  Values results{reducer.finish(spread.cast(call.result_dtype()))};
  if (call.site().result_count() > 1) {
    results.push_back(reducer.finish(mean.cast(call.result_dtype(1))));
  }
  return results;
}

// The maximum is taken out first, unless it is infinite.
Values log_sum_exp(Call& call) {
  const Reducer reducer(call);
  const Formula x = reducer.input().cast(working_dtype(call.result_dtype()));
  const Formula peak = reducer.reduce(x, Reduction::kMax);
  const Formula shift =
      choose(call.builder(), is_exactly(peak.apply(ops::kAbs), kInfinity), x.number(0), peak);
  const Formula sum = reducer.reduce((x - shift).apply(ops::kExp), Reduction::kSum);
  return {reducer.finish((sum.apply(ops::kLog) + shift).cast(call.result_dtype()))};
}

Values norm(Call& call) {
  const Reducer reducer(call);
  const auto order = call.get<double>(call.has("p") ? "p" : "ord", 2);
  const Formula x = as_result(call, reducer.input());
  return {reducer.finish(
      vector_norm(call.builder(), x.widened(), reducer.axes(), order).cast(x->dtype()))};
}

// Over two axes, an order means a matrix norm.
Values vector_or_frobenius_norm(Call& call) {
  require(!call.has("ord") || Reducer(call).axes().size() == 1,
          "matrix norms other than Frobenius's are not supported");
  return norm(call);
}

Value* shaped_as_self(Call& call, Value* x) {
  return ops::reshape(call.builder(), x, call.tensor()->shape());
}

template <Reduction kKind>
Values cumulative(Call& call) {
  const auto [self, axis] = read_along(call);
  const Formula x = as_result(call, self);
  return {shaped_as_self(call, ops::scan(call.builder(), x, kind_for(x, kKind), axis))};
}

// Of equal elements the latest counts, and a NaN counts over all.
template <Reduction kKind>
Values cumulative_extreme(Call& call) {
  Builder& builder = call.builder();
  const auto [x, axis] = read_along(call);
  Value* values = ops::scan(builder, x, kKind, axis);
  const Formula is_nan = x.apply(ops::kEqual, x).apply(ops::kNot);
  const Formula places = x.lift(positions(builder, x->dim(axis), axis, x->rank()));
  Value* records = choose(builder, x.apply(ops::kEqual, values).apply(ops::kOr, is_nan), places,
                          places.number(0));
  return {shaped_as_self(call, values),
          shaped_as_self(call, ops::scan(builder, records, Reduction::kMax, axis))};
}

Values difference(Call& call) {
  // On a symbolic length each round adds guards, and each guard is compared with all before it.
  constexpr std::int64_t kMostRounds = 16;
  Builder& builder = call.builder();
  auto [x, axis] = read_along(call, -1);
  const auto rounds = call.get<std::int64_t>("n", 1);
  require(rounds >= 0 && rounds <= kMostRounds, "n must be from 0 to {}", kMostRounds);
  Values parts;
  for (const std::string_view name : {"prepend", "self", "append"}) {
    if (call.optional_tensor(name) != nullptr) {
      parts.push_back(call.operand(name, call.result_dtype()));
    }
  }
  x = rounds > 0 && parts.size() > 1 ? x.lift(ops::concat(builder, parts, axis)) : x;
  for (std::int64_t round = 0; round < rounds; ++round) {
    const Dim size = max(x->dim(axis) - 1, 0);
    const Formula later = x.lift(ops::slice(builder, x, axis, 1, size));
    x = later.apply(x->dtype() == DType::kBool ? ops::kXor : ops::kSub,
                    ops::slice(builder, x, axis, 0, size));
  }
  return {x};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"all", logical<Reduction::kMin>},
    {"amax", extremes<Reduction::kMax>},
    {"amin", extremes<Reduction::kMin>},
    {"aminmax", extremes<Reduction::kMin, Reduction::kMax>},
    {"any", logical<Reduction::kMax>},
    {"argmax", position_of_extreme<Reduction::kMax>},
    {"argmin", position_of_extreme<Reduction::kMin>},
    {"count_nonzero", count_nonzero},
    {"cummax", cumulative_extreme<Reduction::kMax>},
    {"cummin", cumulative_extreme<Reduction::kMin>},
    {"cumprod", cumulative<Reduction::kProduct>},
    {"cumsum", cumulative<Reduction::kSum>},
    {"diff", difference},
    {"linalg_norm.default", vector_or_frobenius_norm},
    {"linalg_vector_norm", norm},
    {"logsumexp", log_sum_exp},
    {"max", extremes<Reduction::kMax>},
    {"max.dim", extreme_with_position<Reduction::kMax>},
    {"mean", accumulate<Reduction::kMean>},
    {"min", extremes<Reduction::kMin>},
    {"min.dim", extreme_with_position<Reduction::kMin>},
    {"nanmean", accumulate_numbers<true>},
    {"nansum", accumulate_numbers<false>},
    {"norm", norm},
    {"prod", accumulate<Reduction::kProduct>},
    {"std", variance<true>},
    {"std_mean", variance<true>},
    {"sum", accumulate<Reduction::kSum>},
    {"var", variance<false>},
    {"var_mean", variance<false>},
});

}  // namespace

Formula vector_norm(Builder& builder, const Formula& x, const Axes& axes, double order) {
  const auto reduce = [&](Value* terms, Reduction kind = Reduction::kSum) {
    return x.lift(ops::reduce(builder, terms, kind, axes));
  };
  if (order == 2) {
    return reduce(x * x).apply(ops::kSqrt);
  }
  if (order == 0) {
    return reduce(x.cast(DType::kBool).cast(x->dtype()));
  }
  const Formula size = x.apply(ops::kAbs);
  if (std::isinf(order)) {
    return reduce(size, order > 0 ? Reduction::kMax : Reduction::kMin)
        .apply(ops::kMax, x.number(0));
  }
  return order == 1
             ? reduce(size)
             : reduce(size.apply(ops::kPow, x.number(order))).apply(ops::kPow, x.number(1 / order));
}

Converters reduction_converters() { return kConverters; }

}  // namespace mxc::from_torch
