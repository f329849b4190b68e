#include <algorithm>

#include "ir/interpreter.h"
#include "ir/text/parser.h"
#include "passes/pipeline.h"
#include "passes/rules/definition.h"
#include "passes/rules/rule_file.h"
#include "test/fuzz/harness.h"

namespace mxc::fuzz {
namespace {

// It has something for most of the seeds to match: in a region too, with symbols and with integers.
constexpr std::string_view kGraph = R"(
graph(%x: f32[n, 4], %y: f32[n, 4], %i: i32[n, 4], %c: bool[]) {
  %w = constant f32[4, 4] random(1)
  %b = constant f32[4] random(2)
  %0 = linear %x, %w, %b {activation = relu}
  %1 = linear %0, %w, none, %y
  %2 = div %1, 1.41421356
  %3 = erf %2
  %4 = add %3, 1
  %5 = mul %1, 0.5
  %6 = mul %5, %4
  %7 = reduce %6 {kind = mean, axes = [1]}
  %8 = sub %6, %7
  %9 = rms_norm %8, none, %b {epsilon = 1e-5}
  %10 = reduce %9 {kind = max, axes = [1]}
  %11 = sub %9, %10
  %12 = exp %11
  %13 = reduce %12 {kind = sum, axes = [1]}
  %14 = div %12, %13
  %15 = slice %14 {axis = 1, start = 0, size = 2, step = 1}
  %16 = slice %14 {axis = 1, start = 2, size = 2, step = 1}
  %17 = neg %16
  %18 = concat %17, %15 {axis = 1}
  %19 = mul %14, %b
  %20 = mul %18, %y
  %21 = add %19, %20
  %22 = reshape %21 {shape = [n, 2, 2]}
  %23 = reshape %22 {shape = [2*n, 2]}
  %24 = slice %23 {axis = 1, start = 1, size = 1, step = 1}
  %25 = slice %24 {axis = 1, start = 0, size = 1, step = 1}
  %26 = transpose %25 {permutation = [1, 0]}
  %27 = mul %i, 2
  %28 = add %27, 0
  %29 = cast %28 {dtype = f32}
  %30 = less %29, 0
  %31 = not %30
  %32 = select %31, %x, %y
  %33 = if %c region() {
    %34 = sigmoid %32
    %35 = mul %32, %34
    %36 = max %35, 0
    yield %36
  } region() {
    %37 = linear %32, %w
    %38 = mul %37, 3
    %39 = silu %38
    %40 = mul %39, %x
    yield %40
  }
  %41 = linear %33, %w
  %42 = reduce %41 {kind = mean, axes = [1]}
  %43 = sub %41, %42
  %44 = mul %43, 1.702
  %45 = sigmoid %44
  %46 = mul %45, %43
  %47 = mul %46, %y
  %48 = mul %47, 3
  %49 = sin %48
  %50 = slice %49 {axis = 1, start = 0, size = 2, step = 1}
  %51 = slice %49 {axis = 1, start = 2, size = 2, step = 1}
  %52 = max %50, %51
  yield %26, %52
})";

bool keeps_its_body(const Rule& rule) { return !rule.pattern.form().definition->replacement; }

// A replacement may mean anything, but it must leave a valid graph. A body means what it replaces.
std::optional<Module> read(const std::filesystem::path& path) {
  static const Module original = parse(kGraph);
  static const Tensors inputs = small_inputs(original, 3, 512).value_or(Tensors());
  static const Tensors expected = interpret(original, inputs);

  PassSet passes = builtin_passes();
  add_rule_passes(passes, read_rule_file(path), {});
  Module module = clone(original);
  bool has_replacements = false;
  RewriteLog log;
  for (const Pass& pass : passes.all()) {
    if (pass.added) {
      has_replacements = has_replacements || !std::ranges::all_of(pass.rules(), keeps_its_body);
      succeeds([&] { pass.run(module, log); });
    }
  }
  if (!has_replacements && !log.fired.empty()) {
    Tensors results;
    succeeds([&] { results = interpret(module, inputs); });
    const auto is_same = [](const Tensor& a, const Tensor& b) { return identical(a, b); };
    invariant(std::ranges::equal(results, expected, is_same), "a body changes the results");
  }
  return module;
}

}  // namespace

constinit const Format kMxrules{.name = "mxrules", .read = read, .mutate = mutate_text};

}  // namespace mxc::fuzz
