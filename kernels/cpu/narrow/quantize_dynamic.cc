#include "kernels/cpu/narrow/quantize_dynamic.h"

#include <cmath>
#include <functional>
#include <limits>
#include <mutex>

#include "ir/convert.h"
#include "kernels/cpu/support/arithmetic.h"
#include "kernels/cpu/system/parallel.h"

namespace mxc::cpu {
namespace {

constexpr std::size_t kIntegers = 0;
constexpr std::size_t kScales = 1;
constexpr std::size_t kZeroPoints = 2;

std::span<const float> floats(const Launch& launch, Range elements) {
  return {launch.operand<float>(0) + elements.begin, static_cast<std::size_t>(elements.size())};
}

void choose_parameters(const Launch& launch, std::int64_t row, Extremes extremes) {
  const float step = (extremes.high - extremes.low) / std::numeric_limits<std::uint8_t>::max();
  const float scale = step < std::numeric_limits<float>::min() ? 1 : step;
  launch.result<float>(kScales)[row] = scale;
  launch.result<std::uint8_t>(kZeroPoints)[row] =
      convert<std::uint8_t>(std::rint(-extremes.low / scale));
}

// With the parameters of `row`, to the integers from `first` on.
void quantize(const Simd& simd, const Launch& launch, std::int64_t row, std::span<const float> x,
              std::int64_t first) {
  simd.conversions.narrow_rows({.data = x.data()}, 1, std::ssize(x),
                               {.bytes = {.data = launch.result(kIntegers) + first},
                                .scale = launch.result<float>(kScales)[row],
                                .zero_point = launch.result<std::uint8_t>(kZeroPoints)[row]});
}

void quantize_rows(const Simd& simd, std::int64_t count, std::int64_t length,
                   const Launch& launch) {
  parallel_for(launch, count, length, [&](Range rows, int /*thread*/) {
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      quantize_row(simd, launch, row,
                   floats(launch, {.begin = row * length, .end = (row + 1) * length}));
    }
  });
}

void quantize_whole(const Simd& simd, std::int64_t size, const Launch& launch) {
  Extremes all;
  std::mutex mutex;
  parallel_for(launch, size, 1, [&](Range elements, int /*thread*/) {
    const Extremes part = simd.conversions.extremes(floats(launch, elements));
    const std::scoped_lock lock(mutex);
    all = {.low = least(all.low, part.low), .high = greatest(all.high, part.high)};
    choose_parameters(launch, 0, all);
  });
  parallel_for(launch, size, 1, [&](Range elements, int /*thread*/) {
    quantize(simd, launch, 0, floats(launch, elements), elements.begin);
  });
}

PreparedKernel prepare(const Simd& simd, const Signature& signature) {
  const std::int64_t size = signature.operand(0).size();
  const std::int64_t rows = signature.results[kScales].size();
  if (rows == 1) {
    return {.launch = std::bind_front(quantize_whole, std::cref(simd), size)};
  }
  return {.launch = std::bind_front(quantize_rows, std::cref(simd), rows, size / rows)};
}

Refusal refusal(const Node& node) {
  return node.operand(0)->dtype() == DType::kF32 ? Refusal() : "its operand is not f32";
}

Kernel make(const Node& /*node*/, const KernelContext& context) {
  return {.name = "rows", .prepare = std::bind_front(prepare, std::cref(context.simd))};
}

}  // namespace

const KernelFactory kQuantizeDynamicKernel{.refusal = refusal, .make = make};

void quantize_row(const Simd& simd, const Launch& launch, std::int64_t row,
                  std::span<const float> x) {
  choose_parameters(launch, row, simd.conversions.extremes(x));
  quantize(simd, launch, row, x, row * std::ssize(x));
}

}  // namespace mxc::cpu
