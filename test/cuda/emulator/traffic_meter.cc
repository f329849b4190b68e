#include "test/cuda/emulator/traffic_meter.h"

#include <algorithm>
#include <span>

#include "test/cuda/emulator/global_memory.h"

namespace mxc::emulator {
namespace {

using cuda::kWarpSize;
using Addresses = std::array<std::uint64_t, kWarpSize>;

constexpr int kBanks = 32;
constexpr int kWordBytes = 4;
constexpr int kSectorBytes = 32;

// The different values of address / unit among these lanes, kept in `storage`.
std::span<const std::uint64_t> distinct_units(const Addresses& addresses, std::uint32_t lanes,
                                              int unit, Addresses& storage) {
  std::size_t count = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    if (((lanes >> lane) & 1U) != 0) {
      storage[count++] = addresses[lane] / unit;
    }
  }
  const std::span units(storage.data(), count);
  std::ranges::sort(units);
  return units.first(count - std::ranges::unique(units).size());
}

}  // namespace

void TrafficMeter::note(Transfer transfer, const void* address, int bytes, int lane, Site site) {
  auto instruction = std::ranges::find_if(instructions_, [&](const Instruction& known) {
    return known.transfer == transfer && known.bytes == bytes && is_same(known.site, site);
  });
  if (instruction == instructions_.end()) {
    instruction =
        instructions_.insert(instruction, {.site = site, .transfer = transfer, .bytes = bytes});
  }
  const std::size_t index = instruction->times_run[lane]++;
  if (index == instruction->requests.size()) {
    instruction->requests.emplace_back();
  }
  Request& request = instruction->requests[index];
  request.lanes |= 1U << static_cast<unsigned>(lane);
  request.addresses[lane] = number_of(address);
}

void TrafficMeter::close_requests() {
  for (Instruction& instruction : instructions_) {
    if (instruction.requests.empty()) {
      continue;
    }
    const bool is_shared = instruction.transfer == Transfer::kSharedRead ||
                           instruction.transfer == Transfer::kSharedWrite;
    for (const Request& request : instruction.requests) {
      instruction.traffic += is_shared ? shared_traffic(request, instruction.bytes)
                                       : global_traffic(request, instruction.bytes);
    }
    instruction.requests.clear();
    instruction.times_run = {};
  }
}

std::map<std::string, Traffic> TrafficMeter::by_line() const {
  std::map<std::string, Traffic> lines;
  for (const Instruction& instruction : instructions_) {
    lines[describe(instruction.site)] += instruction.traffic;
  }
  return lines;
}

// Accesses are aligned, so wider ones act on groups of banks as narrow ones do on single banks.
Traffic TrafficMeter::shared_traffic(const Request& request, int bytes) {
  const int unit = std::max(bytes, kWordBytes);
  const unsigned groups = kBanks * kWordBytes / unit;  // And so many lanes are in a phase.
  const auto phase = static_cast<std::uint32_t>((std::uint64_t{1} << groups) - 1);
  Traffic traffic;
  for (unsigned first = 0; first < kWarpSize; first += groups) {
    Addresses storage;
    std::array<int, kBanks> demand{};
    int wavefronts = 0;
    for (const std::uint64_t index :
         distinct_units(request.addresses, request.lanes & (phase << first), unit, storage)) {
      wavefronts = std::max(wavefronts, ++demand[index % groups]);
    }
    traffic.shared_wavefronts += wavefronts;
    traffic.least_shared_wavefronts += std::min(wavefronts, 1);
  }
  return traffic;
}

Traffic TrafficMeter::global_traffic(const Request& request, int bytes) {
  Addresses storage;
  const auto count = [&](int unit) {
    return std::ssize(distinct_units(request.addresses, request.lanes, unit, storage));
  };
  return {.global_sectors = count(kSectorBytes),
          .least_global_sectors = ((count(bytes) * bytes) + kSectorBytes - 1) / kSectorBytes};
}

}  // namespace mxc::emulator
