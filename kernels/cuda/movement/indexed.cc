#include "ir/ops/gather.h"
#include "ir/ops/scatter.h"
#include "kernels/cuda/movement/arguments.h"
#include "kernels/cuda/movement/movement.h"
#include "kernels/cuda/strides.h"

namespace mxc::cuda {
namespace {

// Over the positions of `shape`, with strides for the data and the indices along each of its axes.
Lookup make_lookup(const Signature& signature, std::int64_t axis, const Extents& shape,
                   const Extents& data_strides, const Extents& index_strides) {
  return {.index_type = signature.operand(1).dtype,
          .length = signature.operand(0).shape[axis],
          .stride = signature.operand(0).strides[axis],
          .index = strided_index(shape, index_strides),
          .base = strided_index(shape, data_strides)};
}

Lookup lookup_of_slices(const Signature& signature, std::int64_t axis) {
  const Layout& indices = signature.operand(1);
  Extents data_strides = signature.operand(0).strides;
  data_strides.insert(data_strides.erase(data_strides.begin() + axis), indices.rank(), 0);
  Extents index_strides(data_strides.size(), 0);
  std::ranges::copy(indices.strides, index_strides.begin() + axis);
  return make_lookup(signature, axis, signature.result().shape, data_strides, index_strides);
}

Lookup lookup_of_elements(const Signature& signature, std::int64_t axis) {
  const Layout& indices = signature.operand(1);
  Extents data_strides = signature.operand(0).strides;
  data_strides[axis] = 0;
  return make_lookup(signature, axis, indices.shape, data_strides, indices.strides);
}

void bind(Lookup& lookup, const Launch& launch) {
  lookup.indices = launch.operand(1);
  lookup.fault = fault_site(launch);
}

template <Lookup (*kLookup)(const Signature&, std::int64_t)>
Kernel make_gather(const Node& node, const KernelContext& /*context*/) {
  const Access access = access_for(node.result()->shape());
  return {.name = "words",
          .access = {access, access},
          .prepare = [axis = node.get(attr::kAxis)](const Signature& signature) {
            const GatherArguments prepared{
                .element_bytes = static_cast<int>(byte_width(signature.result().dtype)),
                .lookup = kLookup(signature, axis)};
            return PreparedKernel{.launch = [prepared](const Launch& launch) {
              GatherArguments arguments = prepared;
              arguments.data = launch.operand(0);
              arguments.result = launch.result();
              bind(arguments.lookup, launch);
              stream_of(launch).launch(arguments);
            }};
          }};
}

PreparedKernel prepare_scatter(const Signature& signature, std::int64_t axis, ScatterMode mode) {
  const AxisSplit updates = split_at(signature.operand(1).shape, axis);
  const ScatterArguments prepared{.dtype = signature.result().dtype,
                                  .mode = mode,
                                  .size = signature.result().size(),
                                  .outer = updates.outer,
                                  .steps = updates.length,
                                  .inner = updates.inner,
                                  .lookup = lookup_of_elements(signature, axis)};
  return {.scratch_bytes = checked_multiply(prepared.size, sizeof(std::uint64_t)),
          .launch = [prepared](const Launch& launch) {
            ScatterArguments arguments = prepared;
            arguments.data = launch.operand(0);
            arguments.updates = launch.operand(2);
            arguments.result = launch.result();
            arguments.scratch = reinterpret_cast<std::uint64_t*>(launch.scratch);
            bind(arguments.lookup, launch);
            stream_of(launch).launch(arguments);
          }};
}

Kernel make_scatter(const Node& node, const KernelContext& /*context*/) {
  const ScatterMode mode = node.get(attr::kScatterMode);
  return {.name = mode == ScatterMode::kReplace ? "claims" : "lines",
          .access = {Access::kDense, Access::kStrided, Access::kDense},
          .prepare = [mode, axis = node.get(attr::kAxis)](const Signature& signature) {
            return prepare_scatter(signature, axis, mode);
          }};
}

Refusal refuse_many_axes(const Node& node) {
  return refuse_unless_room_for(node.operand(1)->shape());
}

}  // namespace

const KernelFactory kGatherKernel{.refusal = never_refuse, .make = make_gather<lookup_of_slices>};
const KernelFactory kGatherElementsKernel{.refusal = refuse_many_axes,
                                          .make = make_gather<lookup_of_elements>};
const KernelFactory kScatterKernel{.refusal = refuse_many_axes, .make = make_scatter};

}  // namespace mxc::cuda
