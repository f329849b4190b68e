#include "plugin/op_calls.h"

#include <algorithm>
#include <set>

#include "ir/evaluation.h"
#include "ir/inference.h"
#include "ir/support/names.h"
#include "plugin/building_call.h"
#include "plugin/kernel_call.h"
#include "plugin/plugin.h"
#include "plugin/tensors.h"

namespace mxc::host {
namespace {

// An Inference keeps a view of each reason, which outlives the call.
std::string_view intern(std::string text) {
  static std::mutex mutex;
  static auto* const texts = new std::set<std::string>();
  const std::scoped_lock lock(mutex);
  return *texts->insert(std::move(text)).first;
}

DType wide_dtype(DType dtype) {
  if (is_float(dtype)) {
    return DType::kF64;
  }
  return dtype == DType::kU64 ? dtype : DType::kI64;
}

class DecompositionCall final : public BuildingCall {
 public:
  DecompositionCall(const Node& node, Builder& builder)
      : BuildingCall(&node), builder_(&builder), results_(node.results().size()) {}

  const Values& results() const { return results_; }

 private:
  void require_no_result(const Value* value) const {
    require(value == nullptr || value->producer() != &subject(),
            "it uses a result of the node that it replaces");
  }

  Node& insert(const Node& before, const Op& op, const Values& operands,
               const Attributes& attributes) override {
    require(&before == &subject(), "its nodes must go in front of its subject");
    std::ranges::for_each(operands, [&](const Value* operand) { require_no_result(operand); });
    // So decomposing comes to an end, and needs no other plug-in.
    const PluginOp& own = *plugin_op(subject().op());
    const PluginOp* added = plugin_op(op);
    require(added == nullptr || (added->plugin == own.plugin && added->number < own.number),
            "it uses {}, which its plug-in does not define before it", op.name);
    return builder_->create_node(op, operands, attributes);
  }

  void substitute(Value* value, Value* with) override {
    require(value->producer() == &subject(), "it may replace only its subject's results");
    require_no_result(with);
    results_[value->index()] = with;
  }

  Builder* builder_;
  Values results_;
};

}  // namespace

void TypeRuleCall::need(std::string_view condition, std::string_view reason) {
  in_->need(parse_condition(condition), intern(plain_or_quoted(reason)));
}

void TypeRuleCall::add_result(mxc_dtype dtype, std::string_view shape) {
  results_.push_back({.dtype = own_dtype(dtype), .shape = parse_shape(shape)});
  // An operand's own dimension is a size already, though that may not be provable.
  for (const Dim& dim : results_.back().shape) {
    const auto has_dim = [&](const Value* operand) {
      return operand != nullptr && std::ranges::count(operand->shape(), dim) > 0;
    };
    if (std::ranges::none_of(subject().operands(), has_dim)) {
      in_->need_sizes({&dim, 1});
    }
  }
}

// The node does not exist yet. The rule sees a stand-in, which has no results and is in no list.
Types infer_by_plugin(Inference& in) {
  Graph graph;
  Values operands(in.operand_count());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    operands[i] = in.has(i) ? graph.add_argument(in.operand(i)) : nullptr;
  }
  const Node stand_in(graph, in.op(), operands, in.attributes(), {}, {}, {});
  TypeRuleCall call(stand_in, in);
  call.invoke(plugin_op(in.op())->definition.type_rule);
  require(!call.results().empty(), "its type rule gives no result");
  return call.results();
}

Values decompose_by_plugin(Builder& builder, const Node& node) {
  return with_context([&] { return fmt::format("the decomposition of {}", node.op().name); },
                      [&] {
                        DecompositionCall call(node, builder);
                        call.invoke(plugin_op(node.op())->definition.decompose);
                        require(std::ranges::count(call.results(), nullptr) == 0,
                                "it gives too few results");
                        return call.results();
                      });
}

Tensors evaluate_by_plugin(const Evaluation& run) {
  const Node& node = run.node();
  Tensors operands;
  std::vector<mxc_tensor> given;
  for (const Tensor& operand : run.operands()) {
    if (!operand.defined()) {
      given.emplace_back();
      continue;
    }
    const Tensor& wide = operands.emplace_back(operand.cast(wide_dtype(operand.dtype())));
    given.push_back(public_tensor(wide.dtype(), wide.shape(), wide.data()));
  }
  Tensors results;
  std::vector<mxc_tensor> wanted;
  for (const Value* result : node.results()) {
    Tensor& wide = results.emplace_back(wide_dtype(result->dtype()), run.resolve(result->shape()));
    wanted.push_back(public_tensor(wide.dtype(), wide.shape(), wide.mutable_data(), 0));
  }
  KernelCall call(node, KernelCall::Stage::kEvaluation);
  call.describe(std::move(given), std::move(wanted));
  with_context([] { return "its evaluator fails"; },
               [&] { call.invoke(plugin_op(node.op())->definition.evaluate); });
  for (const Value* result : node.results()) {
    results[result->index()] = results[result->index()].cast(result->dtype());
  }
  return results;
}

}  // namespace mxc::host
