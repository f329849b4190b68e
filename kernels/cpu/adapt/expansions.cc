#include "kernels/cpu/adapt/expansions.h"

#include <array>
#include <vector>

#include "kernels/cpu/elementwise/functions.h"
#include "kernels/cpu/support/strided_reader.h"
#include "runtime/expansions.h"

namespace mxc::cpu {
namespace {

// Runs the node's array function on broadcast blocks of its operands.
Tensor expand(MapFunction function, const Tensors& operands) {
  constexpr std::int64_t kBlockSize = 1024;
  const Extents& shape = operands.front().shape();
  std::vector<StridedReader> readers;
  for (const Tensor& operand : operands) {
    readers.emplace_back(Layout::dense(operand.dtype(), operand.shape()), shape);
  }
  std::vector<std::int64_t> buffers(operands.size() * kBlockSize);
  Tensor result(DType::kF32, shape);
  for_each_block({.end = result.size()}, kBlockSize, [&](Range elements) {
    std::array<const void*, 3> blocks{};
    for (std::size_t i = 0; i < operands.size(); ++i) {
      blocks.at(i) = readers[i].read<void>(operands[i].data(), elements, &buffers[i * kBlockSize]);
    }
    function(result.mutable_data() + (elements.begin * sizeof(float)), blocks[0], blocks[1],
             blocks[2], elements.size());
  });
  return result;
}

}  // namespace

void defer_expansions(Graph& graph, const Simd& simd) {
  mxc::defer_expansions(graph, [&](const Node& node) -> Expansion {
    const MapFunction function = map_function(node, simd);
    if (function == nullptr || node.result()->dtype() != DType::kF32) {
      return nullptr;
    }
    return [function](const Tensors& operands) { return expand(function, operands); };
  });
}

}  // namespace mxc::cpu
