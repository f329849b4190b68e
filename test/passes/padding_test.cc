// Random masked encoders with random heads: -O3 on the back end against the interpreter, under
// masks of every kind.
#include "passes/trim/padding.h"

#include <gtest/gtest.h>

#include <array>
#include <limits>
#include <string>
#include <string_view>

#include "ir/interpreter.h"
#include "ir/text/parser.h"
#include "ir/text/printer.h"
#include "kernels/cpu/backend.h"
#include "passes/pipeline.h"
#include "runtime/session.h"
#include "test/support/tensors.h"

namespace mxc::testing {
namespace {

constexpr double kTolerance = 1e-3;  // A score of -10000 is rounded to about this.

// The batch, the length and the width are often all 4. In the parts, # makes a name unique.
constexpr std::string_view kStart = R"(
graph(%h0: f32[b, s, 4], %mask: i64[b, s], %other: i64[b, s], %at: i64[b, 1, 1]) {
  %w = constant f32[4, 4] random(1, -0.7, 0.7)
  %zero = constant f32[] [0]
  %real = cast %mask {dtype = bool}
  %keys = reshape %real {shape = [b, 1, 1, s]}
  %queries = reshape %real {shape = [b, 1, s, 1]}
  %others = reshape %other {shape = [b, 1, 1, s]}
  %other_keys = cast %others {dtype = bool}
  %lowest = select %keys, %zero, -3.4e38
  %infinite = select %keys, %zero, -inf
  %moderate = select %keys, %zero, -10000
  %numbers = cast %others {dtype = f32}
  %less = sub %numbers, 1
  %scaled = mul %less, 1e35
  %pairs = and %keys, %queries
  %places = iota s
  %rows = reshape %places {shape = [s, 1]}
  %before = less_equal %places, %rows
  %causal = and %before, %keys
  %angles = cast %rows {dtype = f32}
  %table = broadcast %angles {shape = [s, 2]}
  %sines = sin %table
  %turns = reshape %sines {shape = [s, 1, 2]}
  %column = reshape %mask {shape = [b, s, 1]}
  %factor = cast %column {dtype = f32}
)";

constexpr std::string_view kLayer = R"(
  %n# = layer_norm %x {epsilon = 0.1}
  %p# = linear %n#, %w
  %v# = reshape %p# {shape = [b, s, 2, 2]}
  %k# = rope %v#, %turns, %turns
  %a# = attention %k#, %k#, %v#, MASK
  %m# = reshape %a# {shape = [b, s, 4]}
  %r# = linear %m#, %w, none, %x {activation = tanh}
)";

constexpr auto kMasks = std::to_array<std::string_view>({
    "%lowest {scale = 0.5}",
    "%infinite {scale = 0.5}",
    "%infinite {scale = 0.5, nan_to_zero = true}",
    "%moderate {scale = 0.5}",
    "%scaled {scale = 0.5}",
    "none, %keys {scale = 0.5, masked_score = -inf, nan_to_zero = true}",
    "%lowest, %other_keys {scale = 0.5, masked_score = -1e35}",
    "none, %pairs {scale = 0.5, masked_score = -3.4e38}",
    "none, %causal {scale = 0.5, masked_score = -3.4e38}",
    "none, %causal {scale = 0.5, masked_score = -inf}",
    "none, %causal {scale = 0.5, masked_score = -inf, nan_to_zero = true}",
    "none, %keys {scale = 0.5, masked_score = -2}",
    "none {scale = 0.5}",
});

// What follows each layer. The last two mix the positions.
constexpr auto kTails = std::to_array<std::string_view>({
    "%y = rms_norm %r# {epsilon = 0.1}",
    "%y = mul %r#, %factor",
    "%y = add %r#, %angles",
    "%y = softmax %r# {axis = 2}",
    "%t# = reshape %r# {shape = [b*s, 4]}\n%u# = linear %t#, %w\n"
    "%y = reshape %u# {shape = [b, s, 4]}",
    "%t# = reduce %r# {kind = max, axes = [2]}\n%y = sub %r#, %t#",
    "%y = softmax %r# {axis = 1}",
    "%y = scan %r# {kind = sum, axis = 0}",
});

constexpr auto kHeads = std::to_array<std::string_view>({
    "%y = slice %x {axis = 1, start = 0, size = 1, step = 1}",
    "%y = slice %x {axis = 1, start = s - 1, size = 1, step = 1}",
    "%t# = broadcast %at {shape = [b, 1, 4]}\n%y = gather_elements %x, %t# {axis = 1}",
    "%t# = reshape %x {shape = [b*s, 4]}\n%y = gather %t#, %at {axis = 0}",
    "%t# = mul %x, %factor\n%y = reduce %t# {kind = sum, axes = [1]}",
    "%c# = equal %column, 0\n%t# = select %c#, -1e9, %x\n%y = reduce %t# {kind = max, axes = [1]}",
    "%t# = reshape %numbers {shape = [b, 1, s]}\n%y = matmul %t#, %x",
    "%y = reduce %x {kind = mean, axes = [1]}",
});

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos;
       at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string random_encoder(Random& random) {
  const auto pick = [&](const auto& choices) {
    return std::string(choices.at(random.integer(0, std::ssize(choices) - 1)));
  };
  std::string text(kStart);
  std::int64_t parts = 0;
  const auto add = [&](std::string part, std::int64_t input) {
    part = replaced(part, "#", std::to_string(++parts));
    part = replaced(part, "%x", fmt::format("%h{}", input));
    text += replaced(part, "%y", fmt::format("%h{}", parts)) + '\n';
    return fmt::format("%h{}", parts);
  };
  std::string mask = pick(kMasks);
  const std::int64_t layers = random.integer(1, 3);
  for (std::int64_t layer = 0; layer < layers; ++layer) {
    mask = random.integer(0, 4) == 0 ? pick(kMasks) : mask;
    add(replaced(std::string(kLayer), "MASK", mask) + pick(kTails), layer);
  }
  std::string outputs = add(pick(kHeads), layers);
  if (random.integer(0, 3) == 0) {
    outputs += ", " + add(pick(kHeads), random.integer(1, layers));
  }
  return text + fmt::format("yield {} }}", outputs);
}

// Each row is full, empty, padded on the right or the left, or has holes and odd values.
Tensor random_mask(std::int64_t batch, std::int64_t length, Random& random) {
  std::vector<double> values;
  for (std::int64_t row = 0; row < batch; ++row) {
    const std::int64_t kind = random.integer(0, 5);
    const std::int64_t edge = random.integer(0, length - 1);
    for (std::int64_t i = 0; i < length; ++i) {
      const auto choices =
          std::to_array<std::int64_t>({1, 0, i <= edge ? 1 : 0, i >= edge ? 1 : 0,
                                       random.integer(0, 1), random.integer(-1, 2)});
      values.push_back(static_cast<double>(choices.at(kind)));
    }
  }
  return i64({batch, length}, values);
}

Tensors random_batch(std::int64_t batch, std::int64_t length, Random& random) {
  std::vector<double> places(batch);
  for (double& place : places) {
    place = static_cast<double>(random.integer(-length, length - 1));
  }
  return {random_tensor(DType::kF32, {batch, length, 4}, random),
          random_mask(batch, length, random), random_mask(batch, length, random),
          i64({batch, 1, 1}, places)};
}

Session session_for(const Module& module) {
  return Session(std::make_shared<const Model>(parse(to_text(module)), cpu::make_backend()),
                 {.threads = 1});
}

TEST(Padding, RandomEncodersKeepTheirNumbers) {
  constexpr std::uint64_t kGraphs = 300;
  std::uint64_t packed = 0;
  for (std::uint64_t seed = 0; seed < kGraphs; ++seed) {
    Random random(seed);
    const std::string text = "symbol s in [1, 64]" + random_encoder(random);
    const Module source = parse(text);
    Module optimized = clone(source);
    run_passes(optimized, builtin_passes().pipeline(3), {.verify_each = true});
    packed += skips_padding(optimized) ? 1 : 0;
    Session session = session_for(optimized);
    for (const auto& [batch, length] : {std::pair{4, 4}, {3, 9}, {1, 5}, {2, 1}, {0, 3}}) {
      const Tensors inputs = random_batch(batch, length, random);
      ASSERT_TRUE(close(session.run(inputs), interpret(source, inputs), kTolerance))
          << "seed " << seed << ", " << batch << " x " << length << "\n"
          << text << to_text(optimized);
    }
  }
  EXPECT_GT(packed, kGraphs / 3);
  EXPECT_LT(packed, kGraphs * 9 / 10);
}

TEST(Padding, ANanInAMaskedTokenStillSpreads) {
  const Module source = parse(R"(graph(%x: f32[2, 3, 1, 1], %mask: bool[2, 1, 1, 3]) {
    %0 = attention %x, %x, %x, none, %mask {scale = 1, masked_score = -1e35}
    %1 = slice %0 {axis = 1, start = 0, size = 1, step = 1}
    yield %1 })");
  Module packed = clone(source);
  run_passes(packed, std::array{&builtin_passes().find("skip-padding")});
  ASSERT_TRUE(skips_padding(packed));
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  const Tensors inputs{f32({2, 3, 1, 1}, {1, 1, kNan, 2, 2, 5}),
                       tensor(DType::kBool, {2, 1, 1, 3}, {1, 1, 0, 1, 1, 0})};
  EXPECT_TRUE(close(interpret(packed, inputs).front(), f32({2, 1, 1, 1}, {kNan, 2})));
}

TEST(Padding, BadStartsAreAnError) {
  const Module module = parse(R"(graph(%x: f32[4, 1, 2], %starts: i64[3]) {
    %y = packed_attention %x, %x, %x, %starts, %starts {longest = 3, scale = 1}
    yield %y })");
  const Tensor x(DType::kF32, {4, 1, 2});
  EXPECT_NO_THROW(interpret(module, Tensors{x, i64({3}, {0, 3, 4})}));
  for (const std::vector<double>& starts :
       {std::vector{1.0, 3.0, 4.0}, {0, 2, 3}, {0, 5, 4}, {0, -1, 4}, {0, 4, 4}, {0, -9e18, 4}}) {
    EXPECT_THROW(interpret(module, Tensors{x, i64({3}, starts)}), Error);
  }
}

}  // namespace
}  // namespace mxc::testing
