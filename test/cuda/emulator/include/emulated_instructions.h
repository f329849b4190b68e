// The definitions of kernels/cuda/simt/instructions.cuh for the emulator, which includes this file.
// They only strip the types: the work is done out of line, so that kernels compile quickly.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <source_location>
#include <type_traits>

namespace mxc::emulator {

using Site = std::source_location;

// Of the thread that is running.
struct Position {
  int thread = 0;
  int block_size = 0;
  int block = 0;
  int grid_size = 0;
};
extern Position position;

enum class Operand : std::uint8_t { kHalf, kBFloat, kTf32, kInt8, kUint8 };

template <typename T>
constexpr Operand operand_of() {
  if constexpr (std::is_same_v<T, cuda::Half>) {
    return Operand::kHalf;
  } else if constexpr (std::is_same_v<T, cuda::BFloat>) {
    return Operand::kBFloat;
  } else if constexpr (std::is_same_v<T, cuda::Tf32>) {
    return Operand::kTf32;
  } else {
    static_assert(std::is_same_v<T, std::int8_t> || std::is_same_v<T, std::uint8_t>);
    return std::is_signed_v<T> ? Operand::kInt8 : Operand::kUint8;
  }
}

// A type that is aligned to less than its size would move in several accesses on a GPU.
template <typename T>
inline constexpr bool kMovesInOneAccess = sizeof(T) <= 16 && alignof(T) == sizeof(T);

std::byte* shared_memory();
// These check an access, and return where the host keeps the bytes.
const void* for_load(const void* address, int bytes, Site site);
void* for_store(void* address, int bytes, Site site);
void* for_atomic(void* address, int bytes, Site site);

void copy_async(void* to, const void* from, int bytes, bool valid, Site site);
void commit_copies();
void wait_for_copies(int pending);

void sync_block(Site site);
void sync_warp(Site site);
std::uint64_t shuffle(std::uint64_t bits, int lane, Site site);
std::uint32_t ballot(bool predicate, Site site);
void load_matrices(std::uint32_t* registers, const void* row, int matrices, bool transposed,
                   Site site);
void multiply_accumulate(void* sums, const std::uint32_t* a, const std::uint32_t* b, Operand a_type,
                         Operand b_type, Site site);

float from_half_bits(std::uint16_t bits);
std::uint16_t to_half_bits(float x);
std::uint16_t to_bfloat_bits(float x);
std::uint32_t to_tf32_bits(float x);
float fast_exp2(float x);

}  // namespace mxc::emulator

namespace mxc::cuda {

inline int thread_index() { return emulator::position.thread; }
inline int block_size() { return emulator::position.block_size; }
inline int block_index() { return emulator::position.block; }
inline int grid_size() { return emulator::position.grid_size; }

inline std::byte* shared_memory() { return emulator::shared_memory(); }

template <typename T>
inline T load(const T* address, Site site) {
  static_assert(emulator::kMovesInOneAccess<T>, "load a number or a Vector of at most 16 bytes");
  T value;
  std::memcpy(&value, emulator::for_load(address, sizeof(T), site.where), sizeof(T));
  return value;
}

template <typename T>
inline void store(T* address, const T& value, Site site) {
  static_assert(emulator::kMovesInOneAccess<T>, "store a number or a Vector of at most 16 bytes");
  std::memcpy(emulator::for_store(address, sizeof(T), site.where), &value, sizeof(T));
}

template <typename T>
inline T atomic_max(T* address, T value, Site site) {
  static_assert(std::is_same_v<T, std::uint32_t> || std::is_same_v<T, std::uint64_t>);
  T& cell = *static_cast<T*>(emulator::for_atomic(address, sizeof(T), site.where));
  const T old = cell;
  cell = old < value ? value : old;
  return old;
}

template <typename T>
inline T atomic_compare_exchange(T* address, T expected, T desired, Site site) {
  static_assert(std::is_same_v<T, std::uint32_t> || std::is_same_v<T, std::uint64_t>);
  T& cell = *static_cast<T*>(emulator::for_atomic(address, sizeof(T), site.where));
  const T old = cell;
  cell = old == expected ? desired : old;
  return old;
}

template <int kBytes>
inline void copy_async(void* to, const void* from, bool valid, Site site) {
  static_assert(kBytes == 4 || kBytes == 8 || kBytes == 16);
  emulator::copy_async(to, from, kBytes, valid, site.where);
}

inline void commit_copies() { emulator::commit_copies(); }

template <int kPending>
inline void wait_for_copies() {
  static_assert(kPending >= 0);
  emulator::wait_for_copies(kPending);
}

inline void sync_block(Site site) { emulator::sync_block(site.where); }
inline void sync_warp(Site site) { emulator::sync_warp(site.where); }

template <typename T>
inline T shuffle(T value, int lane, Site site) {
  static_assert(std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8));
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof(T));
  bits = emulator::shuffle(bits, lane, site.where);
  std::memcpy(&value, &bits, sizeof(T));
  return value;
}

template <typename T>
inline T shuffle_xor(T value, int mask, Site site) {
  return shuffle(value, thread_index() ^ mask, site);
}

inline std::uint32_t ballot(bool predicate, Site site) {
  return emulator::ballot(predicate, site.where);
}

template <int kMatrices, bool kTransposed>
inline Fragment<kMatrices> load_matrices(const void* row, Site site) {
  static_assert(kMatrices == 1 || kMatrices == 2 || kMatrices == 4);
  Fragment<kMatrices> registers;
  emulator::load_matrices(registers.data(), row, kMatrices, kTransposed, site.where);
  return registers;
}

template <typename A, typename B, typename Sum>
inline void multiply_accumulate(Accumulator<Sum>& sums, const Fragment<4>& a, const Fragment<2>& b,
                                Site site) {
  static_assert(std::is_integral_v<A> ? std::is_integral_v<B> && std::is_same_v<Sum, std::int32_t>
                                      : std::is_same_v<A, B> && std::is_same_v<Sum, float>);
  emulator::multiply_accumulate(sums.data(), a.data(), b.data(), emulator::operand_of<A>(),
                                emulator::operand_of<B>(), site.where);
}

inline float to_float(Half x) { return emulator::from_half_bits(x.bits); }
inline Half to_half(float x) { return {emulator::to_half_bits(x)}; }
inline BFloat to_bfloat(float x) { return {emulator::to_bfloat_bits(x)}; }

template <typename T>
inline std::uint32_t pack_pair(float low, float high) {
  static_assert(std::is_same_v<T, Half> || std::is_same_v<T, BFloat>);
  const auto narrow = std::is_same_v<T, Half> ? emulator::to_half_bits : emulator::to_bfloat_bits;
  return narrow(low) | (std::uint32_t{narrow(high)} << 16U);
}

inline std::uint32_t to_tf32(float x) { return emulator::to_tf32_bits(x); }
inline float fast_exp2(float x) { return emulator::fast_exp2(x); }

}  // namespace mxc::cuda
