#include "test/kernels/suite.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <limits>

#include "ir/interpreter.h"
#include "ir/text/parser.h"
#include "runtime/session.h"
#include "test/kernels/fenced_run.h"
#include "test/kernels/guarded_backend.h"
#include "test/support/tensors.h"

namespace mxc::testing {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
// The first four are the ones that Inputs::kSomeSpecial uses. For integers, these saturate.
constexpr std::array kEdges{kNan, kInfinity, -kInfinity, 0.0,  -0.0, 1.0,  -1.0,  0.5,  -2.5,
                            3.0,  -7.0,      1e-20,      88.5, 89.0, -30., -200., 3e38, -3e38};

Tensor with_edges(const Tensor& input, Inputs kind, Random& random) {
  std::vector<double> values = input.values<double>();
  if (kind == Inputs::kAllSpecial) {
    std::ranges::generate(values, [&] { return kEdges.at(random.bits() % kEdges.size()); });
  } else if (kind == Inputs::kSomeSpecial && is_float(input.dtype()) && !values.empty()) {
    for (const double edge : std::span(kEdges).first(4)) {
      values[random.bits() % values.size()] = edge;
    }
  }
  return tensor(input.dtype(), input.shape(), values);
}

struct Trial {
  std::string sizes;
  Tensors inputs;
  Tensors expected;
};

std::vector<Trial> trials_of(const KernelCase& test, const Module& module) {
  Random random(1);
  std::vector<Trial> trials;
  for (const Bindings& sizes : test.sizes) {
    Tensors inputs = random_inputs(module, sizes, random);
    for (Tensor& input : inputs) {
      input = with_edges(input, test.inputs, random);
    }
    trials.push_back({.sizes = fmt::format("{}", sizes),
                      .inputs = inputs,
                      .expected = interpret(module, inputs)});
  }
  return trials;
}

}  // namespace

std::vector<Bindings> sizes_of_n(const std::vector<std::int64_t>& values) {
  std::vector<Bindings> sizes;
  sizes.reserve(values.size());
  for (const std::int64_t value : values) {
    sizes.push_back({{"n", value}});
  }
  return sizes;
}

TEST_P(KernelSuite, MatchesTheInterpreter) {
  const KernelCase& test = GetParam();
  const Module module = parse(fmt::format("graph({}) {{\n{}\n}}", test.arguments, test.body));
  const std::vector<Trial> trials = trials_of(test, module);
  for (const std::shared_ptr<const Backend>& backend : backends_under_test()) {
    const auto model = std::make_shared<const Model>(clone(module), guarded(backend));
    EXPECT_EQ(model->fallback_ops(), FallbackOps());
    for (const int threads : {1, 3}) {
      // The guards are checked on the host, after each kernel, so they cannot be replayed.
      Session session(model, {.threads = threads, .replay = false});
      for (const Trial& trial : trials) {
        ASSERT_TRUE(close(session.run(trial.inputs), trial.expected, test.tolerance))
            << "on " << backend->name() << " with " << threads << " threads at " << trial.sizes
            << '\n'
            << model->plan_text();
      }
    }
    if (backend->open_stream(1)->device() == nullptr) {
      Session session(std::make_shared<const Model>(clone(module), backend), {.threads = 1});
      for (const Trial& trial : trials) {
        ASSERT_TRUE(close(run_fenced(session, trial.inputs), trial.expected, test.tolerance))
            << "in fenced buffers on " << backend->name() << " at " << trial.sizes;
      }
    }
  }
}

}  // namespace mxc::testing
