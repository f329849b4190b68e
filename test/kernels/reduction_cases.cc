// Reductions, scans, softmax, norms and rotary embedding.
#include <fmt/format.h>

#include "test/kernels/suite.h"

namespace mxc::testing {
namespace {

void add_reductions(KernelCases& cases, const char* dtype, const char* kind) {
  const std::string name = fmt::format("{}_{}", kind, dtype);
  const std::string arguments = fmt::format("%x: {}[3, 5, n, 2]", dtype);
  cases.push_back({"reduce_" + name, arguments,
                   fmt::format(R"(%t = transpose %x {{permutation = [3, 0, 1, 2]}}
             %0 = reduce %t {{kind = {0}, axes = [3]}}  %1 = reduce %x {{kind = {0}, axes = [1]}}
             %2 = reduce %x {{kind = {0}, axes = [0, 2]}}
             %3 = reduce %x {{kind = {0}, axes = [0, 1, 2, 3]}}
             %4 = reduce %x {{kind = {0}, axes = []}}  yield %0, %1, %2, %3, %4)",
                               kind),
                   sizes_of_n({0, 1, 3, 401}), Inputs::kSomeSpecial});
  if (std::string_view(kind) != "mean") {
    cases.push_back({"scan_" + name, arguments,
                     fmt::format(R"(%0 = scan %x {{kind = {0}, axis = 1}}
                                    %1 = scan %x {{kind = {0}, axis = 3}}  yield %0, %1)",
                                 kind),
                     sizes_of_n({0, 1, 401}), Inputs::kSomeSpecial});
  }
}

KernelCases reduction_cases() {
  KernelCases cases;
  add_reductions(cases, "f32", "mean");
  for (const char* dtype : {"f32", "i32", "i64"}) {
    add_reductions(cases, dtype, "sum");
    add_reductions(cases, dtype, "product");
  }
  for (const char* dtype : {"f32", "i64", "bool"}) {
    for (const char* kind : {"min", "max"}) {
      add_reductions(cases, dtype, kind);
      cases.push_back({fmt::format("arg_{}_{}", kind, dtype), fmt::format("%x: {}[6, 7, n]", dtype),
                       fmt::format(R"(%0 = arg_reduce %x {{kind = {0}, axis = 2}}
                           %1 = arg_reduce %x {{kind = {0}, axis = 1, last_of_ties = true}}
                           yield %0, %1)",
                                   kind),
                       sizes_of_n({1, 3, 401}), Inputs::kAllSpecial});
    }
  }
  return cases;
}

KernelCases row_cases() {
  const std::vector<Bindings> lengths = sizes_of_n({0, 1, 7, 16, 67, 771});
  KernelCases cases{
      {"softmax", "%x: f32[3, 9, n]",
       R"(%large = mul %x, 100.0  %0 = softmax %x {axis = 2}  %1 = softmax %large {axis = 2}
          %2 = softmax %x {axis = 1}  yield %0, %1, %2)",
       lengths, Inputs::kSomeSpecial},
      {"softmax_of_edges",
       "%x: f32[500, 3]",
       "%y = softmax %x {axis = 1}  yield %y",
       {{}},
       Inputs::kAllSpecial},
      {"layer_norm_far_from_zero",
       "%x: f32[4, 768]",
       "%far = add %x, 100.0  %y = layer_norm %far {epsilon = 1e-12}  yield %y",
       {{}},
       Inputs::kOrdinary,
       1e-4},
      {"rope", "%x: f32[2, n, 3, 22], %cos: f32[n, 1, 22], %sin: f32[2, n, 1, 22]",
       "%y = rope %x, %cos, %sin  yield %y", lengths, Inputs::kSomeSpecial},
      {"rope_of_a_slice", "%x: f32[n, 200], %cos: f32[n, 1, 64], %sin: f32[64]",
       R"(%q = slice %x {axis = 1, start = 8, size = 128, step = 1}
          %heads = reshape %q {shape = [n, 2, 64]}  %y = rope %heads, %cos, %sin  yield %y)",
       lengths},
  };
  for (const char* op : {"layer_norm", "rms_norm"}) {
    cases.push_back({op, "%x: f32[3, 9, n], %scale: f32[n], %shift: f32[n], %r: f32[3, 9, n]",
                     fmt::format(R"(%t = transpose %x {{permutation = [1, 0, 2]}}
             %0 = {0} %t {{epsilon = 1e-5}}  %1 = {0} %x, none, %shift, %r {{epsilon = 0.1}}
             %2 = {0} %x, %scale, %shift {{epsilon = 1e-5}}  yield %0, %1, %2)",
                                 op),
                     lengths, Inputs::kSomeSpecial});
  }
  return cases;
}

// Lengths around those at which a kernel changes how many threads share a row, or stops holding it.
KernelCases row_length_cases() {
  KernelCases cases;
  for (const DType dtype : {DType::kF32, DType::kF16, DType::kBF16}) {
    const double tolerance = dtype == DType::kF32 ? 1e-5 : 2 * machine_epsilon(dtype);
    const auto add = [&](const char* name, const char* arguments, const char* body,
                         const std::vector<std::int64_t>& sizes) {
      cases.push_back({fmt::format("{}_{}", name, dtype),
                       fmt::format(fmt::runtime(arguments), dtype), body, sizes_of_n(sizes),
                       Inputs::kOrdinary, tolerance});
    };
    const std::vector<std::int64_t> lengths{4, 12, 64, 264, 768, 2049, 8192, 8196, 16384, 16392};
    add("norms", "%x: {0}[2, n], %scale: {0}[n], %shift: {0}[n], %r: {0}[2, n]",
        R"(%0 = layer_norm %x, %scale, %shift, %r {epsilon = 1e-5}
           %1 = rms_norm %x, %scale {epsilon = 1e-6}  yield %0, %1)",
        lengths);
    add("softmax", "%x: {0}[2, n]", "%y = softmax %x {axis = 1}  yield %y", lengths);
    add("slices", "%x: {0}[n, 3, 80]",
        R"(%odd = slice %x {axis = 2, start = 1, size = 64, step = 1}
           %even = slice %x {axis = 2, start = 4, size = 64, step = 1}
           %back = slice %even {axis = 1, start = 2, size = 3, step = -1}
           %0 = layer_norm %odd {epsilon = 1e-5}
           %1 = layer_norm %even, none, none, %back {epsilon = 1e-5}
           %2 = reduce %odd {kind = mean, axes = [2]}  %3 = reduce %back {kind = max, axes = [0, 2]}
           %4 = reduce %back {kind = mean, axes = [0]}  yield %0, %1, %2, %3, %4)",
        {1, 11});
    add("channel_means", "%x: {0}[2, n, 7, 40]",
        "%y = reduce %x {kind = mean, axes = [1, 2]}  yield %y", {1, 7, 301});
  }
  return cases;
}

KernelCases many_and_long_cases() {
  return {
      {"many_short_rows", "%x: f32[70000, 4]", "%y = rms_norm %x {epsilon = 0.1}  yield %y"},
      {"norm_of_many_axes", "%x: f32[2, 3, n, 2, 8], %r: f32[3, 2, n, 2, 8]",
       R"(%t = transpose %r {permutation = [1, 0, 2, 3, 4]}
          %y = layer_norm %x, none, none, %t {epsilon = 1e-5}  yield %y)",
       sizes_of_n({1, 3})},
      {"softmax_of_long_columns", "%x: f32[n, 3]", "%y = softmax %x {axis = 0}  yield %y",
       sizes_of_n({33, 2100})},
      {"few_long_totals", "%x: f32[2, n]",
       R"(%0 = reduce %x {kind = mean, axes = [1]}  %1 = reduce %x {kind = min, axes = [0, 1]}
          %2 = reduce %x {kind = sum, axes = [0]}  yield %0, %1, %2)",
       sizes_of_n({32768, 33001})},
      {"few_long_integer_totals", "%x: i32[n, 3]",
       "%y = reduce %x {kind = sum, axes = [0]}  yield %y", sizes_of_n({17001})},
      {"long_lines", "%x: i64[2, n]",
       R"(%0 = scan %x {kind = sum, axis = 1}  %1 = arg_reduce %x {kind = max, axis = 1}
          %2 = arg_reduce %x {kind = min, axis = 1, last_of_ties = true}  yield %0, %1, %2)",
       sizes_of_n({32, 33, 512, 1300})},
  };
}

// Narrow types and special values give many ties.
KernelCases sort_cases() {
  const std::string body = R"(%0 = arg_sort %x {axis = 1}
                              %1 = arg_sort %x {axis = 1, descending = true}
                              %2 = arg_sort %x {axis = 2}
                              yield %0, %1, %2)";
  KernelCases cases{{"long", "%x: f32[1, n, 1]", body, sizes_of_n({64, 65, 1031})}};
  for (const std::string type : {"f32", "f16", "f64", "i64", "u64", "i8", "u8", "bool"}) {
    const std::string arguments = fmt::format("%x: {}[2, n, 3]", type);
    cases.push_back({type, arguments, body, sizes_of_n({0, 1, 32, 33})});
    cases.push_back({type + "_special", arguments, body, sizes_of_n({70}), Inputs::kAllSpecial});
  }
  return cases;
}

MXC_KERNEL_CASES(Sorts, sort_cases());
MXC_KERNEL_CASES(Reductions, reduction_cases());
MXC_KERNEL_CASES(Rows, row_cases());
MXC_KERNEL_CASES(RowLengths, row_length_cases());
MXC_KERNEL_CASES(ManyAndLong, many_and_long_cases());

}  // namespace
}  // namespace mxc::testing
