// What only the CUDA back end does with norms and reductions.
#include <fmt/ranges.h>

#include <array>
#include <string>
#include <vector>

#include "ir/text/parser.h"
#include "kernels/cuda/adapt/norms.h"
#include "runtime/session.h"
#include "test/kernels/suite.h"
#include "test/support/errors.h"
#include "test/support/tensors.h"

namespace mxc::testing {
namespace {

Module module_of(std::string_view arguments, std::string_view body) {
  return parse(fmt::format("graph({}) {{\n{}\n}}", arguments, body));
}

Session session_of(std::string_view arguments, std::string_view body) {
  return Session(
      std::make_shared<const Model>(module_of(arguments, body), backends_under_test().front()));
}

// Types for which the CPU has no kernel.
KernelCases type_cases() {
  KernelCases cases;
  for (const char* dtype : {"i8", "u8", "i16", "u16", "u32", "f64"}) {
    const std::string arguments = fmt::format("%x: {}[5, n]", dtype);
    cases.push_back({fmt::format("extremes_{}", dtype), arguments,
                     R"(%0 = reduce %x {kind = min, axes = [1]}  %1 = scan %x {kind = max, axis = 1}
                        %2 = reduce %x {kind = max, axes = [1]}  yield %0, %1, %2)",
                     sizes_of_n({0, 3, 40}), Inputs::kAllSpecial});
    cases.push_back({fmt::format("means_{}", dtype), arguments,
                     R"(%0 = reduce %x {kind = mean, axes = [1]}
                        %1 = arg_reduce %x {kind = min, axis = 0}  yield %0, %1)",
                     sizes_of_n({1, 40}),
                     dtype[0] == 'f' ? Inputs::kSomeSpecial : Inputs::kAllSpecial});
  }
  cases.push_back({"sums_u64",
                   "%x: u64[5, 9]",
                   "%y = reduce %x {kind = sum, axes = [1]}  yield %y",
                   {{}},
                   Inputs::kAllSpecial});
  return cases;
}

MXC_KERNEL_CASES(CudaTotals, type_cases());

struct Fusion {
  const char* name;
  const char* body;
  const char* ops;  // What is left, but for constants and the yield.
};

constexpr std::string_view kFusionArguments =
    "%x: f32[2, n, 16], %r: f32[2, n, 16], %h: f16[2, n, 16], %bias: f32[16], %g: f16[16], "
    "%ids: i64[2, n], %places: i32[n], %table: f32[5, 16], %halves: f16[4, 16], %flag: bool[]";

constexpr auto kFusions = std::to_array<Fusion>({
    {"bias_and_residual",
     R"(%a = add %x, %bias  %y = layer_norm %a, %bias, %bias, %r {epsilon = 1e-5}  yield %y)",
     "sum_layer_norm"},
    {"casts",
     R"(%w = cast %h {dtype = f32}  %scale = cast %g {dtype = f32}
        %n = rms_norm %w, %scale, none, %r {epsilon = 1e-5}  %y = cast %n {dtype = f16}  yield %y)",
     "sum_rms_norm"},
    {"result_in_both_types",
     R"(%n = layer_norm %x {epsilon = 1e-5}  %y = cast %n {dtype = f16}  yield %y, %n)",
     "sum_layer_norm"},
    {"stream_of_residuals",
     R"(%s = fused %h, %r region(%a: f16[2, n, 16], %b: f32[2, n, 16]) {
          %0 = cast %a {dtype = f32}  %1 = add %0, %b  yield %1 }
        %n = layer_norm %s {epsilon = 1e-5}  %y = cast %n {dtype = f16}
        %t = add %x, %s  %z = rms_norm %t {epsilon = 1e-5}  yield %y, %n, %z, %t)",
     "sum_layer_norm sum_rms_norm"},
    {"lookups",
     R"(%words = gather %table, %ids {axis = 0}  %rows = gather %halves, %places {axis = 0}
        %wide = cast %rows {dtype = f32}  %a = add %wide, %words  %b = add %bias, %a
        %y = layer_norm %b, none, none, %r {epsilon = 1e-5}  yield %y)",
     "sum_layer_norm"},
    {"lookups_in_a_fused_sum",
     R"(%wide = cast %halves {dtype = f32}  %0 = gather %wide, %ids {axis = 0}
        %1 = gather %table, %places {axis = 0}
        %s = fused %1, %0, %bias region(%a: f32[n, 16], %b: f32[2, n, 16], %c: f32[16]) {
          %2 = add %b, %c  %3 = add %a, %2  yield %3 }
        %y = layer_norm %s {epsilon = 1e-5}  yield %y)",
     "sum_layer_norm"},
    {"lookup_alone",
     R"(%w = gather %table, %ids {axis = 0}  %y = rms_norm %w {epsilon = 1e-5}  yield %y)",
     "sum_rms_norm"},
    {"lookup_with_a_later_user",
     R"(%w = gather %halves, %ids {axis = 0}  %wide = cast %w {dtype = f32}
        %y = rms_norm %wide {epsilon = 1e-5}  %z = neg %wide  yield %y, %z)",
     "sum_rms_norm neg"},
    {"in_a_branch",
     R"(%y = if %flag region() { %a = add %x, %bias  %0 = rms_norm %a {epsilon = 0.1}  yield %0 }
                      region() { yield %x }  yield %y)",
     "sum_rms_norm if"},
    {"too_many_terms",
     R"(%0 = add %x, %r  %1 = add %0, %bias  %2 = add %1, %x  %3 = add %2, %r  %4 = add %3, %bias
        %5 = add %4, %x  %y = layer_norm %5 {epsilon = 1e-5}  yield %y)",
     "add sum_layer_norm"},
    {"two_sums_keep_their_brackets",
     R"(%a = add %x, %bias  %b = add %r, %bias
        %y = layer_norm %a, none, none, %b {epsilon = 1e-5}  yield %y)",
     "add sum_layer_norm"},
    {"not_a_lookup_with_another_user",
     R"(%w = gather %table, %ids {axis = 0}
        %y = layer_norm %w, none, none, %r {epsilon = 1e-5}  yield %y, %w)",
     "gather layer_norm"},
    {"not_a_lookup_of_columns",
     R"(%c = constant i64[2] [3, 1]  %w = gather %table, %c {axis = 1}
        %y = rms_norm %w {epsilon = 1e-5}  yield %y)",
     "gather rms_norm"},
    {"not_a_partial_sum_with_another_user",
     R"(%a = add %x, %bias  %y = layer_norm %a, none, none, %r {epsilon = 1e-5}  yield %y, %a)",
     "add layer_norm"},
    {"not_a_sum_with_an_earlier_user",
     R"(%a = add %x, %r  %b = neg %a  %y = layer_norm %a {epsilon = 1e-5}  yield %y, %b)",
     "add neg layer_norm"},
    {"not_a_sum_from_outside_the_branch",
     R"(%a = add %x, %r
        %y = if %flag region() { %0 = rms_norm %a {epsilon = 0.1}  yield %0 } region() { yield %x }
        yield %y)",
     "add rms_norm if"},
    {"not_a_term_that_stretches_along_the_row",
     R"(%c = slice %r {axis = 2, start = 0, size = 1, step = 1}  %a = add %x, %c
        %y = rms_norm %a {epsilon = 1e-5}  yield %y)",
     "slice add rms_norm"},
    {"not_a_cast_that_rounds",
     R"(%a = cast %x {dtype = f16}  %y = rms_norm %a {epsilon = 1e-5}  yield %y)", "cast rms_norm"},
    {"not_a_cast_to_f64",
     R"(%n = rms_norm %x {epsilon = 1e-5}  %y = cast %n {dtype = f64}  yield %y)", "rms_norm cast"},
    {"not_a_fused_product",
     R"(%s = fused %x, %r region(%a: f32[2, n, 16], %b: f32[2, n, 16]) {
          %0 = mul %a, %b  %1 = add %0, %b  yield %1 }
        %y = layer_norm %s {epsilon = 1e-5}  yield %y)",
     "mul add fused layer_norm"},
});

KernelCases fusion_cases() {
  KernelCases cases;
  for (const Fusion& fusion : kFusions) {
    const bool rounds = std::string_view(fusion.body).find("dtype = f16") != std::string_view::npos;
    cases.push_back({fusion.name, std::string(kFusionArguments), fusion.body,
                     sizes_of_n({0, 1, 5, 9}), Inputs::kOrdinary,
                     rounds ? machine_epsilon(DType::kF16) : 1e-5});
  }
  return cases;
}

MXC_KERNEL_CASES(NormFusions, fusion_cases());

TEST(NormFusion, TakesInWhatItMayAndNoMore) {
  for (const Fusion& fusion : kFusions) {
    const Module module = module_of(kFusionArguments, fusion.body);
    cuda::fuse_norm_neighbours(*module.graph);
    std::vector<std::string_view> ops;
    walk(*module.graph, [&](const Node& node) {
      if (node.op().name != "constant" && node.op().name != "yield") {
        ops.push_back(node.op().name);
      }
    });
    EXPECT_EQ(fmt::format("{}", fmt::join(ops, " ")), fusion.ops) << fusion.name;
  }
}

TEST(NormFusion, NamesTheInputOfAnIndexOutOfRange) {
  Session session = session_of("%words: i64[2], %kinds: i64[2]", R"(
      %table = constant f32[5, 8] random(1)  %few = constant f32[2, 8] random(2)
      %0 = gather %table, %words {axis = 0}  %1 = gather %few, %kinds {axis = 0}
      %y = layer_norm %0, none, none, %1 {epsilon = 1e-5}  yield %y)");
  const auto run = [&](const std::vector<double>& words, const std::vector<double>& kinds) {
    return session.run(Tensors{i64({2}, words), i64({2}, kinds)});
  };
  ASSERT_EQ(session.model().plan_text().find("gather"), std::string::npos);
  EXPECT_TRUE(raises([&] { run({0, 5}, {0, 1}); }, "input \"words\""));
  EXPECT_TRUE(raises([&] { run({0, 4}, {-3, 1}); }, "input \"kinds\""));
  EXPECT_TRUE(close(run({-5, -1}, {-2, -1}), run({0, 4}, {0, 1})));
}

TEST(Norm, OfAConstantRowIsZero) {
  Session session = session_of("%x: f32[1, 768]", "%y = layer_norm %x {epsilon = 1e-12}  yield %y");
  for (const double value : {0.1, 300.7, -1e6 / 3}) {
    EXPECT_TRUE(close(session.run(Tensors{f32({1, 768}, std::vector(768, value))}).front(),
                      f32({1, 768}, std::vector(768, 0.0))));
  }
}

TEST(Reduce, RefusesTheMeanOfNoIntegers) {
  Session session = session_of("%x: i32[n]", "%y = reduce %x {kind = mean, axes = [0]}  yield %y");
  EXPECT_TRUE(raises([&] { session.run(Tensors{tensor(DType::kI32, {0}, {})}); },
                     "the mean of no integers"));
}

TEST(Reduce, RefusesToOrderU64) {
  EXPECT_TRUE(
      raises([] { session_of("%x: u64[3]", "%y = reduce %x {kind = max, axes = [0]}  yield %y"); },
             "only add and multiply u64"));
}

}  // namespace
}  // namespace mxc::testing
