#include "test/cuda/emulator/grid.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <optional>

#include "test/cuda/emulator/global_history.h"
#include "test/cuda/emulator/shared_memory.h"
#include "test/cuda/emulator/tensor_cores.h"
#include "test/cuda/emulator/traffic_meter.h"

namespace mxc::emulator {
namespace {

// One thread's asynchronous copies. Their data lands as late as it may: at the wait.
struct Copies {
  struct Copy {
    void* to = nullptr;
    const std::byte* from = nullptr;  // On the host. Null for zeros.
    int bytes = 0;
    int group = 0;
  };

  std::vector<Copy> pending;
  int groups = 0;
};

struct Multiprocessor {
  void run_thread() {
    copies[position.thread].pending.clear();
    copies[position.thread].groups = 0;
    grid->caller(grid->kernel, grid->parameter.data());
  }

  void close_requests() {
    if (meter) {
      meter->close_requests();
    }
  }

  const Grid* grid = nullptr;
  GlobalMemory* global = nullptr;
  Clock clock;
  GlobalHistory global_history{clock};
  SharedMemory shared{clock};
  std::array<Copies, kMostThreads> copies;
  std::optional<TrafficMeter> meter;
  Scheduler scheduler{{.thread = [this] { run_thread(); },
                       .warp_stopped = [this] { close_requests(); },
                       .block_barrier = [this] { clock.note_block_barrier(); }}};
};

// Made by the first launch and never destroyed, since work may still run while the process exits.
Multiprocessor* core = nullptr;

inline void begin_access(Transfer transfer, const void* address, int bytes, Site site) {
  core->scheduler.note_site(site);
  enforce((number_of(address) & (bytes - 1U)) == 0, cudaErrorMisalignedAddress,
          "an access of {} bytes is misaligned", bytes);
  if (core->meter) {
    core->meter->note(transfer, address, bytes, position.thread % kWarpSize, site);
  }
}

void require_space(bool is_right, const char* rule, Site site) {
  core->scheduler.note_site(site);
  enforce(is_right, cudaErrorInvalidAddressSpace, "{}", rule);
}

struct Exchange {
  std::uint64_t given = 0;
  unsigned source = 0;
  std::uint64_t taken = 0;
};

void complete_shuffle(const Lanes& lanes) {
  for (void* lane : lanes) {
    if (auto* exchange = static_cast<Exchange*>(lane)) {
      const auto* source = static_cast<const Exchange*>(lanes[exchange->source]);
      enforce(source != nullptr, cudaErrorLaunchFailure,
              "a shuffle reads lane {}, which has exited", exchange->source);
      exchange->taken = source->given;
    }
  }
}

// Each lane brings its own bit, and leaves with them all.
void complete_ballot(const Lanes& lanes) {
  std::uint32_t bits = 0;
  for (const void* lane : lanes) {
    bits |= lane == nullptr ? 0 : *static_cast<const std::uint32_t*>(lane);
  }
  for (void* lane : lanes) {
    if (lane != nullptr) {
      *static_cast<std::uint32_t*>(lane) = bits;
    }
  }
}

}  // namespace

std::map<std::string, Traffic> run_grid(const Grid& grid, GlobalMemory& memory, Random& random,
                                        bool count_traffic) {
  if (core == nullptr) {
    core = new Multiprocessor;
  }
  core->grid = &grid;
  core->global = &memory;
  core->meter = count_traffic ? std::make_optional<TrafficMeter>() : std::nullopt;
  core->clock.start_grid();
  core->global_history.start_grid();
  position = {.block_size = grid.threads, .grid_size = grid.blocks};

  // A stride that shares no factor with the number of blocks visits each once.
  const auto start = static_cast<std::int64_t>(random());
  auto stride = static_cast<std::int64_t>(random());
  while (std::gcd(stride, grid.blocks) != 1) {
    ++stride;
  }
  for (std::int64_t i = 0; i < grid.blocks; ++i) {
    position.block = static_cast<int>((start + (i * stride)) % grid.blocks);
    core->clock.start_block();
    core->shared.start_block(grid.shared_bytes);
    core->scheduler.run_block(random);
  }
  return core->meter ? core->meter->by_line() : std::map<std::string, Traffic>();
}

std::byte* shared_memory() { return SharedMemory::base(); }

const void* for_load(const void* address, int bytes, Site site) {
  if (SharedMemory::is_shared_form(address)) {
    begin_access(Transfer::kSharedRead, address, bytes, site);
    return core->shared.read(address, bytes, site);
  }
  begin_access(Transfer::kGlobalRead, address, bytes, site);
  core->global_history.read(address, bytes, site);
  return core->global->translate(address, bytes);
}

void* for_store(void* address, int bytes, Site site) {
  if (SharedMemory::is_shared_form(address)) {
    begin_access(Transfer::kSharedWrite, address, bytes, site);
    return core->shared.write(address, bytes, site);
  }
  begin_access(Transfer::kGlobalWrite, address, bytes, site);
  core->global_history.write(address, bytes, site);
  return core->global->translate(address, bytes);
}

void* for_atomic(void* address, int bytes, Site site) {
  require_space(!SharedMemory::is_shared_form(address), "atomics are for global memory", site);
  begin_access(Transfer::kGlobalWrite, address, bytes, site);
  return core->global->translate(address, bytes);
}

void copy_async(void* to, const void* from, int bytes, bool valid, Site site) {
  require_space(SharedMemory::is_shared_form(to) && !SharedMemory::is_shared_form(from),
                "cp.async goes from global memory to shared memory", site);
  // The manual makes no exception for a source that is not read.
  enforce(number_of(from) % bytes == 0, cudaErrorMisalignedAddress,
          "the source of a copy of {} bytes is misaligned", bytes);
  const void* source = valid ? for_load(from, bytes, site) : nullptr;
  begin_access(Transfer::kSharedWrite, to, bytes, site);
  core->shared.start_copy(to, bytes, site);
  Copies& copies = core->copies[position.thread];
  copies.pending.push_back({.to = to,
                            .from = static_cast<const std::byte*>(source),
                            .bytes = bytes,
                            .group = copies.groups});
}

void commit_copies() { ++core->copies[position.thread].groups; }

void wait_for_copies(int pending) {
  Copies& copies = core->copies[position.thread];
  auto copy = copies.pending.begin();
  for (; copy != copies.pending.end() && copy->group < copies.groups - pending; ++copy) {
    std::byte* target = core->shared.finish_copy(copy->to, copy->bytes);
    if (copy->from == nullptr) {
      std::memset(target, 0, copy->bytes);
    } else {
      std::memcpy(target, copy->from, copy->bytes);
    }
  }
  copies.pending.erase(copies.pending.begin(), copy);
}

void sync_block(Site site) { core->scheduler.wait_for_block(site); }

void sync_warp(Site site) {
  core->scheduler.wait_for_warp([](const Lanes&) { core->clock.note_warp_barrier(); }, nullptr,
                                site);
}

std::uint64_t shuffle(std::uint64_t bits, int lane, Site site) {
  Exchange exchange{.given = bits, .source = static_cast<unsigned>(lane) % kWarpSize};
  core->scheduler.wait_for_warp(complete_shuffle, &exchange, site);
  return exchange.taken;
}

std::uint32_t ballot(bool predicate, Site site) {
  std::uint32_t bits = (predicate ? 1U : 0U) << static_cast<unsigned>(position.thread % kWarpSize);
  core->scheduler.wait_for_warp(complete_ballot, &bits, site);
  return bits;
}

// A row counts as read by the lane that gives its address.
void load_matrices(std::uint32_t* registers, const void* row, int matrices, bool transposed,
                   Site site) {
  MatrixLoadOperands operands{.matrices = matrices, .transposed = transposed};
  operands.registers = registers;
  if (position.thread % kWarpSize < 8 * matrices) {
    require_space(SharedMemory::is_shared_form(row), "ldmatrix reads shared memory", site);
    operands.row = static_cast<const std::byte*>(for_load(row, cuda::kVectorBytes, site));
  }
  core->scheduler.wait_for_warp(complete_matrix_load, &operands, site);
}

void multiply_accumulate(void* sums, const std::uint32_t* a, const std::uint32_t* b, Operand a_type,
                         Operand b_type, Site site) {
  ProductOperands operands{.sums = sums, .a = a, .b = b, .a_type = a_type, .b_type = b_type};
  core->scheduler.wait_for_warp(complete_product, &operands, site);
}

}  // namespace mxc::emulator
