#include "plugin/building_call.h"

#include <algorithm>

#include "ir/ops/control.h"
#include "ir/ops/registry.h"
#include "ir/ops/source.h"
#include "plugin/tensors.h"

namespace mxc::host {

const Node& BuildingCall::create(const Node& before, std::string_view op_name,
                                 std::span<const mxc_value> operands, std::string_view attributes) {
  const Op* op = ops::find(op_name);
  require(op != nullptr, "there is no op {}", quote(op_name));
  require(op->regions == 0 && op != &ops::kYield, "a plug-in cannot make a node of {}", op->name);
  Values values;
  for (const mxc_value handle : operands) {
    values.push_back(handle != 0 ? value(handle) : nullptr);
  }
  return insert(before, *op, values, parse_attributes(*op, attributes));
}

Value* BuildingCall::create_constant(const Node& before, const mxc_tensor& tensor,
                                     mxc_dtype dtype) {
  require(0 <= tensor.rank && tensor.rank <= kMaxRank, "it makes a constant of rank {}",
          tensor.rank);
  const Extents shape(tensor.shape, tensor.shape + tensor.rank);
  require(std::ranges::all_of(shape, [](std::int64_t size) { return size >= 0; }),
          "it makes a constant with a negative size");
  // Any byte but 0 is a true bool.
  const DType given = own_dtype(tensor.dtype);
  Tensor copy(given == DType::kBool ? DType::kU8 : given, shape);
  require(tensor.memory == MXC_HOST_MEMORY && (tensor.data != nullptr || copy.size() == 0),
          "it makes a constant of elements that are not in host memory");
  std::copy_n(static_cast<const std::byte*>(tensor.data), copy.byte_size(), copy.mutable_data());
  const Constant elements = copy.cast(given).cast(own_dtype(dtype));
  return insert(before, ops::kConstant, {}, {attr::kValue(elements)}).result();
}

void BuildingCall::replace(Value* value, Value* with) {
  require(value->type() == with->type(), "it replaces a value of type {} with one of type {}",
          value->type(), with->type());
  substitute(value, with);
}

}  // namespace mxc::host
