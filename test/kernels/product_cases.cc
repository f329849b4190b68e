// Matrix products.
#include <fmt/format.h>

#include "test/kernels/suite.h"

namespace mxc::testing {
namespace {

// Together these reach every register tile, ragged edges, and several blocks along each axis.
std::vector<Bindings> product_sizes() {
  std::vector<Bindings> sizes{
      {{"m", 0}, {"k", 3}, {"n", 4}},     {{"m", 4}, {"k", 0}, {"n", 4}},
      {{"m", 1}, {"k", 1}, {"n", 1}},     {{"m", 1}, {"k", 300}, {"n", 200}},
      {{"m", 403}, {"k", 19}, {"n", 33}}, {{"m", 13}, {"k", 1101}, {"n", 150}}};
  for (std::int64_t rows = 1; rows <= 8; ++rows) {
    for (const std::int64_t columns : {4, 8, 16, 29, 32, 48, 64}) {
      sizes.push_back({{"m", rows}, {"k", 6}, {"n", columns}});
    }
  }
  return sizes;
}

KernelCases product_cases() {
  const std::vector<Bindings> rows = sizes_of_n({0, 1, 7, 205});
  KernelCases cases{
      {"matmul", "%a: f32[m, k], %b: f32[k, n]", "%y = matmul %a, %b  yield %y", product_sizes(),
       Inputs::kOrdinary, 1e-4},
      {"linear_of_inputs", "%x: f32[2, m, k], %w: f32[n, k], %b: f32[n], %r: f32[2, m, n]",
       "%y = linear %x, %w, %b, %r {transposed_weight = true, activation = relu}  yield %y",
       product_sizes(), Inputs::kOrdinary, 1e-4},
      {"linear_of_a_vector", "%x: f32[9], %v: f32[9, 5]",
       "%w = constant f32[9, 5] random(1)  %0 = linear %x, %w  %1 = linear %x, %v  yield %0, %1"},
      {"empty_weight", "%x: f32[4, 0], %b: f32[4]",
       "%w = constant f32[0, 4] []  %0 = matmul %x, %w  %1 = linear %x, %w, %b  yield %0, %1"},
      {"deep_weight", "%x: f32[n, 1101], %b: f32[83], %r: f32[n, 83]",
       R"(%w = constant f32[1101, 83] random(1, -0.1, 0.1)
          %0 = linear %x, %w, %b, %r {activation = gelu}
          %1 = linear %x, %w, %b, %r {activation = relu}  yield %0, %1)",
       rows},
      {"one_weight_both_ways", "%x: f32[n, 70]",
       R"(%w = constant f32[70, 70] random(1, -0.3, 0.3)  %t = transpose %w {permutation = [1, 0]}
          %0 = linear %x, %w  %1 = linear %x, %w {transposed_weight = true}  %2 = matmul %x, %t
          %3 = add %w, 1.0  yield %0, %1, %2, %3)",
       rows},
      {"broadcast_batches", "%a: f32[2, 1, n, 9], %b: f32[3, 9, 21], %c: f32[n, 9]",
       R"(%k = constant f32[2, 3, 9, 83] random(1)
          %0 = matmul %a, %b  %1 = matmul %c, %b  %2 = matmul %a, %k  yield %0, %1, %2)",
       rows, Inputs::kSomeSpecial},
      {"strided_operands", "%q: f32[2, n, 3, 10], %k: f32[2, n, 3, 20]",
       R"(%a = transpose %q {permutation = [0, 2, 1, 3]}
          %even = slice %k {axis = 3, start = 0, size = 10, step = 2}
          %b = transpose %even {permutation = [0, 2, 3, 1]}
          %c = transpose %q {permutation = [0, 2, 3, 1]}
          %0 = matmul %a, %b  %1 = matmul %a, %c  %2 = matmul %c, %a  yield %0, %1, %2)",
       rows, Inputs::kOrdinary, 1e-4},
  };
  for (const char* activation : {"none", "relu", "gelu", "gelu_tanh", "silu", "sigmoid", "tanh"}) {
    cases.push_back({fmt::format("linear_{}", activation),
                     "%x: f32[n, 23], %b: f32[139], %r: f32[n, 139]",
                     fmt::format(R"(%w = constant f32[23, 139] random(1)
             %0 = linear %x, %w {{activation = {0}}}
             %1 = linear %x, %w, %b, %r {{activation = {0}}}  yield %0, %1)",
                                 activation),
                     rows, Inputs::kSomeSpecial});
  }
  return cases;
}

MXC_KERNEL_CASES(Products, product_cases());

}  // namespace
}  // namespace mxc::testing
