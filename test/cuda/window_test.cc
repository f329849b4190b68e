// Pooling, resizing and direct convolution at the edges of the CUDA kernels' vectors and strips.
#include <fmt/format.h>

#include "test/kernels/suite.h"

namespace mxc::testing {
namespace {

constexpr std::string_view kSame =
    "strides = [1, 1], dilations = [1, 1], pads_before = [1, 1], pads_after = [1, 1]";
constexpr std::string_view kUneven =
    "strides = [2, 3], dilations = [2, 1], pads_before = [4, 0], pads_after = [0, 5]";

// In `arguments` and `body`, {0} is the type and {1} and {2} are the two windows above.
KernelCase case_of(std::string_view name, DType dtype, std::string_view arguments,
                   std::string_view body, Inputs inputs) {
  const bool is_half = dtype == DType::kF16 || dtype == DType::kBF16;
  return {.name = fmt::format("{}_{}", name, dtype),
          .arguments = fmt::format(fmt::runtime(arguments), dtype),
          .body = fmt::format(fmt::runtime(body), dtype, kSame, kUneven),
          .sizes = sizes_of_n({1, 2, 7}),
          .inputs = inputs,
          .tolerance = is_half ? 4 * machine_epsilon(dtype) : 1e-5};
}

KernelCases float_cases() {
  KernelCases cases;
  for (const DType dtype : {DType::kF32, DType::kF16, DType::kBF16}) {
    const auto add = [&](const char* name, const char* arguments, const char* body) {
      cases.push_back(case_of(name, dtype, arguments, body, Inputs::kSomeSpecial));
    };
    add("depthwise", "%x: {0}[2, 5, n, 16], %b: {0}[16], %odd: {0}[17]",
        R"(%w = constant {0}[16, 1, 3, 3] random(1, -0.3, 0.3)
           %v = constant {0}[16, 1, 2, 5] random(2, -0.3, 0.3)
           %c = slice %odd {{axis = 0, start = 1, size = 16, step = 1}}
           %0 = conv %x, %w, %b, %x {{{1}, groups = 16, activation = relu}}
           %1 = conv %x, %w, %c {{{1}, groups = 16}}  %2 = convolve %x, %v {{{2}, groups = 16}}
           yield %0, %1, %2)");
    add("depthwise_volume", "%x: {0}[1, 3, 4, n, 8]",
        R"(%w = constant {0}[8, 1, 2, 3, 1] random(1, -0.3, 0.3)
           %y = convolve %x, %w {{strides = [1, 2, 1], dilations = [1, 1, 1], groups = 8,
                                 pads_before = [1, 1, 0], pads_after = [0, 1, 1]}}  yield %y)");
    add("channel_multiplier", "%x: {0}[2, 5, n, 3]",
        R"(%w = constant {0}[6, 1, 3, 3] random(1, -0.3, 0.3)
           %v = constant {0}[3, 1, 3, 6] random(2, -0.3, 0.3)
           %0 = convolve %x, %w {{{1}, groups = 3}}
           %1 = convolve %x, %v {{{2}, groups = 3, transposed = true}}  yield %0, %1)");
    add("pools", "%x: {0}[2, 5, n, 16]",
        R"(%0 = pool %x {{kind = max, taps = [2, 4], {2}}}
           %1 = pool %x {{kind = mean, taps = [2, 4], {2}}}
           %2 = pool %x {{kind = padded_mean, taps = [3, 3], ceil_mode = true, {2}}}
           yield %0, %1, %2)");
    add("resizes", "%x: {0}[2, 3, n, 16]",
        R"(%0 = resize %x {{shape = [2, 6, 2 * n, 16]}}
           %1 = resize %x {{shape = [2, 6, 2 * n, 16], mode = linear}}
           %2 = resize %x {{shape = [2, 5, n, 16], mode = cubic, cubic_coefficient = -0.75}}
           %3 = resize %x {{shape = [3, 3, 9, 16], mode = linear}}  yield %0, %1, %2, %3)");
  }
  cases.push_back(case_of("special_weights", DType::kF32,
                          "%x: {0}[1, 5, n, 4], %w: {0}[4, 2, 3, 6]",
                          R"(%0 = convolve %x, %w {{{2}, groups = 2}}
                             %1 = convolve %x, %w {{{2}, groups = 2, transposed = true}}
                             yield %0, %1)",
                          Inputs::kSomeSpecial));
  cases.push_back(case_of("resize_in_three_passes", DType::kF32, "%x: {0}[2, 3, n, 2, 3]",
                          "%y = resize %x {{shape = [3, 2, 8, 5, 4], mode = linear}}  yield %y",
                          Inputs::kOrdinary));
  return cases;
}

KernelCases integer_cases() {
  KernelCases cases;
  for (const DType dtype : {DType::kI8, DType::kU8, DType::kI32}) {
    cases.push_back(case_of("max_pool", dtype, "%x: {0}[1, 5, n, 16], %y: {0}[1, 5, n, 3]",
                            R"(%0 = pool %x {{kind = max, taps = [2, 2], {2}}}
                               %1 = pool %y {{kind = max, taps = [3, 3], {1}}}  yield %0, %1)",
                            Inputs::kAllSpecial));
  }
  return cases;
}

MXC_KERNEL_CASES(CudaWindows, float_cases());
MXC_KERNEL_CASES(CudaIntegerPools, integer_cases());

}  // namespace
}  // namespace mxc::testing
