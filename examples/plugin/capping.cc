// A new op, capping.soft_cap(x) = cap · tanh(x / cap), its kernel, and a pass that finds it.
#include <cmath>
#include <mxc/plugin.hpp>
#include <optional>
#include <vector>

using namespace mxc::plugin;

namespace {

void infer(const TypeRule& node) {
  require(node.real("cap") > 0, "the cap must be positive");
  node.add_result(node.operand(0).dtype(), node.operand(0).shape());
}

// This is what the op means. It runs wherever the kernel does not.
std::vector<Value> decompose(const Builder& builder, const Node& node) {
  const Value x = node.operand(0);
  const Value cap = builder.scalar(x.dtype(), node.real("cap"));
  return {builder.create("mul", {builder.create("tanh", {builder.create("div", {x, cap})}), cap})};
}

void soft_cap(const Launch& launch) {
  const auto* x = launch.operand(0).data<float>();
  auto* y = launch.result().data<float>();
  const auto cap = static_cast<float>(launch.node().real("cap"));
  constexpr int64_t kCycles = 40;
  launch.parallel_for(launch.result().size(), kCycles, [=](int64_t begin, int64_t end, int) {
    for (int64_t i = begin; i < end; ++i) {
      y[i] = cap * std::tanh(x[i] / cap);
    }
  });
}

// The node's second operand, if that is a constant without axes; or else 0.
double factor_of(const Node& node) {
  const std::optional<Tensor> factor = node.operand(1).constant();
  return factor && factor->rank() == 0 ? factor->number(0) : 0;
}

void find_soft_caps(const Graph& graph) {
  for (const Node& mul : graph.nodes()) {
    const auto tanh = mul.op() == "mul" ? graph.producer(mul.operand(0)) : std::nullopt;
    const auto div = tanh && tanh->op() == "tanh" ? graph.producer(tanh->operand(0)) : std::nullopt;
    if (div && div->op() == "div" && factor_of(mul) > 0 && factor_of(*div) == factor_of(mul)) {
      const std::string attributes = "cap = " + to_text(factor_of(mul));
      graph.replace(mul.result(),
                    Builder(mul).create("capping.soft_cap", {div->operand(0)}, attributes));
    }
  }
}

}  // namespace

MXC_PLUGIN("capping", "1.0", plugin) {
  plugin.op("soft_cap", 1)
      .attribute("cap", MXC_ATTRIBUTE_REAL)
      .onnx("com.example", "SoftCap")
      .type_rule(infer)
      .decompose(decompose);
  plugin.kernel("soft_cap", soft_cap).needs("f32", all_f32);
  plugin.pass("find-soft-caps", "Find cap * tanh(x / cap)", "simplify", find_soft_caps);
}
