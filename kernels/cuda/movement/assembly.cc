#include "ir/ops/assembly.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "ir/ops/source.h"
#include "kernels/cuda/movement/arguments.h"
#include "kernels/cuda/movement/movement.h"
#include "kernels/cuda/strides.h"

namespace mxc::cuda {
namespace {

static_assert(CopyArguments::Index::kCapacity >= kMaxRank);

int element_bytes(const Signature& signature) {
  return static_cast<int>(byte_width(signature.result().dtype));
}

PreparedKernel prepare_copy(const Signature& signature) {
  const Layout& source = signature.operand(0);
  const CopyArguments prepared{
      .element_bytes = element_bytes(signature),
      .index = strided_index<CopyArguments::Index>(source.shape, source.strides)};
  return {.launch = [prepared](const Launch& launch) {
    CopyArguments arguments = prepared;
    arguments.source = launch.operand(0);
    arguments.result = launch.result();
    stream_of(launch).launch(arguments);
  }};
}

PreparedKernel prepare_concat(const Signature& signature, std::int64_t axis) {
  const AxisSplit whole = split_at(signature.result().shape, axis);
  // Each with the number of its operand.
  std::vector<std::pair<std::size_t, ConcatArguments::Part>> parts;
  std::int64_t start = 0;
  for (std::size_t i = 0; i < signature.operands.size(); ++i) {
    const Layout& part = signature.operand(i);
    const std::int64_t run = part.shape[axis] * whole.inner;
    if (run > 0) {
      const Extents rows{whole.outer, run};
      const Extents strides{whole.length * whole.inner, 1};
      parts.emplace_back(
          i, ConcatArguments::Part{
                 .start = start,
                 .from = strided_index<ConcatArguments::SourceIndex>(part.shape, part.strides),
                 .to = strided_index<ConcatArguments::ResultIndex>(rows, strides)});
    }
    start += run;
  }
  return {.launch = [parts, bytes = element_bytes(signature)](const Launch& launch) {
    ConcatArguments arguments{.result = launch.result(), .element_bytes = bytes};
    for (const auto& [operand, part] : parts) {
      arguments.parts[arguments.part_count] = part;
      arguments.parts[arguments.part_count++].source = launch.operand(operand);
      if (arguments.part_count == ConcatArguments::kMostParts || operand == parts.back().first) {
        stream_of(launch).launch(arguments);
        arguments.part_count = 0;
      }
    }
  }};
}

Kernel make_concat(const Node& node, const KernelContext& /*context*/) {
  Kernel kernel{.name = "parts",
                .prepare = [axis = node.get(attr::kAxis)](const Signature& signature) {
                  return prepare_concat(signature, axis);
                }};
  for (const Value* part : node.operands()) {
    kernel.access.push_back(access_for<ConcatArguments::SourceIndex>(part->shape()));
  }
  return kernel;
}

// Axes of one element are left out, and neighbours that are not padded merge.
void add_padded_axis(PadArguments& arguments, const PadArguments::Axis& axis) {
  const auto is_whole = [](const PadArguments::Axis& it) {
    return it.source_length == it.result_length;
  };
  if (is_whole(axis) && axis.result_length == 1) {
    return;
  }
  if (is_whole(axis) && arguments.rank > 0 && is_whole(arguments.axes[arguments.rank - 1])) {
    PadArguments::Axis& inner = arguments.axes[arguments.rank - 1];
    inner.source_length = inner.result_length *= axis.result_length;
  } else {
    arguments.axes.at(arguments.rank++) = axis;
  }
}

PreparedKernel prepare_pad(const Node& node, const Signature& signature) {
  const Extents before = evaluate(node.get(attr::kPadsBefore), signature.bindings);
  PadArguments prepared{.element_bytes = element_bytes(signature),
                        .mode = node.get(attr::kPadMode)};
  for (std::int64_t axis = signature.result().rank() - 1; axis >= 0; --axis) {
    add_padded_axis(prepared, {.before = before[axis],
                               .source_length = signature.operand(0).shape[axis],
                               .result_length = signature.result().shape[axis]});
  }
  if (prepared.rank == 0) {
    prepared.axes[prepared.rank++] = {.source_length = 1, .result_length = 1};
  }
  return {.launch = [prepared](const Launch& launch) {
    PadArguments arguments = prepared;
    arguments.source = launch.operand(0);
    arguments.fill = launch.operand(1);
    arguments.result = launch.result();
    stream_of(launch).launch(arguments);
  }};
}

// An axis that is padded from no element to one counts too.
Refusal refuse_pad(const Node& node) {
  Shape axes = node.result()->shape();
  for (std::int64_t axis = 0; axis < std::ssize(axes); ++axis) {
    if (node.operand(0)->dim(axis) != 1) {
      axes[axis] = node.operand(0)->dim(axis);
    }
  }
  return refuse_unless_room_for(axes);
}

Kernel make_pad(const Node& node, const KernelContext& /*context*/) {
  return {.name = "words",
          .prepare = [&node](const Signature& signature) { return prepare_pad(node, signature); }};
}

void launch_literal(const Tensor& elements, const Launch& launch) {
  for (std::int64_t done = 0; done < elements.byte_size(); done += LiteralArguments::kMostBytes) {
    LiteralArguments arguments{.result = launch.result() + done,
                               .count = static_cast<int>(std::min<std::int64_t>(
                                   elements.byte_size() - done, LiteralArguments::kMostBytes))};
    std::copy_n(elements.data() + done, arguments.count, arguments.bytes.begin());
    stream_of(launch).launch(arguments);
  }
}

Kernel make_dims(const Node& node, const KernelContext& /*context*/) {
  return {.name = "fill", .prepare = [&node](const Signature& signature) {
            const Tensor elements =
                Tensor::from(signature.result().dtype, signature.result().shape,
                             evaluate(node.get(attr::kElements), signature.bindings));
            return PreparedKernel{
                .launch = [elements](const Launch& launch) { launch_literal(elements, launch); }};
          }};
}

Kernel make_iota(const Node& /*node*/, const KernelContext& /*context*/) {
  return {
      .name = "fill", .prepare = [](const Signature& signature) {
        return PreparedKernel{.launch = [size = signature.result().size()](const Launch& launch) {
          stream_of(launch).launch(
              IotaArguments{.result = launch.result<std::int64_t>(), .size = size});
        }};
      }};
}

}  // namespace

Kernel make_copy_kernel() {
  return {.name = "strided", .access = {Access::kStrided}, .prepare = prepare_copy};
}

const KernelFactory kConcatKernel{.refusal = never_refuse, .make = make_concat};
const KernelFactory kPadKernel{.refusal = refuse_pad, .make = make_pad};
const KernelFactory kDimsKernel{.refusal = never_refuse, .make = make_dims};
const KernelFactory kIotaKernel{.refusal = never_refuse, .make = make_iota};

}  // namespace mxc::cuda
