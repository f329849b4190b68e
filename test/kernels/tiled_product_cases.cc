// Convolutions and quantised products at the edges of a tiled kernel: channels that are whole
// vectors and that are not, long sums, phases, groups, views, and 16-bit results.
#include <fmt/format.h>

#include "test/kernels/suite.h"

namespace mxc::testing {
namespace {

struct Convolution {
  std::string attributes() const {
    return fmt::format(
        "strides = [{}], dilations = [{}], pads_before = [{}], pads_after = [{}], groups = {}, "
        "transposed = {}",
        strides, dilations, before, after, groups, transposed);
  }

  const char* name;
  const char* image;  // Its shape, after a batch of n.
  const char* weight;
  int filters;
  const char* strides = "1, 1";
  const char* dilations = "1, 1";
  const char* before = "1, 1";
  const char* after = "1, 1";
  int groups = 1;
  bool transposed = false;
};

std::vector<Convolution> convolutions() {
  return {
      {"whole_vectors", "6, 7, 48", "36, 48, 3, 2", 36, "1, 2", "2, 1", "2, 1", "1, 0"},
      {"only_padding", "0, 2, 16", "3, 16, 2, 2", 3},
      {"only_padding_unfolded", "2, 0, 3", "4, 3, 2, 2", 4},
      {"patches", "16, 25, 3", "12, 3, 8, 8", 12, "8, 8", "1, 1", "0, 0", "0, 0"},
      {"wide_odd_pixels", "3, 4, 67", "5, 67, 2, 3", 5},
      {"long_sum", "3, 3, 496", "34, 496, 3, 3", 34, "2, 2"},
      {"volume", "3, 4, 3, 16", "8, 16, 2, 3, 2", 8, "2, 1, 1", "1, 1, 2", "1, 0, 2", "0, 1, 0"},
      {"wide_groups", "4, 5, 48", "36, 16, 3, 3", 36, "1, 1", "1, 1", "1, 1", "1, 1", 3},
      {"uneven_phases", "4, 3, 16", "16, 6, 3, 5", 6, "2, 3", "1, 2", "1, 4", "-1, 0", 1, true},
      {"empty_phases", "3, 4, 5", "5, 4, 3, 1", 4, "4, 2", "2, 1", "-5, 0", "3, -2", 1, true},
      {"long_stride", "3, 16", "16, 3, 2", 3, "17", "1", "0", "0", 1, true},
      {"phases_of_groups", "3, 3, 32", "32, 9, 3, 2", 18, "2, 2", "1, 1", "1, 0", "0, 0", 2, true},
      {"phases_of_narrow_groups", "3, 3, 6", "6, 2, 2, 2", 4, "2, 2", "1, 1", "0, 0", "0, 0", 2,
       true},
  };
}

// The interpreter rounds after every op, and a back end need not.
double tolerance_for(DType dtype) {
  return dtype == DType::kF32 ? 3e-5 : 4 * machine_epsilon(dtype);
}

KernelCase float_case(const Convolution& it, DType dtype) {
  return {.name = fmt::format("{}_{}", it.name, dtype),
          .arguments = fmt::format("%x: {0}[n, {1}], %b: {0}[{2}]", dtype, it.image, it.filters),
          .body = fmt::format(R"(%w = constant {0}[{1}] random(1, -0.03, 0.03)
                                 %0 = convolve %x, %w {{{2}}}
                                 %1 = conv %x, %w, %b, %0 {{{2}, activation = silu}}
                                 yield %0, %1)",
                              dtype, it.weight, it.attributes()),
          .sizes = sizes_of_n({2}),
          .tolerance = tolerance_for(dtype)};
}

KernelCase quantized_case(const Convolution& it) {
  return {.name = fmt::format("{}_u8", it.name),
          .arguments = fmt::format("%x: f32[n, {}], %b: f32[{}]", it.image, it.filters),
          .body = fmt::format(R"(%scale = constant f32[] [0.015]  %zero = constant u8[] [140]
                 %q = quantize %x, %scale, %zero {{dtype = u8}}
                 %w = constant i8[{0}] random(1, -128, 127)
                 %ws = constant f32[{1}] random(2, 0, 1e-3)
                 %wz = constant i8[{1}] random(3, -128, 127)
                 %0 = quantized_conv %q, %w, none, none, %scale, %ws, %zero {{{2}}}
                 %1 = quantized_conv %q, %w, %b, %0, %scale, %ws, %zero, %wz {{{2}}}
                 yield %0, %1)",
                              it.weight, it.filters, it.attributes()),
          .sizes = sizes_of_n({2}),
          .tolerance = 3e-5};
}

// Each operand starts at an odd element, or has gaps, or has its channels first.
KernelCase view_case(DType dtype) {
  return {
      .name = fmt::format("views_{}", dtype),
      .arguments = fmt::format("%flat: {0}[401], %wide: {0}[1, 5, 5, 48], %odd: {0}[1, 5, 5, 19],"
                               "%planes: {0}[2, 3, 5, 6]",
                               dtype),
      .body = fmt::format(R"(%w = constant {0}[16, 16, 3, 3] random(1, -0.1, 0.1)
                 %stem = constant {0}[16, 3, 3, 3] random(2, -0.1, 0.1)
                 %tail = slice %flat {{axis = 0, start = 1, size = 400, step = 1}}
                 %bias = slice %flat {{axis = 0, start = 3, size = 16, step = 1}}
                 %x = reshape %tail {{shape = [1, 5, 5, 16]}}
                 %third = slice %wide {{axis = 3, start = 16, size = 16, step = 1}}
                 %flipped = slice %third {{axis = 1, start = 4, size = 5, step = -1}}
                 %most = slice %odd {{axis = 3, start = 0, size = 16, step = 1}}
                 %pixels = transpose %planes {{permutation = [0, 2, 3, 1]}}
                 %0 = conv %x, %w {{{1}}}  %1 = conv %flipped, %w, %bias {{{1}}}
                 %2 = conv %most, %w, none, %x {{{1}}}  %3 = conv %pixels, %stem {{{1}}}
                 yield %0, %1, %2, %3)",
                          dtype, Convolution().attributes()),
      .tolerance = tolerance_for(dtype)};
}

KernelCases convolution_cases() {
  KernelCases cases{view_case(DType::kF32), view_case(DType::kF16)};
  for (const Convolution& convolution : convolutions()) {
    cases.push_back(float_case(convolution, DType::kF32));
    cases.push_back(float_case(convolution, DType::kF16));
    cases.push_back(quantized_case(convolution));
  }
  cases.push_back(float_case(convolutions().front(), DType::kBF16));
  return cases;
}

KernelCases linear_cases() {
  KernelCases cases{
      {"longest_symmetric_sum",
       "%unused: f32[1]",
       R"(%x = constant u8[2, 65793] splat(255)  %w = constant i8[65793, 1] splat(-128)
                        %one = constant f32[] [1]
                        %y = quantized_linear %x, %w, none, none, %one, %one  yield %y)",
       {{}},
       Inputs::kOrdinary,
       1e-4},
      {"odd_start", "%x: f32[97]",
       R"(%scale = constant f32[] [0.02]  %flat = quantize %x, %scale {dtype = i8}
                        %tail = slice %flat {axis = 0, start = 1, size = 96, step = 1}
                        %q = reshape %tail {shape = [3, 32]}
                        %w = constant i8[32, 4] random(1, -128, 127)
                        %y = quantized_linear %q, %w, none, none, %scale, %scale  yield %y)"},
      {"no_depth", "%q: u8[3, 0], %bias: f32[4]",
       R"(%w = constant i8[0, 4] splat(0)  %one = constant f32[] [1]
                        %y = quantized_linear %q, %w, %bias, none, %one, %one  yield %y)"}};
  for (const DType dtype : {DType::kF16, DType::kBF16}) {
    cases.push_back({fmt::format("{}_results", dtype),
                     fmt::format("%q: u8[n, 160], %scale: {0}[n, 1], %zero: u8[n, 1], "
                                 "%bias: {0}[36], %r: {0}[n, 36]",
                                 dtype),
                     fmt::format(R"(%w = constant i8[160, 36] random(1, -128, 127)
                         %ws = constant {}[36] random(2, 1e-4, 3e-4)
                         %y = quantized_linear %q, %w, %bias, %r, %scale, %ws, %zero
                              {{activation = gelu}}
                         yield %y)",
                                 dtype),
                     sizes_of_n({1, 33}), Inputs::kOrdinary, tolerance_for(dtype)});
  }
  for (const Inputs inputs : {Inputs::kOrdinary, Inputs::kSomeSpecial}) {
    cases.push_back({fmt::format("ranges_of_long_rows_{}", static_cast<int>(inputs)),
                     "%x: f32[2, n]",
                     R"(%0, %1, %2 = quantize_dynamic %x {per = row}
                        %3, %4, %5 = quantize_dynamic %x {per = tensor}
                        yield %0, %1, %2, %3, %4, %5)",
                     sizes_of_n({768, 32772, 32769}), inputs, 0});
  }
  return cases;
}

MXC_KERNEL_CASES(TiledConvolutions, convolution_cases());
MXC_KERNEL_CASES(TiledLinears, linear_cases());

}  // namespace
}  // namespace mxc::testing
