// Views, and the ops that move elements.
#include <fmt/format.h>

#include "test/kernels/suite.h"

namespace mxc::testing {
namespace {

KernelCases view_cases() {
  const std::vector<Bindings> sizes = sizes_of_n({0, 1, 3, 401});
  KernelCases cases{
      {"unchanged", "%x: f32[n, 2]", "%k = constant i64[2] [4, 5]  yield %x, %k, %x", sizes},
      {"reversed", "%x: f32[n, 9]",
       R"(%0 = slice %x {axis = 1, start = 7, size = 3, step = -3}
          %1 = slice %0 {axis = 0, start = n - 1, size = n, step = -1}  yield %0, %1)",
       sizes_of_n({1, 4})},
      {"step_never_taken", "%x: f32[4, 9]",
       "%y = slice %x {axis = 0, start = 2, size = 1, step = 4611686018427387904}  yield %y"},
      {"reshape_of_slice", "%x: f32[2, n, 12]",
       R"(%s = slice %x {axis = 2, start = 4, size = 6, step = 1}
          %split = reshape %s {shape = [2 * n, 1, 2, 3]}
          %merged = reshape %s {shape = [2, 6 * n]}  yield %split, %merged)",
       sizes},
      {"reshape_of_transpose", "%x: f32[4, n, 6]",
       R"(%t = transpose %x {permutation = [2, 0, 1]}
          %0 = reshape %t {shape = [2, 3, 4 * n]}  %1 = reshape %t {shape = [24, n]}
          %2 = reshape %t {shape = [4, 6, n]}  yield %0, %1, %2)",
       sizes},
      {"reshape_of_broadcast", "%x: f32[n, 1, 4]",
       R"(%b = broadcast %x {shape = [2, n, 3, 4]}
          %0 = reshape %b {shape = [2, 3 * n, 4]}  %1 = reshape %b {shape = [2, n, 3, 2, 2]}
          yield %b, %0, %1)",
       sizes},
      {"broadcast_decided_by_symbols",
       "%x: f32[m, 3], %like: f32[n]",
       "%y = broadcast %x {shape = [n, 3]}  yield %y",
       {{{"m", 1}, {"n", 4}}, {{"m", 4}, {"n", 4}}, {{"m", 1}, {"n", 0}}, {{"m", 1}, {"n", 1}}}},
      {"sources", "%x: f32[n]",
       R"(%i = iota 2 * n  %d = dims {elements = [n, n + 1, 7], shape = [3], dtype = i32}
          yield %i, %d)",
       sizes},
      {"transpose_in_tiles", "%x: f32[2, n, 3, 135]",
       R"(%0 = transpose %x {permutation = [0, 3, 2, 1]}
          %s = slice %x {axis = 3, start = 3, size = 16, step = 1}
          %1 = transpose %s {permutation = [3, 2, 0, 1]}  yield %0, %1)",
       sizes_of_n({0, 1, 8, 131})},
  };
  for (const char* dtype : {"bool", "f16", "f32", "i64"}) {
    cases.push_back({fmt::format("transpose_{}", dtype), fmt::format("%x: {}[3, n, 5, 7]", dtype),
                     R"(%0 = transpose %x {permutation = [0, 2, 3, 1]}
                        %1 = transpose %x {permutation = [2, 1, 0, 3]}  yield %0, %1)",
                     sizes});
  }
  return cases;
}

KernelCases assembly_cases() {
  const std::vector<Bindings> sizes = sizes_of_n({0, 1, 3, 401});
  KernelCases cases{
      {"concat", "%a: f32[n, 5, 7], %b: f32[n, 5, 7]",
       R"(%0 = concat %a, %b {axis = 0}  %1 = concat %a, %b, %a {axis = 1}
          %2 = concat %b, %a {axis = 2}  yield %0, %1, %2)",
       sizes},
      {"concat_of_views", "%a: i64[n, 3], %b: i64[1, 1]",
       R"(%t = transpose %a {permutation = [1, 0]}  %s = broadcast %b {shape = [3, 2]}
          %y = concat %s, %t, %s {axis = 1}  yield %y)",
       sizes},
      {"pad_of_nothing", "%x: i32[n, 2], %y: i32[2, n], %fill: i32[]",
       R"(%0 = pad %x, %fill {pads_before = [1, 0], pads_after = [n, 1]}
          %1 = pad %y, %fill {pads_before = [0, 2], pads_after = [0, 1]}
          %2 = pad %y, %fill {pads_before = [0, 0], pads_after = [0, 0]}  yield %0, %1, %2)",
       sizes},
  };
  for (const char* mode : {"constant", "edge", "reflect", "wrap"}) {
    cases.push_back({fmt::format("pad_{}", mode), "%x: f32[4, n, 5], %fill: f32[]",
                     fmt::format(R"(%t = transpose %x {{permutation = [2, 1, 0]}}
             %0 = pad %x, %fill {{pads_before = [1, 2, 0], pads_after = [0, 7, 0], mode = {0}}}
             %1 = pad %t, %fill {{pads_before = [0, 0, 3], pads_after = [2, 0, 1], mode = {0}}}
             yield %0, %1)",
                                 mode),
                     sizes_of_n({1, 3, 401})});
  }
  return cases;
}

KernelCases gather_cases() {
  const std::vector<Bindings> sizes = sizes_of_n({0, 1, 3, 301});
  KernelCases cases;
  for (const char* index : {"i32", "i64"}) {
    cases.push_back({fmt::format("gather_{}", index),
                     fmt::format("%x: f32[4, 5, 6], %i: {0}[n, 2], %one: {0}[]", index),
                     R"(%negative = sub %i, 4  %t = transpose %x {permutation = [2, 1, 0]}
                        %0 = gather %x, %i {axis = 0}  %1 = gather %t, %negative {axis = 1}
                        %2 = gather %x, %i {axis = 2}  %3 = gather %x, %one {axis = 1}
                        yield %0, %1, %2, %3)",
                     sizes});
    for (const char* dtype : {"bool", "f16", "f32", "i64"}) {
      cases.push_back({fmt::format("gather_elements_{}_{}", dtype, index),
                       fmt::format("%x: {}[4, n + 4, 9], %i: {}[n, 7]", dtype, index),
                       R"(%negative = sub %i, 2  %all = broadcast %negative {shape = [3, n, 7]}
                          %back = slice %x {axis = 2, start = 8, size = 9, step = -1}
                          %0 = gather_elements %x, %all {axis = 0}
                          %1 = gather_elements %back, %all {axis = 1}
                          %2 = gather_elements %back, %all {axis = 2}  yield %0, %1, %2)",
                       sizes});
    }
  }
  return cases;
}

KernelCases scatter_cases() {
  KernelCases cases;
  for (const char* mode : {"replace", "add", "multiply", "min", "max"}) {
    for (const auto& [dtype, index] : {std::pair{"f32", "i64"}, {"i64", "i32"}, {"bool", "i64"}}) {
      cases.push_back({fmt::format("{}_{}", mode, dtype),
                       fmt::format("%x: {0}[9, 4], %i: {1}[n], %u: {0}[3, n]", dtype, index),
                       fmt::format(R"(%t = transpose %x {{permutation = [1, 0]}}
             %negative = sub %i, 2  %all = broadcast %negative {{shape = [3, n]}}
             %0 = scatter %t, %all, %u {{axis = 0, mode = {0}}}
             %1 = scatter %t, %all, %u {{axis = 1, mode = {0}}}  yield %0, %1)",
                                   mode),
                       sizes_of_n({0, 1, 8}), Inputs::kSomeSpecial});
    }
  }
  return cases;
}

// Sizes that let several elements move as one, and sizes or offsets that just do not.
KernelCases word_cases() {
  KernelCases cases;
  for (const char* dtype : {"u8", "f16", "f32", "i64"}) {
    cases.push_back({fmt::format("words_{}", dtype),
                     fmt::format("%x: {0}[5, 4, n], %fill: {0}[], %i: i32[7]", dtype),
                     R"(%odd = slice %x {axis = 2, start = 1, size = n - 1, step = 1}
             %even = slice %x {axis = 2, start = 2, size = n - 2, step = 1}
             %up = slice %x {axis = 1, start = 3, size = 4, step = -1}
             %0 = concat %up, %even, %x, %odd, %x {axis = 2}  %1 = concat %x, %up {axis = 1}
             %2 = pad %x, %fill {pads_before = [0, 1, 0], pads_after = [1, 2, 0]}
             %3 = pad %x, %fill {pads_before = [0, 0, 8], pads_after = [0, 0, 4]}
             %4 = pad %x, %fill {pads_before = [0, 0, 8], pads_after = [0, 0, 8], mode = reflect}
             %5 = pad %x, %fill {pads_before = [0, 5, 0], pads_after = [0, 0, 0], mode = wrap}
             %6 = gather %up, %i {axis = 1}  %7 = gather %even, %i {axis = 0}
             yield %odd, %even, %up, %0, %1, %2, %3, %4, %5, %6, %7)",
                     sizes_of_n({2, 6, 17, 18, 80})});
    cases.push_back({fmt::format("channels_{}", dtype), fmt::format("%x: {}[2, n, 23, 31]", dtype),
                     R"(%last = transpose %x {permutation = [0, 2, 3, 1]}
             %image = reshape %x {shape = [2, 23, 31, n]}
             %first = transpose %image {permutation = [0, 3, 1, 2]}
             %flipped = slice %first {axis = 3, start = 30, size = 31, step = -1}
             yield %last, %first, %flipped)",
                     sizes_of_n({2, 3, 32, 33})});
  }
  std::string parts = "%b";
  for (int i = 0; i < 20; ++i) {
    parts += ", %a, %b";
  }
  cases.push_back({"many_parts", "%a: f32[3, n], %b: f32[3, 2]",
                   fmt::format("%y = concat {} {{axis = 1}}  yield %y", parts),
                   sizes_of_n({0, 1, 400})});
  cases.push_back({"many_axes", "%x: f32[2, 2, 2, 2, 2, 2, 2, 2, 2, 3], %i: i64[2]",
                   R"(%t = transpose %x {permutation = [9, 8, 7, 6, 5, 4, 3, 2, 1, 0]}
                      %u = transpose %x {permutation = [8, 7, 6, 5, 4, 3, 2, 1, 0, 9]}
                      %j = sub %i, 2  %0 = gather %u, %j {axis = 4}  %1 = sub %u, %x
                      %2 = concat %t, %t {axis = 3}  yield %t, %0, %1, %2)"});
  return cases;
}

KernelCases resize_cases() {
  KernelCases cases{
      {"unchanged", "%x: f32[2, 3]", "%y = resize %x {shape = [2, 3]}  yield %y"},
      {"integers", "%x: i64[n, 3, 4, 5]", "%y = resize %x {shape = [n, 7, 2, 11]}  yield %y",
       sizes_of_n({0, 2})},
      {"antialias", "%x: f32[1, 17, 20, 3]",
       "%y = resize %x {shape = [1, 5, 7, 3], mode = linear, antialias = true}  yield %y"},
      {"special_values",
       "%x: f32[1, 5, 5, 3]",
       R"(%y = resize %x {shape = [1, 9, 9, 3], mode = linear, coordinates = align_corners}
          yield %y)",
       {{}},
       Inputs::kSomeSpecial},
  };
  for (const char* mode : {"nearest", "linear", "cubic"}) {
    for (const char* coordinates : {"half_pixel", "align_corners", "asymmetric"}) {
      cases.push_back(
          {fmt::format("{}_{}", mode, coordinates), "%x: f32[2, n, 6, 19]",
           fmt::format(R"(%0 = resize %x {{shape = [2, 2 * n, 15, 19], {0}}}
                          %1 = resize %x {{shape = [3, 1, 4, 20], {0}}}  yield %0, %1)",
                       fmt::format("mode = {}, coordinates = {}, cubic_coefficient = -0.75", mode,
                                   coordinates)),
           sizes_of_n({1, 13})});
    }
  }
  return cases;
}

MXC_KERNEL_CASES(Views, view_cases());
MXC_KERNEL_CASES(Assembly, assembly_cases());
MXC_KERNEL_CASES(Gathers, gather_cases());
MXC_KERNEL_CASES(Scatters, scatter_cases());
MXC_KERNEL_CASES(Words, word_cases());
MXC_KERNEL_CASES(Resizes, resize_cases());

}  // namespace
}  // namespace mxc::testing
