// Loops and data-dependent sizes, which the runtime builds from every back end's copies.
#include "test/kernels/suite.h"

namespace mxc::testing {
namespace {

// %count is the number of positive elements of %x.
constexpr const char* kCountPositive = R"(
  %zero = constant f32[] [0]
  %positive = less %zero, %x
  %ones = cast %positive {dtype = i64}
  %count = reduce %ones {kind = sum, axes = [0]}
)";

KernelCases loop_cases() {
  const std::vector<Bindings> sizes = sizes_of_n({3, 1, 0, 7});
  return {
      {.name = "recurrence",
       .arguments = "%x: f32[n, 2, 5], %start: f32[2, 5]",
       .body = R"(%w = constant f32[5, 5] random(1)
                  %gain = tanh %start
                  %last, %all = for %start {size = n} region(%i: i64[], %h: f32[2, 5]) {
                    %row = gather %x, %i {axis = 0}
                    %0 = linear %h, %w, none, %row {activation = tanh}
                    %1 = mul %0, %gain
                    %2 = exp %1
                    %3 = sub %2, %0
                    yield %0, %3
                  }
                  yield %last, %all)",
       .sizes = sizes},
      {.name = "state_changes_at_once",
       .arguments = "%a: f32[3, 3], %b: f32[3, 3], %length: f32[n]",
       .body = R"(%0, %1, %2, %seen = for %a, %b, %a {size = n}
                      region(%i: i64[], %p: f32[3, 3], %q: f32[3, 3], %same: f32[3, 3]) {
                    %t = transpose %p {permutation = [1, 0]}
                    yield %q, %t, %same, %p
                  }
                  yield %0, %1, %2, %seen, %a)",
       .sizes = sizes},
      {.name = "nested",
       .arguments = "%x: f32[n]",
       .body = R"(%table = for {size = 3} region(%i: i64[]) {
                    %sum, %steps = for %x {size = n} region(%j: i64[], %total: f32[n]) {
                      %k = mul %i, %j
                      %step = cast %k {dtype = f32}
                      %next = add %total, %step
                      yield %next, %k
                    }
                    yield %sum
                  }
                  yield %table)",
       .sizes = sizes},
      {.name = "while",
       .arguments = "%x: f32[n], %start: i64[]",
       .body = R"(%go = less %start, 2
                  %end, %y = while %go, %start, %x region(%k: i64[], %v: f32[n]) {
                    %next = add %k, 1
                    %again = less %next, 5
                    %w = add %v, %x
                    yield %again, %next, %w
                  }
                  yield %end, %y)",
       .sizes = sizes_of_n({3, 1, 0, 7, 2, 4})},
  };
}

KernelCases size_cases() {
  const std::vector<Bindings> sizes = sizes_of_n({9, 1, 0, 40, 9, 9});
  return {
      {.name = "outputs",
       .arguments = "%x: f32[n]",
       .body = std::string(kCountPositive) + R"(
                  %early = exp %x
                  %head = bind %count {symbols = [u]} region() {
                    guard u <= n
                    %0 = slice %early {axis = 0, start = 0, size = u, step = 1}
                    %1 = neg %0
                    yield %1
                  }
                  %late = abs %head
                  yield %late, %early)",
       .sizes = sizes},
      {.name = "in_a_branch",
       .arguments = "%x: f32[n], %flag: bool[]",
       .body = std::string(kCountPositive) + R"(
                  %y = if %flag region() {
                    %sum = bind %count {symbols = [u]} region() {
                      %0 = iota u
                      %1 = reduce %0 {kind = sum, axes = [0]}
                      yield %1
                    }
                    yield %sum
                  } region() {
                    %twice = bind %count {symbols = [v]} region() {
                      %2 = dims {elements = [2*v], shape = [1], dtype = i64}
                      yield %2
                    }
                    yield %twice
                  }
                  %z = add %y, %count
                  yield %z)",
       .sizes = sizes},
      {.name = "in_a_loop",
       .arguments = "%x: f32[n]",
       .body = R"(%prefix_sums = for {size = n} region(%i: i64[]) {
                    %size = reshape %i {shape = [1]}
                    %sum = bind %size {symbols = [u]} region() {
                      guard u <= n
                      %0 = slice %x {axis = 0, start = 0, size = u, step = 1}
                      %1 = tanh %0
                      %2 = reduce %1 {kind = sum, axes = [0]}
                      yield %2
                    }
                    yield %sum
                  }
                  yield %prefix_sums)",
       .sizes = sizes},
  };
}

MXC_KERNEL_CASES(Loops, loop_cases());
MXC_KERNEL_CASES(BoundSizes, size_cases());

}  // namespace
}  // namespace mxc::testing
