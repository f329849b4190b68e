// All that a kernel may ask of the GPU beyond plain arithmetic.
//
// Kernels use nothing else of CUDA, and reach global and shared memory only through these
// functions, never by `*` or `[]`. So the same source also runs on the emulator in test/cuda/,
// which defines them in another way and sees every access.
#pragma once

#include <cstdint>
#include <source_location>

#include "kernels/cuda/simt/types.cuh"

namespace mxc::cuda {

// Where an instruction is written; on a GPU that is not kept.
#ifdef __CUDACC__
struct Site {};
#else
struct Site {
  Site(std::source_location location = std::source_location::current()) : where(location) {}
  std::source_location where;
};
#endif

// Position. Grids and blocks have one axis, and a block is whole warps.

MXC_DEVICE int thread_index();
MXC_DEVICE int block_size();
MXC_DEVICE int block_index();
MXC_DEVICE int grid_size();

// Memory. T takes 1, 2, 4, 8 or 16 bytes, and the address is a multiple of that.

// The block's Geometry::shared_bytes, dirty and aligned to 128 bytes.
MXC_DEVICE std::byte* shared_memory();

template <typename T>
MXC_DEVICE T load(const T* address, Site site = {});
template <typename T>
MXC_DEVICE void store(T* address, const T& value, Site site = {});

// On global memory, for std::uint32_t and std::uint64_t. They return the old value.
template <typename T>
MXC_DEVICE T atomic_max(T* address, T value, Site site = {});
template <typename T>
MXC_DEVICE T atomic_compare_exchange(T* address, T expected, T desired, Site site = {});

// Starts to copy 4, 8 or 16 bytes from global to shared memory. If not `valid`, it writes zeros and
// reads nothing.
template <int kBytes>
MXC_DEVICE void copy_async(void* to, const void* from, bool valid = true, Site site = {});
// Closes a group: this thread's copies since the last one.
MXC_DEVICE void commit_copies();
// Waits until at most kPending of this thread's groups are unfinished. Other threads see the data
// after a barrier.
template <int kPending>
MXC_DEVICE void wait_for_copies();

// Collectives. Every thread of the block, or of the warp, must reach the same call.

MXC_DEVICE void sync_block(Site site = {});
// Orders the warp's accesses to memory, which the other collectives do not.
MXC_DEVICE void sync_warp(Site site = {});

// The value of that lane, and of lane (this lane ^ mask). T is a number of 4 or 8 bytes.
template <typename T>
MXC_DEVICE T shuffle(T value, int lane, Site site = {});
template <typename T>
MXC_DEVICE T shuffle_xor(T value, int mask, Site site = {});
// Bit i is lane i's predicate.
MXC_DEVICE std::uint32_t ballot(bool predicate, Site site = {});

// ldmatrix: loads 1, 2 or 4 matrices of 8 × 8 16-bit elements from shared memory. Lane 8m + r gives
// the 16-byte row r of matrix m. Register m of lane 4r + c gets the elements (r, 2c) and (r, 2c +
// 1) of that matrix, or of its transpose.
template <int kMatrices, bool kTransposed = false>
MXC_DEVICE Fragment<kMatrices> load_matrices(const void* row, Site site = {});

// mma.sync: sums[16, 8] += a[16, K] · b[K, 8], in the fragment layouts of the PTX manual.
//   A and B                      K    Sum
//   Half, or BFloat              16   float
//   Tf32                         8    float
//   std::uint8_t or std::int8_t  32   std::int32_t, wrapping
template <typename A, typename B = A, typename Sum>
MXC_DEVICE void multiply_accumulate(Accumulator<Sum>& sums, const Fragment<4>& a,
                                    const Fragment<2>& b, Site site = {});

// Numbers. Narrowing rounds to nearest, ties to even.

MXC_DEVICE float to_float(Half x);
MXC_DEVICE Half to_half(float x);
MXC_DEVICE BFloat to_bfloat(float x);
// Two numbers narrowed to Half or BFloat, in one register.
template <typename T>
MXC_DEVICE std::uint32_t pack_pair(float low, float high);
// Ties go away from zero.
MXC_DEVICE std::uint32_t to_tf32(float x);
// 2ˣ within 2 units in the last place; a subnormal result is 0.
MXC_DEVICE float fast_exp2(float x);

}  // namespace mxc::cuda

#ifdef __CUDACC__
#include "kernels/cuda/simt/ptx.cuh"
#else
#include <emulated_instructions.h>
#endif
