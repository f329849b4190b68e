// Weights are packed by the runs that first need them, and no result shows when that was.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <barrier>
#include <latch>
#include <thread>

#include "ir/builder.h"
#include "ir/interpreter.h"
#include "ir/ops/control.h"
#include "ir/ops/matmul.h"
#include "ir/ops/source.h"
#include "test/runtime/models.h"
#include "test/support/errors.h"
#include "test/support/tensors.h"

namespace mxc::testing {
namespace {

Tensor random_matrix(std::int64_t rows, std::int64_t columns) {
  const std::string text = fmt::format(
      "graph() {{ %x = constant f32[{}, {}] random(7, -0.1, 0.1)  yield %x }}", rows, columns);
  return interpret(parse(text), {}).front();
}

// Large enough for its first use to do without the packed form.
std::string large_linear(std::int64_t depth, std::int64_t columns, bool transposed) {
  return fmt::format(R"(graph(%x: f32[n, {0}], %residual: f32[n, {1}]) {{
      %w = constant f32[{2}, {3}] weight(0)
      %bias = constant f32[{1}] random(2)
      %y = linear %x, %w, %bias, %residual {{activation = gelu, transposed_weight = {4}}}
      yield %y }})",
                     depth, columns, transposed ? columns : depth, transposed ? depth : columns,
                     transposed);
}

void expect_equal_runs(const Module& module, const Tensors& inputs) {
  const Tensors expected = interpret(module, inputs);
  for (const std::string& name : cpu::instruction_sets()) {
    for (const int threads : {1, 3}) {
      SCOPED_TRACE(fmt::format("{} with {} threads", name, threads));
      Session session(std::make_shared<const Model>(clone(module),
                                                    cpu::make_backend({.instruction_set = name})),
                      {.threads = threads});
      const Tensors first = session.run(inputs);
      EXPECT_TRUE(close(first, expected, 1e-4));
      EXPECT_TRUE(identical(session.run(inputs).front(), first.front()));
    }
  }
}

TEST(LazyWeights, TheFirstRunGivesTheBitsOfLaterOnes) {
  using Sizes = std::array<std::int64_t, 3>;
  for (const auto [rows, depth, columns] :
       {Sizes{1, 257, 259}, {1, 1601, 67}, {7, 3, 22001}, {5, 9400, 7}, {515, 771, 87}}) {
    for (const bool transposed : {false, true}) {
      SCOPED_TRACE(fmt::format("{}×{}×{}, transposed: {}", rows, depth, columns, transposed));
      expect_equal_runs(parse_with_weights(large_linear(depth, columns, transposed)),
                        {random_matrix(rows, depth), random_matrix(rows, columns)});
    }
  }
}

TEST(LazyWeights, SessionsMayRaceToTheFirstUse) {
  constexpr int kSessions = 4;
  const std::string text = large_linear(300, 500, false);
  const Tensors inputs{random_matrix(9, 300), random_matrix(9, 500)};
  const Tensor expected = Session(model_of(text)).run(inputs).front();
  for (int round = 0; round < 5; ++round) {
    const std::shared_ptr<const Model> model = model_of(text);
    std::barrier start(kSessions);
    std::vector<std::jthread> callers(kSessions);
    for (int caller = 0; caller < kSessions; ++caller) {
      callers[caller] = std::jthread([&, caller] {
        Session session(model, {.threads = 1 + (caller % 2)});
        start.arrive_and_wait();
        if (caller == round) {
          session.pack_weights();
        }
        for (int run = 0; run < 2; ++run) {
          EXPECT_TRUE(identical(session.run(inputs).front(), expected));
        }
      });
    }
  }
}

constexpr std::int64_t kSide = 64;

std::shared_ptr<const Model> product_with(const std::function<Tensor()>& recipe) {
  Module module{.input_names = {"x"}, .output_names = {"y"}};
  Builder builder(*module.graph);
  Value* x = module.graph->add_argument({.shape = {kSide, kSide}});
  Value* weight = ops::constant(builder, Constant::deferred(DType::kF32, {kSide, kSide}, recipe));
  ops::yield(builder, {ops::matmul(builder, x, weight)});
  return std::make_shared<const Model>(std::move(module), cpu::make_backend());
}

TEST(LazyWeights, OneOfManyCallersLoadsAWeight) {
  std::atomic<int> loads = 0;
  const std::shared_ptr<const Model> model = product_with([&] {
    ++loads;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));  // The others arrive meanwhile.
    return Tensor(DType::kF32, {kSide, kSide});
  });
  EXPECT_EQ(loads, 0);
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] { Session(model, {.threads = 2}).pack_weights(); });
  }
  callers.clear();
  EXPECT_EQ(loads, 1);
}

TEST(LazyWeights, AChildThatIsForkedDuringPackingCanUseTheWeight) {
  std::latch packing(1);
  const std::shared_ptr<const Model> model = product_with([&] {
    packing.count_down();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));  // The fork begins meanwhile.
    return Tensor(DType::kF32, {kSide, kSide});
  });
  const auto pack = [&] { Session(model, {.threads = 1}).pack_weights(); };
  const std::jthread packer(pack);
  packing.wait();
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    pack();
    _exit(0);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

TEST(LazyWeights, ARunThatCannotPackLeavesTheSessionUsable) {
  const Tensors inputs{random_matrix(kSide, kSide)};
  bool short_of_memory = true;
  Session session(product_with([&] {
                    if (short_of_memory) {
                      fail(ErrorKind::kResource, "out of memory");
                    }
                    return inputs.front();
                  }),
                  {.threads = 2});
  EXPECT_TRUE(raises([&] { session.run(inputs); }, "out of memory", ErrorKind::kResource));
  EXPECT_TRUE(raises([&] { session.pack_weights(); }, "out of memory", ErrorKind::kResource));
  short_of_memory = false;
  EXPECT_TRUE(close(session.run(inputs), interpret(session.model().module(), inputs), 1e-5));
}

}  // namespace
}  // namespace mxc::testing
