// The definitions of instructions.cuh for a GPU. The emulator never runs these, so each is one
// instruction and no logic.
#pragma once

#include <type_traits>

namespace mxc::cuda {
namespace ptx {

inline constexpr std::uint32_t kAllLanes = 0xffffffff;

MXC_DEVICE std::uint32_t shared_address(const void* address) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(address));
}

// The type of CUDA's atomics that has the size of T.
template <typename T>
using Atomic = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;

}  // namespace ptx

MXC_DEVICE int thread_index() { return threadIdx.x; }
MXC_DEVICE int block_size() { return blockDim.x; }
MXC_DEVICE int block_index() { return blockIdx.x; }
MXC_DEVICE int grid_size() { return gridDim.x; }

MXC_DEVICE std::byte* shared_memory() {
  extern __shared__ __align__(128) std::byte dynamic_shared_memory[];
  return dynamic_shared_memory;
}

template <typename T>
MXC_DEVICE T load(const T* address, Site) {
  return *address;
}

template <typename T>
MXC_DEVICE void store(T* address, const T& value, Site) {
  *address = value;
}

template <typename T>
MXC_DEVICE T atomic_max(T* address, T value, Site) {
  return atomicMax(reinterpret_cast<ptx::Atomic<T>*>(address), ptx::Atomic<T>{value});
}

template <typename T>
MXC_DEVICE T atomic_compare_exchange(T* address, T expected, T desired, Site) {
  return atomicCAS(reinterpret_cast<ptx::Atomic<T>*>(address), ptx::Atomic<T>{expected},
                   ptx::Atomic<T>{desired});
}

template <int kBytes>
MXC_DEVICE void copy_async(void* to, const void* from, bool valid, Site) {
  const std::uint32_t target = ptx::shared_address(to);
  const std::size_t source = __cvta_generic_to_global(from);
  const int bytes_read = valid ? kBytes : 0;
  if constexpr (kBytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 :
                 : "r"(target), "l"(source), "r"(bytes_read)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;"
                 :
                 : "r"(target), "l"(source), "n"(kBytes), "r"(bytes_read)
                 : "memory");
  }
}

MXC_DEVICE void commit_copies() { asm volatile("cp.async.commit_group;" : : : "memory"); }

template <int kPending>
MXC_DEVICE void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" : : "n"(kPending) : "memory");
}

MXC_DEVICE void sync_block(Site) { __syncthreads(); }
MXC_DEVICE void sync_warp(Site) { __syncwarp(); }

template <typename T>
MXC_DEVICE T shuffle(T value, int lane, Site) {
  return __shfl_sync(ptx::kAllLanes, value, lane);
}

template <typename T>
MXC_DEVICE T shuffle_xor(T value, int mask, Site) {
  return __shfl_xor_sync(ptx::kAllLanes, value, mask);
}

MXC_DEVICE std::uint32_t ballot(bool predicate, Site) {
  return __ballot_sync(ptx::kAllLanes, predicate);
}

#define MXC_LOAD_MATRICES(form, registers, ...)                            \
  asm volatile("ldmatrix.sync.aligned.m8n8." form ".shared.b16 " registers \
               : __VA_ARGS__                                               \
               : "r"(ptx::shared_address(row))                             \
               : "memory")

template <int kMatrices, bool kTransposed>
MXC_DEVICE Fragment<kMatrices> load_matrices(const void* row, Site) {
  Fragment<kMatrices> r;
  if constexpr (kMatrices == 4 && kTransposed) {
    MXC_LOAD_MATRICES("x4.trans", "{%0, %1, %2, %3}, [%4];", "=r"(r[0]), "=r"(r[1]), "=r"(r[2]),
                      "=r"(r[3]));
  } else if constexpr (kMatrices == 4) {
    MXC_LOAD_MATRICES("x4", "{%0, %1, %2, %3}, [%4];", "=r"(r[0]), "=r"(r[1]), "=r"(r[2]),
                      "=r"(r[3]));
  } else if constexpr (kMatrices == 2 && kTransposed) {
    MXC_LOAD_MATRICES("x2.trans", "{%0, %1}, [%2];", "=r"(r[0]), "=r"(r[1]));
  } else if constexpr (kMatrices == 2) {
    MXC_LOAD_MATRICES("x2", "{%0, %1}, [%2];", "=r"(r[0]), "=r"(r[1]));
  } else if constexpr (kTransposed) {
    MXC_LOAD_MATRICES("x1.trans", "{%0}, [%1];", "=r"(r[0]));
  } else {
    MXC_LOAD_MATRICES("x1", "{%0}, [%1];", "=r"(r[0]));
  }
  return r;
}

#undef MXC_LOAD_MATRICES

#define MXC_MMA(shape, types, sum)                                                \
  asm volatile("mma.sync.aligned." shape ".row.col." types                        \
               " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : sum(sums[0]), sum(sums[1]), sum(sums[2]), sum(sums[3])           \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

template <typename A, typename B, typename Sum>
MXC_DEVICE void multiply_accumulate(Accumulator<Sum>& sums, const Fragment<4>& a,
                                    const Fragment<2>& b, Site) {
  if constexpr (std::is_same_v<A, Half>) {
    MXC_MMA("m16n8k16", "f32.f16.f16.f32", "+f");
  } else if constexpr (std::is_same_v<A, BFloat>) {
    MXC_MMA("m16n8k16", "f32.bf16.bf16.f32", "+f");
  } else if constexpr (std::is_same_v<A, Tf32>) {
    MXC_MMA("m16n8k8", "f32.tf32.tf32.f32", "+f");
  } else if constexpr (std::is_signed_v<A> && std::is_signed_v<B>) {
    MXC_MMA("m16n8k32", "s32.s8.s8.s32", "+r");
  } else if constexpr (std::is_signed_v<A>) {
    MXC_MMA("m16n8k32", "s32.s8.u8.s32", "+r");
  } else if constexpr (std::is_signed_v<B>) {
    MXC_MMA("m16n8k32", "s32.u8.s8.s32", "+r");
  } else {
    MXC_MMA("m16n8k32", "s32.u8.u8.s32", "+r");
  }
}

#undef MXC_MMA

MXC_DEVICE float to_float(Half x) {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(x.bits));
  return result;
}

MXC_DEVICE Half to_half(float x) {
  Half result;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(x));
  return result;
}

MXC_DEVICE BFloat to_bfloat(float x) {
  BFloat result;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(result.bits) : "f"(x));
  return result;
}

// The instruction's first source goes to the upper half.
template <typename T>
MXC_DEVICE std::uint32_t pack_pair(float low, float high) {
  std::uint32_t result;
  if constexpr (std::is_same_v<T, Half>) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(result) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(result) : "f"(high), "f"(low));
  }
  return result;
}

MXC_DEVICE std::uint32_t to_tf32(float x) {
  std::uint32_t result;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(result) : "f"(x));
  return result;
}

MXC_DEVICE float fast_exp2(float x) {
  float result;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

}  // namespace mxc::cuda
