// The type rule, the decomposition and the evaluator of an op that a plug-in defines.
#pragma once

#include <string_view>
#include <utility>

#include "plugin/call.h"

namespace mxc::host {

Types infer_by_plugin(Inference& in);
Values decompose_by_plugin(Builder& builder, const Node& node);
Tensors evaluate_by_plugin(const Evaluation& run);

class TypeRuleCall final : public Call {
 public:
  TypeRuleCall(const Node& subject, Inference& in) : Call(&subject), in_(&in) {}

  void need(std::string_view condition, std::string_view reason);
  void add_result(mxc_dtype dtype, std::string_view shape);
  const Types& results() const { return results_; }

 private:
  Inference* in_;
  Types results_;
};

}  // namespace mxc::host
