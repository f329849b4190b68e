// Patterns of access whose cost the CUDA programming guide gives.
#include <utility>

#include "kernels/cuda/simt/collectives.cuh"
#include "test/cuda/emulator/tests/fixture.h"

namespace mxc::cuda {
namespace {

using emulator::succeeds;

// Lane i touches the bytes at first + i · stride.
struct Pattern {
  int stride = 0;
  int first = 0;
  int lanes = kWarpSize;
  const std::byte* global = nullptr;
};

constexpr int kBytesInAll = 8192;

template <int kBytes>
using Bytes = Vector<std::uint8_t, kBytes>;

std::ptrdiff_t offset_in(const Pattern& p) { return p.first + (lane_index() * p.stride); }

// With 64 wavefronts.
void fill_shared_memory() {
  for (int i = lane_index(); i < kBytesInAll / 16; i += kWarpSize) {
    store(reinterpret_cast<Bytes<16>*>(shared_memory()) + i, {});
  }
  sync_warp();
}

template <int kBytes>
__global__ void read_shared(Pattern p) {
  fill_shared_memory();
  if (lane_index() < p.lanes) {
    load(reinterpret_cast<const Bytes<kBytes>*>(shared_memory() + offset_in(p)));
  }
}

template <int kMatrices>
__global__ void read_matrices(Pattern p) {
  fill_shared_memory();
  load_matrices<kMatrices>(shared_memory() + offset_in(p));
}

__global__ void copy_to_shared(Pattern p) {
  fill_shared_memory();
  copy_async<16>(shared_memory() + offset_in(p), p.global + offset_in(p), lane_index() < p.lanes);
}

template <int kBytes>
__global__ void read_global(Pattern p) {
  if (lane_index() < p.lanes) {
    load(reinterpret_cast<const Bytes<kBytes>*>(p.global + offset_in(p)));
  }
}

class TrafficCount : public emulator::EmulatorTest {
 protected:
  // The count, and the least that it could be.
  using Cost = std::pair<std::int64_t, std::int64_t>;

  Cost wavefronts(void (*kernel)(Pattern), const Pattern& pattern) {
    const emulator::Traffic traffic = measure(kernel, pattern);
    return {traffic.shared_wavefronts - 64, traffic.least_shared_wavefronts - 64};
  }

  Cost sectors(void (*kernel)(Pattern), const Pattern& pattern) {
    const emulator::Traffic traffic = measure(kernel, pattern);
    return {traffic.global_sectors, traffic.least_global_sectors};
  }

  emulator::Traffic measure(void (*kernel)(Pattern), Pattern pattern) {
    emulator::reset({.count_traffic = true});
    pattern.global = allocate<std::byte>(kBytesInAll);
    EXPECT_TRUE(succeeds(run(kernel, {.shared_bytes = kBytesInAll}, pattern)));
    return emulator::counters().traffic();
  }
};

TEST_F(TrafficCount, BankConflictsOfWords) {
  EXPECT_EQ(wavefronts(read_shared<4>, {.stride = 4}), Cost(1, 1));
  EXPECT_EQ(wavefronts(read_shared<4>, {.stride = 8}), Cost(2, 1));
  EXPECT_EQ(wavefronts(read_shared<4>, {.stride = 128}), Cost(32, 1));
  EXPECT_EQ(wavefronts(read_shared<4>, {.stride = 128, .lanes = 5}), Cost(5, 1));
  EXPECT_EQ(wavefronts(read_shared<4>, {.stride = 132}), Cost(1, 1));
}

TEST_F(TrafficCount, LanesThatShareAWordDoNotConflict) {
  EXPECT_EQ(wavefronts(read_shared<4>, {.stride = 0}), Cost(1, 1));
  EXPECT_EQ(wavefronts(read_shared<1>, {.stride = 1}), Cost(1, 1));
  EXPECT_EQ(wavefronts(read_shared<2>, {.stride = 64}), Cost(16, 1));
}

TEST_F(TrafficCount, WideAccessesGoInPhases) {
  EXPECT_EQ(wavefronts(read_shared<8>, {.stride = 8}), Cost(2, 2));
  EXPECT_EQ(wavefronts(read_shared<8>, {.stride = 16}), Cost(4, 2));
  EXPECT_EQ(wavefronts(read_shared<16>, {.stride = 16}), Cost(4, 4));
  EXPECT_EQ(wavefronts(read_shared<16>, {.stride = 32}), Cost(8, 4));
  EXPECT_EQ(wavefronts(read_shared<16>, {.stride = 16, .lanes = 9}), Cost(2, 2));
  EXPECT_EQ(wavefronts(copy_to_shared, {.stride = 16, .lanes = 0}), Cost(4, 4));
  EXPECT_EQ(wavefronts(copy_to_shared, {.stride = 64}), Cost(16, 4));
}

TEST_F(TrafficCount, EachMatrixIsAPhase) {
  EXPECT_EQ(wavefronts(read_matrices<4>, {.stride = 128}), Cost(32, 4));
  EXPECT_EQ(wavefronts(read_matrices<4>, {.stride = 144}), Cost(4, 4));
  EXPECT_EQ(wavefronts(read_matrices<2>, {.stride = 64}), Cost(8, 2));
}

TEST_F(TrafficCount, Sectors) {
  EXPECT_EQ(sectors(read_global<4>, {.stride = 4}), Cost(4, 4));
  EXPECT_EQ(sectors(read_global<4>, {.stride = 4, .first = 4}), Cost(5, 4));
  EXPECT_EQ(sectors(read_global<4>, {.stride = 0}), Cost(1, 1));
  EXPECT_EQ(sectors(read_global<4>, {.stride = 8}), Cost(8, 4));
  EXPECT_EQ(sectors(read_global<2>, {.stride = 128}), Cost(32, 2));
  EXPECT_EQ(sectors(read_global<16>, {.stride = 16, .lanes = 5}), Cost(3, 3));
  EXPECT_EQ(sectors(copy_to_shared, {.stride = 32, .lanes = 8}), Cost(8, 4));
}

TEST_F(TrafficCount, NamesTheKernelAndItsWorstLine) {
  measure(read_shared<4>, {.stride = 128});
  const emulator::Counters counters = emulator::counters();
  EXPECT_EQ(counters.launches_by_kernel(), (std::map<std::string, int>{{"read_shared<4>", 1}}));
  const std::string worst = counters.worst_lines();
  EXPECT_TRUE(worst.starts_with("tests/traffic_test.cc:")) << worst;
  EXPECT_TRUE(worst.ends_with(" in read_shared<4>: 32 wavefronts for 1, 0 sectors for 0\n"))
      << worst;
  EXPECT_EQ(std::ranges::count(worst, '\n'), 1);
}

}  // namespace
}  // namespace mxc::cuda
