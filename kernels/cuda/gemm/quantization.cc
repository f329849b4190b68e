#include "kernels/cuda/gemm/quantization.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "kernels/cuda/gemm/quantize_arguments.h"

namespace mxc::cuda {
namespace {

constexpr std::size_t kIntegers = 0;
constexpr std::size_t kScales = 1;
constexpr std::size_t kZeroPoints = 2;

// A row is shared between blocks only if it is far longer than a token's, and there are few rows.
constexpr std::int64_t kLongestWholeRow = 32768;
constexpr std::int64_t kShortestPiece = 2048;
constexpr std::int64_t kBlocksWanted = 512;

int pieces_for(std::int64_t rows, std::int64_t length) {
  const std::int64_t pieces = std::min(length / kShortestPiece, kBlocksWanted / rows);
  return length > kLongestWholeRow && pieces > 1 ? static_cast<int>(pieces) : 1;
}

void run(QuantizeDynamicArguments arguments, const Launch& launch) {
  arguments.extremes = reinterpret_cast<float*>(launch.scratch);
  arguments.input = launch.operand(0);
  arguments.integers = launch.result<std::uint8_t>(kIntegers);
  arguments.scales = launch.result(kScales);
  arguments.zero_points = launch.result<std::uint8_t>(kZeroPoints);
  stream_of(launch).launch(arguments);
}

PreparedKernel prepare(const Signature& signature) {
  const std::int64_t rows = signature.results[kScales].size();
  const std::int64_t length = signature.operand(0).size() / rows;
  const QuantizeDynamicArguments arguments{.dtype = signature.operand(0).dtype,
                                           .rows = rows,
                                           .length = length,
                                           .pieces = pieces_for(rows, length)};
  constexpr std::int64_t kExtremesBytes = 2 * sizeof(float);
  return {.scratch_bytes = arguments.pieces > 1 ? rows * arguments.pieces * kExtremesBytes : 0,
          .launch = std::bind_front(run, arguments)};
}

Refusal refusal(const Node& node) {
  return node.operand(0)->dtype() == DType::kF64 ? "it has no kernel for f64" : Refusal();
}

Kernel make(const Node& /*node*/, const KernelContext& /*context*/) {
  return {.name = "rows", .prepare = prepare};
}

}  // namespace

const KernelFactory kQuantizeDynamicKernel{.refusal = refusal, .make = make};

}  // namespace mxc::cuda
