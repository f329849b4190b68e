// Cases for the kernel suite in the types and ops that the CPU leaves to the interpreter.
#include <fmt/format.h>

#include <array>

#include "test/kernels/suite.h"

namespace mxc::testing {
namespace {

constexpr std::array kIntegers{"i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"};
constexpr std::array kTypes{"bool", "i8",  "i16", "i32",  "i64", "u8", "u16",
                            "u32",  "u64", "f16", "bf16", "f32", "f64"};

// Yields each of the expressions.
std::string yielding(const std::vector<std::string>& expressions) {
  std::string body;
  std::string results;
  for (std::size_t i = 0; i < expressions.size(); ++i) {
    body += fmt::format("%{} = {}\n", i, expressions[i]);
    results += fmt::format("{}%{}", i > 0 ? ", " : "", i);
  }
  return body + "yield " + results;
}

KernelCase on_edges(const std::string& name, const char* dtype, const std::string& body,
                    double tolerance = 0) {
  return {.name = fmt::format("{}_{}", name, dtype),
          .arguments = fmt::format("%a: {0}[n], %b: {0}[n]", dtype),
          .body = body,
          .sizes = sizes_of_n({1, 1201}),
          .inputs = Inputs::kAllSpecial,
          .tolerance = tolerance};
}

KernelCases arithmetic_cases() {
  KernelCases cases;
  for (const char* dtype : kIntegers) {
    cases.push_back(
        on_edges("arithmetic", dtype,
                 "%odd = or %b, 1\n" +
                     yielding({"neg %a", "abs %a", "sign %a", "not %a", "relu %a", "add %a, %b",
                               "sub %a, %b", "mul %a, %b", "min %a, %b", "max %a, %b", "xor %a, %b",
                               "less %a, %b", "less_equal %a, %b", "div %a, %odd", "rem %a, %odd",
                               "pow %odd, %a", "pow %a, 2", "pow %a, 5"})));
  }
  for (const DType dtype : {DType::kF16, DType::kBF16, DType::kF64}) {
    const char* name = format_as(dtype).data();
    cases.push_back(on_edges(
        "exact", name,
        yielding({"neg %a", "abs %a", "sign %a", "floor %a", "ceil %a", "round %a", "sqrt %a",
                  "is_nan %a", "relu %a", "add %a, %b", "sub %a, %b", "mul %a, %b", "div %a, %b",
                  "rem %a, %b", "min %a, %b", "max %a, %b", "equal %a, %b", "less %a, %b"})));
    cases.push_back(on_edges("functions", name,
                             yielding({"exp %a", "log %a", "sin %a", "cos %a", "tanh %a", "erf %a",
                                       "sigmoid %a", "gelu %a", "silu %a", "pow %a, %b"}),
                             4 * machine_epsilon(dtype)));
  }
  return cases;
}

KernelCases cast_cases() {
  std::vector<std::string> casts;
  casts.reserve(kTypes.size());
  for (const char* to : kTypes) {
    casts.push_back(fmt::format("cast %a {{dtype = {}}}", to));
  }
  KernelCases cases;
  for (const char* from : kTypes) {
    cases.push_back(on_edges("from", from, yielding(casts)));
  }
  // Each is just beyond a tie of a 16-bit type, and its nearest f32 is that tie.
  cases.push_back({.name = "rounded_once",
                   .arguments = "%n: i32[2], %x: f64[2]",
                   .body = R"(%zero = mul %n, 0  %none = mul %x, 0.0
                      %whole = constant i32[2] [1077936129, -1077936129]  %i = add %zero, %whole
                      %near = constant f64[2] [1.000488281251, -1.003906250001]  %d = add %none, %near
                      %0 = cast %i {dtype = bf16}  %1 = cast %d {dtype = f16}
                      %2 = cast %d {dtype = bf16}  yield %0, %1, %2)",
                   .tolerance = 0});
  cases.push_back({.name = "rounded_inside_a_region",
                   .arguments = "%x: f32[301]",
                   .body = R"(%y = fused %x region(%a: f32[301]) {
                        %s = mul %a, 100.0  %h = cast %s {dtype = bf16}  %f = cast %h {dtype = f32}
                        %b = cast %s {dtype = i8}  %g = cast %b {dtype = f32}
                        %0 = sub %f, %s  %1 = div %0, %g  yield %1
                      }
                      yield %y)",
                   .tolerance = 0});
  return cases;
}

KernelCases quantization_cases() {
  KernelCases cases;
  for (const char* real : {"f16", "f32", "f64"}) {
    for (const char* integers : {"i8", "u16", "i32"}) {
      cases.push_back(
          {.name = fmt::format("{}_{}", real, integers),
           .arguments = fmt::format("%x: {0}[9, 40], %s: {0}[40], %z: {1}[9, 1]", real, integers),
           .body = fmt::format(R"(%scale = mul %s, 0.01
             %0 = quantize %x, %scale, %z {{dtype = {}}}  %1 = dequantize %0, %scale, %z
             yield %0, %1)",
                               integers),
           .inputs = Inputs::kSomeSpecial,
           .tolerance = 0});
    }
  }
  cases.push_back({.name = "with_what_precedes_it",
                   .arguments = "%x: f32[n, 37], %q: u8[n, 37], %s: f32[37], %z: u8[]",
                   .body = R"(%k = constant f32[] [0.02]  %r = dequantize %q, %k, %z
                      %f = fused %x, %r region(%a: f32[n, 37], %b: f32[n, 37]) {
                        %sum = add %a, %b  %positive = relu %sum  yield %positive
                      }
                      %m = mul %f, %s  %0 = quantize %m, %k, %z {dtype = u8}
                      %g = fused %x region(%c: f32[n, 37]) {
                        %top = reduce %c {kind = max, axes = [1]}  %d = sub %c, %top  yield %d
                      }
                      %h = mul %g, %s  %1 = quantize %h, %k {dtype = i8}  yield %0, %1)",
                   .sizes = sizes_of_n({0, 1, 300}),
                   .inputs = Inputs::kSomeSpecial,
                   .tolerance = 0});
  cases.push_back({.name = "weight_in_several_pieces",
                   .arguments = "%x: f16[]",
                   .body = R"(%q = constant i8[301, 250] random(1, -128, 127)
                      %scale = constant f16[301, 1] random(2)  %zero = constant i8[250] random(3, 0, 9)
                      %w = dequantize %q, %scale, %zero  yield %w)",
                   .tolerance = 0});
  return cases;
}

// Many updates meet in each element, and their sum is rounded once.
KernelCases scatter_cases() {
  KernelCases cases;
  for (const char* dtype : {"i8", "u64", "f16", "f64"}) {
    std::vector<std::string> scatters;
    for (const char* mode : {"replace", "add", "multiply", "min", "max"}) {
      scatters.push_back(fmt::format("scatter %x, %i, %u {{axis = 1, mode = {}}}", mode));
    }
    for (const Inputs inputs : {Inputs::kOrdinary, Inputs::kAllSpecial}) {
      cases.push_back(
          {.name = fmt::format("{}_{}", dtype, static_cast<int>(inputs)),
           .arguments = fmt::format("%x: {0}[3, 5, 4], %j: i32[2, n, 3], %u: {0}[2, n, 3]", dtype),
           .body = "%i = and %j, 3\n" + yielding(scatters),
           .sizes = sizes_of_n({7, 300}),
           .inputs = inputs,
           .tolerance = 0});
    }
  }
  return cases;
}

MXC_KERNEL_CASES(AllTypesArithmetic, arithmetic_cases());
MXC_KERNEL_CASES(AllTypesCasts, cast_cases());
MXC_KERNEL_CASES(AllTypesQuantization, quantization_cases());
MXC_KERNEL_CASES(AllTypesScatters, scatter_cases());

}  // namespace
}  // namespace mxc::testing
