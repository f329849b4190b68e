// What only the emulator shows of attention and rope: geometry, skipped products and traffic.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <functional>
#include <limits>
#include <string>

#include "ir/interpreter.h"
#include "ir/text/parser.h"
#include "kernels/cuda/backend.h"
#include "kernels/cuda/device/gpu.h"
#include "runtime/session.h"
#include "test/cuda/emulator/emulator.h"
#include "test/support/tensors.h"

namespace mxc::testing {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kLowest = std::numeric_limits<float>::lowest();

struct Form {
  double tolerance() const {
    return dtype == DType::kF32 && !tf32 ? 1e-5 : 2 * machine_epsilon(tf32 ? DType::kF16 : dtype);
  }

  DType dtype;
  bool tf32 = false;
};

std::ostream& operator<<(std::ostream& out, const Form& form) {
  return out << (form.tf32 ? "tf32" : fmt::to_string(form.dtype));
}

struct Problem {
  std::int64_t heads = 1;
  std::int64_t queries = 0;
  std::int64_t keys = 0;
  std::int64_t features = 0;
};

// The number for a query and a key.
using Pattern = std::function<double(std::int64_t, std::int64_t)>;

Tensor table_of(DType dtype, const Problem& problem, const Pattern& pattern) {
  std::vector<double> values;
  for (std::int64_t query = 0; query < problem.queries; ++query) {
    for (std::int64_t key = 0; key < problem.keys; ++key) {
      values.push_back(pattern(query, key));
    }
  }
  return tensor(dtype, {problem.queries, problem.keys}, values);
}

// For an operand with one head.
void plant(Tensor& operand, std::int64_t position, std::int64_t feature, double value) {
  std::vector<double> values = operand.values<double>();
  values.at((position * operand.shape().back()) + feature) = value;
  operand = tensor(operand.dtype(), operand.shape(), values);
}

// Measured by what the two products read from shared memory.
std::int64_t product_work(const emulator::Launch& launch) {
  std::int64_t wavefronts = 0;
  for (const auto& [line, traffic] : launch.lines) {
    wavefronts += line.find("products.cuh") != std::string::npos ? traffic.shared_wavefronts : 0;
  }
  return wavefronts;
}

class CudaAttention : public ::testing::TestWithParam<Form> {
 protected:
  void SetUp() override { emulator::reset({.count_traffic = true}); }
  void TearDown() override { emulator::reset(); }

  Tensors operands_of(const Problem& problem) {
    Tensors operands;
    for (const std::int64_t length : {problem.queries, problem.keys, problem.keys}) {
      operands.push_back(
          random_tensor(GetParam().dtype, {1, length, problem.heads, problem.features}, random_));
    }
    return operands;
  }

  // Compares an op on the inputs %0, %1, ... with the interpreter, and returns its launches.
  static std::vector<emulator::Launch> launches_of(const std::string& op, const Tensors& inputs,
                                                   double tolerance = GetParam().tolerance()) {
    std::string arguments;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      arguments += fmt::format("{}%{}: {}", i == 0 ? "" : ", ", i, inputs[i].type());
    }
    const Module module = parse(fmt::format("graph({}) {{ %y = {}  yield %y }}", arguments, op));
    Session session(std::make_shared<const Model>(
        clone(module), cuda::make_backend(cuda::open_gpu(), {.tf32 = GetParam().tf32})));
    emulator::clear_counters();
    EXPECT_TRUE(close(session.run(inputs), interpret(module, inputs), tolerance)) << op;
    return emulator::counters().launches;
  }

  // For an op of one launch.
  static emulator::Launch run(const std::string& op, const Tensors& inputs,
                              double tolerance = GetParam().tolerance()) {
    const std::vector<emulator::Launch> launches = launches_of(op, inputs, tolerance);
    EXPECT_EQ(launches.size(), 1);
    return launches.at(0);
  }

  // The table is a mask if it holds bools, and else a bias.
  static emulator::Launch attend(Tensors operands, const Tensor& table,
                                 double masked_score = -kInfinity) {
    operands.push_back(table);
    return run(fmt::format("attention %0, %1, %2, {}%3 {{scale = 0.0625, masked_score = {:e}}}",
                           table.dtype() == DType::kBool ? "none, " : "", masked_score),
               operands);
  }

 private:
  Random random_{1};
};

// Its warps share out the keys, and take three steps of 128.
constexpr Problem kFewQueries{.queries = 16, .keys = 384, .features = 8};
constexpr std::int64_t kStep = 128;

TEST_P(CudaAttention, SkipsTheKeysThatAMaskRulesOut) {
  const Tensors operands = operands_of(kFewQueries);
  const auto work = [&](std::int64_t first, std::int64_t end, double masked_score) {
    const auto window = [&](auto, std::int64_t key) { return key >= first && key < end; };
    return product_work(
        attend(operands, table_of(DType::kBool, kFewQueries, window), masked_score));
  };
  const std::int64_t all = work(0, 3 * kStep, -kInfinity);
  const std::int64_t step = all - work(0, 2 * kStep, -kInfinity);
  EXPECT_GT(step, all / 4);
  EXPECT_EQ(work(0, kStep, kLowest), all - (2 * step));
  EXPECT_EQ(work(0, kStep, -10000), all - (2 * step));
  EXPECT_EQ(work(kStep, 2 * kStep, -kInfinity), all - (2 * step));
  // Until a key is seen, finite masked scores may be the largest of their row.
  EXPECT_EQ(work(kStep, 2 * kStep, kLowest), all - step);
  EXPECT_EQ(work(0, 0, kLowest), all);
  EXPECT_EQ(work(0, kStep, -20), all);
}

TEST_P(CudaAttention, SkipsAboveTheDiagonalOfACausalBias) {
  emulator::reset({.machine = emulator::Machine::kSm86, .count_traffic = true});
  const Problem problem{.heads = 7, .queries = 256, .keys = 256, .features = 2};
  const Tensors operands = operands_of(problem);
  const auto work = [&](double above) {
    const auto causal = [&](std::int64_t query, std::int64_t key) {
      return key <= query ? 0 : above;
    };
    return static_cast<double>(
        product_work(attend(operands, table_of(DType::kF32, problem, causal))));
  };
  // Ten of the sixteen squares of 64 touch the diagonal or lie below it.
  EXPECT_NEAR(work(kLowest) / work(-1), 10.0 / 16, 0.03);
}

TEST_P(CudaAttention, SkipsTheDistancesThatABiasRulesOut) {
  const Problem problem{.queries = 16, .keys = 3 * kStep, .features = 8};
  const auto work = [&](double far) {
    // Only keys of the first step are that far from a query.
    const Tensor bias = table_of(
        DType::kF32, {.queries = 1, .keys = problem.queries + problem.keys - 1},
        [&](auto, std::int64_t distance) { return distance >= (2 * kStep) + 15 ? 0 : far; });
    Tensors operands = operands_of(problem);
    operands.push_back(bias);
    return product_work(run(R"(relative_attention %0, %1, %2, none, none, none, none, none, none,
                               none, %3 {scale = 0.0625})",
                            operands));
  };
  EXPECT_LT(2 * work(-kInfinity), work(-1));
}

TEST_P(CudaAttention, KeepsWhatALowBiasDoesNotRuleOut) {
  const auto bias = [](double low) {
    return table_of(DType::kF32, kFewQueries,
                    [=](auto, std::int64_t key) { return key < kStep ? 0 : low; });
  };
  for (const std::size_t operand : {1, 2}) {
    for (const double special : {kNan, kInfinity, -kInfinity}) {
      // The first and the last element of a step.
      for (const auto& [key, feature] : {std::pair{kStep, 0}, {(3 * kStep) - 1, 7}}) {
        Tensors operands = operands_of(kFewQueries);
        plant(operands[operand], key, feature, special);
        attend(operands, bias(-kInfinity));
      }
    }
  }
  constexpr std::int64_t kLateKey = (2 * kStep) + 37;
  // A product that outweighs the bias, by way of the key and of the query.
  for (const auto& [query, key] : {std::pair{2.0, 16384.0}, {4096.0, 8.0}}) {
    Tensors operands = operands_of(kFewQueries);
    plant(operands[0], 5, 0, query);
    plant(operands[1], kLateKey, 0, key);
    attend(operands, bias(-1000));
  }
  // One score that counts, which is not the first of its lane.
  for (const double lone : {3.0, kNan}) {
    attend(operands_of(kFewQueries),
           table_of(DType::kF32, kFewQueries, [&](std::int64_t query, std::int64_t key) {
             const double rest = key < kStep ? 0 : -kInfinity;
             return query == 10 && key == kLateKey ? lone : rest;
           }));
  }
}

TEST_P(CudaAttention, TakesFewerQueriesInABlockUntilTheGpuIsFull) {
  emulator::reset({.machine = emulator::Machine::kSm86});
  const auto blocks = [&](std::int64_t heads) {
    const Problem problem{.heads = heads, .queries = 61, .keys = 135, .features = 4};
    const auto stripes = [](std::int64_t query, std::int64_t key) { return (query + key) % 3; };
    return attend(operands_of(problem), table_of(DType::kBool, problem, stripes)).blocks;
  };
  // There are 28 multiprocessors.
  EXPECT_EQ(blocks(28), 28);
  EXPECT_EQ(blocks(14), 14 * 2);
  EXPECT_EQ(blocks(3), 3 * 4);
}

TEST_P(CudaAttention, HasNoBankConflictsAndWastesNoSectors) {
  for (const std::int64_t features : {32, 64, 128}) {
    for (const std::int64_t keys : {32, 64, 192}) {
      const Problem problem{.queries = 64, .keys = keys, .features = features};
      const auto padding = [](auto, std::int64_t key) { return key < 60 ? 0 : -kInfinity; };
      const emulator::Traffic traffic =
          attend(operands_of(problem), table_of(GetParam().dtype, problem, padding)).traffic();
      EXPECT_GT(traffic.shared_wavefronts, 0);
      EXPECT_EQ(traffic.bank_conflicts(), 0) << emulator::counters().worst_lines();
      EXPECT_EQ(traffic.wasted_sectors(), 0) << emulator::counters().worst_lines();
    }
  }
}

TEST_P(CudaAttention, SizesAPackedGridByItsRowsAndNotByTheLongestSequence) {
  Tensors operands = operands_of({.heads = 3, .queries = 200, .keys = 40, .features = 32});
  for (Tensor& operand : operands) {
    operand = operand.reshaped(Extents(operand.shape().begin() + 1, operand.shape().end()));
  }
  operands.push_back(i64({5}, {0, 1, 131, 131, 200}));
  operands.push_back(i64({5}, {0, 8, 30, 33, 40}));
  const emulator::Launch launch =
      run("packed_attention %0, %1, %2, %3, %4 {longest = 100000, scale = 0.0625}", operands);
  EXPECT_EQ(launch.blocks, 3 * ((200 / 64) + 4));
  EXPECT_EQ(launch.traffic().bank_conflicts(), 0) << emulator::counters().worst_lines();
}

TEST_P(CudaAttention, MultipliesOnlyByThePositionsInReach) {
  const Problem problem{.queries = 16, .keys = 17, .features = 32};
  const auto work = [&](double first_row, double step) {
    std::vector<double> rows{first_row};
    while (std::ssize(rows) < problem.queries + problem.keys - 1) {
      rows.push_back(rows.back() + step);
    }
    Tensors operands = operands_of(problem);
    operands.push_back(operands_of({.queries = 512, .features = 32})[0].reshaped({1, 512, 32}));
    operands.push_back(i64({std::ssize(rows)}, rows));
    const std::vector<emulator::Launch> launches = launches_of(
        "relative_attention %0, %1, %2, none, none, none, %3, %4, %3, %4 {scale = 0.0625}",
        operands);
    EXPECT_EQ(launches.size(), 2);
    EXPECT_EQ(launches.at(0).traffic().bank_conflicts(), 0) << emulator::counters().worst_lines();
    return product_work(launches.at(0));
  };
  // They reach 32 rows, and all 512.
  EXPECT_LT(4 * work(256, 1), work(0, 16));
}

TEST_P(CudaAttention, RoundsToTf32OnlyWhenAsked) {
  const Problem problem{.queries = 1, .keys = 1, .features = 8};
  const std::string kernel = run("attention %0, %1, %2 {scale = 1.0}", operands_of(problem)).kernel;
  EXPECT_EQ(kernel.find("Tf32") != std::string::npos, GetParam().tf32) << kernel;
}

TEST_P(CudaAttention, RopeMovesWholeVectors) {
  const Problem problem{.heads = 4, .queries = 16, .keys = 16, .features = 64};
  const emulator::Launch launch =
      run("rope %0, %1, %2", operands_of(problem), 2 * GetParam().tolerance());
  constexpr std::int64_t kBytesOfAThread = 32;
  EXPECT_EQ(launch.blocks * launch.threads * kBytesOfAThread, operands_of(problem)[0].byte_size());
  EXPECT_EQ(launch.traffic().wasted_sectors(), 0) << emulator::counters().worst_lines();
}

INSTANTIATE_TEST_SUITE_P(Forms, CudaAttention,
                         ::testing::Values(Form{DType::kF16}, Form{DType::kBF16}, Form{DType::kF32},
                                           Form{.dtype = DType::kF32, .tf32 = true}),
                         ::testing::PrintToStringParamName());

TEST(CudaAttentionRefusal, NamesWideHeadsAndDoubles) {
  const auto refusal = [](const char* type) {
    const Module module = parse(fmt::format(
        "graph(%x: {}) {{ %y = attention %x, %x, %x {{scale = 1.0}}  yield %y }}", type));
    return cuda::make_backend(nullptr)
        ->refusal(*module.graph->results()[0]->producer())
        .value_or("");
  };
  EXPECT_EQ(refusal("f16[b, s, h, 128]"), "");
  EXPECT_EQ(refusal("f16[b, s, h, 129]"),
            "its heads have 129 features, and the kernel takes at most 128");
  EXPECT_EQ(refusal("f16[b, s, h, d]"),
            "its heads have d features, and the kernel takes at most 128");
  EXPECT_EQ(refusal("f64[b, s, h, 8]"), "it has no kernel for f64");
  EXPECT_EQ(refusal("f16[b, 1073741824, h, 8]"),
            "the number of queries is 1073741824, and the kernel takes at most 1073741823");
}

}  // namespace
}  // namespace mxc::testing
