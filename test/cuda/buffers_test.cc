// Runs on the caller's device memory and stream. The emulator does a stream's work only when that
// stream is waited for, so work on the wrong one reads stale data.
#include "test/runtime/buffers.h"

#include <gtest/gtest.h>

#include <array>
#include <tuple>

#include "kernels/cuda/device/queue.h"
#include "kernels/cuda/device/resources.h"
#include "test/cuda/emulator/emulator.h"
#include "test/cuda/sessions.h"
#include "test/support/errors.h"

namespace mxc::testing {
namespace {

// Inputs and outputs of these types, `shift` bytes into allocations of their own.
class DeviceBuffers {
 public:
  DeviceBuffers(const Module& module, const Tensors& inputs, std::int64_t shift = 0)
      : module_(&module),
        shift_(shift),
        inputs_(inputs),
        outputs_(interpret(module, inputs)),
        from_(input_buffers(inputs_)),
        to_(output_buffers(outputs_)) {
    for (std::size_t i = 0; i < from_.size(); ++i) {
      place(from_[i], inputs_[i]);
    }
    for (std::size_t i = 0; i < to_.size(); ++i) {
      place(to_[i], outputs_[i]);
    }
  }

  // The inputs are only queued on the caller's stream when the run begins.
  ::testing::AssertionResult run(Session& session, const Tensors& inputs, const Tensors& expected) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      copy(memory_[i].get() + shift_, inputs[i].data(), inputs[i].byte_size(),
           cudaMemcpyHostToDevice);
    }
    emulator::clear_counters();
    session.run_on(from_, to_, {.stream = stream_.get()});
    counters_ = emulator::counters();
    counters_.copies -= std::ssize(inputs);
    for (std::size_t i = 0; i < to_.size(); ++i) {
      copy(outputs_[i].mutable_data(), to_[i].data, outputs_[i].byte_size(),
           cudaMemcpyDeviceToHost);
    }
    cuda::check(cudaStreamSynchronize(stream_.get()), "cudaStreamSynchronize");
    return close(outputs_, expected, 1e-5);
  }

  ::testing::AssertionResult run(Session& session, const Tensors& inputs) {
    return run(session, inputs, interpret(*module_, inputs));
  }

  // Of the last run.
  const emulator::Counters& counters() const { return counters_; }

 private:
  template <typename Buffer>
  void place(Buffer& buffer, const Tensor& tensor) {
    buffer.data =
        memory_.emplace_back(cuda::allocate_device_memory(shift_ + tensor.byte_size())).get() +
        shift_;
    buffer.memory = Memory::kDevice;
  }

  void copy(void* to, const void* from, std::int64_t bytes, cudaMemcpyKind kind) const {
    cuda::check(cudaMemcpyAsync(to, from, bytes, kind, stream_.get()), "cudaMemcpyAsync");
  }

  const Module* module_;
  std::int64_t shift_;
  Tensors inputs_;
  Tensors outputs_;
  std::vector<InputBuffer> from_;
  std::vector<OutputBuffer> to_;
  std::vector<cuda::DeviceMemory> memory_;
  cuda::OwnedStream stream_ = cuda::create_stream();
  emulator::Counters counters_;
};

constexpr std::string_view kProjection = R"(graph(%x: f32[n, 16]) {
  %w = constant f32[16, 24] random(2, -0.2, 0.2)
  %y = linear %x, %w {activation = tanh}  yield %y })";

Tensors new_inputs(const Session& session) {
  static Random random(1);
  return random_inputs(session.model().module(), {{"n", 5}}, random);
}

TEST(CudaBuffers, NeedNoCopyAndEachSetOfAddressesHasItsOwnGraph) {
  Session session(cuda_model(kProjection));
  const Module& module = session.model().module();
  std::array sets{DeviceBuffers(module, new_inputs(session)),
                  DeviceBuffers(module, new_inputs(session))};
  for (int round = 0; round < 4; ++round) {
    for (DeviceBuffers& buffers : sets) {
      EXPECT_TRUE(buffers.run(session, new_inputs(session)));
      EXPECT_EQ(buffers.counters().copies, 0);
      EXPECT_EQ(buffers.counters().instantiations, round == 1 ? 1 : 0);
      EXPECT_EQ(buffers.counters().graph_launches, round == 0 ? 0 : 1);
    }
    EXPECT_TRUE(runs_right(session, 5));
  }
}

TEST(CudaBuffers, ThatComeAndGoKeepFewGraphs) {
  Session session(cuda_model(kProjection));
  for (int set = 0; set < 7; ++set) {
    DeviceBuffers buffers(session.model().module(), new_inputs(session), set * kBufferAlignment);
    for (int run = 0; run < 3; ++run) {
      EXPECT_TRUE(buffers.run(session, new_inputs(session)));
    }
  }
  EXPECT_EQ(emulator::live_resources()["executable graph"], 4);
}

TEST(CudaBuffers, AreCopiedOnlyWhereKernelsCannotTakeTheirAlignment) {
  Session session(cuda_model(kProjection));
  for (const auto& [shift, copies] : {std::pair{1, 2}, {4, 1}, {256, 0}}) {
    DeviceBuffers buffers(session.model().module(), new_inputs(session), shift);
    for (int run = 0; run < 3; ++run) {
      EXPECT_TRUE(buffers.run(session, new_inputs(session)));
      EXPECT_EQ(buffers.counters().copies, copies);
    }
  }
}

TEST(CudaBuffers, ServeOutputsInsideABindAndThoseThatAreSomethingElseToo) {
  Session session(cuda_model(R"(symbol k in [0, 5]
    graph(%x: f32[5], %size: i64[1]) {
      %sum = bind %size {symbols = [k]} region() {
        %0 = slice %x {axis = 0, start = 0, size = k, step = 1}
        %1 = reduce %0 {kind = sum, axes = [0]}  yield %1
      }
      %c = constant f32[3] random(1)
      yield %sum, %sum, %x, %c })"));
  const auto inputs = [](double size) {
    return Tensors{f32({5}, {size, 2, 3, 4, 5}), i64({1}, {size})};
  };
  std::array sets{DeviceBuffers(session.model().module(), inputs(0)),
                  DeviceBuffers(session.model().module(), inputs(0))};
  for (const double size : {2, 2, 5, 0, 2, 5, 5}) {
    for (DeviceBuffers& buffers : sets) {
      EXPECT_TRUE(buffers.run(session, inputs(size)));
    }
  }
}

TEST(CudaBuffers, TakeAnyByteButZeroAsTrue) {
  Session session(cuda_model("graph(%a: bool[3]) { %0 = cast %a {dtype = f32}  yield %0 }"));
  DeviceBuffers buffers(session.model().module(), {Tensor(DType::kBool, {3})});
  for (const int truth : {1, 1, 1, 2, 255, 1}) {
    const std::array<std::uint8_t, 3> bytes{0, static_cast<std::uint8_t>(truth), 1};
    const Tensors inputs{Tensor::borrow(DType::kBool, {3}, bytes.data())};
    const Tensors expected{f32({3}, {0, 1, 1})};
    EXPECT_TRUE(buffers.run(session, inputs, expected));
    EXPECT_TRUE(close(session.run(inputs), expected));
  }
}

TEST(CudaBuffers, AFaultOnTheCallersStreamStaysWithItsRun) {
  Session session(cuda_model(kLookup));
  const Tensors good{i64({2}, {1, 2})};
  DeviceBuffers buffers(session.model().module(), good);
  for (int round = 0; round < 2; ++round) {
    EXPECT_TRUE(
        raises([&] { std::ignore = buffers.run(session, {i64({2}, {1, 9})}, {}); }, "the index 9"));
    EXPECT_TRUE(buffers.run(session, good));
  }
}

TEST(CudaBuffers, HostMemoryThatIsCalledTheDevicesIsRefused) {
  Session session(cuda_model(kProjection));
  const Tensors inputs = new_inputs(session);
  std::vector<InputBuffer> buffers = input_buffers(inputs);
  buffers.front().memory = Memory::kDevice;
  EXPECT_TRUE(raises([&] { session.run_on(buffers, std::array{OutputBuffer()}); },
                     "is not in the memory of the device"));
  EXPECT_TRUE(runs_right(session, inputs));
}

TEST(CudaBuffers, ARunCanBeCancelledWhileItIsCaptured) {
  Session session(cuda_model(kLookup));
  const Tensors inputs{i64({2}, {1, 2})};
  EXPECT_TRUE(runs_right(session, inputs));
  int asked = 0;
  EXPECT_THROW(session.run(inputs, {.should_stop = [&] { return ++asked == 2; }}), Cancelled);
  EXPECT_TRUE(runs_right(session, 2, 3));
}

}  // namespace
}  // namespace mxc::testing
