// Attention, and rotary position embedding.
#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "ir/dtype.h"
#include "test/kernels/suite.h"

namespace mxc::testing {
namespace {

KernelCases attention_cases() {
  const std::vector<Bindings> sizes{{{"s", 0}, {"t", 3}},  {{"s", 3}, {"t", 0}},
                                    {{"s", 1}, {"t", 1}},  {{"s", 9}, {"t", 2}},
                                    {{"s", 1}, {"t", 70}}, {{"s", 101}, {"t", 37}}};
  const std::string qkv = "%q: f32[2, s, 4, 10], %k: f32[2, t, 4, 10], %v: f32[2, t, 4, 19]";
  KernelCases cases{
      {"plain", qkv, "%y = attention %q, %k, %v {scale = 0.3}  yield %y", sizes},
      {"special_values", qkv,
       R"(%0 = attention %q, %k, %v {scale = 0.3}
          %1 = attention %q, %k, %v {scale = 0.3, nan_to_zero = true}  yield %0, %1)",
       sizes, Inputs::kSomeSpecial},
      {"long", "%q: f32[1, 50, 1, 8], %k: f32[1, 1100, 1, 8], %v: f32[1, 1100, 1, 8]",
       "%y = attention %q, %k, %v {scale = -1.0}  yield %y"},
      {"grouped_keys", "%q: f32[2, s, 6, 8], %k: f32[2, t, 2, 8], %v: f32[2, t, 2, 16]",
       "%y = attention %q, %k, %v {scale = 0.3}  yield %y", sizes},
      {"biases", qkv + ", %keys: f32[2, 1, 1, t], %rows: f32[s, 1], %dense: f32[2, 4, t, s]",
       R"(%turned = transpose %dense {permutation = [0, 1, 3, 2]}
          %0 = attention %q, %k, %v, %keys {scale = 0.3}
          %1 = attention %q, %k, %v, %rows {scale = 0.3}
          %2 = attention %q, %k, %v, %turned {scale = 0.3}  yield %0, %1, %2)",
       sizes},
      {"packed_projection", "%x: f32[2, n, 192]",
       R"(%0 = slice %x {axis = 2, start = 0, size = 64, step = 1}
          %1 = slice %x {axis = 2, start = 64, size = 64, step = 1}
          %2 = slice %x {axis = 2, start = 128, size = 64, step = 1}
          %q = reshape %0 {shape = [2, n, 2, 32]}  %k = reshape %1 {shape = [2, n, 2, 32]}
          %v = reshape %2 {shape = [2, n, 2, 32]}
          %y = attention %q, %k, %v {scale = 0.2}  yield %y)",
       sizes_of_n({1, 64})},
      {"features_first", "%x: f32[2, 3, 8, n]",
       R"(%t = transpose %x {permutation = [0, 3, 1, 2]}
          %y = attention %t, %t, %t {scale = 0.2}  yield %y)",
       sizes_of_n({1, 21})},
  };
  // Half of the rows of %rows mask every key.
  for (const auto& [name, attributes] : {std::pair{"lowest", "masked_score = -3.4e38"},
                                         {"small", "masked_score = -1.0"},
                                         {"infinite", "masked_score = -inf"},
                                         {"guarded", "masked_score = -inf, nan_to_zero = true"}}) {
    cases.push_back({fmt::format("mask_{}", name),
                     qkv + ", %keys: bool[2, 1, 1, t], %rows: bool[s, 1], %bias: f32[4, s, t]",
                     fmt::format(R"(%0 = attention %q, %k, %v, none, %keys {{scale = 0.3, {0}}}
             %1 = attention %q, %k, %v, %bias, %rows {{scale = 0.3, {0}}}  yield %0, %1)",
                                 attributes),
                     sizes});
  }
  return cases;
}

// The type is {0} in the text of a case. The weights of the values may be rounded to it.
KernelCase typed(DType dtype, KernelCase test) {
  test.name = fmt::format("{}_{}", test.name, dtype);
  test.arguments = fmt::format(fmt::runtime(test.arguments), dtype);
  test.body = fmt::format(fmt::runtime(test.body), dtype);
  if (dtype != DType::kF32) {
    test.tolerance = 2 * machine_epsilon(dtype);
  }
  return test;
}

// Heads that fill each width of tile, that leave part of it, and that are too wide for any.
KernelCases head_size_cases(DType dtype) {
  KernelCases cases;
  for (const auto& [key, value] : {std::pair{0, 3},
                                   {1, 1},
                                   {32, 32},
                                   {24, 40},
                                   {64, 64},
                                   {63, 33},
                                   {80, 8},
                                   {128, 128},
                                   {127, 126},
                                   {130, 4}}) {
    cases.push_back(typed(dtype, {fmt::format("heads_of_{}_and_{}", key, value),
                                  fmt::format("%q: {0}[1, s, 2, {1}], %k: {0}[1, t, 1, {1}], "
                                              "%v: {0}[1, t, 1, {2}]",
                                              dtype, key, value),
                                  "%y = attention %q, %k, %v {{scale = 0.125}}  yield %y",
                                  {{{"s", 35}, {"t", 31}}, {{"s", 3}, {"t", 131}}}}));
  }
  return cases;
}

KernelCases tiling_cases() {
  // Whole tiles and ragged ones, in one step and in several.
  const std::vector<Bindings> sizes{{{"s", 2}, {"t", 0}},   {{"s", 1}, {"t", 1}},
                                    {{"s", 65}, {"t", 32}}, {{"s", 33}, {"t", 44}},
                                    {{"s", 1}, {"t", 260}}, {{"s", 17}, {"t", 129}}};
  const std::string qkv = "%q: {0}[1, s, 2, 16], %k: {0}[1, t, 2, 16], %v: {0}[1, t, 2, 8]";
  const KernelCases shared{
      {"bias_and_mask", qkv + ", %wide: f32[2, s, t], %narrow: {0}[t], %mask: bool[s, t]",
       R"(%0 = attention %q, %k, %v, %wide {{scale = 0.3}}
          %1 = attention %q, %k, %v, %narrow, %mask {{scale = 0.3, masked_score = -3.4e38}}
          yield %0, %1)",
       sizes},
      {"rows_without_keys", qkv + ", %rows: bool[s, 1]",
       R"(%0 = attention %q, %k, %v, none, %rows {{scale = 0.3, masked_score = -3.4e38}}
          %1 = attention %q, %k, %v, none, %rows {{scale = 0.3, masked_score = -inf}}
          %2 = attention %q, %k, %v, none, %rows
                 {{scale = 0.3, masked_score = -inf, nan_to_zero = true}}  yield %0, %1, %2)",
       sizes},
      {"special_values", qkv + ", %bias: {0}[2, s, t]",
       R"(%0 = attention %q, %k, %v, %bias {{scale = 0.1}}
          %1 = attention %q, %k, %v, %bias {{scale = 0.1, nan_to_zero = true}}  yield %0, %1)",
       sizes, Inputs::kSomeSpecial},
      {"causal", "%x: {0}[1, n, 1, 8], %v: {0}[1, n, 1, 8]",
       R"(%keys = iota n  %queries = reshape %keys {{shape = [n, 1]}}
          %seen = less_equal %keys, %queries
          %y = attention %x, %x, %v, none, %seen {{scale = 0.3, masked_score = -inf}}  yield %y)",
       sizes_of_n({1, 140})},
      {"odd_offsets", "%x: {0}[2, 36, 56], %terms: {0}[36, 40], %flags: bool[40]",
       R"(%0 = slice %x {{axis = 2, start = 1, size = 16, step = 1}}
          %1 = slice %x {{axis = 2, start = 24, size = 16, step = 1}}
          %2 = slice %1 {{axis = 1, start = 35, size = 36, step = -1}}
          %q = reshape %0 {{shape = [2, 36, 2, 8]}}  %k = reshape %2 {{shape = [2, 36, 2, 8]}}
          %bias = slice %terms {{axis = 1, start = 1, size = 36, step = 1}}
          %mask = slice %flags {{axis = 0, start = 2, size = 36, step = 1}}
          %3 = attention %q, %k, %k, %bias, %mask {{scale = 0.3, masked_score = -9.0}}
          %4 = attention %k, %k, %k {{scale = 0.3}}  yield %3, %4)"},
  };
  KernelCases cases;
  for (const DType dtype : {DType::kF16, DType::kBF16, DType::kF32}) {
    std::ranges::copy(head_size_cases(dtype), std::back_inserter(cases));
    for (const KernelCase& test : shared) {
      cases.push_back(typed(dtype, test));
    }
  }
  return cases;
}

KernelCases rope_cases() {
  KernelCases cases;
  for (const DType dtype : {DType::kF16, DType::kBF16, DType::kF32}) {
    for (const auto& [start, length] : {std::pair{64, 32}, {3, 32}, {8, 20}, {0, 2}}) {
      // The interpreter rounds both products, each of up to 4, before it adds them.
      cases.push_back(
          {fmt::format("of_{}_from_{}_{}", length, start, dtype),
           fmt::format("%x: {0}[2, n, 192], %cos: {0}[n, 1, {1}], %sin: {0}[2, 1, 1, {1}]", dtype,
                       length),
           fmt::format(R"(%0 = slice %x {{axis = 2, start = {}, size = {}, step = 1}}
              %1 = reshape %0 {{shape = [2, n, 3, {}]}}  %y = rope %1, %cos, %sin  yield %y)",
                       start, 3 * length, length),
           sizes_of_n({0, 1, 23}), Inputs::kSomeSpecial, 4 * machine_epsilon(dtype)});
    }
  }
  return cases;
}

MXC_KERNEL_CASES(Attention, attention_cases());
MXC_KERNEL_CASES(AttentionTiles, tiling_cases());
MXC_KERNEL_CASES(Rope, rope_cases());

}  // namespace
}  // namespace mxc::testing
