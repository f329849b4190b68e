// Device memory and pinned memory.
//
// A device address is a number that no process can dereference: a tag, the number of its allocation
// and an offset. No number is used twice, so a stale address is always known as such, and the
// allocations lie so far apart that an overrun never reaches another.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

namespace mxc::emulator {

// What fresh memory holds: a NaN in each float type, and -1 in each integer type.
inline constexpr int kPoison = 0xff;

inline std::uint64_t number_of(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address);
}

template <typename Pointer>
Pointer pointer_to(std::uint64_t number) {
  return reinterpret_cast<Pointer>(number);  // NOLINT(performance-no-int-to-ptr)
}

class GlobalMemory {
 public:
  // Aligned to 256 bytes, as cudaMalloc promises, and no better.
  void* allocate_device(std::uint64_t bytes);
  void* allocate_pinned(std::uint64_t bytes);
  void free_device(void* address);
  void free_pinned(void* address);

  // Whether it has the form of a device address, freed or not.
  static bool is_device_form(const void* address) {
    return number_of(address) >> kTagShift == kTag;
  }
  // Whether it is inside a live allocation.
  bool is_device(const void* address) const;
  bool is_pinned(const void* address) const;

  // Where the host keeps these bytes of device or pinned memory, which kernels reach alike.
  // Raises cudaErrorIllegalAddress unless they are inside one live allocation.
  std::byte* translate(const void* address, std::uint64_t bytes) {
    if (const std::uint64_t slot = slot_of(address); slot < slots_.size()) [[likely]] {
      const Slot& allocation = slots_[slot];
      const std::uint64_t offset = offset_of(address);
      if (offset < allocation.poisoned && bytes <= allocation.poisoned - offset) [[likely]] {
        return allocation.data.get() + offset;
      }
    }
    return translate_slowly(address, bytes);
  }

  std::uint64_t device_bytes() const { return device_bytes_; }
  int device_allocations() const;
  int pinned_allocations() const { return static_cast<int>(pinned_.size()); }

 private:
  using Bytes = std::unique_ptr<std::byte, void (*)(void*)>;

  struct Slot {
    Bytes data;  // Null once freed.
    std::uint64_t size = 0;
    // Poison is spread only as far as accesses have gone, so an unused workspace costs nothing.
    std::uint64_t poisoned = 0;
  };

  static constexpr std::uint64_t kTag = 0xd;
  static constexpr unsigned kTagShift = 60;
  static constexpr unsigned kSlotShift = 38;
  // In the middle of the slot, so that an address before the start names its allocation too.
  static constexpr std::uint64_t kStart = (std::uint64_t{1} << (kSlotShift - 1)) + 256;

  static std::uint64_t slot_of(const void* address) {
    return (number_of(address) ^ (kTag << kTagShift)) >> kSlotShift;
  }
  static std::uint64_t offset_of(const void* address) {
    return (number_of(address) % (std::uint64_t{1} << kSlotShift)) - kStart;
  }

  static Slot make_slot(std::uint64_t bytes);
  const Slot* find_pinned(const void* address) const;
  std::byte* translate_slowly(const void* address, std::uint64_t bytes);

  std::vector<Slot> slots_;
  std::map<std::uint64_t, Slot> pinned_;  // By address.
  std::uint64_t device_bytes_ = 0;
};

}  // namespace mxc::emulator
