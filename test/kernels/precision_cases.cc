// Quantised ops, and graphs of 16-bit floats.
#include <fmt/format.h>

#include "test/kernels/suite.h"

namespace mxc::testing {
namespace {

// A value of the whole range of `dtype`, from a float one in [-2, 2).
std::string bytes_of(const char* name, const char* source, const char* dtype) {
  return fmt::format(
      "%{0}0 = mul %{1}, 100.0  %{0}1 = cast %{0}0 {{dtype = i32}}  "
      "%{0} = cast %{0}1 {{dtype = {2}}}\n",
      name, source, dtype);
}

const char* whole_range(std::string_view dtype) { return dtype == "u8" ? "0, 255" : "-128, 127"; }

KernelCases conversion_cases() {
  KernelCases cases;
  for (const Inputs inputs : {Inputs::kOrdinary, Inputs::kAllSpecial}) {
    const int variant = static_cast<int>(inputs);
    for (const char* dtype : {"u8", "i8"}) {
      cases.push_back({fmt::format("quantize_{}_{}", dtype, variant),
                       fmt::format("%x: f32[n, 37], %scale: f32[37], %zero: {}[n, 1]", dtype),
                       fmt::format(R"(%half = constant f32[] [0.2]
             %0 = quantize %x, %half {{dtype = {0}}}
             %1 = quantize %x, %scale, %zero {{dtype = {0}}}
             %2 = dequantize %0, %half  %3 = dequantize %1, %scale, %zero  yield %0, %1, %2, %3)",
                                   dtype),
                       sizes_of_n({0, 1, 300}), inputs, 0});
    }
    for (const char* per : {"row", "tensor"}) {
      cases.push_back({fmt::format("dynamic_{}_{}", per, variant),
                       "%x: f32[m, n]",
                       fmt::format("%q, %scale, %zero = quantize_dynamic %x {{per = {}}}"
                                   "yield %q, %scale, %zero",
                                   per),
                       {{{"m", 0}, {"n", 3}},
                        {{"m", 3}, {"n", 0}},
                        {{"m", 200}, {"n", 1}},
                        {{"m", 200}, {"n", 2}},
                        {{"m", 90}, {"n", 301}}},
                       inputs,
                       0});
    }
    for (const char* dtype : {"f16", "bf16"}) {
      cases.push_back({fmt::format("cast_{}_{}", dtype, variant),
                       fmt::format("%x: f32[1001], %h: {}[1001]", dtype),
                       fmt::format(R"(%small = mul %x, 1e-5
             %0 = cast %x {{dtype = {0}}}  %1 = cast %small {{dtype = {0}}}
             %2 = cast %1 {{dtype = f32}}  %3 = cast %h {{dtype = i64}}  yield %0, %2, %3, %h)",
                                   dtype),
                       {{}},
                       inputs,
                       0});
    }
  }
  return cases;
}

KernelCases integer_product_cases() {
  KernelCases cases{
      {"no_saturation",
       "%bias: f32[1]",
       R"(%x = constant u8[1, 64] splat(255)  %w = constant i8[64, 1] splat(127)
          %one = constant f32[] [1]  %y = quantized_linear %x, %w, none, none, %one, %one
          %exact = equal %y, 2072640.0  yield %y, %exact)",
       {{}},
       Inputs::kOrdinary,
       0},
      {"longest_sum",
       "%bias: f32[1]",
       R"(%x = constant u8[2, 33025] splat(255)  %w = constant u8[33025, 1] splat(0)
          %top = constant u8[] [255]  %one = constant f32[] [1]
          %y = quantized_linear %x, %w, none, none, %one, %one, none, %top  yield %y)",
       {{}},
       Inputs::kOrdinary,
       0},
      {"sum_beyond_32_bits",
       "%bias: f32[1]",
       R"(%x = constant u8[2, 70000] splat(128)  %w = constant u8[70000, 1] splat(255)
          %one = constant f32[] [1]
          %y = quantized_linear %x, %w, none, none, %one, %one  yield %y)",
       {{}},
       Inputs::kOrdinary,
       1e-4},
      {"per_token", "%x: f32[2, n, 2101], %bias: f32[70], %r: f32[2, n, 70]",
       R"(%w = constant i8[70, 2101] random(1, -127, 127)  %ws = constant f32[70] random(2, 0, 1e-3)
          %q, %scale, %zero = quantize_dynamic %x {per = row}
          %y = quantized_linear %q, %w, %bias, %r, %scale, %ws, %zero
               {transposed_weight = true, activation = gelu}
          yield %y)",
       sizes_of_n({0, 1, 5}), Inputs::kSomeSpecial},
      // Rows of whole words are read in place, and one row meets several panels at a time.
      {"whole_words", "%x: f32[n, 64], %bias: f32[531]",
       R"(%w = constant i8[64, 531] random(1, -128, 127)  %ws = constant f32[531] random(2, 0, 1e-3)
          %q, %scale, %zero = quantize_dynamic %x {per = row}
          %y = quantized_linear %q, %w, %bias, none, %scale, %ws, %zero  yield %y)",
       sizes_of_n({0, 1, 13})},
      {"whole_pixels", "%x: f32[n, 5, 4, 8]",
       R"(%w = constant i8[19, 8, 3, 3] random(1, -128, 127)  %s = constant f32[] [0.02]
          %zero = constant u8[] [131]  %q = quantize %x, %s, %zero {dtype = u8}
          %y = quantized_conv %q, %w, none, none, %s, %s, %zero {groups = 1, strides = [2, 1],
               dilations = [1, 1], pads_before = [1, 1], pads_after = [1, 0]}
          yield %y)",
       sizes_of_n({0, 1, 3})},
      {"variable_weight", "%q: u8[n, 9], %w: i8[9, 5], %scale: f32[], %ws: f32[5], %wz: i8[5]",
       "%y = quantized_linear %q, %w, none, none, %scale, %ws, none, %wz  yield %y",
       sizes_of_n({0, 3})},
  };
  for (const char* input : {"u8", "i8"}) {
    for (const char* weight : {"u8", "i8"}) {
      const std::string operands =
          bytes_of("q", "x", input) + bytes_of("zero", "z", input) +
          fmt::format(R"(%scale = mul %s, 0.01  %ws = constant f32[83] random(2, 0, 0.01)
                         %wz = constant {0}[83] random(3, {1})  %middle = constant {0}[] [{2}])",
                      weight, whole_range(weight), *weight == 'u' ? 128 : 0);
      cases.push_back({fmt::format("linear_{}_{}", input, weight),
                       "%x: f32[n, 37], %z: f32[n, 1], %s: f32[], %bias: f32[83], %r: f32[n, 83]",
                       operands + fmt::format(R"(
             %w = constant {}[37, 83] random(1, {})  %rows = mul %z, 0.01
             %one = constant f32[] [0.003]
             %0 = quantized_linear %q, %w, none, none, %scale, %ws
             %1 = quantized_linear %q, %w, %bias, %r, %rows, %ws, %zero, %wz {{activation = relu}}
             %2 = quantized_linear %q, %w, %bias, none, %scale, %one, %zero, %middle
             yield %0, %1, %2)",
                                              weight, whole_range(weight)),
                       sizes_of_n({0, 1, 2, 3, 4, 5, 6, 7, 8, 150})});
      const auto add_convolution = [&](const char* name, const char* shape, const char* more) {
        cases.push_back({fmt::format("{}_{}_{}", name, input, weight),
                         fmt::format("%x: f32[n, 6, 7, {}], %z: f32[], %s: f32[], %bias: f32[83]",
                                     std::string_view(name) == "depthwise" ? 83 : 5),
                         operands + fmt::format(R"(
             %w = constant {0}[{2}] random(1, {1})
             %0 = quantized_conv %q, %w, none, none, %scale, %ws, %zero, %wz {{{3}}}
             %1 = quantized_conv %q, %w, %bias, %0, %scale, %ws, %zero, %middle
                  {{{3}, activation = relu}}
             yield %0, %1)",
                                                weight, whole_range(weight), shape, more),
                         sizes_of_n({0, 1, 3})});
      };
      add_convolution("pointwise", "83, 5, 1, 1",
                      "groups = 1, strides = [1, 1], dilations = [1, 1], "
                      "pads_before = [0, 0], pads_after = [0, 0]");
      add_convolution("padded", "83, 5, 3, 2",
                      "groups = 1, strides = [1, 2], dilations = [2, 1], "
                      "pads_before = [2, 1], pads_after = [1, 1]");
      add_convolution("depthwise", "83, 1, 3, 3",
                      "groups = 83, strides = [1, 1], dilations = [1, 1], "
                      "pads_before = [1, 1], pads_after = [1, 1]");
      add_convolution("transposed", "5, 83, 2, 2",
                      "groups = 1, transposed = true, strides = [2, 2], dilations = [1, 1], "
                      "pads_before = [0, 0], pads_after = [0, 0]");
    }
  }
  return cases;
}

KernelCases narrow_weight_cases() {
  return {{"dequantized", "%ids: i64[n], %x: f32[n, 70]",
           R"(%q = constant i8[40, 70] random(1, -128, 127)  %zero = constant i8[] [3]
              %half = constant f16[40, 1] random(2, 0, 0.01)  %scale = cast %half {dtype = f32}
              %w = dequantize %q, %scale, %zero
              %0 = gather %w, %ids {axis = 0}  %1 = gather %w, %ids {axis = 1}
              %2 = linear %x, %w {transposed_weight = true}  yield %0, %1, %2)",
           sizes_of_n({0, 1, 9})},
          {"cast", "%ids: i64[n], %x: f32[n, 70]",
           R"(%half = constant bf16[70, 40] random(1, -1, 1)  %w = cast %half {dtype = f32}
              %0 = gather %w, %ids {axis = 0}  %1 = linear %x, %w  yield %0, %1)",
           sizes_of_n({0, 1, 9})}};
}

// The interpreter rounds after every op, and a back end need not.
KernelCases half_cases() {
  KernelCases cases;
  for (const DType dtype : {DType::kF16, DType::kBF16}) {
    const auto add = [&](const char* name, const char* arguments, const char* body) {
      cases.push_back({fmt::format("{}_{}", name, dtype),
                       fmt::format(fmt::runtime(arguments), dtype),
                       fmt::format(fmt::runtime(body), dtype), sizes_of_n({0, 1, 7, 40}),
                       Inputs::kOrdinary, 4 * machine_epsilon(dtype)});
    };
    add("linear", "%x: {0}[n, 1101], %bias: {0}[37], %r: {0}[n, 37]",
        R"(%w = constant {0}[1101, 37] random(1, -0.02, 0.02)
           %0 = linear %x, %w, %bias, %r {{activation = gelu}}  %1 = matmul %x, %w  yield %0, %1)");
    // A long sum is taken in slices if its floats have a place, and otherwise at once.
    add("chain", "%x: {0}[n, 2200]",
        R"(%w = constant {0}[2200, 40] random(1, -0.01, 0.01)
           %v = constant {0}[40, 40] random(2, -0.1, 0.1)
           %0 = linear %x, %w  %1 = linear %0, %v, none, %0
           %2 = linear %x, %w {{activation = relu}}  %3 = linear %2, %v  yield %1, %3)");
    add("odd_channels", "%x: {0}[n, 5, 3], %bias: {0}[9]",
        R"(%w = constant {0}[9, 3, 2] random(1, -0.3, 0.3)
           %0 = conv %x, %w, %bias {{groups = 1, strides = [2], dilations = [1],
                                    pads_before = [1], pads_after = [1]}}
           yield %0)");
    add("encoder", "%ids: i64[1, n], %bias: f32[n], %flag: bool[]",
        R"(%table = constant {0}[100, 16] random(1)  %x = gather %table, %ids {{axis = 0}}
           %h = reshape %x {{shape = [1, n, 2, 8]}}
           %a = attention %h, %h, %h, %bias {{scale = 0.1}}
           %y = if %flag region() {{ %0 = layer_norm %a {{epsilon = 1e-5}}  yield %0 }}
                         region() {{ %1 = softmax %a {{axis = 3}}  yield %1 }}
           %z = fused %a region(%b: {0}[1, n, 2, 8]) {{ %2 = mul %b, 0.5  %3 = tanh %2  yield %3 }}
           yield %y, %z)");
    add("image", "%x: {0}[n, 5, 5, 8]",
        R"(%w = constant {0}[16, 8, 3, 3] random(1, -0.1, 0.1)
           %0 = conv %x, %w {{groups = 1, strides = [1, 1], dilations = [1, 1],
                             pads_before = [1, 1], pads_after = [1, 1], activation = relu}}
           %1 = reduce %0 {{kind = mean, axes = [1, 2]}}  yield %0, %1)");
  }
  return cases;
}

MXC_KERNEL_CASES(NarrowConversions, conversion_cases());
MXC_KERNEL_CASES(IntegerProducts, integer_product_cases());
MXC_KERNEL_CASES(NarrowWeights, narrow_weight_cases());
MXC_KERNEL_CASES(Halves, half_cases());

}  // namespace
}  // namespace mxc::testing
