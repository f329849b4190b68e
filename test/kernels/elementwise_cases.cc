// Elementwise ops, casts and fused chains.
#include <fmt/format.h>

#include "test/kernels/suite.h"

namespace mxc::testing {
namespace {

KernelCase on_edges(const char* op, const char* dtype, const char* operands) {
  return {.name = fmt::format("{}_{}_edges", op, dtype),
          .arguments = fmt::format("%a: {0}[n], %b: {0}[n]", dtype),
          .body = fmt::format("%y = {} {} yield %y", op, operands),
          .sizes = sizes_of_n({0, 1, 3001}),
          .inputs = Inputs::kAllSpecial,
          .tolerance = 1e-6};
}

KernelCases float_cases() {
  KernelCases cases;
  for (const char* op :
       {"neg", "abs", "sign", "floor", "ceil", "round", "sqrt", "exp", "log", "sin", "cos", "tanh",
        "erf", "sigmoid", "is_nan", "relu", "gelu", "silu"}) {
    cases.push_back(on_edges(op, "f32", "%a"));
    cases.push_back({.name = fmt::format("{}_range", op),
                     .arguments = "%a: f32[n]",
                     .body = fmt::format("%wide = mul %a, 8.0  %y = {0} %a  %z = {0} %wide "
                                         "yield %y, %z",
                                         op),
                     .sizes = sizes_of_n({7, 30001}),
                     .tolerance = 1e-6});
  }
  for (const char* op :
       {"add", "sub", "mul", "div", "rem", "pow", "min", "max", "equal", "less", "less_equal"}) {
    cases.push_back(on_edges(op, "f32", "%a, %b"));
  }
  for (const Inputs inputs : {Inputs::kOrdinary, Inputs::kAllSpecial}) {
    cases.push_back({.name = fmt::format("gelu_tanh_{}", static_cast<int>(inputs)),
                     .arguments = "%a: f32[1001]",
                     .body = "%y = gelu %a {form = tanh} yield %y",
                     .inputs = inputs,
                     .tolerance = 1e-6});
  }
  cases.push_back({.name = "many_turns",
                   .arguments = "%a: f32[30001]",
                   .body = "%far = mul %a, 8192.0  %y = sin %far  %z = cos %far  yield %y, %z",
                   .tolerance = 1e-6});
  // Quotients show the relative error where the values are small.
  cases.push_back({.name = "accurate_near_zero",
                   .arguments = "%a: f32[1001]",
                   .body = R"(%x = mul %a, 1e-4  %t = tanh %x  %e = erf %x
                              %far = sub %a, 60.0  %s = sigmoid %far  %p = exp %far
                              %0 = div %t, %x  %1 = div %e, %x  %2 = div %s, %p
                              yield %0, %1, %2)",
                   .tolerance = 1e-6});
  return cases;
}

KernelCases integer_cases() {
  KernelCases cases;
  for (const char* dtype : {"i8", "u8", "i32", "i64"}) {
    for (const char* op : {"neg", "abs", "sign", "not", "relu"}) {
      cases.push_back(on_edges(op, dtype, "%a"));
    }
    for (const char* op :
         {"add", "sub", "mul", "min", "max", "and", "or", "xor", "equal", "less", "less_equal"}) {
      cases.push_back(on_edges(op, dtype, "%a, %b"));
    }
    KernelCase division = on_edges("div", dtype, "");
    division.body = "%odd = or %b, 1  %q = div %a, %odd  %r = rem %a, %odd  yield %q, %r";
    cases.push_back(division);
  }
  cases.push_back(on_edges("not", "bool", "%a"));
  for (const char* op : {"and", "or", "xor", "equal", "less", "less_equal"}) {
    cases.push_back(on_edges(op, "bool", "%a, %b"));
  }
  for (KernelCase& test : cases) {
    test.tolerance = 0;
  }
  return cases;
}

KernelCases conversion_cases() {
  KernelCases cases;
  for (const char* dtype : {"bool", "i8", "u8", "i32", "i64", "f32"}) {
    cases.push_back({.name = fmt::format("from_{}", dtype),
                     .arguments = fmt::format("%a: {0}[301], %b: {0}[], %c: bool[301]", dtype),
                     .body = R"(%0 = cast %a {dtype = bool}  %1 = cast %a {dtype = u8}
                                %2 = cast %a {dtype = i32}  %3 = cast %a {dtype = i64}
                                %4 = cast %a {dtype = f32}  %5 = select %c, %a, %b
                                yield %0, %1, %2, %3, %4, %5)",
                     .inputs = Inputs::kAllSpecial,
                     .tolerance = 0});
  }
  return cases;
}

KernelCases chain_cases() {
  const std::vector<Bindings> sizes = sizes_of_n({0, 1, 5, 700});
  return {
      {"scalars", "%a: f32[], %b: f32[]", "%y = add %a, %b  yield %y"},
      {"broadcast", "%a: f32[3, 1, n], %b: f32[7, 1]", "%y = sub %a, %b  yield %y", sizes},
      {"narrow_rows", "%a: f32[n, 11, 3], %b: f32[3]", "%y = mul %a, %b  yield %y", sizes},
      {"transposed", "%a: f32[n, 37], %b: f32[37, n]",
       "%t = transpose %a {permutation = [1, 0]}  %y = sub %t, %b  yield %y", sizes},
      {"gate_of_slices", "%x: f32[n, 74]",
       R"(%g = slice %x {axis = 1, start = 0, size = 37, step = 1}
          %u = slice %x {axis = 1, start = 37, size = 37, step = 1}
          %y = silu_gate %g, %u  yield %y)",
       sizes, Inputs::kSomeSpecial},
      {"mixed_types", "%m: i64[3, 1, n], %x: f32[3, 9, n], %s: f32[]",
       R"(%y = fused %m, %x, %s region(%a: i64[3, 1, n], %b: f32[3, 9, n], %c: f32[]) {
            %0 = less %a, 2  %1 = not %0  %2 = cast %a {dtype = f32}  %3 = mul %2, %c
            %4 = gelu %b  %5 = add %4, 0.25  %6 = select %1, %3, %5  %7 = relu %6
            yield %7
          }
          yield %y)",
       sizes},
      {"vector_constant_in_body", "%x: f32[n, 3]",
       R"(%y = fused %x region(%a: f32[n, 3]) {
            %k = constant f32[3] [1, 2, 3]  %0 = mul %a, %k  %1 = add %0, %a  yield %1
          }
          yield %y)",
       sizes},
      {"body_that_is_no_chain", "%x: f32[n, 3], %wide: f32[n, 5]",
       R"(%y, %z = fused %x region(%a: f32[n, 3]) {
            %0 = exp %a  %1 = reduce %0 {kind = sum, axes = [1]}  yield %0, %1
          }
          %w = fused %x, %wide region(%b: f32[n, 3], %unused: f32[n, 5]) { %2 = neg %b  yield %2 }
          yield %y, %z, %w)",
       sizes},
      {"batch_norm", "%x: f32[2, 5, n], %s: f32[5], %b: f32[5], %m: f32[5]",
       R"(%v = constant f32[5] random(1, 0.5, 2)
          %y = batch_norm %x, %s, %b, %m, %v {axis = 1, epsilon = 1e-5}  yield %y)",
       sizes},
  };
}

// Rows that are whole vectors and rows that are not, from aligned addresses and from odd ones.
KernelCases vector_cases() {
  KernelCases cases;
  for (const DType dtype : {DType::kF16, DType::kBF16, DType::kF32}) {
    const double tolerance = dtype == DType::kF32 ? 1e-6 : 4 * machine_epsilon(dtype);
    for (const int start : {0, 1}) {
      cases.push_back(
          {fmt::format("rows_{}_from_{}", dtype, start),
           fmt::format("%x: {0}[9, 2 * n + 8], %bias: {0}[n], %scale: {0}[9, 1]", dtype),
           fmt::format(R"(%g = slice %x {{axis = 1, start = {1}, size = n, step = 1}}
             %u = slice %x {{axis = 1, start = n + 8, size = n, step = 1}}
             %back = slice %x {{axis = 1, start = n, size = n, step = -1}}
             %0 = silu_gate %g, %u  %1 = gelu %g  %2 = add %bias, %back  %3 = mul %g, %g
             %4 = fused %g, %bias, %u region(%a: {0}[9, n], %b: {0}[n], %c: {0}[9, n]) {{
               %s = add %b, %a  %t = gelu %s {{form = tanh}}  %p = mul %c, %t  yield %p
             }}
             %5 = fused %g, %scale, %back, %bias
                  region(%d: {0}[9, n], %e: {0}[9, 1], %f: {0}[9, n], %h: {0}[n]) {{
               %m = max %d, %e  %r = silu %f  %v = min %m, %h  %w = sub %v, %r  yield %w
             }}
             yield %0, %1, %2, %3, %4, %5)",
                       dtype, start),
           sizes_of_n({0, 1, 4, 8, 37, 264}), Inputs::kSomeSpecial, tolerance});
    }
  }
  return cases;
}

// A region that reads that many rows, keeps a value for each, and then combines them all.
KernelCase wide_region(int rows) {
  std::string slices;
  std::string operands;
  std::string arguments;
  std::string first_half;
  std::string second_half = "%s0 = neg %k0\n";
  for (int i = 0; i < rows; ++i) {
    const char* comma = i > 0 ? ", " : "";
    slices += fmt::format("%x{0} = slice %x {{axis = 0, start = {0}, size = 1, step = 1}}\n", i);
    operands += fmt::format("{}%x{}", comma, i);
    arguments += fmt::format("{}%a{}: f32[1, n]", comma, i);
    first_half += fmt::format("%k{0} = mul %a{0}, {0}.5\n", i);
    second_half += fmt::format("%t{0} = sub %k{0}, %s{0}  %s{1} = sub %t{0}, %a{0}\n", i, i + 1);
  }
  return {.name = fmt::format("region_of_{}_operands", rows),
          .arguments = fmt::format("%x: f32[{}, n]", rows),
          .body = fmt::format("{}%y = fused {} region({}) {{ {}{} yield %s{} }}  yield %y", slices,
                              operands, arguments, first_half, second_half, rows),
          .sizes = sizes_of_n({5, 1030}),
          .tolerance = 0};
}

MXC_KERNEL_CASES(Floats, float_cases());
MXC_KERNEL_CASES(Integers, integer_cases());
MXC_KERNEL_CASES(Conversions, conversion_cases());
MXC_KERNEL_CASES(Chains, chain_cases());
MXC_KERNEL_CASES(Vectors, vector_cases());
MXC_KERNEL_CASES(Regions, (KernelCases{wide_region(6), wide_region(7), wide_region(30)}));

}  // namespace
}  // namespace mxc::testing
