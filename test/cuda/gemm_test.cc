// What only the emulator shows of the implicit GEMM: its tiles, its launches and its traffic.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "ir/interpreter.h"
#include "ir/support/integers.h"
#include "ir/text/parser.h"
#include "kernels/cuda/backend.h"
#include "kernels/cuda/device/gpu.h"
#include "kernels/cuda/gemm/product_plan.h"
#include "runtime/session.h"
#include "test/cuda/emulator/emulator.h"
#include "test/support/tensors.h"

namespace mxc::testing {
namespace {

using Launches = std::vector<emulator::Launch>;

constexpr const char* kPlain =
    "strides = [1], dilations = [1], pads_before = [0], pads_after = [0]";

bool has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

class CudaGemm : public ::testing::Test {
 protected:
  // The smaller GPU takes the larger tiles for smaller products.
  void SetUp() override {
    emulator::reset({.machine = emulator::Machine::kSm86, .count_traffic = true});
  }
  void TearDown() override { emulator::reset(); }

  // Compares a graph with the interpreter, and returns its launches.
  static Launches run(const Module& module, const Tensors& inputs, double tolerance,
                      const cuda::BackendOptions& options = {}) {
    Session session(std::make_shared<const Model>(clone(module),
                                                  cuda::make_backend(cuda::open_gpu(), options)));
    emulator::clear_counters();
    EXPECT_TRUE(close(session.run(inputs), interpret(module, inputs), tolerance));
    return emulator::counters().launches;
  }

  static Launches run(const std::string& graph, double tolerance,
                      const cuda::BackendOptions& options = {}) {
    const Module module = parse(graph);
    Random random(1);
    return run(module, random_inputs(module, {}, random), tolerance, options);
  }

  static void expect_no_waste() {
    const emulator::Traffic traffic = emulator::counters().traffic();
    EXPECT_GT(traffic.global_sectors, 0);
    EXPECT_EQ(traffic.bank_conflicts(), 0) << emulator::counters().worst_lines();
    EXPECT_EQ(traffic.wasted_sectors(), 0) << emulator::counters().worst_lines();
  }
};

struct Form {
  const char* name;
  DType operands;
  DType result;
  double tolerance;
  bool tf32 = false;
};

std::ostream& operator<<(std::ostream& out, const Form& form) { return out << form.name; }

class CudaGemmForms : public CudaGemm, public ::testing::WithParamInterface<Form> {
 protected:
  // Along one axis, with every term of the epilogue. A step of the main loop takes 128 bytes.
  static Launches convolve(int rows, int columns, int taps, int tap_bytes) {
    const Form& form = GetParam();
    const int channels = tap_bytes / static_cast<int>(byte_width(form.operands));
    const std::string product =
        is_float(form.operands) ? fmt::format(
                                      "%w = constant {}[{}, {}, {}] random(1, -0.05, 0.05) "
                                      "%y = conv %x, %w, %b, %r",
                                      form.operands, columns, channels, taps)
                                : fmt::format(R"(%w = constant {0}[{1}, {2}, {3}] random(1, 0, 127)
                  %ws = constant {4}[{1}] random(2, 1e-3, 2e-3)  %scale = constant {4}[] [0.125]
                  %zero = constant {0}[] [2]  %wz = constant {0}[] [60]
                  %y = quantized_conv %x, %w, %b, %r, %scale, %ws, %zero, %wz)",
                                              form.operands, columns, channels, taps, form.result);
    return run(fmt::format(R"(graph(%x: {0}[1, {2}, {3}], %b: {1}[{4}], %r: {1}[1, {2}, {4}]) {{
                   {5} {{strides = [1], dilations = [1], pads_before = [{6}], pads_after = [0],
                         groups = 1, activation = relu}}
                   yield %y }})",
                           form.operands, form.result, rows, channels, columns, product, taps - 1),
               form.tolerance, {.tf32 = form.tf32});
  }

  static void expect_one_launch(const Launches& launches, int side, std::int64_t blocks) {
    ASSERT_EQ(launches.size(), 1);
    const std::string& kernel = launches[0].kernel;
    EXPECT_TRUE(has(kernel, fmt::format("TileShape<{},", side))) << kernel;
    EXPECT_EQ(has(kernel, "Tf32"), GetParam().tf32) << kernel;
    EXPECT_EQ(launches[0].blocks, blocks);
  }
};

// Each sum is longer than the tile's ring of stages, and each last tile is ragged.

TEST_P(CudaGemmForms, LargeTiles) {
  expect_one_launch(convolve((21 * 128) - 7, 112, 2, 224), 128, 21);
  EXPECT_EQ(emulator::counters().traffic().bank_conflicts(), 0)
      << emulator::counters().worst_lines();
}

TEST_P(CudaGemmForms, MediumTiles) {
  expect_one_launch(convolve((3 * 64) - 5, (7 * 64) - 16, 3, 192), 64, 21);
  expect_no_waste();
}

TEST_P(CudaGemmForms, SmallTiles) {
  expect_one_launch(convolve(49, 48, 7, 128), 32, 4);
  expect_no_waste();
}

TEST_P(CudaGemmForms, SplitsALongSumOfFewTiles) {
  const Launches launches = convolve(17, 48, 5, 1024 + 32);
  ASSERT_EQ(launches.size(), 2);
  EXPECT_EQ(launches[0].blocks, 2 * 5);
  EXPECT_EQ(launches[1].blocks, 2);
  expect_no_waste();
}

constexpr double kHalfTolerance = 4.0 / 1024;
INSTANTIATE_TEST_SUITE_P(Forms, CudaGemmForms,
                         ::testing::Values(Form{"f16", DType::kF16, DType::kF16, kHalfTolerance},
                                           Form{"bf16", DType::kBF16, DType::kBF16, 4.0 / 128},
                                           Form{"f32", DType::kF32, DType::kF32, 1e-5},
                                           Form{"tf32", DType::kF32, DType::kF32, kHalfTolerance,
                                                true},
                                           Form{"u8", DType::kU8, DType::kF32, 1e-5},
                                           Form{"i8", DType::kI8, DType::kF16, kHalfTolerance}),
                         ::testing::PrintToStringParamName());

TEST_F(CudaGemm, LargeTilesWriteColumnsThatAreNoVectors) {
  const Launches launches = run(R"(graph(%q: u8[2600, 16], %scale: f32[2600, 1]) {
      %w = constant i8[16, 101] random(1, -128, 127)  %ws = constant f32[101] random(2)
      %y = quantized_linear %q, %w, none, none, %scale, %ws  yield %y })",
                                1e-5);
  EXPECT_TRUE(has(launches.at(0).kernel, "TileShape<128,"));
}

TEST_F(CudaGemm, ATransposedConvolutionMultipliesNoZeros) {
  const auto shared_traffic = [](const std::string& weight, const std::string& window) {
    return run(fmt::format(
                   R"(graph(%x: f16[1, 64, 64]) {{ %w = constant f16[{}] random(1, -0.1, 0.1)
                   %y = convolve %x, %w {{{}, groups = 1}}  yield %y }})",
                   weight, window),
               kHalfTolerance)
        .at(0)
        .traffic()
        .shared_wavefronts;
  };
  EXPECT_EQ(shared_traffic("64, 32, 2",
                           "strides = [2], dilations = [1], pads_before = [0], "
                           "pads_after = [0], transposed = true"),
            shared_traffic("64, 64, 1", kPlain));
}

TEST_F(CudaGemm, AStemReadsItsChannelsFirstImageInPlace) {
  const Launches launches = run(R"(graph(%x: f16[1, 3, 20, 20]) {
      %w = constant f16[16, 3, 7, 7] random(1, -0.1, 0.1)
      %pixels = transpose %x {permutation = [0, 2, 3, 1]}
      %y = convolve %pixels, %w {strides = [2, 2], dilations = [1, 1], pads_before = [3, 3],
                                 pads_after = [3, 3], groups = 1}
      yield %y })",
                                kHalfTolerance);
  ASSERT_EQ(launches.size(), 2);
  EXPECT_TRUE(launches[0].kernel.starts_with("unfold_pixels"));
}

// A convolution of random geometry, in f32 and on integers.
std::string random_convolution(Random& random) {
  const bool transposed = random.integer(0, 1) == 1;
  const std::int64_t groups = random.integer(0, 3) == 0 ? 2 : 1;
  const std::int64_t channels = groups > 1 ? 16 : random.integer(1, 20);
  const std::int64_t columns = random.integer(groups > 1 ? 8 : 1, 12);
  Extents image{random.integer(1, 2)};
  Extents weight =
      transposed ? Extents{groups * channels, columns} : Extents{groups * columns, channels};
  Extents strides;
  Extents dilations;
  Extents before;
  Extents after;
  const std::int64_t rank = random.integer(1, 3);
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    const std::int64_t most = 5 - rank;
    weight.push_back(random.integer(1, most));
    strides.push_back(random.integer(1, most));
    dilations.push_back(random.integer(1, most));
    before.push_back(random.integer(transposed ? -most : 0, most));
    after.push_back(random.integer(transposed ? -most : 0, most));
    const std::int64_t reach = (weight.back() - 1) * dilations.back();
    const std::int64_t pads = before.back() + after.back();
    const std::int64_t shortest =
        transposed ? ceil_div(pads - reach, strides.back()) : reach - pads;
    image.push_back(std::max<std::int64_t>(shortest, 0) + random.integer(1, most));
  }
  image.push_back(groups * channels);
  return fmt::format(
      R"(graph(%x: f32{0}, %q: u8{0}) {{
      %w = constant f32{1} random(1, -0.1, 0.1)  %v = constant u8{1} random(2, 0, 255)
      %scale = constant f32[] [0.03125]  %zero = constant u8[] [1]
      %0 = convolve %x, %w {{{2}}}
      %1 = quantized_conv %q, %v, none, none, %scale, %scale, %zero, %zero {{{2}}}
      yield %0, %1 }})",
      image, weight,
      fmt::format("strides = {}, dilations = {}, pads_before = {}, pads_after = {}, groups = {}, "
                  "transposed = {}",
                  strides, dilations, before, after, groups, transposed));
}

TEST_F(CudaGemm, RandomGeometries) {
  emulator::reset({});
  Random random(1);
  for (int i = 0; i < 60 && !HasFailure(); ++i) {
    const std::string graph = random_convolution(random);
    SCOPED_TRACE(graph);
    run(graph, 1e-5);
  }
}

// With so many tiles, no sum is split for the sake of speed. 33,026 terms of 255 · 255 overflow.
TEST(CudaGemmPlan, SplitsTheSumsThatMayOverflow) {
  const auto splits = [](std::int64_t depth) {
    const Module module = parse(fmt::format(R"(graph(%q: u8[10000, {0}]) {{
        %w = constant i8[{0}, 1] splat(1)  %one = constant f32[] [1]
        %y = quantized_linear %q, %w, none, none, %one, %one  yield %y }})",
                                            depth));
    const Node& node = *module.graph->results()[0]->producer();
    const Bindings sizes;
    const Signature signature{.operands = {Layout::dense(DType::kU8, {10000, depth})},
                              .results = {Layout::dense(DType::kF32, {10000, 1})},
                              .bindings = sizes};
    return cuda::gemm::plan_product(node, cuda::gemm::ProductLayout(node), signature).gemm.splits;
  };
  EXPECT_EQ(splits(33024), 1);
  EXPECT_EQ(splits(33026), 2);
  EXPECT_EQ(splits(70000), 3);
}

TEST_F(CudaGemm, SumsBeyond32BitsAreExact) {
  const Module module = parse(R"(graph(%q: u8[2, 40000], %zero: u8[2, 1]) {
      %w = constant i8[40000, 3] random(1, -128, -120)  %wz = constant i8[3] [127, 0, -128]
      %one = constant f32[] [1]
      %y = quantized_linear %q, %w, none, none, %one, %one, %zero, %wz  yield %y })");
  run(module,
      {tensor(DType::kU8, {2, 1}, {255, 1}).broadcast_to({2, 40000}),
       tensor(DType::kU8, {2, 1}, {2, 254})},
      0);
}

// These round in their own type, which the CPU back end does not.
TEST_F(CudaGemm, QuantizesTokensExactlyInOneLaunch) {
  for (const DType dtype : {DType::kF16, DType::kBF16, DType::kF32}) {
    for (const int length : {301, 768}) {
      const Module module =
          parse(fmt::format("graph(%x: {}[6, {}]) {{ %0, %1, %2 = quantize_dynamic %x {{per = "
                            "row}} yield %0, %1, %2 }}",
                            dtype, length));
      Random random(1);
      std::vector<double> values;
      for (const double magnitude : {1.0, 0.0, 1e-6, 1e-37, 300.0, 6e4}) {
        for (int i = 0; i < length; ++i) {
          values.push_back(magnitude * random.real(-0.3, 1));
        }
      }
      EXPECT_EQ(run(module, {tensor(dtype, {6, length}, values)}, 0).size(), 1);
    }
    expect_no_waste();
  }
}

}  // namespace
}  // namespace mxc::testing
