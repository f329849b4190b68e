#include "kernels/cuda/adapt/expansions.h"

#include <algorithm>

#include "ir/builder.h"
#include "ir/interpreter.h"
#include "runtime/expansions.h"

namespace mxc::cuda {
namespace {

// The interpreter holds several 64-bit copies of what it is given.
constexpr std::int64_t kPieceElements = std::int64_t{1} << 15U;

// What the operand gives to `count` rows of a result of that rank, from row `first` on.
Tensor rows_of(const Tensor& operand, std::int64_t rank, std::int64_t first, std::int64_t count) {
  if (rank == 0 || operand.rank() < rank || operand.shape().front() == 1) {
    return operand;
  }
  Extents shape = operand.shape();
  const std::int64_t row_bytes = operand.byte_size() / shape.front();
  shape.front() = count;
  return Tensor::borrow(operand.dtype(), shape, operand.data() + (first * row_bytes));
}

Tensor apply(const Op& op, const Attributes& attributes, const Tensors& operands) {
  Graph graph;
  Values arguments;
  for (const Tensor& operand : operands) {
    arguments.push_back(graph.add_argument(operand.type()));
  }
  return interpret(Builder(graph).create_node(op, arguments, attributes), operands).front();
}

// The result has the shape of the first operand.
Tensor expand(const Op& op, const Attributes& attributes, DType dtype, const Tensors& operands) {
  Tensor result(dtype, operands.front().shape());
  if (result.size() == 0) {
    return result;
  }
  const std::int64_t rows = result.rank() > 0 ? result.shape().front() : 1;
  const std::int64_t step = std::max<std::int64_t>(kPieceElements / (result.size() / rows), 1);
  std::byte* target = result.mutable_data();
  for (std::int64_t first = 0; first < rows; first += step) {
    Tensors pieces;
    for (const Tensor& operand : operands) {
      pieces.push_back(rows_of(operand, result.rank(), first, std::min(step, rows - first)));
    }
    target = std::ranges::copy(apply(op, attributes, pieces).bytes(), target).out;
  }
  return result;
}

}  // namespace

void defer_expansions(Graph& graph) {
  mxc::defer_expansions(graph, [](const Node& node) -> Expansion {
    return [op = &node.op(), attributes = node.attributes(), dtype = node.result()->dtype()](
               const Tensors& operands) { return expand(*op, attributes, dtype, operands); };
  });
}

}  // namespace mxc::cuda
