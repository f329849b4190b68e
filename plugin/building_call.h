// A call that makes nodes: a decomposition or a pass.
#pragma once

#include <span>
#include <string_view>

#include "ir/builder.h"
#include "plugin/call.h"

namespace mxc::host {

class BuildingCall : public Call {
 public:
  using Call::Call;

  const Node& create(const Node& before, std::string_view op_name,
                     std::span<const mxc_value> operands, std::string_view attributes);
  Value* create_constant(const Node& before, const mxc_tensor& tensor, mxc_dtype dtype);
  void replace(Value* value, Value* with);

 private:
  // They raise an Error, before anything has changed, unless the graph stays in SSA form.
  virtual Node& insert(const Node& before, const Op& op, const Values& operands,
                       const Attributes& attributes) = 0;
  virtual void substitute(Value* value, Value* with) = 0;
};

}  // namespace mxc::host
