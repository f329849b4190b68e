// Products in each type, and at the edges of what cuBLASLt takes.
#include <fmt/format.h>

#include "test/kernels/suite.h"

namespace mxc::testing {
namespace {

std::vector<Bindings> matrix_sizes() {
  std::vector<Bindings> sizes{{{"m", 3}, {"k", 0}, {"n", 5}}, {{"m", 33}, {"k", 70}, {"n", 35}}};
  for (const std::int64_t m : {1, 3}) {
    for (const std::int64_t k : {1, 8}) {
      for (const std::int64_t n : {1, 8}) {
        sizes.push_back({{"m", m}, {"k", k}, {"n", n}});
      }
    }
  }
  return sizes;
}

// In `arguments` and `body`, {0} is the type. The interpreter rounds a 16-bit sum after each
// addend, so the cases keep their products near 1, or positive.
KernelCase case_of(std::string_view name, DType dtype, std::string_view arguments,
                   std::string_view body, std::vector<Bindings> sizes,
                   Inputs inputs = Inputs::kOrdinary) {
  const double tolerance = is_float(dtype) ? machine_epsilon(dtype) : 0;
  return {.name = fmt::format("{}_{}", name, dtype),
          .arguments = fmt::format(fmt::runtime(arguments), dtype),
          .body = fmt::format(fmt::runtime(body), dtype),
          .sizes = std::move(sizes),
          .inputs = inputs,
          .tolerance = tolerance * (byte_width(dtype) == 2 ? 4 : 512)};
}

KernelCase every_orientation(DType dtype, Inputs inputs) {
  return case_of("orientations", dtype,
                 "%a: {0}[2, m, k], %b: {0}[2, k, n], %c: {0}[2, k, m], %d: {0}[2, n, k]",
                 R"(%ct = transpose %c {{permutation = [0, 2, 1]}}
                    %dt = transpose %d {{permutation = [0, 2, 1]}}
                    %0 = matmul %a, %b  %1 = matmul %a, %dt  %2 = matmul %ct, %b
                    %3 = matmul %ct, %dt  yield %0, %1, %2, %3)",
                 matrix_sizes(), inputs);
}

KernelCases cases() {
  KernelCases cases;
  for (const DType dtype : {DType::kI8, DType::kU16, DType::kI32, DType::kI64}) {
    cases.push_back(every_orientation(dtype, Inputs::kAllSpecial));
  }
  for (const DType dtype : {DType::kF16, DType::kBF16, DType::kF32, DType::kF64}) {
    cases.push_back(every_orientation(dtype, Inputs::kSomeSpecial));
    cases.push_back(case_of("epilogue", dtype, "%x: {0}[2, n, 40], %b: {0}[25], %r: {0}[2, n, 24]",
                            R"(%w = constant {0}[24, 40] random(1, -0.1, 0.1)
           %even = slice %b {{axis = 0, start = 0, size = 24, step = 1}}
           %odd = slice %b {{axis = 0, start = 1, size = 24, step = 1}}
           %0 = linear %x, %w, %even, %r {{transposed_weight = true, activation = relu}}
           %1 = linear %x, %w, %odd, %r {{transposed_weight = true}}  yield %0, %1)",
                            sizes_of_n({1, 19}), Inputs::kSomeSpecial));
    cases.push_back(case_of("unaligned_views", dtype, "%x: {0}[3, n, 19], %w: {0}[17, 11]",
                            R"(%0 = slice %x {{axis = 2, start = 1, size = 16, step = 1}}
           %a = slice %0 {{axis = 1, start = 1, size = n - 1, step = 1}}
           %1 = slice %w {{axis = 0, start = 1, size = 16, step = 1}}
           %b = slice %1 {{axis = 1, start = 3, size = 8, step = 1}}
           %y = matmul %a, %b  yield %y)",
                            sizes_of_n({2, 7})));
  }
  const auto add = [&](const char* name, const char* arguments, const char* body,
                       const std::vector<std::int64_t>& sizes) {
    cases.push_back(case_of(name, DType::kF32, arguments, body, sizes_of_n(sizes)));
  };
  add("reversed_and_repeated", "%x: f32[3, n, 5], %w: f32[3, 5, 4], %row: f32[1, 5]",
      R"(%0 = slice %x {{axis = 0, start = 2, size = 3, step = -1}}
         %1 = slice %w {{axis = 1, start = 4, size = 5, step = -1}}
         %2 = broadcast %row {{shape = [n, 5]}}
         %3 = matmul %0, %w  %4 = matmul %x, %1  %5 = matmul %2, %w  yield %3, %4, %5)",
      {1, 7});
  add("several_batch_axes", "%a: f32[2, 1, 3, n, 48], %b: f32[5, 1, 48, 72]",
      "%y = matmul %a, %b  yield %y", {2, 61});
  add("long_batch", "%a: f32[n, 2, 3], %b: f32[n, 3, 2]", "%y = matmul %a, %b  yield %y", {70001});
  add("many_rows", "%x: f32[n, 2], %w: f32[2, 2], %b: f32[2]", "%y = linear %x, %w, %b  yield %y",
      {70001});
  return cases;
}

MXC_KERNEL_CASES(CudaProducts, cases());

}  // namespace
}  // namespace mxc::testing
