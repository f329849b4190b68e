// A plug-in that uses all of plugin.hpp, and that goes wrong on request.
#include <algorithm>
#include <mxc/plugin.hpp>
#include <vector>

#include "test/plugin/fault.h"

using namespace mxc::plugin;
using mxc::testing::has_fault;

namespace {

void misbehave(const Launch& launch) {
  auto* z = launch.result().data<float>();
  const int64_t count = launch.result().size();
  const auto* x = launch.operand(2).data<float>();
  if (has_fault("wrong")) {
    z[count - 1] += 0.1F;
  } else if (has_fault("slightly-wrong")) {
    z[0] *= 1.05F;
  } else if (has_fault("reads-past")) {
    z[0] += 0 * x[count];
  } else if (has_fault("writes-past")) {
    z[count] = x[count];
  } else if (has_fault("writes-before")) {
    z[-1] = 0;
  } else if (has_fault("writes-operand")) {
    const_cast<float*>(x)[0] += 1;
  } else if (has_fault("writes-past-scratch")) {
    launch.scratch<float>()[count] = 0;
  } else if (has_fault("throws")) {
    fail("out of\nluck");
  } else if (has_fault("throws-a-number")) {
    throw 7;  // NOLINT(bugprone-std-exception-baseclass)
  } else if (has_fault("throws-in-a-loop")) {
    launch.parallel_for(count, 100'000, [](int64_t, int64_t, int) { fail("in the loop"); });
  } else if (has_fault("nests-loops")) {
    launch.parallel_for(count, 100'000, [&](int64_t, int64_t, int) {
      launch.parallel_for(1, 1, [](int64_t, int64_t, int) {});
    });
  } else if (has_fault("mistakes-the-type")) {
    launch.operand(0).data<double>();
  } else if (has_fault("mistakes-the-operands")) {
    launch.operand(3);
  }
}

// k · x - y, by way of the scratch
void scaled_difference(const Launch& launch) {
  const auto* y = launch.operand(0).data<float>();
  const auto* x = launch.operand(2).data<float>();
  const auto k = static_cast<float>(launch.scalar(1));
  require(launch.state<int>() == launch.result().rank(), "the state is lost");
  auto* scaled = launch.scratch<float>();
  auto* z = launch.result().data<float>();
  const int64_t count = launch.result().size() - (has_fault("leaves-one-out") ? 1 : 0);
  launch.parallel_for(count, 100'000, [&](int64_t begin, int64_t end, int thread) {
    require(thread < launch.threads(), "there is no such thread");
    for (int64_t i = begin; i < end; ++i) {
      scaled[i] = k * x[i];
      z[i] = scaled[i] - y[i];
    }
  });
  misbehave(launch);
}

// pair_sums(x: T[n], bias: T[]?) {weights}: the weighted sums of pairs, and whether each is
// positive
void infer_pair_sums(const TypeRule& node) {
  const Value x = node.operand(0);
  require(x.rank() == 1 && node.reals("weights").size() == 2, "needs a vector and two weights");
  const Dim half = has_fault("invents-a-symbol") ? Dim(std::string("q")) : floordiv(x.dim(0), 2);
  node.need(equal(half * 2, x.dim(0)), "an even length");
  node.add_result(x.dtype(), {half});
  node.add_result(MXC_BOOL, {half});
}

void evaluate_pair_sums(const Launch& launch) {
  const auto* x = launch.operand(0).data<double>();
  const std::vector<double> weights = launch.node().reals("weights");
  const double sign = launch.node().integer("negate") != 0 ? -1 : 1;
  for (int64_t i = 0; i < launch.result(0).size(); ++i) {
    const double sum = sign * ((weights[0] * x[2 * i]) + (weights[1] * x[(2 * i) + 1]) +
                               (launch.has_operand(1) ? launch.scalar(1) : 0));
    launch.result(0).data<double>()[i] = sum;
    launch.result(1).data<int64_t>()[i] = sum > 0 ? 1 : 0;
  }
}

std::vector<Value> decompose_twice(const Builder& builder, const Node& node) {
  const Value x = node.operand(0);
  if (has_fault("decomposes-into-itself")) {
    return {builder.create("trial.twice", {x})};
  }
  if (has_fault("decomposes-into-its-result")) {
    return {builder.create("neg", {node.result()})};
  }
  if (has_fault("decomposes-into-another-type")) {
    return {builder.create("cast", {x}, "dtype = i32")};
  }
  if (has_fault("decomposes-into-nothing")) {
    return {};
  }
  return {builder.create("add", {x, x})};
}

Node first_of(const Graph& graph, std::string_view op) {
  const std::vector<Node> nodes = graph.nodes();
  const auto found = std::ranges::find(nodes, op, &Node::op);
  require(found != nodes.end(), "there is no such node");
  return *found;
}

// Puts neg(neg(x)) in the place of the operand of the softmax.
void negate_twice(const Graph& graph) {
  const Node softmax = first_of(graph, "softmax");
  const Node tanh = first_of(graph, "tanh");
  const Value x = softmax.operand(0);
  const Builder builder(softmax);
  require(softmax.integer("axis") == 1 && softmax.text("axis") == "1", "it misreads the axis");
  require(graph.users(x) == std::vector{softmax} && !graph.producer(tanh.operand(0)),
          "it misreads the graph");
  require(x.size(0) == MXC_UNKNOWN_SIZE && x.size(-1) == 5 &&
              softmax.proves(at_most(x.dim(0), x.dim(0) + 1)) &&
              !softmax.proves(at_most(x.dim(0), 5)),
          "it misreads the sizes");
  if (has_fault("pass-forges-a-handle")) {
    Value(softmax.call(), x.get() + 1000).dtype();
  } else if (has_fault("pass-mixes-handles")) {
    Value(softmax.call(), softmax.get()).dtype();
  } else if (has_fault("pass-keeps-a-handle")) {
    static const mxc_value kept = x.get();
    Value(softmax.call(), kept).dtype();
  } else if (has_fault("pass-uses-a-later-value")) {
    Builder(tanh).create("neg", {x});
  } else if (has_fault("pass-makes-a-cycle")) {
    graph.replace(tanh.result(), softmax.result());
  } else if (has_fault("pass-changes-a-type")) {
    graph.replace(x, builder.scalar(MXC_F32, 1));
  } else if (has_fault("pass-adds-a-guard")) {
    builder.create("reshape", {x}, "shape = [2, 5]");
  } else if (has_fault("pass-misspells")) {
    builder.create("softmax", {x}, "axes = 1");
  } else if (has_fault("pass-makes-a-yield")) {
    builder.create_node("yield", {x});
  } else if (has_fault("pass-is-wrong")) {
    graph.replace(x, builder.create("neg", {x}));
    return;
  }
  graph.replace(x, builder.create("neg", {builder.create("neg", {x})}));
}

}  // namespace

MXC_PLUGIN("trial", has_fault("other-version") ? "2.0" : "1.0", plugin) {
  require(!has_fault("cannot-start"), "it has no licence");
  plugin.rules(mxc::testing::kScaledDifferenceRule);
  if (has_fault("lacks-the-cpu")) {
    plugin.cuda_kernel("scaled-difference", scaled_difference);
  } else if (!has_fault("lacks-the-kernel")) {
    plugin.kernel("scaled-difference", scaled_difference)
        .needs("f32", all_f32)
        .needs("a better mood", [](const Node&) { return !has_fault("declines"); })
        .setup([](const Node& node) { return node.result().rank(); })
        .scratch([](const Launch& launch) { return launch.result().size() * 4; });
  }
  plugin.op("pair_sums", 1, 1)
      .attribute("weights", MXC_ATTRIBUTE_REALS)
      .optional_attribute("negate", MXC_ATTRIBUTE_BOOL)
      .type_rule(infer_pair_sums)
      .evaluate(evaluate_pair_sums);
  plugin.op("twice", 1)
      .onnx("org.trial", "Twice")
      .type_rule([](const TypeRule& node) {
        node.add_result(node.operand(0).dtype(), node.operand(0).shape());
      })
      .decompose(decompose_twice);
  if (std::getenv("TRIAL_PASS") != nullptr) {
    plugin.pass("negate-twice", "Negate twice", std::getenv("TRIAL_PASS"), negate_twice);
  }
}
