// Attention that may skip keys, attention on packed sequences, and relative attention.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "ir/dtype.h"
#include "test/kernels/suite.h"

namespace mxc::testing {
namespace {

constexpr std::array kFloatTypes{DType::kF32, DType::kF16, DType::kBF16};

// The weights of the values may be rounded to a 16-bit type.
double tolerance_of(DType dtype) {
  return dtype == DType::kF32 ? KernelCase().tolerance : 2 * machine_epsilon(dtype);
}

// A `%seen` that depends on `%key`, the key's index, and on `%query`, the query's.
KernelCase masked_case(std::string_view name, std::string_view seen, DType dtype) {
  return {fmt::format("{}_{}", name, dtype),
          fmt::format("%q: {0}[1, s, 2, 8], %k: {0}[1, t, 1, 8], %v: {0}[1, t, 1, 16]", dtype),
          fmt::format(R"(%key = iota t  %index = iota s  %query = reshape %index {{shape = [s, 1]}}
              {}
              %zero = constant f32[] [0]  %low = constant f32[] [-10000]
              %bias = select %seen, %zero, %low
              %0 = attention %q, %k, %v, none, %seen {{scale = 0.3, masked_score = -3.4e38}}
              %1 = attention %q, %k, %v, none, %seen {{scale = 0.3, masked_score = -inf}}
              %2 = attention %q, %k, %v, none, %seen
                     {{scale = 0.3, masked_score = -inf, nan_to_zero = true}}
              %3 = attention %q, %k, %v, %bias {{scale = 0.3}}  yield %0, %1, %2, %3)",
                      seen),
          {{{"s", 1}, {"t", 40}}, {{"s", 21}, {"t", 32}}, {{"s", 70}, {"t", 301}}},
          Inputs::kOrdinary,
          tolerance_of(dtype)};
}

KernelCases skipping_cases() {
  KernelCases cases;
  // Every query sees a key: a sum with -10,000 keeps too few digits to compare.
  for (const auto& [name, seen] : {
           std::pair{"right_padding", "%seen = less %key, 19"},
           {"left_padding",
            "%last = dims {elements = [t - 5], shape = [], dtype = i64}"
            "  %seen = less_equal %last, %key"},
           {"holes", "%phase = rem %key, 23  %seen = less 10, %phase"},
           {"window",
            "%moved = mul %query, 4  %end = dims {elements = [t], shape = [], dtype = i64}"
            "  %centre = rem %moved, %end  %offset = sub %key, %centre"
            "  %distance = abs %offset  %seen = less %distance, 6"},
       }) {
    for (const DType dtype : {DType::kF32, DType::kBF16}) {
      cases.push_back(masked_case(name, seen, dtype));
    }
  }
  const std::string qkv = "%q: f32[1, 20, 2, 8], %k: f32[1, 60, 2, 8], %v: f32[1, 60, 2, 8]";
  const std::string padding = R"(%key = iota 60  %seen = less %key, 9
      %zero = constant f32[] [0]  %low = constant f32[] [-10000]
      %bias = select %seen, %zero, %low  %real = reshape %seen {shape = [60, 1, 1]})";
  cases.push_back({"special_values_in_the_padding", qkv, padding + R"(
      %nan = constant f32[] [nan]  %keys = select %real, %k, %nan  %values = select %real, %v, %nan
      %0 = attention %q, %keys, %v, %bias {scale = 0.3}
      %1 = attention %q, %k, %values, %bias {scale = 0.3, nan_to_zero = true}
      %2 = attention %q, %keys, %v, none, %seen {scale = 0.3, masked_score = -inf}
      yield %0, %1, %2)"});
  // All padded keys score 6,384, exactly.
  cases.push_back({"products_that_outweigh_the_bias", qkv, padding + R"(
      %queries = constant f32[1, 20, 2, 8] splat(4)  %large = constant f32[] [1024]
      %keys = select %real, %k, %large
      %y = attention %queries, %keys, %v, %bias {scale = 0.5}  yield %y)"});
  cases.push_back({"values_whose_plain_sum_overflows", qkv, R"(
      %size = abs %v  %values = mul %size, 1e38
      %y = attention %q, %k, %values {scale = 0.01}  yield %y)"});
  cases.push_back({"first_block_at_minus_infinity",
                   "%q: f32[1, 9, 2, 8], %k: f32[1, 300, 2, 8], %terms: f32[2, 9, 300]", R"(
      %key = iota 300  %seen = less 280, %key  %low = constant f32[] [-inf]
      %bias = select %seen, %terms, %low
      %y = attention %q, %k, %k, %bias {scale = 0.3}  yield %y)"});
  return cases;
}

using Lengths = std::vector<std::int64_t>;

std::string starts_of(const Lengths& lengths) {
  Lengths starts(lengths.size() + 1);
  std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
  return fmt::format("constant i64[{}] {}", starts.size(), starts);
}

KernelCase packed_case(std::string_view name, const Lengths& queries, const Lengths& keys,
                       DType dtype, Inputs inputs = Inputs::kOrdinary) {
  const std::string attributes = fmt::format(
      "scale = 0.3, longest = {}", std::max(std::ranges::max(queries), std::ranges::max(keys)));
  return {fmt::format("{}_{}", name, dtype),
          fmt::format("%q: {0}[{1}, 4, 9], %kv: {0}[{2}, 2, 25], %bias: f32[{2}], %mask: bool[{2}]",
                      dtype, std::reduce(queries.begin(), queries.end()),
                      std::reduce(keys.begin(), keys.end())),
          fmt::format(R"(%queries = {0}  %keys = {1}
              %k = slice %kv {{axis = 2, start = 0, size = 9, step = 1}}
              %v = slice %kv {{axis = 2, start = 9, size = 16, step = 1}}
              %0 = packed_attention %q, %k, %v, %queries, %keys {{{2}}}
              %1 = packed_attention %q, %k, %v, %queries, %keys, %bias, %mask
                     {{{2}, masked_score = -3.4e38}}
              %2 = packed_attention %q, %k, %v, %queries, %keys, none, %mask
                     {{{2}, masked_score = -inf, nan_to_zero = true}}  yield %0, %1, %2)",
                      starts_of(queries), starts_of(keys), attributes),
          {{}},
          inputs,
          tolerance_of(dtype)};
}

KernelCases packed_cases() {
  const Lengths uneven{0, 17, 1, 270, 0, 4, 3, 33, 0};
  KernelCases cases;
  for (const DType dtype : kFloatTypes) {
    cases.push_back(packed_case("uneven", uneven, uneven, dtype));
    cases.push_back(packed_case("one_query_each", {1, 1, 1, 1}, {40, 1, 0, 131}, dtype));
  }
  cases.push_back(packed_case("crossed", {9, 0, 35, 6}, {0, 7, 1, 50}, DType::kF32));
  cases.push_back(packed_case("no_keys", {5, 2}, {0, 0}, DType::kF32));
  cases.push_back(packed_case("no_queries", {0, 0}, {3, 1}, DType::kF32));
  cases.push_back(packed_case("special_values", {12, 2, 20, 7, 9, 5}, {12, 2, 20, 7, 9, 5},
                              DType::kF32, Inputs::kSomeSpecial));
  return cases;
}

// `rows` makes `%rows` from `%distance`, for tables of 70 and 90 rows.
KernelCase relative_case(std::string_view name, std::string_view rows, DType dtype,
                         Inputs inputs = Inputs::kOrdinary) {
  return {fmt::format("{}_{}", name, dtype),
          fmt::format("%q: {0}[2, s, 2, 9], %k: {0}[2, t, 2, 9], %v: {0}[2, t, 2, 8], "
                      "%pk: {0}[2, 70, 9], %pq: {0}[2, 90, 9], %table: f32[2, 70], "
                      "%keys: bool[2, 1, 1, t], %queries: bool[2, 1, s, 1], %bias: f32[2, 1, 1, t]",
                      dtype),
          fmt::format(R"(%distance = iota s + t - 1  {}
          %by_distance = gather %table, %rows {{axis = 1}}
          %0 = relative_attention %q, %k, %v, none, %keys, %queries, %pk, %rows, %pq, %rows
                 {{scale = 0.2, masked_score = -3.4e38}}
          %1 = relative_attention %q, %k, %v, none, none, none, %pk, %rows {{scale = 0.2}}
          %2 = relative_attention %q, %k, %v, %bias, none, %queries, none, none, %pq, %rows,
                 %by_distance {{scale = -0.2, masked_score = -inf, nan_to_zero = true}}
          yield %0, %1, %2)",
                      rows),
          {{{"s", 0}, {"t", 3}},
           {{"s", 5}, {"t", 0}},
           {{"s", 1}, {"t", 1}},
           {{"s", 1}, {"t", 37}},
           {{"s", 9}, {"t", 1}},
           {{"s", 33}, {"t", 32}},
           {{"s", 135}, {"t", 141}}},
          inputs,
          tolerance_of(dtype)};
}

KernelCases relative_cases() {
  const std::string clamped =
      "%moved = sub %distance, 20  %low = max %moved, 2  %rows = min %low, 69";
  KernelCases cases{
      relative_case("buckets", "%rows = div %distance, 4", DType::kF32),
      relative_case("falling", "%bucket = div %distance, 4  %rows = sub -1, %bucket", DType::kF32),
      relative_case("scattered", "%far = mul %distance, 37  %rows = rem %far, 70", DType::kF32),
      relative_case("special_values", clamped, DType::kF32, Inputs::kSomeSpecial)};
  for (const DType dtype : kFloatTypes) {
    cases.push_back(relative_case("clamped", clamped, dtype));
  }
  // The queries are the last positions. Left padding leaves the first of them no key.
  cases.push_back({"causal",
                   "%q: f32[1, s, 2, 8], %k: f32[1, t, 2, 8], %slopes: f32[2, 1]",
                   R"(%distance = iota s + t - 1  %key = iota t  %seen = less 4, %key
          %nearest = dims {elements = [s - 1], shape = [], dtype = i64}
          %past = less_equal %nearest, %distance
          %zero = constant f32[] [0]  %low = constant f32[] [-inf]
          %row = select %past, %zero, %low  %shared = broadcast %row {shape = [2, s + t - 1]}
          %own = select %past, %slopes, %low
          %0 = relative_attention %q, %k, %k, none, %seen, none, none, none, none, none, %shared
                 {scale = 0.3, masked_score = -inf, nan_to_zero = true}
          %1 = relative_attention %q, %k, %k, none, %seen, none, none, none, none, none, %shared
                 {scale = 0.3, masked_score = -1.0}
          %2 = relative_attention %q, %k, %k, none, %seen, none, none, none, none, none, %own
                 {scale = 0.3, masked_score = -3.4e38}  yield %0, %1, %2)",
                   {{{"s", 1}, {"t", 9}}, {{"s", 40}, {"t", 40}}, {{"s", 50}, {"t", 290}}}});
  return cases;
}

MXC_KERNEL_CASES(AttentionSkips, skipping_cases());
MXC_KERNEL_CASES(PackedAttention, packed_cases());
MXC_KERNEL_CASES(RelativeAttention, relative_cases());

}  // namespace
}  // namespace mxc::testing
