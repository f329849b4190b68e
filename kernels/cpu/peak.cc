#include "kernels/cpu/peak.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <limits>

#include "ir/support/error.h"
#include "kernels/cpu/simd/peak_loops.h"
#include "kernels/cpu/support/function_ref.h"
#include "kernels/cpu/system/instruction_set.h"
#include "kernels/cpu/system/memory.h"
#include "kernels/cpu/system/parallel.h"
#include "kernels/cpu/system/stream.h"

namespace mxc::cpu {
namespace {

struct NamedArithmetic {
  std::string_view name;
  Arithmetic arithmetic = Arithmetic::kFloat;
  std::int64_t products_per_word = 1;
};

// A kernel's name holds one of these names, unless it multiplies the first.
constexpr auto kArithmetics = std::to_array<NamedArithmetic>({
    {.name = "f32", .arithmetic = Arithmetic::kFloat, .products_per_word = 1},
    {.name = "i16", .arithmetic = Arithmetic::kShortPairs, .products_per_word = 2},
    {.name = "u8i8", .arithmetic = Arithmetic::kByteQuads, .products_per_word = 4},
    {.name = "bf16", .arithmetic = Arithmetic::kBFloatPairs, .products_per_word = 2},
});

// The least time in which the threads, all at once, each do one part.
double best_seconds(int trials, int threads, FunctionRef<void(int part)> work) {
  using Clock = std::chrono::steady_clock;
  constexpr std::int64_t kPartCycles = 10'000'000;
  CpuStream stream(threads);
  double best = std::numeric_limits<double>::infinity();
  for (int trial = 0; trial < trials; ++trial) {
    const Clock::time_point start = Clock::now();
    parallel_for({.stream = stream}, threads, kPartCycles, [&](Range parts, int /*thread*/) {
      for (std::int64_t part = parts.begin; part < parts.end; ++part) {
        work(static_cast<int>(part));
      }
    });
    best = std::min(best, std::chrono::duration<double>(Clock::now() - start).count());
  }
  return best;
}

}  // namespace

std::string_view arithmetic_of(std::string_view kernel) {
  const auto* found = std::ranges::find_if(kArithmetics, [&](const NamedArithmetic& each) {
    return kernel.find(each.name) != std::string_view::npos;
  });
  return (found != kArithmetics.end() ? *found : kArithmetics.front()).name;
}

double measure_peak_multiply_adds(std::string_view arithmetic, int threads) {
  constexpr int kTrials = 60;  // They must outlast a stall of one core, which would halve the peak.
  constexpr std::int64_t kRounds = 2'000'000;  // A few milliseconds.
  const Simd& simd = select_simd({});
  const auto* found = std::ranges::find(kArithmetics, arithmetic, &NamedArithmetic::name);
  invariant(found != kArithmetics.end() && simd.multiplier(found->arithmetic) != nullptr,
            "{} has no products of {}", simd.name, arithmetic);
  const PeakLoops loops = peak_loops(simd);
  std::atomic<std::int64_t> words = 0;  // Of one part.
  const double seconds = best_seconds(
      kTrials, threads, [&](int /*part*/) { words = loops.multiply(found->arithmetic, kRounds); });
  return static_cast<double>(words * threads * found->products_per_word) / seconds;
}

double measure_peak_bandwidth(int threads) {
  constexpr int kTrials = 5;
  constexpr std::int64_t kElements = std::int64_t{64} << 20;
  const std::int64_t length = kElements / threads / kPeakBlock * kPeakBlock;
  const std::int64_t bytes = length * threads * std::int64_t{sizeof(float)};
  const std::shared_ptr<std::byte> block = allocate(bytes);
  const auto share = [&](int part) {
    return std::span(reinterpret_cast<float*>(block.get()) + (part * length), length);
  };
  // A page that was never written is read from one shared page of zeros.
  best_seconds(1, threads, [&](int part) { std::ranges::fill(share(part), 1.0F); });
  const PeakLoops loops = peak_loops(select_simd({}));
  return static_cast<double>(bytes) /
         best_seconds(kTrials, threads, [&](int part) { loops.read(share(part)); });
}

}  // namespace mxc::cpu
