// Runs on the caller's memory.
#include "test/runtime/buffers.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "ir/interpreter.h"
#include "test/runtime/models.h"
#include "test/support/errors.h"

namespace mxc::testing {
namespace {

constexpr std::string_view kSumAndDifference =
    R"(graph(%a: f32[n], %b: f32[n]) -> (sum, difference) {
  %0 = add %a, %b  %1 = sub %a, %b  yield %0, %1 })";

Tensors zeros_like(const Tensors& tensors) {
  Tensors zeros;
  for (const Tensor& tensor : tensors) {
    zeros.emplace_back(tensor.dtype(), tensor.shape());
  }
  return zeros;
}

::testing::AssertionResult runs_right(Session& session, const Tensors& inputs) {
  const Tensors expected = interpret(session.model().module(), inputs);
  Tensors outputs = zeros_like(expected);
  session.run_on(input_buffers(inputs), output_buffers(outputs));
  return close(outputs, expected, 1e-5);
}

// Between the two kernels, the first output is there already, and a change to the input counts.
TEST(Buffers, AreReadAndWrittenInPlace) {
  Session session(model_of(R"(graph(%x: f32[n, 2]) {
    %0 = neg %x  %1 = reshape %0 {shape = [2 * n]}  %2 = add %x, %0  yield %1, %2 })"));
  Tensors inputs{f32({1, 2}, {1, 2})};
  Tensors outputs{Tensor(DType::kF32, {2}), Tensor(DType::kF32, {1, 2})};
  const auto meddle = [&] {
    if (close(outputs[0], f32({2}, {-1, -2}))) {
      std::ranges::copy(f32({2}, {5, 5}).bytes(), inputs[0].mutable_data());
    }
    return false;
  };
  session.run_on(input_buffers(inputs), output_buffers(outputs), {.should_stop = meddle});
  EXPECT_TRUE(close(outputs[1], f32({1, 2}, {4, 3})));
}

TEST(Buffers, TakeNoRoomInTheArena) {
  Session session(model_of(kSumAndDifference), {.threads = 1});
  const Tensor large(DType::kF32, {100'000});
  EXPECT_TRUE(runs_right(session, {large, large}));
  EXPECT_LT(session.arena_bytes(), large.byte_size() / 10);
}

TEST(Buffers, GetOutputsThatAreSomethingElseToo) {
  Session session(model_of(R"(graph(%x: f32[n, 2], %go: bool[]) {
    %c = constant f32[3] random(1)
    %y = exp %x
    %flat = reshape %y {shape = [2 * n]}
    %z = tanh %x
    %head = slice %z {axis = 0, start = 0, size = min(n, 1), step = 1}
    %turned = transpose %z {permutation = [1, 0]}
    %chosen = if %go region() { yield %x } region() { yield %y }
    %state, %rows = for %x {size = 3} region(%i: i64[], %v: f32[n, 2]) {
      %0 = add %v, %y  yield %0, %v
    }
    yield %x, %c, %y, %y, %flat, %head, %turned, %chosen, %state, %rows })"));
  Random random(1);
  for (const std::int64_t n : {3, 0, 1, 3, 3}) {
    EXPECT_TRUE(runs_right(session, random_inputs(session.model().module(), {{"n", n}}, random)));
  }
}

TEST(Buffers, MayLieAtAnyAddress) {
  Session session(model_of(kSumAndDifference));
  const Tensor a = f32({3}, {1, 2, 3});
  for (int shift = 0; shift < 8; ++shift) {
    std::array<std::byte, 64> memory{};
    std::byte* const first = memory.data() + shift;
    std::ranges::copy(a.bytes(), first);
    const InputBuffer input{.shape = a.shape(), .data = first};
    session.run_on(std::array{input, input},
                   std::array{OutputBuffer{.shape = a.shape(), .data = first + 12},
                              OutputBuffer{.shape = a.shape(), .data = first + 24}});
    EXPECT_TRUE(std::ranges::equal(std::span(first, 40),
                                   f32({10}, {1, 2, 3, 2, 4, 6, 0, 0, 0, 0}).bytes()));
  }
}

TEST(Buffers, TakeAnyByteButZeroAsTrue) {
  Session session(model_of(R"(graph(%a: bool[11], %b: bool[11]) {
    %0 = cast %a {dtype = f32}  %1 = equal %a, %b  yield %0, %1, %a })"));
  const Tensor truths = tensor(DType::kBool, {}, {1}).broadcast_to({11});
  for (const int place : {0, 7, 10}) {
    std::array<std::uint8_t, 11> bytes{};
    bytes.fill(1);
    bytes.at(place) = 0x80;
    const Tensors outputs =
        session.run(Tensors{Tensor::borrow(DType::kBool, {11}, bytes.data()), truths});
    EXPECT_TRUE(identical(outputs[0], truths.cast(DType::kF32)));
    EXPECT_TRUE(identical(outputs[1], truths));
    EXPECT_TRUE(identical(outputs[2], truths));
    EXPECT_EQ(bytes.at(place), 0x80);
  }
}

TEST(Buffers, ThatAreWrongAreRefusedByName) {
  Session session(model_of(kSumAndDifference));
  const Tensors inputs{f32({2}, {1, 2}), f32({2}, {3, 4})};
  Tensors outputs{Tensor(DType::kF32, {2}), Tensor(DType::kF32, {2})};
  std::vector<InputBuffer> from;
  std::vector<OutputBuffer> to;
  const auto refuses = [&](const std::function<void()>& spoil, std::string_view words) {
    from = input_buffers(inputs);
    to = output_buffers(outputs);
    spoil();
    return raises([&] { session.run_on(from, to); }, words);
  };
  const Extents three{3};
  const Extents negative{-2};
  std::array<float, 3> both{};
  EXPECT_TRUE(refuses([&] { from.pop_back(); }, "takes 2 inputs"));
  EXPECT_TRUE(refuses([&] { from.push_back(from[0]); }, "takes 2 inputs"));
  EXPECT_TRUE(refuses([&] { to.pop_back(); }, "has 2 outputs"));
  EXPECT_TRUE(refuses([&] { from[1].shape = negative; }, "input \"b\""));
  EXPECT_TRUE(refuses([&] { from[1].data = nullptr; }, "input \"b\" has 8 bytes, but a null"));
  EXPECT_TRUE(refuses([&] { to[0].data = nullptr; }, "output \"sum\" has 8 bytes, but a null"));
  EXPECT_TRUE(refuses([&] { from[0].memory = Memory::kDevice; }, "runs on the host"));
  EXPECT_TRUE(
      refuses([&] { to[0].shape = three; }, "is f32[2] in this run, but its buffer is f32[3]"));
  EXPECT_TRUE(refuses([&] { to[0].dtype = DType::kI32; }, "its buffer is i32[2]"));
  EXPECT_TRUE(refuses([&] { from[1].data = to[0].data; }, R"(output "sum" overlaps input "b")"));
  for (const int later : {0, 1}) {
    const auto overlap = [&] {
      to[later].data = &both[1];
      to[1 - later].data = both.data();
    };
    EXPECT_TRUE(refuses(overlap, R"(output "difference" overlaps output "sum")"));
  }
  EXPECT_TRUE(close(outputs, zeros_like(outputs)));
  EXPECT_TRUE(raises([&] { session.run(inputs, {.stream = nullptr}); }, "a stream was given"));
  EXPECT_TRUE(runs_right(session, inputs));
}

TEST(Buffers, WithoutElementsNeedNoAddress) {
  Session session(model_of(R"(graph(%x: f32[n]) {
    %0 = neg %x  %1 = reduce %0 {kind = sum, axes = [0]}  yield %0, %1 })"));
  const Extents none{0};
  const Extents one{1};
  float sum = 7;
  session.run_on(std::array{InputBuffer{.shape = none}},
                 std::array{OutputBuffer{.shape = none}, OutputBuffer{.shape = one, .data = &sum}});
  EXPECT_EQ(sum, 0);
}

TEST(OutputShapes, AreKnownUnlessTheyDependOnData) {
  const auto model = model_of(kPaddedSum);
  const Extents five{5};
  const Extents one{1};
  std::array inputs{InputBuffer{.shape = five}, InputBuffer{.dtype = DType::kI64, .shape = one}};
  EXPECT_EQ(output_shapes(*model, inputs),
            (std::vector<std::optional<Extents>>{one, std::nullopt}));
  inputs[1].shape = five;
  EXPECT_TRUE(raises([&] { output_shapes(*model, inputs); }, "input \"size\""));
}

TEST(Buffers, ServeOutputsInsideABind) {
  Session session(model_of(kPaddedSum));
  const Tensor x = f32({4}, {1, 2, 3, 4});
  for (const double size : {2, 0, 4, 2}) {
    EXPECT_TRUE(runs_right(session, {x, i64({1}, {size})}));
  }
  Tensors outputs{Tensor(DType::kF32, {1}), Tensor(DType::kF32, {2})};
  const Tensors three{x, i64({1}, {3})};
  EXPECT_TRUE(raises([&] { session.run_on(input_buffers(three), output_buffers(outputs)); },
                     "output \"kept\" is f32[3] in this run"));
}

TEST(OutputAllocator, IsAskedOnceForEachOutputAndMayFail) {
  Session session(model_of(kPaddedSum));
  const Tensors inputs{f32({4}, {1, 2, 3, 4}), i64({1}, {3})};
  Tensors outputs;
  std::size_t most = 1;
  const auto allocate = [&](const OutputRequest& request) {
    if (outputs.size() == most) {
      fail(ErrorKind::kResource, "the caller is short of memory");
    }
    Tensor& output =
        outputs.emplace_back(request.dtype, Extents(request.shape.begin(), request.shape.end()));
    EXPECT_EQ(request.bytes, output.byte_size());
    return Destination{.data = output.mutable_data()};
  };
  const auto run = [&] {
    outputs.clear();
    session.run_on(input_buffers(inputs), allocate);
  };
  EXPECT_TRUE(raises(run, "the caller is short", ErrorKind::kResource));
  most = 2;
  run();
  EXPECT_TRUE(close(outputs, Tensors{f32({1}, {-6}), f32({3}, {-1, -2, -3})}));
}

}  // namespace
}  // namespace mxc::testing
