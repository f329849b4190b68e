#include "passes/trim/tokens.h"

#include <algorithm>

#include "ir/ops/layout.h"
#include "ir/ops/relative_attention.h"
#include "passes/trim/row_wise.h"

namespace mxc {

bool Tokens::is_row_wise(const Node& node) const {
  const Axes axes = node.results().empty() ? Axes{} : axes_of(node.results().front());
  if (axes.empty()) {
    return false;
  }
  if (ops::is_attention(node)) {
    return axes.size() == 2;
  }
  if (node.is(ops::kReshape)) {
    return !axes_of(node.operand(0)).empty() &&
           element_count(row_of(node.operand(0))) == element_count(row_of(node.result()));
  }
  const std::optional<std::vector<Axes>> found = operand_axes(node, axes);
  if (!found) {
    return false;
  }
  // A batched matrix would have to be repeated for each token.
  return std::ranges::all_of(
      *found, [&](const Axes& own) { return own == axes || own.front() == kNoAxis; });
}

bool Tokens::carries(const Node& node, std::size_t operand) const {
  if (ops::is_attention(node) || node.is(ops::kReshape)) {
    return operand == 0;
  }
  const Axes axes = axes_of(node.results().front());
  return operand_axes(node, axes).value()[operand] == axes &&
         axes_of(node.operand(operand)) == axes;
}

}  // namespace mxc
