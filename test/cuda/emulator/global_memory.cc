#include "test/cuda/emulator/global_memory.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "test/cuda/emulator/violation.h"

namespace mxc::emulator {
namespace {

constexpr std::uint64_t kAlignment = 256;
constexpr std::uint64_t kPoisonStep = 65536;

void check_bounds(std::uint64_t offset, std::uint64_t bytes, std::uint64_t size) {
  enforce(offset <= size && bytes <= size - offset, cudaErrorIllegalAddress,
          "{} bytes at offset {} are outside an allocation of {} bytes", bytes,
          static_cast<std::int64_t>(offset), size);
}

}  // namespace

GlobalMemory::Slot GlobalMemory::make_slot(std::uint64_t bytes) {
  void* data = nullptr;
  enforce(posix_memalign(&data, kAlignment, bytes) == 0, cudaErrorMemoryAllocation,
          "out of memory: the host cannot hold {} bytes", bytes);
  return {.data = Bytes(static_cast<std::byte*>(data), std::free), .size = bytes};
}

void* GlobalMemory::allocate_device(std::uint64_t bytes) {
  enforce(bytes < kStart / 2 && slots_.size() >> (kTagShift - kSlotShift) == 0,
          cudaErrorMemoryAllocation, "out of memory: the emulator has no addresses left");
  slots_.push_back(make_slot(bytes));
  device_bytes_ += bytes;
  return pointer_to<void*>((kTag << kTagShift) + ((slots_.size() - 1) << kSlotShift) + kStart);
}

void* GlobalMemory::allocate_pinned(std::uint64_t bytes) {
  Slot slot = make_slot(bytes);
  void* address = std::memset(slot.data.get(), kPoison, bytes);
  pinned_.emplace(number_of(address), std::move(slot));
  return address;
}

void GlobalMemory::free_device(void* address) {
  enforce(is_device(address) && offset_of(address) == 0, cudaErrorInvalidValue,
          "the address is not the start of a live device allocation");
  Slot& slot = slots_[slot_of(address)];
  device_bytes_ -= slot.size;
  slot.data.reset();
  slot.size = slot.poisoned = 0;
}

void GlobalMemory::free_pinned(void* address) {
  enforce(pinned_.erase(number_of(address)) == 1, cudaErrorInvalidValue,
          "the address is not the start of a live pinned allocation");
}

bool GlobalMemory::is_device(const void* address) const {
  return slot_of(address) < slots_.size() && offset_of(address) < slots_[slot_of(address)].size;
}

bool GlobalMemory::is_pinned(const void* address) const { return find_pinned(address) != nullptr; }

int GlobalMemory::device_allocations() const {
  return static_cast<int>(
      std::ranges::count_if(slots_, [](const Slot& slot) { return slot.data != nullptr; }));
}

const GlobalMemory::Slot* GlobalMemory::find_pinned(const void* address) const {
  const auto after = pinned_.upper_bound(number_of(address));
  if (after == pinned_.begin()) {
    return nullptr;
  }
  const auto& [start, slot] = *std::prev(after);
  return number_of(address) - start < slot.size ? &slot : nullptr;
}

std::byte* GlobalMemory::translate_slowly(const void* address, std::uint64_t bytes) {
  if (const Slot* slot = find_pinned(address)) {
    const std::uint64_t offset = number_of(address) - number_of(slot->data.get());
    check_bounds(offset, bytes, slot->size);
    return slot->data.get() + offset;
  }
  enforce(slot_of(address) < slots_.size(), cudaErrorIllegalAddress,
          "{} is neither device memory nor pinned memory", address);
  Slot& slot = slots_[slot_of(address)];
  enforce(slot.data != nullptr, cudaErrorIllegalAddress, "the memory has been freed");
  const std::uint64_t offset = offset_of(address);
  check_bounds(offset, bytes, slot.size);
  const std::uint64_t end = std::clamp(offset + bytes + kPoisonStep, slot.poisoned, slot.size);
  std::memset(slot.data.get() + slot.poisoned, kPoison, end - slot.poisoned);
  slot.poisoned = end;
  return slot.data.get() + offset;
}

}  // namespace mxc::emulator
