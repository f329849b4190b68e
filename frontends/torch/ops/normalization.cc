// The norms. Where an op also gives its statistics, they are the mean and 1 / √(variance + ε).
#include "ir/ops/normalization.h"

#include <array>

#include "frontends/common/moments.h"
#include "frontends/torch/ops/operands.h"
#include "frontends/torch/ops/table.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/ops/reduction.h"

namespace mxc::from_torch {
namespace {

double epsilon_of(Call& call) { return call.get<double>("eps", 1e-5); }

// `result`, and if they are wanted the statistics of x over `axes`, in this shape.
Values with_statistics(Call& call, Value* result, Value* x, const Axes& axes, const Shape& shape) {
  Builder& builder = call.builder();
  const CallSite& site = call.site();
  if (site.result_count() < 3 || !(site.wants_result(1) || site.wants_result(2))) {
    return {result};
  }
  const auto [mean, variance] = moments_of(builder, Formula(builder, x).widened(), axes);
  const Formula inverse = mean.number(1) / (variance + epsilon_of(call)).apply(ops::kSqrt);
  return {result, ops::reshape(builder, mean.cast(call.result_dtype(1)), shape),
          ops::reshape(builder, inverse.cast(call.result_dtype(2)), shape)};
}

// The input, in f32 if it is a 16-bit float that has parameters of another type.
Formula read_input(Call& call) {
  const Formula x = call.tensor("input");
  for (const std::string_view name : {"weight", "bias", "running_mean"}) {
    if (call.has(name) && call.tensor(name)->dtype() != x->dtype()) {
      return x.widened();
    }
  }
  return x;
}

// Normalises over the axes from `axis` on.
Value* normalize(Builder& builder, const Op& norm, Value* x, std::int64_t axis, double epsilon,
                 Value* scale = nullptr, Value* shift = nullptr) {
  Value* rows = builder.create(norm, {merge_axes(builder, x, axis, x->rank()), scale, shift},
                               {attr::kEpsilon(epsilon)});
  return ops::reshape(builder, rows, x->shape());
}

std::int64_t first_normalized_axis(Call& call) {
  const Formula x = call.tensor("input");
  const std::int64_t count = std::ssize(call.get<Scalars>("normalized_shape"));
  require_rank_at_least(x, count, "the input");
  return x->rank() - count;
}

Value* normalize_rows(Call& call, const Op& norm, double epsilon) {
  Builder& builder = call.builder();
  const Formula x = read_input(call);
  const auto vector = [&](std::string_view name) -> Value* {
    if (!call.has(name)) {
      return nullptr;
    }
    Value* parameter = call.operand(name, x->dtype());
    return merge_axes(builder, parameter, 0, parameter->rank());
  };
  Value* scale = vector("weight");
  Value* result =
      normalize(builder, norm, x, first_normalized_axis(call), epsilon, scale, vector("bias"));
  return ops::cast(builder, result, call.result_dtype());
}

Values layer_norm(Call& call) {
  call.ignore("cudnn_enable");
  const Formula x = call.tensor("input");
  const std::int64_t axis = first_normalized_axis(call);
  Shape shape = dims_between(x, 0, axis);
  shape.resize(x->rank(), 1);
  return with_statistics(call, normalize_rows(call, ops::kLayerNorm, epsilon_of(call)), x,
                         axis_range(axis, x->rank()), shape);
}

Values rms_norm(Call& call) {
  const DType dtype = call.tensor("input")->dtype();
  require(is_float(dtype), "it needs floats, not {}", dtype);
  const auto epsilon = call.get<double>("eps", machine_epsilon(working_dtype(dtype)));
  return {normalize_rows(call, ops::kRmsNorm, epsilon)};
}

// x · weight + bias, where each is absent or has an entry for each position along axis 1.
Value* scale_channels(Call& call, Value* normalized) {
  Formula x(call.builder(), normalized);
  const auto parameter = [&](std::string_view name) {
    Value* vector = call.operand(name, x->dtype());
    require_rank(vector, 1, name);
    return along_axis(call.builder(), vector, 1, x->rank());
  };
  x = call.has("weight") ? x * parameter("weight") : x;
  x = call.has("bias") ? x + parameter("bias") : x;
  return x.cast(call.result_dtype());
}

Values group_norm(Call& call) {
  Builder& builder = call.builder();
  for (const std::string_view name : {"cudnn_enabled", "N", "C", "HxW"}) {
    call.ignore(name);
  }
  const Formula x = read_input(call);
  require_rank_at_least(x, 2, "the input");
  const Dim count = call.get<Dim>(call.has("group") ? "group" : "num_groups");
  Value* groups = split_axis(builder, x, 1, count);
  Value* normalized = normalize(builder, ops::kLayerNorm, groups, 2, epsilon_of(call));
  return with_statistics(call, scale_channels(call, ops::reshape(builder, normalized, x->shape())),
                         groups, axis_range(2, groups->rank()), {x->dim(0), count});
}

Value* normalize_by_running_statistics(Call& call, const Formula& x) {
  Builder& builder = call.builder();
  const auto vector = [&](std::string_view name, double fallback) -> Value* {
    return call.has(name) ? call.operand(name, x->dtype())
                          : filled(builder, x->dtype(), {x->dim(1)}, fallback);
  };
  Value* result = builder.create(
      ops::kBatchNorm,
      {x, vector("weight", 1), vector("bias", 0), call.operand("running_mean", x->dtype()),
       call.operand("running_var", x->dtype())},
      {attr::kAxis(1), attr::kEpsilon(epsilon_of(call))});
  return ops::cast(builder, result, call.result_dtype());
}

// Whether the input's own statistics are used.
bool uses_own_statistics(Call& call, std::string_view flag) {
  call.ignore("momentum");
  call.ignore("cudnn_enabled");
  require_rank_at_least(call.tensor("input"), 2, "the input");
  const bool uses_own = call.get<bool>(flag, false);
  require(!uses_own || !call.has("running_mean"),
          "it updates its running statistics; call model.eval() before exporting");
  return uses_own;
}

Values instance_norm(Call& call) {
  const Formula x = read_input(call);
  if (!uses_own_statistics(call, "use_input_stats")) {
    return {normalize_by_running_statistics(call, x)};
  }
  return {scale_channels(call, normalize(call.builder(), ops::kLayerNorm, x, 2, epsilon_of(call)))};
}

Values batch_norm(Call& call) {
  Builder& builder = call.builder();
  const Formula x = read_input(call);
  if (!uses_own_statistics(call, "training")) {
    return {normalize_by_running_statistics(call, x)};
  }
  Axes order = identity_permutation(x->rank());
  std::swap(order[0], order[1]);
  Value* channels = ops::transpose(builder, x, order);
  Value* normalized = normalize(builder, ops::kLayerNorm, channels, 1, epsilon_of(call));
  return with_statistics(call, scale_channels(call, ops::transpose(builder, normalized, order)),
                         channels, axis_range(1, x->rank()), {x->dim(1)});
}

// It also gives the running statistics, which stay as they are.
Values functional_batch_norm(Call& call) {
  Values results = batch_norm(call);
  results.resize(3);
  results.insert(results.end(), {call.tensor("running_mean"), call.tensor("running_var")});
  return results;
}

// g · v / ‖v‖, with a norm for each position along `dim`, or one in all if that is -1.
Values weight_norm(Call& call) {
  const Formula v = call.tensor("v").widened();
  const auto kept = call.get<std::int64_t>("dim", 0);
  Axes axes = axis_range(0, v->rank());
  if (kept != -1) {
    std::erase(axes, normalize_axis(kept, v->rank()));
  }
  const Formula norm =
      v.lift(ops::reduce(call.builder(), v * v, Reduction::kSum, axes)).apply(ops::kSqrt);
  const Formula result = (v * (call.operand("g", v->dtype()) / norm)).cast(call.result_dtype());
  return call.site().result_count() > 1 ? Values{result, norm} : Values{result};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"_batch_norm_no_update", batch_norm},
    {"_fused_rms_norm", rms_norm},
    {"_native_batch_norm_legit", batch_norm},
    {"_native_batch_norm_legit_functional", functional_batch_norm},
    {"_native_batch_norm_legit_no_training", batch_norm},
    {"_weight_norm", weight_norm},
    {"_weight_norm_interface", weight_norm},
    {"batch_norm", batch_norm},
    {"group_norm", group_norm},
    {"instance_norm", instance_norm},
    {"layer_norm", layer_norm},
    {"native_batch_norm", batch_norm},
    {"native_group_norm", group_norm},
    {"native_layer_norm", layer_norm},
    {"rms_norm", rms_norm},
});

}  // namespace

Converters normalization_converters() { return kConverters; }

}  // namespace mxc::from_torch
