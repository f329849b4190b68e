// Each kernel here is right, unless it is told to make its one mistake.
#include <cmath>
#include <set>

#include "kernels/cuda/simt/collectives.cuh"
#include "kernels/cuda/simt/numbers.cuh"
#include "test/cuda/emulator/tests/fixture.h"

namespace mxc::cuda {
namespace {

using emulator::is_error;
using emulator::succeeds;
using emulator::tabulate;

struct Data {
  const int* input = nullptr;  // 0, 1, 2, ...
  int* output = nullptr;
  bool planted = false;
};

int* shared_ints() { return reinterpret_cast<int*>(shared_memory()); }

class PlantedFault : public emulator::EmulatorTest {
 protected:
  static constexpr int kCount = 64;
  static constexpr emulator::Shape kShape{.threads = kCount, .shared_bytes = kCount * sizeof(int)};

  Data data() {
    return {.input = upload(tabulate(kCount, [](int i) { return i; })),
            .output = allocate<int>(kCount)};
  }

  // In whichever order the threads run, the twin gives `expected` and the mistake gives the error.
  void expect_caught(void (*kernel)(Data), int (*expected)(int), cudaError_t error,
                     std::string_view message) {
    for (std::uint32_t seed = 1; seed <= 8; ++seed) {
      SCOPED_TRACE(seed);
      emulator::reset({.seed = seed});
      Data twin = data();
      ASSERT_TRUE(succeeds(run(kernel, kShape, twin)));
      EXPECT_EQ(download(twin.output, kCount), tabulate(kCount, expected));
      twin.planted = true;
      EXPECT_TRUE(is_error(run(kernel, kShape, twin), error,
                           {message, "tests/planted_faults_test.cc:", "block 0, thread "}));
    }
  }
};

int same(int i) { return i; }
int reversed(int i) { return 63 - i; }
int neighbour(int i) { return i ^ 1; }

__global__ void reverse(Data p) {
  const int i = thread_index();
  store(shared_ints() + i, 0);
  sync_block();
  store(shared_ints() + i, load(p.input + i));
  if (!p.planted) {
    sync_block();
  }
  store(p.output + i, load(shared_ints() + reversed(i)));
}

TEST_F(PlantedFault, MissingBarrierBeforeARead) {
  expect_caught(reverse, reversed, cudaErrorLaunchFailure, "a race on shared memory");
}

// The writer is always the last to have read, so only the earlier readers show the race.
__global__ void broadcast_then_overwrite(Data p) {
  const int i = thread_index();
  if (i == 0) {
    store(shared_ints(), 0);
  }
  sync_block();
  store(p.output + i, i + load(shared_ints()));
  sync_warp();
  if (!p.planted) {
    sync_block();
  }
  if (i == 0) {
    store(shared_ints(), load(shared_ints()) + 1);
  }
}

TEST_F(PlantedFault, MissingBarrierBeforeAWrite) {
  expect_caught(broadcast_then_overwrite, same, cudaErrorLaunchFailure, "a race on shared memory");
}

__global__ void swap_in_warp(Data p) {
  const int i = thread_index();
  store(shared_ints() + i, i);
  if (p.planted) {
    shuffle(0, 0);  // The lanes meet, but their accesses are not ordered.
  } else {
    sync_warp();
  }
  store(p.output + i, load(shared_ints() + neighbour(i)));
}

TEST_F(PlantedFault, MissingWarpBarrier) {
  expect_caught(swap_in_warp, neighbour, cudaErrorLaunchFailure, "a race on shared memory");
}

__global__ void reverse_in_place(Data p) {
  const int i = thread_index();
  store(p.output + i, i);
  sync_block();
  const int value = load(p.output + reversed(i));
  if (!p.planted) {
    sync_block();
  }
  store(p.output + i, value);
}

TEST_F(PlantedFault, RaceOnGlobalMemory) {
  expect_caught(reverse_in_place, reversed, cudaErrorLaunchFailure, "a race on global memory");
}

// A block's barrier does nothing for the other block.
__global__ void double_in_place(Data p) {
  int* cell = p.output + thread_index() + (p.planted ? 0 : block_index() * kWarpSize);
  sync_block();
  store(cell, 2 * load(cell));
}

TEST_F(PlantedFault, RaceBetweenBlocks) {
  int* cells = upload(std::vector(kCount, 1));
  EXPECT_TRUE(succeeds(run(double_in_place, {.blocks = 2}, {.output = cells})));
  EXPECT_TRUE(succeeds(run(double_in_place, {.threads = kCount}, {.output = cells})));
  EXPECT_EQ(download(cells, kCount), std::vector(kCount, 4));
  EXPECT_TRUE(is_error(run(double_in_place, {.blocks = 2}, {.output = cells, .planted = true}),
                       cudaErrorLaunchFailure, {"a race on global memory: another block wrote"}));
}

__global__ void write_bytes(Data p) {
  const int i = thread_index();
  auto* bytes = reinterpret_cast<std::uint8_t*>(shared_memory());
  store(bytes + (p.planted ? i / 2 : i), static_cast<std::uint8_t>(i));
  sync_block();
  const Vector<std::uint8_t, 16> line = load_vector<16>(bytes + (i - (i % 16)));
  store(p.output + i, int{line[i % 16]});
}

TEST_F(PlantedFault, TwoWritersOfOneByte) {
  expect_caught(write_bytes, same, cudaErrorLaunchFailure, "a race on shared memory");
}

__global__ void read_with_a_gap(Data p) {
  const int i = thread_index();
  if (!p.planted || i != 38) {
    store(shared_ints() + i, i);
  }
  sync_block();
  store(p.output + i, load_vector<4>(shared_ints() + (i - (i % 4)))[i % 4]);
}

// The twin's launch has left the right value there, as it might on a GPU.
TEST_F(PlantedFault, ReadOfUnwrittenSharedMemory) {
  expect_caught(read_with_a_gap, same, cudaErrorLaunchFailure, "unwritten");
}

template <int kShift>
__global__ void copy_shifted(Data p) {
  const int i = thread_index();
  store(p.output + i + (p.planted ? kShift : 0), load(p.input + i));
}

TEST_F(PlantedFault, Overrun) {
  expect_caught(copy_shifted<1>, same, cudaErrorIllegalAddress,
                "thread 63: 4 bytes at offset 256 are outside an allocation of 256 bytes");
  expect_caught(copy_shifted<-1>, same, cudaErrorIllegalAddress, "thread 0: 4 bytes at offset -4");
}

__global__ void through_shared(Data p) {
  const int i = thread_index();
  int* cell = shared_ints() + i + (p.planted ? 1 : 0);
  store(cell, i);
  store(p.output + i, load(cell));
}

TEST_F(PlantedFault, OverrunOfSharedMemory) {
  expect_caught(through_shared, same, cudaErrorIllegalAddress, "the block's 256 bytes");
}

__global__ void copy_vectors(Data p) {
  if (const int first = thread_index() * 4; first < 64) {
    store_vector(p.output + first, load_vector<4>(p.input + (p.planted ? first / 2 : first)));
  }
}

TEST_F(PlantedFault, MisalignedVector) {
  expect_caught(copy_vectors, same, cudaErrorMisalignedAddress, "16 bytes is misaligned");
}

enum class Mistake : std::uint8_t { kOneGroupShort, kNotCommitted, kWaitAfterBarrier };

template <Mistake kMistake>
__global__ void stage(Data p) {
  const auto makes = [&](Mistake mistake) { return p.planted && mistake == kMistake; };
  const int i = thread_index();
  copy_async<4>(shared_ints() + i, p.input + i);
  if (!makes(Mistake::kNotCommitted)) {
    commit_copies();
    commit_copies();
  }
  if (makes(Mistake::kOneGroupShort) || makes(Mistake::kWaitAfterBarrier)) {
    wait_for_copies<2>();
  } else {
    wait_for_copies<1>();
  }
  sync_block();
  if (makes(Mistake::kWaitAfterBarrier) || makes(Mistake::kNotCommitted)) {
    wait_for_copies<0>();
  }
  store(p.output + i, load(shared_ints() + reversed(i)));
}

TEST_F(PlantedFault, ReadBeforeTheWaitForACopy) {
  expect_caught(stage<Mistake::kOneGroupShort>, reversed, cudaErrorLaunchFailure, "has not waited");
  expect_caught(stage<Mistake::kNotCommitted>, reversed, cudaErrorLaunchFailure, "has not waited");
  expect_caught(stage<Mistake::kWaitAfterBarrier>, reversed, cudaErrorLaunchFailure,
                "has not waited");
}

__global__ void stage_with_padding(Data p) {
  const int i = thread_index();
  copy_async<4>(shared_ints() + i, p.input + i + 32, i < 32 || p.planted);
  commit_copies();
  wait_for_copies<0>();
  store(p.output + i, load(shared_ints() + i));
}

TEST_F(PlantedFault, CopyFromPastTheEnd) {
  const auto padded = [](int i) { return i < 32 ? i + 32 : 0; };
  expect_caught(stage_with_padding, padded, cudaErrorIllegalAddress, "outside an allocation");
}

template <int kThreads>
__global__ void barrier_in_branch(Data p) {
  const int i = thread_index();
  if (p.planted && i < kThreads) {
    sync_block();
  }
  sync_block();
  store(p.output + i, i);
}

TEST_F(PlantedFault, DivergentBarrier) {
  expect_caught(barrier_in_branch<32>, same, cudaErrorLaunchFailure, "a divergent barrier");
  expect_caught(barrier_in_branch<5>, same, cudaErrorLaunchFailure, "a divergent barrier");
}

__global__ void shuffle_in_branch(Data p) {
  int value = thread_index();
  if (!p.planted || value < 16) {
    value = shuffle_xor(value, 1);
  }
  sync_block();
  store(p.output + thread_index(), value);
}

TEST_F(PlantedFault, DivergentShuffle) {
  expect_caught(shuffle_in_branch, neighbour, cudaErrorLaunchFailure, "a divergent");
}

// The upper half of each warp leaves, and the barriers go on without it.
__global__ void exit_early(Data p) {
  const int i = thread_index();
  store(p.output + i, neighbour(i));
  if (lane_index() >= 16) {
    return;
  }
  sync_block();
  sync_warp();
  store(p.output + i, shuffle_xor(i, p.planted ? 16 : 1));
}

TEST_F(PlantedFault, ShuffleFromALaneThatHasExited) {
  expect_caught(exit_early, neighbour, cudaErrorLaunchFailure, "which has exited");
}

constexpr int kLineOfStore = __LINE__ + 3;
__global__ void stray(int* address) {
  if (block_index() == 2 && thread_index() == 37) {
    store(address, 1);
  }
}

TEST_F(PlantedFault, TheErrorNamesThePlaceAndSticks) {
  int on_host = 0;
  const std::string place =
      "stray at tests/planted_faults_test.cc:" + std::to_string(kLineOfStore) +
      ", block 2, thread 37: ";
  EXPECT_TRUE(is_error(run(stray, {.blocks = 5, .threads = 64}, &on_host), cudaErrorIllegalAddress,
                       {place, "neither device memory nor pinned memory"}));
  EXPECT_EQ(cudaGetLastError(), cudaErrorIllegalAddress);
  EXPECT_EQ(cudaGetLastError(), cudaErrorIllegalAddress);
  EXPECT_TRUE(is_error(launch(stray, {}, nullptr), cudaErrorIllegalAddress, {place}));
}

TEST_F(PlantedFault, AddressesCannotBeDereferenced) {
  const int* address = allocate<int>(1);
  EXPECT_DEATH(std::ignore = int{*static_cast<const volatile int*>(address)}, "");
  EXPECT_DEATH(std::ignore = int{*static_cast<const volatile int*>(shared_ints())}, "");
}

using Simt = emulator::EmulatorTest;

TEST_F(Simt, FreshMemoryHoldsNans) {
  constexpr int kCount = 100'000;
  const std::vector floats = download(allocate<float>(kCount), kCount);
  EXPECT_TRUE(std::ranges::all_of(floats, [](float x) { return std::isnan(x); }));
}

__global__ void claim(std::uint32_t* winner) {
  atomic_compare_exchange(winner, ~0U, static_cast<std::uint32_t>(index_in_grid()));
}

TEST_F(Simt, TheSeedDecidesTheOrderOfBlocksWarpsAndLanes) {
  const auto first_thread = [&](std::uint32_t seed) {
    emulator::reset({.seed = seed});
    auto* winner = allocate<std::uint32_t>(1);
    EXPECT_TRUE(succeeds(run(claim, {.blocks = 4, .threads = 128}, winner)));
    return download(winner, 1).front();
  };
  std::set<unsigned> blocks;
  std::set<unsigned> warps;
  std::set<unsigned> lanes;
  for (std::uint32_t seed = 1; seed <= 40; ++seed) {
    const std::uint32_t first = first_thread(seed);
    EXPECT_EQ(first_thread(seed), first);
    blocks.insert(first / 128);
    warps.insert(first / 32 % 4);
    lanes.insert(first % 32);
  }
  EXPECT_EQ(blocks.size(), 4);
  EXPECT_EQ(warps.size(), 4);
  EXPECT_GE(lanes.size(), 8);
}

__global__ void collect(std::uint64_t* output) {
  auto* partials = reinterpret_cast<std::uint64_t*>(shared_memory());
  const auto high = static_cast<std::uint64_t>(thread_index()) << 32U;
  const std::uint64_t sum = reduce_block(high, Sum{}, std::uint64_t{0}, partials);
  atomic_max(output + block_index(), sum + ballot(lane_index() < block_index()));
}

TEST_F(Simt, CollectivesSpanTheLargestBlock) {
  std::uint64_t* output = upload(std::vector<std::uint64_t>(6));
  ASSERT_TRUE(succeeds(run(collect, {.blocks = 6, .threads = 1024, .shared_bytes = 256}, output)));
  const auto expected = [](unsigned block) {
    return (std::uint64_t{1023 * 512} << 32U) + (1U << block) - 1;
  };
  EXPECT_EQ(download(output, 6), tabulate(6, expected));
}

}  // namespace
}  // namespace mxc::cuda
