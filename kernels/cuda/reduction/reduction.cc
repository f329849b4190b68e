#include "kernels/cuda/reduction/reduction.h"

#include <algorithm>
#include <functional>
#include <vector>

#include "ir/ops/reduction.h"
#include "ir/ops/sort.h"
#include "ir/support/integers.h"
#include "kernels/cuda/reduction/arguments.h"
#include "kernels/cuda/reduction/sizes.h"
#include "kernels/cuda/size_limits.h"
#include "kernels/cuda/strides.h"

namespace mxc::cuda {
namespace {

AxisLines lines_of(const Node& node, const Signature& signature) {
  const AxisSplit split = split_at(signature.operand(0).shape, node.get(attr::kAxis));
  return {.count = loop_count(split.outer * split.inner, "the number of lines along the axis"),
          .length = loop_count(split.length, "the length of the axis"),
          .inner = loop_divisor(split.inner, "the stride of the axis")};
}

TypedInput input_of(const Node& node, const Launch& launch) {
  return {.address = launch.operand(0), .dtype = node.operand(0)->dtype()};
}

TypedOutput output_of(const Node& node, const Launch& launch) {
  return {.address = launch.result(), .dtype = node.result()->dtype()};
}

// `kArguments(node, launch, lines)` says what to launch.
template <auto kArguments>
Kernel make_line_kernel(const Node& node, const KernelContext& /*context*/) {
  return {.name = "lines", .prepare = [&node](const Signature& signature) -> PreparedKernel {
            return {.launch = [&node, lines = lines_of(node, signature)](const Launch& launch) {
              stream_of(launch).launch(kArguments(node, launch, lines));
            }};
          }};
}

SoftmaxArguments softmax_arguments(const Node& node, const Launch& launch, const AxisLines& lines) {
  return {.x = input_of(node, launch), .result = output_of(node, launch), .lines = lines};
}

ArgReduceArguments arg_reduce_arguments(const Node& node, const Launch& launch,
                                        const AxisLines& lines) {
  return {.x = input_of(node, launch),
          .result = launch.result<std::int64_t>(),
          .lines = lines,
          .kind = node.get(attr::kReduction),
          .last_of_ties = node.get(attr::kLastOfTies)};
}

ScanArguments scan_arguments(const Node& node, const Launch& launch, const AxisLines& lines) {
  return {.x = input_of(node, launch),
          .result = output_of(node, launch),
          .lines = lines,
          .kind = node.get(attr::kReduction)};
}

PreparedKernel prepare_arg_sort(const Node& node, const Signature& signature) {
  const AxisLines lines = lines_of(node, signature);
  const std::int64_t entries =
      lines.length > ArgSortArguments::kFirstRun ? 2 * signature.result().size() : 0;
  return {.scratch_bytes = checked_multiply(entries, ArgSortArguments::kEntryBytes),
          .launch = [&node, lines](const Launch& launch) {
            stream_of(launch).launch(ArgSortArguments{.x = input_of(node, launch),
                                                      .result = launch.result<std::int64_t>(),
                                                      .scratch = launch.scratch,
                                                      .lines = lines,
                                                      .descending = node.get(attr::kDescending)});
          }};
}

Kernel make_arg_sort(const Node& node, const KernelContext& /*context*/) {
  return {.name = "merges", .prepare = std::bind_front(prepare_arg_sort, std::cref(node))};
}

// Totals are signed, which only sums and products do not notice.
Refusal refuse_unsigned_totals(const Node& node) {
  const Reduction kind = node.get(attr::kReduction);
  if (node.operand(0)->dtype() == DType::kU64 && kind != Reduction::kSum &&
      kind != Reduction::kProduct) {
    return "it can only add and multiply u64";
  }
  return std::nullopt;
}

template <Refusal (*kRefuseType)(const Node&)>
Refusal refuse_lines(const Node& node) {
  if (Refusal reason = kRefuseType(node)) {
    return reason;
  }
  const Shape& shape = node.operand(0)->shape();
  const std::int64_t axis = node.get(attr::kAxis);
  return refuse_beyond(node, {{"the number of lines along the axis", other_axes(shape, axis)},
                              {"the length of the axis", {shape[axis]}}});
}

bool is_reduced(const Node& node, std::int64_t axis) {
  return std::ranges::binary_search(node.get(attr::kAxes), axis);
}

// In a dense operand, neighbouring axes that are both kept or both reduced merge.
Refusal refuse_reduce(const Node& node) {
  std::int64_t runs = 1;
  for (std::int64_t axis = 1; axis < node.operand(0)->rank(); ++axis) {
    runs += is_reduced(node, axis) != is_reduced(node, axis - 1) ? 1 : 0;
  }
  if (runs > 2 * StridedIndex::kCapacity) {
    return fmt::format("its kept and reduced axes form more than {} runs",
                       2 * StridedIndex::kCapacity);
  }
  if (Refusal reason = refuse_unsigned_totals(node)) {
    return reason;
  }
  Shape reduced;
  for (const std::int64_t axis : node.get(attr::kAxes)) {
    reduced.push_back(node.operand(0)->dim(axis));
  }
  return refuse_beyond(node, {{"the number of totals", node.result()->shape()},
                              {"the number of elements in a total", reduced}});
}

// The axes of `x` that are reduced, or those that are not.
Layout axes_of(const Node& node, const Layout& x, bool reduced) {
  Layout axes;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (is_reduced(node, axis) == reduced) {
      axes.shape.push_back(x.shape[axis]);
      axes.strides.push_back(x.size() > 0 ? x.strides[axis] : 0);
    }
  }
  return axes;
}

// Few long totals are split into parts, to give every multiprocessor some work. That takes a second
// launch, so each part must be worth it. The sizes are reasoned, and not measured.
int part_length(const ReduceArguments& whole) {
  constexpr std::int64_t kEnoughBlocks = 128;
  constexpr std::int64_t kLeastElementsOfBlock = 16384;
  constexpr std::int64_t kColumnsOfBlock = 32;
  constexpr std::int64_t kWholePackets = 8;
  const std::int64_t columns =
      whole.kept.axis(0).stride == 1 ? std::min<std::int64_t>(whole.totals, kColumnsOfBlock) : 1;
  const std::int64_t parts = std::min(kEnoughBlocks / ceil_div(whole.totals, columns),
                                      whole.length * columns / kLeastElementsOfBlock);
  return parts > 1 ? static_cast<int>(round_up(ceil_div(whole.length, parts), kWholePackets))
                   : whole.length;
}

// Over the [parts, totals] that `first` leaves.
ReduceArguments second_stage(const ReduceArguments& first) {
  return {.kept = strided_index(Extents{first.totals}, Extents{1}),
          .reduced = strided_index(Extents{first.parts}, Extents{first.totals}),
          .totals = first.totals,
          .length = first.parts,
          .part_length = first.parts,
          .kind = first.kind,
          .count = first.length};
}

void launch_reduce(const Launch& launch, ReduceArguments arguments, const TypedInput& x,
                   const TypedOutput& result) {
  arguments.x = x;
  arguments.result = result;
  stream_of(launch).launch(arguments);
}

PreparedKernel prepare_reduce(const Node& node, const Signature& signature) {
  const Layout& x = signature.operand(0);
  const Layout kept = axes_of(node, x, false);
  const Layout reduced = axes_of(node, x, true);
  ReduceArguments first{.kept = strided_index(kept.shape, kept.strides),
                        .reduced = strided_index(reduced.shape, reduced.strides),
                        .totals = loop_count(kept.size(), "the number of totals"),
                        .length = loop_count(reduced.size(), "the number of elements in a total"),
                        .kind = node.get(attr::kReduction),
                        .count = reduced.size()};
  require(first.count > 0 || first.kind != Reduction::kMean || is_float(x.dtype),
          "the mean of no integers is undefined");
  first.part_length = part_length(first);
  if (first.part_length == first.length) {
    return {.launch = [&node, first](const Launch& launch) {
      launch_reduce(launch, first, input_of(node, launch), output_of(node, launch));
    }};
  }

  first.parts = static_cast<int>(ceil_div(reduced.size(), std::int64_t{first.part_length}));
  first.count = 1;
  const DType partial = is_float(x.dtype) ? DType::kF64 : DType::kI64;
  return {.scratch_bytes = byte_width(partial) * first.parts * first.totals,
          .launch = [&node, first, second = second_stage(first), partial](const Launch& launch) {
            launch_reduce(launch, first, input_of(node, launch),
                          {.address = launch.scratch, .dtype = partial});
            launch_reduce(launch, second, {.address = launch.scratch, .dtype = partial},
                          output_of(node, launch));
          }};
}

Kernel make_reduce(const Node& node, const KernelContext& /*context*/) {
  return {.name = "totals",
          .access = {access_for(node.operand(0)->shape())},
          .prepare = std::bind_front(prepare_reduce, std::cref(node))};
}

}  // namespace

const KernelFactory kSoftmaxKernel{.refusal = refuse_lines<refuse_unless_float>,
                                   .make = make_line_kernel<softmax_arguments>};
const KernelFactory kReduceKernel{.refusal = refuse_reduce, .make = make_reduce};
const KernelFactory kArgReduceKernel{.refusal = refuse_lines<refuse_unsigned_totals>,
                                     .make = make_line_kernel<arg_reduce_arguments>};
const KernelFactory kArgSortKernel{.refusal = refuse_lines<never_refuse>, .make = make_arg_sort};
const KernelFactory kScanKernel{.refusal = refuse_lines<refuse_unsigned_totals>,
                                .make = make_line_kernel<scan_arguments>};

}  // namespace mxc::cuda
