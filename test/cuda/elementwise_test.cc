// What the suite does not show of the elementwise and movement kernels: which kernel runs, its
// traffic, its faults and its refusals.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <memory>
#include <string>

#include "ir/interpreter.h"
#include "ir/text/parser.h"
#include "kernels/cuda/backend.h"
#include "kernels/cuda/device/gpu.h"
#include "kernels/cuda/strides.h"
#include "runtime/session.h"
#include "test/cuda/emulator/emulator.h"
#include "test/support/errors.h"
#include "test/support/tensors.h"

namespace mxc::testing {
namespace {

std::shared_ptr<const Model> model_of(const std::string& arguments, const std::string& body) {
  return std::make_shared<const Model>(parse(fmt::format("graph({}) {{\n{}\n}}", arguments, body)),
                                       cuda::make_backend(cuda::open_gpu()));
}

class Elementwise : public ::testing::Test {
 protected:
  void SetUp() override { emulator::reset({.count_traffic = true}); }
  void TearDown() override { emulator::reset(); }
};

struct HotCase {
  std::string name;
  std::string kernel;
  std::string arguments;
  std::string body;
};

std::ostream& operator<<(std::ostream& out, const HotCase& it) { return out << it.name; }

std::vector<HotCase> hot_cases() {
  const auto transposed = [](const char* permutation) {
    return fmt::format("%y = transpose %x {{permutation = [{}]}}", permutation);
  };
  return {
      {"gelu", "activate_vectors<Half, 8>", "%x: f16[6, 512]", "%y = gelu %x"},
      {"bias_and_gelu", "activate_vectors<float, 4>", "%x: f32[6, 512], %bias: f32[512]",
       R"(%y = fused %x, %bias region(%a: f32[6, 512], %b: f32[512]) {
            %0 = add %a, %b  %1 = gelu %0  yield %1
          })"},
      {"gate", "activate_vectors<BFloat, 8>", "%x: bf16[6, 1024]",
       R"(%g = slice %x {axis = 1, start = 0, size = 512, step = 1}
          %u = slice %x {axis = 1, start = 512, size = 512, step = 1}  %y = silu_gate %g, %u)"},
      {"masked", "run_float_program", "%x: f16[4, 8, 128], %m: bool[4, 1, 128]",
       R"(%y = fused %x, %m region(%a: f16[4, 8, 128], %b: bool[4, 1, 128]) {
            %0 = cast %a {dtype = f32}  %1 = tanh %0  %2 = mul %0, %1  %3 = not %b
            %4 = select %3, %2, -100.0  yield %4
          })"},
      {"quantize", "run_float_program", "%x: f32[8, 256], %s: f32[256], %z: u8[]",
       "%y = quantize %x, %s, %z {dtype = u8}"},
      {"scale_and_quantize", "run_float_program", "%x: f32[8, 256], %s: f32[256], %z: u8[]",
       R"(%0 = fused %x region(%a: f32[8, 256]) { %e = exp %a  %r = relu %e  yield %r }
          %1 = mul %0, %s  %k = constant f32[] [0.1]  %y = quantize %1, %k, %z {dtype = u8})"},
      {"integers", "run_wide_program", "%x: i64[8, 256], %z: i64[256]", "%y = sub %x, %z"},
      {"split_heads", "copy_words<Vector", "%x: f16[2, 8, 4, 64]", transposed("0, 2, 1, 3")},
      {"channels_last", "transpose_tiles", "%x: f16[2, 64, 16, 8]", transposed("0, 2, 3, 1")},
      {"image_to_channels_last", "transpose_tiles", "%x: f32[2, 3, 48, 32]",
       transposed("0, 2, 3, 1")},
      {"image_to_channels_first", "transpose_tiles", "%x: f32[2, 48, 32, 3]",
       transposed("0, 3, 1, 2")},
      {"concat", "concat_parts", "%x: f16[40, 64], %z: f16[40, 32]",
       "%y = concat %x, %z, %x {axis = 1}"},
      {"pad", "pad_words<Vector", "%x: f16[8, 8, 32], %z: f16[]",
       "%y = pad %x, %z {pads_before = [1, 1, 0], pads_after = [1, 1, 0]}"},
      {"rows_of_a_table", "gather_words<Vector", "%x: f16[9, 256], %i: i64[20]",
       "%y = gather %x, %i {axis = 0}"},
  };
}

class HotElementwise : public Elementwise, public ::testing::WithParamInterface<HotCase> {};

TEST_P(HotElementwise, IsOneLaunchWithoutConflictsOrWastedSectors) {
  const auto model = model_of(GetParam().arguments, GetParam().body + "\nyield %y");
  Random random(1);
  Session(model).run(random_inputs(model->module(), {}, random));
  const emulator::Counters counters = emulator::counters();
  ASSERT_EQ(counters.launches.size(), 1U) << model->plan_text();
  EXPECT_EQ(counters.launches.front().kernel.substr(0, GetParam().kernel.size()),
            GetParam().kernel);
  EXPECT_GT(counters.traffic().global_sectors, 0);
  EXPECT_EQ(counters.traffic().bank_conflicts(), 0) << counters.worst_lines();
  EXPECT_EQ(counters.traffic().wasted_sectors(), 0) << counters.worst_lines();
}

INSTANTIATE_TEST_SUITE_P(Kernels, HotElementwise, ::testing::ValuesIn(hot_cases()),
                         ::testing::PrintToStringParamName());

TEST_F(Elementwise, ReportsAZeroDivisorButNoneBeyondTheEnd) {
  for (const char* op : {"div %a, %b", "rem %a, %b", "pow %b, %a"}) {
    Session session(model_of("%a: i64[3], %b: i64[3]", fmt::format("%y = {}  yield %y", op)));
    const Tensor a = i64({3}, {7, -7, -1});
    EXPECT_TRUE(raises([&] { session.run(Tensors{a, i64({3}, {1, 2, 0})}); }, "divided by zero"));
    const Tensors inputs{a, i64({3}, {1, 2, -1})};
    EXPECT_TRUE(close(session.run(inputs), interpret(session.model().module(), inputs)));
  }
}

TEST_F(Elementwise, ReportsAnIndexOutOfRange) {
  for (const char* op :
       {"gather %x, %i {axis = 0}", "gather_elements %x, %i {axis = 0}",
        "scatter %x, %i, %u {axis = 0}", "scatter %x, %i, %u {axis = 0, mode = add}"}) {
    Session session(
        model_of("%x: f32[3], %i: i64[2], %u: f32[2]", fmt::format("%y = {}  yield %y", op)));
    const auto inputs = [](double index) {
      return Tensors{f32({3}, {1, 2, 3}), i64({2}, {-3, index}), f32({2}, {4, 5})};
    };
    for (const double index : {3.0, -4.0, 0x1p32}) {
      EXPECT_TRUE(raises([&] { session.run(inputs(index)); },
                         fmt::format("index {:.0f} is out of range for a table of 3", index)));
    }
    EXPECT_TRUE(close(session.run(inputs(2)), interpret(session.model().module(), inputs(2))));
  }
}

TEST_F(Elementwise, RefusesMoreAxesThanAnIndexHolds) {
  const std::string arguments =
      "%x: f32[2, 2, 2, 2, 2, 2, 2, 2, 2], %i: i32[2, 2, 2, 2, 2, 2, 2, 2, 2], "
      "%b: f32[2, 1, 2, 1, 2, 1, 2, 1, 2]";
  for (const std::string op : {"add %x, %b", "gather_elements %x, %i {axis = 0}"}) {
    EXPECT_TRUE(raises([&] { model_of(arguments, fmt::format("%y = {}  yield %y", op)); },
                       op.substr(0, op.find(' '))));
  }
}

TEST_F(Elementwise, ExpandsOnlyTheGatheredRowsAtRunTime) {
  const auto model = model_of("%i: i64[5], %x: f16[60, 64]", R"(
      %q = constant i8[60, 64] random(1, -128, 127)  %scale = constant f16[] [0.01]
      %w = dequantize %q, %scale  %0 = gather %w, %i {axis = 0}  %1 = add %x, %w  yield %0, %1)");
  const std::string plan = model->plan_text();
  EXPECT_NE(plan.find("i8[5, 64] = gather"), std::string::npos) << plan;
  EXPECT_NE(plan.find("f16[5, 64] = dequantize"), std::string::npos) << plan;
  EXPECT_EQ(plan.find("f16[60, 64] = dequantize"), std::string::npos) << plan;
}

TEST_F(Elementwise, KeepsApartFromAQuantizeWhatMustNotJoinIt) {
  const std::string quantize = "%y = quantize %0, %scale {dtype = i8}";
  for (const auto& [arguments, body] : std::vector<std::pair<std::string, std::string>>{
           {"%x: f32[9], %scale: f32[]", "%0 = neg %x " + quantize + " yield %y, %0"},
           {"%x: f16[9], %scale: f16[]", "%0 = mul %x, %x " + quantize + " yield %y"},
           {"%0: f32[9], %s: f32[]", "%scale = exp %s " + quantize + " yield %y"}}) {
    const std::string plan = model_of(arguments, body)->plan_text();
    EXPECT_NE(plan.find("= quantize"), std::string::npos) << plan;
  }
}

TEST(StridedIndex, MergesAxesThatStepAsOne) {
  const cuda::StridedIndex index =
      cuda::strided_index(Extents{2, 3, 1, 4, 8}, Extents{0, 0, 99, 8, 1});
  EXPECT_EQ(index.rank(), 2);
  EXPECT_EQ(index.offset((5 * 32) + 17), 17);
  EXPECT_TRUE(index.has_vectors(8));
}

// No test could hold tensors of these sizes.
TEST(StridedIndex, ReachesBeyond32Bits) {
  constexpr std::int64_t kLimit = std::int64_t{1} << 31U;
  const std::vector<std::pair<Extents, Extents>> layouts{
      {{kLimit - 1}, {-1}},       {{46340, 46341}, {1, 46340}}, {{3, kLimit + 5}, {1, 3}},
      {{5, 7}, {-kLimit / 2, 1}}, {{70000, 70000}, {0, 1}},     {{2, 3, kLimit / 2}, {0, 1, 3}}};
  for (const auto& [shape, strides] : layouts) {
    const cuda::StridedIndex index = cuda::strided_index(shape, strides);
    const Extents dense = dense_strides(shape);
    for (const std::int64_t position : {index.size() / 3, index.size() / 2, index.size() - 1}) {
      std::int64_t expected = 0;
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        expected += position / dense[axis] % shape[axis] * strides[axis];
      }
      EXPECT_EQ(index.offset(position), expected);
    }
  }
}

}  // namespace
}  // namespace mxc::testing
